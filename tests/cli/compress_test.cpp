#include <fmt/core.h>

#include "support/faults.hpp"

using simeck::KiB;
using simeck::MiB;

TEST_CASE("every job writes version 3, and only --compress compresses") {
    const Sandbox box;
    box.write("d/f", std::string(MiB, 'a'));
    for (const std::string flag :
         {"", "--compress", "--compress-level 19", "--archive", "--keep-going"}) {
        box.ok("simeck-mpi encrypt d -f -k k --verify " + flag);
        CHECK(box.ok("simeck-mpi info d.h5 --json")
                  .json("j['version'], j['ratio'] > 10, len(j['timing'])") ==
              (flag.starts_with("--comp") ? "(3, True, 1)" : "(3, False, 1)"));
    }
    box.ok("simeck-mpi encrypt d -f -k k --compress").says("ratio");
    box.ok("simeck-mpi info d.h5; h5dump -H d.h5").says("ratio").says("spare");
    box.fails(2, "simeck-mpi encrypt d -f -k k --compress-level 23", "--compress-level");
    box.fails(2, "simeck-mpi encrypt d -f -k k --compress --speedup", "plain job");
    box.ok("simeck-mpi encrypt d -f -k k --archive --speedup; simeck-mpi verify d.h5 --checksums");
    box.ok("simeck-mpi encrypt --help").says("does not compress");
}

TEST_CASE("compressed files and trees pass between layouts, data paths and kinds of I/O") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    write_mixed(box, is_tree ? "in/a" : "in", 21 * MiB + 5);
    if (is_tree) box.ok("echo text >in/b; truncate -s 3M in/c; echo end >>in/c; : >in/d");
    if (!has_direct_io(box)) return;
    const std::vector<std::string> ways = {
        on(1) + "{} -t 3 --direct-io on",
        on(3) + "{} --io shared --direct-io " + (is_tree ? "off" : "on"),
        on(2) + "{} --io root --direct-io " + (is_tree ? "on" : "off")};
    for (size_t i = 0; i < ways.size(); ++i) {
        const auto job = [&](size_t way, const std::string& words) {
            return fmt::format(fmt::runtime(ways[way % ways.size()]), words + " -k k");
        };
        const std::string chunks = i == 1 ? "4K" : "256K";
        box.ok(job(i, "encrypt in -f --compress --verify --chunk-size " + chunks));
        CHECK(std::stoull(box.ok("stat -c %s in.h5").out) < 14 * MiB);
        box.ok(job(i + 1, "decrypt in.h5 -o out") + "; diff -r in out; rm -r out");
    }
    box.ok(is_tree ? "simeck-mpi decrypt in.h5 -k k -o out --only c; cmp in/c out/c"
                   : "simeck-mpi decrypt in.h5 -k k -o out --range 1000001:3M\n"
                     "cmp -n 3M -i 1000001:0 in out");
}

TEST_CASE("a pipe's table goes before its data, however little of that is stored") {
    const Sandbox box;
    write_mixed(box, "mixed", 4 * MiB + 1, 100 * KiB);
    box.ok("head -c 5M /dev/zero >zeros; echo x >>zeros; : >empty");
    for (const char* name : {"mixed", "zeros", "empty"}) {
        for (const char* flags : {"--compress", "--archive --cipher aes-256-gcm"}) {
            box.ok(
                fmt::format("rm -f c; simeck-mpi encrypt - -o c -k k --chunk-size 4K {1} <{0}\n"
                            "simeck-mpi verify c --checksums",
                            name, flags));
            overwrite(box, "c", {0, Places(box, "c")["keys"].end});
            box.ok(fmt::format("simeck-mpi decrypt c -k k -o - | cmp - {}", name));
        }
    }
}

TEST_CASE("holes are not read, take no room, and come back as holes") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    const std::string name = is_tree ? "/f" : "";
    if (is_tree) box.write("in/e", "odd");
    box.ok("truncate -s 2G in" + name + "; echo text | dd bs=1M seek=700 conv=notrunc of=in" +
           name);
    if (std::stoull(box.ok("du -sk in").out) > 1000) return skip_because("it needs sparse files");
    box.ok(with_fault("") + "simeck-mpi encrypt in -k k --compress --chunk-size 1M --verify");
    CHECK(std::stoull(
              box.ok("awk '$2 ~ /read/ && $3 ~ /^in/ { n += $5 } END { print n }' ../log").out) <
          5 * MiB);
    CHECK(std::stoull(box.ok("stat -c %s in.h5").out) < 300 * KiB);
    box.ok("simeck-mpi decrypt in.h5 -k k -o out; simeck-mpi verify in.h5 -k k --against out");
    box.ok(fmt::format("cmp -i 699M -n 2M in{0} out{0}", name));
    CHECK(std::stoull(box.ok("du -sk out").out) < 100);

    box.ok("echo text | dd bs=1M seek=1500 conv=notrunc of=out" + name);
    box.fails(4, "simeck-mpi verify in.h5 -k k --against out", "differs");
}

TEST_CASE("a compressed job resumes on other ranks and at another level, with new salts") {
    const Sandbox box;
    write_mixed(box, "in", three_rounds_on_three);
    const std::string job = "encrypt in -o out" + every_round;
    const std::string salts = "od -An -v -tx1 -w64 out.simeck-partial/records | cut -c -48";
    for (const bool is_shared : {true, false}) {
        require_killed(box.run(with_fault("write */resume.new 2 KILL", "0") + on(3) + job +
                               " --compress --io " + (is_shared ? "shared" : "root")));
        box.ok(salts + " >before");
        cut_power(box);
        box.fails(2, on(1) + job + " --resume", "started with --compress");
        const Ran ran = box.ok(with_fault("") + on(is_shared ? 1 : 2) + job +
                               " --compress-level 1 --resume --json");
        const uint64_t saved = std::stoull(ran.json("j['resumed_bytes']"));
        CHECK(saved == (is_shared ? 12 : 6) * MiB);
        CHECK(cut_power(box) == 0);
        box.ok("simeck-mpi verify out -k k --against in");
        box.write("rows", Places(box, "out")["data/table"].of(box.read("out")));
        // Some chunks past the checkpoint had been sealed once already. Zeros have no salt.
        box.ok(fmt::format(R"sh(
            od -An -v -tx1 -w64 rows | cut -c -48 >after
            cmp <(head -n {0} before) <(head -n {0} after)
            tail -n +$(({0} + 1)) before | grep '[1-9a-f]' >redone
            test "$(grep -cFf redone after)" = 0)sh",
                           saved / (256 * KiB)));
        box.ok(on(1) + job + " --compress --resume").says("already finished");
        box.ok("rm out");
    }
}

TEST_CASE("a compressed job survives a kill at any step, and random kills on any rank") {
    const Sandbox box;
    write_mixed(box, "in/a", 4 * MiB + 1);
    const std::string job =
        on(1) + "encrypt in -o out --compress --keep-going --chunk-size 4M --resume" + every_round;
    for (int number = 1;; number += is_sanitized ? 13 : 3) {
        const Ran ran =
            box.run("rm -f out; " + with_fault(fmt::format("change * {} torn", number)) + job);
        if (ran.code == 0) break;
        require_killed(ran);
        cut_power(box);
        INFO(ran.transcript);
        box.ok(job + "; simeck-mpi verify out -k k --against in");
    }
    if (!is_sanitized)
        sweep(box, "kills tree --count 3 --size 26000000 --form compressed").says("kills: jobs");
}

TEST_CASE("the Python reader opens a compressed archive, also by its spare alone") {
    const Sandbox box;
    write_mixed(box, "d/a", 40 * KiB, 9 * KiB);
    box.ok("echo text >d/c; ln d/c d/e; ln -s nowhere d/b");
    box.run(
        "simeck-mpi encrypt d -k k --compress --archive --keep-going --dereference --chunk-size "
        "4K");
    const std::string read = "$PYTHON \"$SOURCE/examples/read_container.py\" ";
    box.ok(read + "d.h5 one -k k; rm d/b; diff -r d one").says("left out");
    overwrite(box, "d.h5", {0, Places(box, "d.h5")["chunks"].first});
    box.ok(read + "d.h5 two -k k; diff -r d two");
    box.ok("simeck-mpi encrypt d/a -o a.h5 -k k --compress --cipher aes-256-gcm --chunk-size 4K\n" +
           read + "a.h5 a -k k; cmp a d/a");
}

TEST_CASE("the samples of version 2 open") {
    const Sandbox box;
    box.ok(R"(
        cp "$DATA/test.key" key; chmod 600 key
        for name in file-v2 tree-v2; do
            simeck-mpi verify "$DATA/$name.h5" --checksums
            simeck-mpi decrypt "$DATA/$name.h5" -k key -o $name
        done
        simeck-mpi decrypt "$DATA/written-v1.h5" -k key -o expected
        head -c 10000 /dev/zero >>expected
        cmp expected file-v2; cmp expected tree-v2/sub/bytes; test tree-v2/link -ef tree-v2/sub/bytes
    )")
        .says("left out of the container: 'gone'");
    CHECK(box.ok("simeck-mpi list \"$DATA/tree-v2.h5\" -k key --json --only sub/bytes")
              .json("[j['entries'][1][name] for name in ('owner_name', 'attributes')]") ==
          "['root', 'system.posix_acl_access user.note']");
}

TEST_CASE("the samples that --archive wrote open, with their attributes, and take a new key") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    use_sample(box, is_tree ? "archived-tree-v2" : "archived-file-v2");
    box.ok(std::string(R"(simeck-mpi decrypt "$DATA/written-v1.h5" -k k -o - | cmp - in)") +
           (is_tree ? "/sub/bytes" : ""));
    if (box.run("setfattr -n user.probe k").code == 0)
        CHECK(
            box.ok(std::string("getfattr --only-values -n user.note in") + (is_tree ? "/link" : ""))
                .out == "kept");
    box.ok(
        "simeck-mpi keygen -o new; simeck-mpi rekey in.h5 -k k --add-key new --remove k\n"
        "simeck-mpi verify in.h5 -k new; simeck-mpi verify in.h5 --checksums");
    box.fails(3, "simeck-mpi verify in.h5 -k k");
}

TEST_CASE("a Zstandard that is known to write wrong frames never has one stored") {
    const Sandbox box;
    box.write("in", std::string(200 * KiB, 'a') + "fragile" + std::string(2 * MiB, 'a'));
    const auto comes_back = [&](int version, int level) {
        box.ok(fmt::format(R"(LD_PRELOAD="$BUILD/tests/libfaulty_zstd.so" ZSTD_VERSION={} )"
                           "simeck-mpi encrypt in -f -k k --compress-level {}",
                           version, level));
        CHECK(box.read("in.h5").size() < 400 * KiB);
        return box.ok("simeck-mpi decrypt in.h5 -k k -o -").out == box.read("in");
    };
    CHECK(comes_back(10500, 13));
    CHECK(comes_back(10504, 19));
    // A mended version is trusted, which shows that the fault strikes.
    CHECK(!comes_back(10505, 13));
}
