// Calls HDF5 for another process: simeck-parse container|results|CALL FILE. See
// container/parser.hpp.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "container/hdf5/container_parser.hpp"
#include "container/parser.hpp"
#include "core/keys/key_text.hpp"

namespace simeck {
namespace {

/// Gives the limit that now holds.
rlim_t set_limit(int resource, rlim_t value) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min(value, limit.rlim_max);
    setrlimit(resource, &limit);
    return limit.rlim_cur;
}

/// Says that the file is to blame. Any other death, such as by the OOM killer, says nothing.
void blame_the_file(int /*signal*/) {
    constexpr uint64_t no_answer = 0;
    _exit(write(STDOUT_FILENO, &no_answer, sizeof no_answer) < 0 ? 1 : 0);
}

void catch_crashes() {
    // The handler needs a stack of its own, since a file can make HDF5 recurse without end.
    static std::array<char, 64 * KiB> memory;
    const stack_t stack{.ss_sp = memory.data(), .ss_size = memory.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action {};
    action.sa_handler = blame_the_file;
    action.sa_flags = SA_ONSTACK;
    for (const int number : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGXCPU})
        sigaction(number, &action, nullptr);
}

void serve(std::string_view what, const std::string& path) {
    const File out = File::adopt(STDOUT_FILENO, "the parser's pipe");
    out.write(bytes_of(parser_banner));
    set_limit(RLIMIT_CORE, 0);
    rlim_t seconds = set_limit(RLIMIT_CPU, 2);
#ifndef SIMECK_SANITIZED  // ASan maps terabytes of shadow memory
    set_limit(RLIMIT_AS, GiB);
#endif
    catch_crashes();
    // A write past the limit on a file's size should fail with its cause.
    std::signal(SIGXFSZ, SIG_IGN);

    const auto more_time = [&](unsigned more) { seconds = set_limit(RLIMIT_CPU, seconds + more); };
    WireWriter answer;
    try {
        answer.put(true);
        if (what == "container" || what == "results") {
            hdf5::parse_untrusted(what == "container", path, more_time, answer);
        } else {
            hdf5::answer_structure_call(path, parse_hex(what, what.size() / 2, "the call"), answer);
        }
    } catch (const Error& error) {
        answer.bytes = to_wire(false, error);
    }
    const Bytes message = to_wire(answer.bytes);
    std::signal(SIGXCPU, SIG_IGN);
    out.write(message);
    _exit(0);
}

}  // namespace
}  // namespace simeck

int main(int argc, char** argv) {
    try {
        if (argc == 3) simeck::serve(argv[1], argv[2]);
    } catch (const std::bad_alloc&) {
        simeck::blame_the_file(0);
    } catch (const std::length_error&) {
        simeck::blame_the_file(0);
    } catch (const std::exception&) {
        return 1;
    }
    return 2;
}
