#pragma once

// Test lines that run the program under the fault injector, whose rules fault_injector.cpp
// explains.

#include <algorithm>
#include <string>

#include "core/base/bytes.hpp"
#include "core/base/text.hpp"
#include "support/places.hpp"
#include "support/sandbox.hpp"

#ifdef SIMECK_SANITIZED
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// With one thread, a rank's first rounds are 4 MiB each, or 2 MiB through rank 0.
inline constexpr uint64_t three_rounds_alone = 9 * simeck::MiB + 1;
inline constexpr uint64_t three_rounds_on_three = 25 * simeck::MiB + 1;

inline const std::string every_round = " -k k -t 1 --checkpoint-every 0";

/// Put before a command. With no `rank`, the rules hold on every rank. The log goes to ../log.
inline std::string with_fault(const std::string& rules, const std::string& rank = {}) {
    return "LD_PRELOAD=\"$BUILD/tests/libfault_injector.so\" FAULT_LOG=../log FAULT_RANK=" + rank +
           " FAULT=" + simeck::shell_word(rules) + " ";
}

/// The program, with a launcher only where it takes one.
inline std::string on(int ranks) {
    return ranks == 1 ? "simeck-mpi " : "\"$MPIRUN\" -np " + std::to_string(ranks) + " simeck-mpi ";
}

/// Requires that a SIGKILL ended the line. MPICH reports the signal's own number, and a launcher
/// may report a rank that it then stopped.
inline void require_killed(const Ran& ran) {
    INFO(ran.transcript);
    REQUIRE((ran.code == 137 || ran.code == 9 || ran.code == 75));
}

/// Zeroes what the logged runs wrote and did not sync, and gives the number of bytes.
inline uint64_t cut_power(const Sandbox& box) {
    return std::stoull(box.ok("$PYTHON -S \"$SOURCE/tests/support/power_cut.py\" ../log").out);
}

/// Where it gives false, the caller returns.
inline bool has_direct_io(const Sandbox& box) {
    const bool works = box.run("simeck-mpi encrypt k -k k -qfo ../probe --direct-io on").code == 0;
    if (!works) skip_because("the temporary folder's file system has no direct I/O");
    return works;
}

inline Ran sweep(const Sandbox& box, const std::string& arguments) {
    return box.ok("$PYTHON \"$SOURCE/tests/support/sweep.py\" " + arguments, 500);
}

/// Noise, text and zeros in turn, which --compress stores in its three ways.
inline void write_mixed(const Sandbox& box, const std::string& name, uint64_t size,
                        uint64_t step = simeck::MiB + 77) {
    box.write_random(name, size);
    std::string content = box.read(name);
    const std::string words = "the quick brown fox, " + name;
    for (uint64_t at = step; at < size; at += 3 * step) {
        for (uint64_t i = at; i < std::min(size, at + step); i += 64)
            words.copy(&content[i], std::min(words.size(), size - i));
        if (at + step < size) std::fill_n(&content[at + step], std::min(step, size - at - step), 0);
    }
    box.write(name, content);
}

/// Makes `in`: a file of `size` bytes, or a tree with a little more.
inline void make_input(const Sandbox& box, bool is_tree, uint64_t size) {
    if (!is_tree) {
        box.write_random("in", size);
        return;
    }
    box.write_random("in/a", size / 2);
    box.write_random("in/sub/b", size - size / 2, 2);
    box.write("in/sub/c", "small");
    box.ok("ln -s a in/link; ln in/sub/c in/sub/d; chmod 400 in/a; chmod 500 in/sub");
}

inline bool can_mount(const Sandbox& box) {
    if (box.run("unshare -rm mount -t tmpfs none .").code == 0) return true;
    skip_because("this user cannot mount a tmpfs in a namespace");
    return false;
}
