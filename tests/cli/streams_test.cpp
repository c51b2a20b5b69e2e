// Ranges, pipes and raw mode.

#include <fstream>
#include <sstream>

#include <fmt/core.h>

#include "core/base/bytes.hpp"
#include "support/places.hpp"

using namespace simeck;
using namespace std::string_literals;

TEST_CASE("a range gives just its bytes and reads just its chunks") {
    const Sandbox box;
    box.write_random("plain", 9 * MiB);
    const std::string plain = box.read("plain");
    box.ok("simeck-mpi encrypt plain -k k");
    const std::vector<std::pair<uint64_t, uint64_t>> ranges = {
        {0, 1}, {256 * KiB - 1, 2}, {12'345, 7 * MiB}, {9 * MiB - 1, 1}, {9 * MiB, 0}, {5, 0}};
    for (const auto& [offset, length] : ranges) {
        const std::string job = fmt::format("decrypt plain.h5 -k k --range {}:{}", offset, length);
        CHECK((box.ok("simeck-mpi " + job + " -o -").out == plain.substr(offset, length)));
        box.ok((length > MiB ? "on 3 " : "simeck-mpi ") + job + " -fo part");
        CHECK((box.read("part") == plain.substr(offset, length)));
    }
    box.ok("rm part");
    box.fails(2, "simeck-mpi decrypt plain.h5 -k k -o part --range 9M:1", "past the end");
    box.fails(2, "simeck-mpi decrypt plain.h5 -k k -o part --range 8000P:8000P", "past the end");
    box.fails(2, "simeck-mpi decrypt plain.h5 -k k -o part --range 5-9", "OFFSET:LENGTH");

    flip_byte(box, "plain.h5", Places(box, "plain.h5").of_byte(4 * MiB + 10));
    box.ok("simeck-mpi decrypt plain.h5 -k k -o /dev/null --range 0:4M");
    box.fails(4, "simeck-mpi decrypt plain.h5 -k k -o part --range 4M:1",
              "bytes 4194304 to 4456447");
    CHECK_FALSE(box.exists("part"));
    const Ran piped = box.fails(4, "simeck-mpi decrypt plain.h5 -k k -o - -t 4 | cat >got");
    CHECK((box.read("got") == plain.substr(0, 4 * MiB)));
}

TEST_CASE("pipes of any length go in and come out") {
    const Sandbox box;
    for (const uint64_t size :
         {uint64_t{0}, uint64_t{1000}, MiB - 1, MiB, MiB + 1, 24 * MiB, 37 * MiB + 5}) {
        box.write_random("plain", size);
        box.ok(
            "cat plain | simeck-mpi encrypt - -fo c.h5 -k k -t 3 --no-sync\n"
            "simeck-mpi decrypt c.h5 -o - -k k -t 3 | cmp - plain");
    }
    box.ok(
        "on 2 verify c.h5 -k k --against plain; h5repack c.h5 copy.h5; simeck-mpi decrypt copy.h5 "
        "-k k -o - | cmp - plain");
    // So many small chunks that their table takes the place of the first MiB and more.
    box.ok(
        "head -c 130M /dev/zero | simeck-mpi encrypt - -fo c.h5 -k k --chunk-size 4K --cipher "
        "aes-256-gcm --no-sync\n"
        "simeck-mpi verify c.h5 -k k --against <(head -c 130M /dev/zero)");
    box.ok(
        "simeck-mpi encrypt /proc/version -fo c.h5 -k k; simeck-mpi decrypt c.h5 -o - -k k | cmp - "
        "/proc/version");
    CHECK(box.listing() == "c.h5 copy.h5 k plain");
}

TEST_CASE("named pipes and process substitution work for data and keys") {
    const Sandbox box;
    box.write_random("d/file", 3 * MiB);
    box.ok(
        "mkfifo in out; tar c d >in &\n"
        "simeck-mpi encrypt in -o d.h5 -k <(cat k)\n"
        "mkdir x; tar x -C x <out &\n"
        "cat k | simeck-mpi decrypt d.h5 -o out -k -; wait; diff -r d x/d; test -p out");
    box.ok("simeck-mpi decrypt d.h5 -o /dev/stdout -k k >d.tar; tar tf d.tar").says("d/file");
    box.ok(
        "simeck-mpi decrypt d.h5 -o /dev/null -k k; simeck-mpi encrypt d -fo /dev/null -k k\n"
        "on 2 decrypt d.h5 -o /dev/null -k k --io root; test -c /dev/null");

    box.fails(2, "cat k | simeck-mpi encrypt - -o e.h5 -k -", "both");
    box.fails(2, "echo | simeck-mpi encrypt - -k k", "-o");
    box.fails(2, "echo | simeck-mpi encrypt - -o e.h5 -k k --verify", "twice");
    box.fails(2, "simeck-mpi decrypt - -o e -k k <d.h5", "seek");
    box.fails(2, "simeck-mpi decrypt d.h5 -o - -k k --json", "--json");
    box.fails(2, "on 2 encrypt - -o e.h5 -k k", "launcher");
    box.fails(2, "on 1 decrypt d.h5 -o - -k k", "launcher");
    box.fails(5, "simeck-mpi decrypt d.h5 -o - -k k | head -c 1 >/dev/null", "broken pipe");
    box.fails(5, "simeck-mpi encrypt - -o e.h5 -k k <&-", "standard input");
    CHECK_FALSE(box.exists("e.h5"));
}

TEST_CASE("raw CTR gives the known answers") {
    const Sandbox box;
    std::ifstream vectors(SIMECK_SOURCE_DIR "/tests/data/ctr.txt");
    int cases = 0;
    for (std::string line; std::getline(vectors, line);) {
        std::string cipher, key, iv, digest;
        size_t length = 0;
        if (!(std::istringstream(line) >> cipher >> key >> iv >> length >> digest)) continue;
        std::string plain(length, '\0');
        for (size_t i = 0; i < length; ++i) plain[i] = static_cast<char>(i % 251);
        box.write("plain", plain);
        box.write("key", key);
        CHECK(box.ok(fmt::format(
                         "simeck-mpi raw encrypt plain -o - --cipher {} -k key --iv {} | sha256sum",
                         cipher, iv))
                  .out == digest + "  -\n");
        ++cases;
    }
    CHECK(cases == 27);
}

TEST_CASE("raw gives the same bytes for any ranks and threads and kernel") {
    const Sandbox box;
    box.write_random("plain", 7 * MiB + 1);
    box.write("key", "000102030405060708090a0b");
    for (const std::string mode : {"--iv f0ffffffffff", "--mode ecb --padding x923"}) {
        const std::string how = " --cipher simeck48/96 -k key --no-sync -f " + mode;
        box.ok("simeck-mpi raw encrypt plain -o first -t 1 --kernel scalar" + how);
        box.ok("on 3 raw encrypt plain -o again" + how + "; cmp first again");
        box.ok("on 2 raw encrypt plain -o again --io root --kernel lanes --isa portable" + how +
               "; cmp first again");
        box.ok("cat plain | simeck-mpi raw encrypt - -o - -t 3" + how + " | cmp - first");
        box.ok("on 3 raw decrypt first -o back --io root" + how + "; cmp plain back");
        box.ok("cat first | simeck-mpi raw decrypt - -o back" + how + "; cmp plain back");
    }
}

TEST_CASE("raw ECB pads as the standards say") {
    const Sandbox box;
    box.write("key", "0001020308090a0b1011121318191a1b");
    const std::string how = " -o - --cipher simeck64/128 -k key --mode ecb --padding ";
    box.write("plain", "und like");
    CHECK(box.ok("simeck-mpi raw encrypt plain" + how + "none").out ==
          "\xed\xb7\x7a\x5f\x02\x69\xce\x45");

    const auto padded = [&](const std::string& plain, const std::string& padding) {
        box.write("plain", plain);
        box.ok("simeck-mpi raw encrypt plain" + how + padding +
               " >sealed\n"
               "cat plain | simeck-mpi raw encrypt -" +
               how + padding +
               " | cmp - sealed\n"
               "simeck-mpi raw decrypt sealed" +
               how + padding +
               " | cmp - plain\n"
               "cat sealed | simeck-mpi raw decrypt -" +
               how + padding + " | cmp - plain");
        return box.ok("simeck-mpi raw decrypt sealed" + how + "none").out;
    };
    CHECK(padded("abcde", "pkcs7") == "abcde\3\3\3");
    CHECK(padded("abcde", "x923") == "abcde\0\0\3"s);
    CHECK(padded("", "pkcs7") == std::string(8, '\10'));
    const std::string whole_chunk(256 * KiB, 'x');
    CHECK((padded(whole_chunk, "pkcs7") == whole_chunk + std::string(8, '\10')));
}

TEST_CASE("raw refuses what would go wrong silently") {
    const Sandbox box;
    box.write("key", "0001020308090a0b");
    box.write("odd", "abcde");
    box.write("block", "abc\7");
    box.write("empty", "");
    const std::string how = " -o out --cipher simeck32/64 -k key ";
    box.fails(2, "simeck-mpi raw encrypt odd -o out --cipher simeck32/64 -k k --iv 00000000",
              "16 hex digits");
    box.fails(2, "simeck-mpi raw encrypt odd" + how + "--iv 000000", "8 hex digits");
    box.fails(2, "simeck-mpi raw encrypt odd" + how, "--iv");
    box.fails(2, "simeck-mpi raw encrypt odd" + how + "--mode ecb --padding none", "whole number");
    box.fails(2, "simeck-mpi raw encrypt odd -o out --cipher aes-256-gcm -k k", "containers");
    box.fails(2,
              "truncate -s 17179869185 huge; simeck-mpi raw encrypt huge" + how + "--iv 00000000",
              "repeat a counter");
    box.fails(4, "simeck-mpi raw decrypt odd" + how + "--mode ecb", "whole number");
    box.ok(
        "simeck-mpi raw encrypt block -o bad --cipher simeck32/64 -k key --mode ecb --padding "
        "none");
    for (const std::string input : {"bad", "empty"}) {
        box.fails(4, fmt::format("simeck-mpi raw decrypt {}{}--mode ecb", input, how),
                  "bad padding");
        box.fails(
            4,
            fmt::format("cat {} | simeck-mpi raw decrypt -{}--mode ecb --padding x923", input, how),
            "bad padding");
    }
    CHECK(box.listing() == "bad block empty huge k key odd");
}
