// Using a container's content with no plaintext on disk.

#include <fmt/core.h>

#include "support/faults.hpp"

using simeck::KiB;
using simeck::MiB;

TEST_CASE("one member goes to a pipe, whole or in part") {
    const Sandbox box;
    write_mixed(box, "d/sub/f", 4 * MiB);
    box.ok("echo first >d/a; ln d/sub/f d/hard; ln -s a d/soft; : >d/empty");
    const std::string take = "simeck-mpi decrypt d.h5 -k k -o - --only ";
    for (const std::string flags : {"", "--compress"}) {
        box.ok("simeck-mpi encrypt d -f -k k " + flags);
        for (const char* name : {"sub/f", "hard", "empty"})
            box.ok(fmt::format("{0}{1} | cmp - d/{1}", take, name));
        box.ok(take + "sub/f --range 2000001:1M >part; cmp -n 1M -i 2000001:0 d/sub/f part");
    }
    CHECK(box.read("part").size() == MiB);
    CHECK(box.run(take + "sub/f | head -c 1").err.empty());
    box.fails(2, take + "a --range 3:4", "it holds 6 bytes");
    box.fails(2, take + "sub", "directory");
    box.fails(2, take + "soft", "symlink");
    box.fails(2, take + "a --only hard", "one file");
    box.fails(2, "simeck-mpi decrypt d.h5 -k k -o out --only a --range 0:1", "-o -");
}

TEST_CASE("reencrypt gives a subtree to new holders alone, and leaves no trace of the rest") {
    const Sandbox box;
    write_mixed(box, "d/raw/run", 9 * MiB + 3);
    box.write_random("d/private", 300 * KiB + 1, 2);
    box.ok(
        "ln d/private d/raw/shared; echo secret >d/other; simeck-mpi keygen --x25519 -o bob\n"
        "simeck-mpi encrypt d -k k --compress; mkdir e; cp -a d/raw e; chmod --reference d e\n"
        "simeck-mpi encrypt e -r bob.pub --no-timing");
    for (const std::string& way :
         {on(2) + "{} --io shared", on(3) + "{} --io root", on(1) + "{} -t 3"}) {
        box.ok(with_fault("") +
               fmt::format(fmt::runtime(way),
                           "reencrypt d.h5 -k k --only raw -f -o new.h5 "
                           "--to-recipient bob.pub --no-timing --no-compress --verify"));
        box.ok("simeck-mpi verify new.h5 -k bob --against e");
    }
    CHECK(box.read("new.h5").size() == box.read("e.h5").size());
    CHECK(box.ok("awk '$2 ~ /write/ { print $3 }' ../log | grep -v claim | sort -u").out ==
          "new.h5.simeck-partial/data\nnew.h5.simeck-partial/records\n");
    box.fails(3, "simeck-mpi list new.h5 -k k");
    box.fails(2, "simeck-mpi reencrypt d.h5 -k k -o x", "--to-key");
    box.fails(2, "simeck-mpi reencrypt d.h5 -k k -f -o d.h5 --to-key k", "is the input");
    box.fails(2, "simeck-mpi reencrypt d.h5 -k k -f -o bob --to-key bob", "key file");
}

TEST_CASE("reencrypt changes the cipher, the chunk size and the compression, or keeps them") {
    const Sandbox box;
    write_mixed(box, "in", 5 * MiB + 1);
    box.ok("simeck-mpi encrypt in -o c0 -k k --archive --chunk-size 4M --cipher speck128/256");
    const std::vector<std::pair<std::string, std::string>> steps = {
        {"--archive --compress", "(3, 'speck128/256', 4194304, 'zstd')"},
        {"--chunk-size 4K", "(3, 'speck128/256', 4096, 'zstd')"},
        {"--compress --chunk-size 1M --cipher aes-256-gcm", "(3, 'aes-256-gcm', 1048576, 'zstd')"},
        {"--cipher simeck32/64 --allow-weak --no-compress", "(3, 'simeck32/64', 1048576, 'none')"},
        {"", "(3, 'simeck64/128', 1048576, 'none')"}};
    for (size_t i = 0; i < steps.size(); ++i) {
        const Ran ran = box.ok(fmt::format("simeck-mpi reencrypt c{} -o c{} -k k --to-key k {}", i,
                                           i + 1, steps[i].first));
        if (i < 4) ran.never_says("warning");
        if (i == 4) ran.says("the output uses simeck64/128 instead");
        box.ok(fmt::format("simeck-mpi verify c{} -k k --against in", i + 1));
        CHECK(box.ok(fmt::format("simeck-mpi info c{} --json", i + 1))
                  .json("j['version'], j['cipher'], j['chunk_size'], j['compression']") ==
              steps[i].second);
    }
    box.fails(4, "chmod 1 in; simeck-mpi verify c5 -k k --against in").says("its mode is");
}

TEST_CASE("reencrypt resumes after a kill, and gives no output from a damaged source") {
    const Sandbox box;
    make_input(box, true, three_rounds_on_three);
    box.ok("simeck-mpi encrypt in -k k; simeck-mpi encrypt in -k k -o other.h5");
    const std::string flags = " -o out --to-key k --resume" + every_round;
    require_killed(
        box.run(with_fault("write */resume.new 2 KILL", "0") + on(3) + "reencrypt in.h5" + flags));
    cut_power(box);
    box.fails(2, on(1) + "reencrypt other.h5" + flags, "has changed");
    CHECK(box.ok(on(1) + "reencrypt in.h5 --json" + flags).json("j['resumed_bytes'] >> 20") ==
          "12");
    box.ok("simeck-mpi verify out -k k --against in");
    box.ok(on(2) + "reencrypt in.h5" + flags).says("already finished");
    box.fails(2, on(1) + "reencrypt in.h5 --only sub" + flags, "already exists");

    flip_byte(box, "in.h5", Places(box, "in.h5").of_byte(19 * MiB));
    box.fails(4, "rm out; " + on(2) + "reencrypt in.h5" + flags, "damaged");
    CHECK(box.listing() == "in in.h5 k other.h5");
}

TEST_CASE("reencrypt --resume keeps no output that differs or has a damaged spare") {
    const Sandbox box;
    box.write_random("a", 9 * MiB);
    box.write_random("b", 9 * MiB, 2);
    box.ok("for f in a b; do simeck-mpi encrypt $f -k k --compress; done; cp b.h5 out");
    const std::string job = "simeck-mpi reencrypt a.h5 -k k --to-key k -o out --compress --resume";
    box.ok(job + " -f; simeck-mpi verify out -k k --against a");
    flip_byte(box, "out", box.read("out").size() - 1);
    box.fails(2, job, "already exists");
    box.ok(job + " -f; simeck-mpi verify out -k k --against a");
}

TEST_CASE("reencrypt gives a version 1 container a spare") {
    const Sandbox box;
    use_sample(box, GENERATE("written-v1", "tree-v1"));
    box.ok(
        "simeck-mpi reencrypt in.h5 -k k --to-key k -o new.h5 --verify; simeck-mpi verify new.h5 "
        "--checksums");
    overwrite(box, "new.h5", Places(box, "new.h5")["structure"]);
    box.ok("simeck-mpi decrypt new.h5 -k k -o out; diff -r in out");
}
