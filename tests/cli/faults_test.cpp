#include <fmt/core.h>

#include "support/faults.hpp"

using simeck::MiB;

namespace {

/// An encrypt or a decrypt from `from` over an older `out`, on some ranks and data path.
class Trial {
public:
    Trial(bool encrypts, int ranks, const std::string& io)
        : encrypts_(encrypts),
          ranks_(ranks),
          last_rank_(io.starts_with("shared") ? ranks - 1 : 0),
          arguments_(std::string(encrypts ? "encrypt" : "decrypt") + " from -k k -t 1 --io " + io) {
        box.write_random("in", 3 * MiB);
        box.write("out", "older");
        box.ok(encrypts ? "cp in from" : "simeck-mpi encrypt in -o from -k k");
        box.ok("cp from ../original");
    }

    [[nodiscard]] std::string command(const std::string& output = "out") const {
        return on(ranks_) + arguments_ + " --force -o " + output;
    }
    /// The fault strikes the last rank that touches files.
    [[nodiscard]] std::string under(const std::string& rules) const {
        return with_fault(rules, std::to_string(last_rank_)) + command();
    }
    [[nodiscard]] std::string on_rank_0(const std::string& rules) const {
        return with_fault(rules, "0") + command();
    }

    void require_no_harm() const {
        CHECK(box.read("out") == "older");
        box.ok("cmp from ../original");
    }
    Ran fails_cleanly(const std::string& line, std::string_view text) const {
        Ran ran = box.fails(5, line, text);
        require_no_harm();
        // Only a run that was slow enough to reach a checkpoint leaves its work.
        if (ran.err.find("--resume goes on") != std::string::npos) box.ok("rm -r out.*-partial");
        CHECK(box.listing() == "from in k out");
        return ran;
    }
    void fails_on_last_rank(const std::string& rules, std::string_view text) const {
        const Ran ran = fails_cleanly(under(rules), text);
        if (last_rank_ > 0) ran.says("rank " + std::to_string(last_rank_) + " on ");
    }
    void succeeds(const std::string& line) const {
        box.ok(line);
        box.ok(encrypts_ ? "simeck-mpi verify out -k k --against in" : "cmp out in");
        CHECK(box.listing() == "from in k out");
    }

    Sandbox box;

private:
    bool encrypts_;
    int ranks_;
    int last_rank_;
    std::string arguments_;
};

template <class Check>
void for_each_shape(std::initializer_list<bool> directions, Check check) {
    for (const bool encrypts : directions) {
        for (const int ranks : {1, 3}) {
            for (const char* io : {"shared", "root"}) {
                // Under the sanitizers, the two directions share the shapes between them.
                const bool is_shared = std::string_view(io) == "shared";
                if (is_sanitized && encrypts != ((ranks == 3) == is_shared)) continue;
                check(Trial(encrypts, ranks, io));
            }
        }
    }
}

}  // namespace

TEST_CASE("a failed read, write, sync or close on one rank ends the job and harms nothing") {
    for_each_shape({true, false}, [](const Trial& trial) {
        // The earlier reads only sample the input.
        trial.fails_on_last_rank("read from 4+ EIO", "from': input/output error");
        trial.fails_on_last_rank("write */data 4+ EDQUOT", "data': disk quota exceeded");
        trial.fails_on_last_rank("sync */data 1 EIO", "cannot sync");
        trial.fails_on_last_rank("close */data 1+ EIO", "data': input/output error");
    });
}

TEST_CASE("direct I/O meets every fault as buffered I/O does") {
    const bool encrypts = GENERATE(true, false);
    const auto [ranks, io] =
        GENERATE(table<int, std::string>({{1, "shared"}, {3, "shared"}, {3, "root"}}));
    if (is_sanitized && encrypts != (io == "root")) return;
    const Trial trial(encrypts, ranks, io + " --direct-io on");
    if (!has_direct_io(trial.box)) return;
    trial.fails_on_last_rank("direct from 1 EIO", "from': input/output error");
    trial.fails_on_last_rank("direct */data 1 EDQUOT", "data': disk quota exceeded");
    trial.fails_on_last_rank("sync */data 1 EIO", "input/output error");
    trial.fails_cleanly(trial.under("direct from 1 run truncate -s 2K from") +
                            " || { code=$?; cp ../original from; exit $code; }",
                        "changed while");
    require_killed(trial.box.run(trial.under("direct */data 1 torn")));
    trial.require_no_harm();
    trial.succeeds(with_fault("direct * 1+ short; direct * 2 EINTR") + trial.command());
}

TEST_CASE("a container that is cut before its table is read has changed, and is not damaged") {
    const Sandbox box;
    box.ok("head -c 3M /dev/urandom >in; simeck-mpi encrypt in -k k");
    box.fails(
        5,
        with_fault(
            "reserve */data 1 run truncate -s 2K in.h5; resize */data 1 run truncate -s 2K in.h5") +
            "simeck-mpi decrypt in.h5 -k k -o out",
        "changed while");
}

TEST_CASE("rounds that are under way when a rank fails are not taken for damage") {
    const Sandbox box;
    box.ok("head -c 120M <(yes) >in; simeck-mpi encrypt in -k k --no-sync");
    // The last rank, since a lower one's error would be the one that is told.
    box.fails(5,
              with_fault("write */data 20 EIO", "2") + on(3) +
                  "decrypt in.h5 -o out --direct-io off" + every_round,
              "rank 2")
        .says("--resume goes on");
    box.fails(
        5, with_fault("read in 1 EIO", "2") + on(3) + "decrypt in.h5 -o in --resume" + every_round,
        "rank 2");
}

TEST_CASE("an output that cannot get a durable name leaves the older one") {
    for_each_shape({true, false}, [](const Trial& trial) {
        trial.fails_cleanly(trial.on_rank_0("rename */data 1 EIO"), "give the output its name");
        trial.fails_cleanly(trial.on_rank_0("sync . 1+ EIO"), "cannot sync '.'");
    });
}

TEST_CASE("short and interrupted reads and writes change nothing") {
    for_each_shape({true, false}, [](const Trial& trial) {
        const std::string rules =
            "read * 1+ short; write * 1+ short; read * 5 EINTR; write * 4 EINTR";
        trial.succeeds(with_fault(rules) + trial.command());
        trial.box.ok("grep -q 'fault.*short' ../log; grep -q 'fault.*EINTR' ../log");
    });
}

TEST_CASE("a killed rank ends the job, and the next run clears what it left") {
    for_each_shape({true, false}, [](const Trial& trial) {
        require_killed(trial.box.run(trial.under("write */data 4 torn")));
        trial.require_no_harm();
        CHECK(trial.box.exists("out.simeck-partial"));
        trial.succeeds(trial.command());
    });
}

TEST_CASE("an input that grows, shrinks, changes or is replaced is noticed") {
    for_each_shape({true}, [](const Trial& trial) {
        for (const std::string change :
             {"echo more >>from", "truncate -s 1000 from", "cp from new && mv new from",
              "printf x | dd of=from conv=notrunc status=none && touch -r ../original from"}) {
            trial.box.ok("cp -p ../original from");
            trial.box.fails(5, trial.under("write */data 4 run " + change), "changed while");
            CHECK(trial.box.read("out") == "older");
            CHECK(trial.box.listing() == "from in k out");
        }
    });
}

TEST_CASE("a container that shrinks or changes while it is decrypted leaves no plaintext") {
    for_each_shape({false}, [](const Trial& trial) {
        const size_t middle = Places(trial.box, "from").of_byte(2 * MiB);
        trial.box.fails(
            5, trial.on_rank_0(fmt::format("reserve */data 1 run truncate -s {} from", middle)),
            "changed");
        trial.box.ok("cp ../original from");
        const std::string change =
            fmt::format("dd if=in of=from bs=1 seek={} count=1k conv=notrunc status=none", middle);
        trial.box.fails(4, trial.on_rank_0("reserve */data 1 run " + change), "tampered");
        CHECK(trial.box.read("out") == "older");
        CHECK(trial.box.listing() == "from in k out");
    });
}

TEST_CASE("a file size limit is a clear error") {
    for_each_shape({true, false}, [](const Trial& trial) {
        // Set late, since MPI's own shared memory is a file too.
        const std::string limit = "lock *claim* 1 run prlimit --pid $PPID --fsize=2000000";
        trial.fails_cleanly(trial.on_rank_0(limit), "ulimit -f");
    });
}

TEST_CASE("a disk that is too small, or fills during the run, is left empty") {
    if (!can_mount(Sandbox())) return;
    for_each_shape({true, false}, [](const Trial& trial) {
        const Sandbox& box = trial.box;
        const std::string command = trial.command("disk/out");
        box.ok("mkdir disk");
        const auto on_disk = [](const std::string& size, const std::string& line) {
            return "unshare -rm bash -c " +
                   simeck::shell_word("mount -t tmpfs -o size=" + size + " none disk; " + line +
                                      "; code=$?; rm -f disk/filler; ls -A disk; exit $code");
        };
        CHECK(box.fails(5, on_disk("2m", command), "no space for 'disk/out'").out.empty());
        // Without fallocate, as on NFS 3, another writer can take the space meanwhile.
        const std::string rules =
            "reserve * 1 run head -c 6M /dev/zero >disk/filler; reserve * 1 ENOSYS";
        CHECK(box.fails(5, on_disk("8m", with_fault(rules, "0") + command), "no space left")
                  .out.empty());
        trial.require_no_harm();
    });
}

TEST_CASE("every call that changes the disk may fail, for files and trees") {
    const bool is_tree = GENERATE(false, true);
    const bool encrypts = GENERATE(false, true);
    const Sandbox box;
    make_input(box, is_tree, 5000);
    box.ok("simeck-mpi encrypt in -k k");
    const std::string job = std::string("simeck-mpi ") +
                            (encrypts ? "encrypt in" : "decrypt in.h5") + " -o out -k k -t 1";
    const std::string compare =
        encrypts ? "simeck-mpi verify out -k k --against in" : "diff -r in out";
    int failures = 0;
    for (const std::string call : {"change", "close"}) {
        for (int number = 1;; number += is_sanitized ? 4 : 1) {
            box.ok("chmod -Rf u+w out || true; rm -rf out ../log");
            const Ran ran = box.run(with_fault(fmt::format("{} * {} EIO", call, number)) + job);
            if (box.read("../log").find("\tfault\t") == std::string::npos) break;
            INFO(ran.transcript);
            // Only the tidying up may fail without failing the job.
            if (ran.code == 0) {
                CHECK(box.run("grep -E 'fault.*/data' ../log").out.empty());
                box.ok(compare);
                continue;
            }
            ++failures;
            CHECK(ran.code == 5);
            ran.says("input/output error");
            CHECK(!box.exists("out"));
        }
    }
    CHECK(failures >= 2);
}

TEST_CASE("a tree survives failures on a rank other than 0") {
    const Sandbox box;
    make_input(box, true, 3 * MiB - 100);
    box.ok("simeck-mpi encrypt in -k k");
    const std::string encrypt = on(3) + "encrypt in -o out -k k -t 1 --checkpoint-every 100";
    const std::string decrypt = on(3) + "decrypt in.h5 -o out -k k -t 1 --checkpoint-every 100";
    box.fails(5, with_fault("write */b 1 ENOSPC", "2") + decrypt, "sub/b': no space")
        .says("rank 2");
    box.fails(5, with_fault("sync */data 1 EIO", "1") + decrypt, "cannot sync").says("rank 1");
    box.fails(5, with_fault("read in/sub/b 1 EIO", "2") + encrypt, "in/sub/b").says("rank 2");
    box.fails(5, with_fault("write */data 1 run echo more >>in/sub/c", "2") + encrypt, "changed");
    CHECK(box.listing() == "in in.h5 k");
}

TEST_CASE("a closed output pipe is one clear error") {
    const Sandbox box;
    box.write_random("in", 8 * MiB);
    box.ok("simeck-mpi encrypt in -k k");
    box.fails(5, "simeck-mpi decrypt in.h5 -o - -k k -t 2 | head -c 10 >start", "broken pipe");
    CHECK(box.read("start") == box.read("in").substr(0, 10));
    box.fails(2, on(3) + "decrypt in.h5 -o - -k k", "launcher");
}

TEST_CASE("a crash or a read error in the parser's process is told apart") {
    const Sandbox box;
    box.ok(
        R"(cp "$DATA/file-v2.h5" text.h5; simeck-mpi decrypt text.h5 -k k; simeck-mpi keygen -o other)");
    for (const std::string fault : {"2 SEGV", "1+ EIO"}) {
        const std::string program = with_fault("read text.h5 " + fault, "parser") + on(1);
        box.ok(program + "decrypt text.h5 -k k -o - | cmp - text").says("stands in");
        box.ok(program + "info text.h5").says("stands in");
    }
    box.fails(5, with_fault("read text.h5 1 ESTALE", "parser") + "simeck-mpi verify text.h5 -k k")
        .never_says("damaged");
    box.fails(5, with_fault("read text.h5 1+ ESTALE") + "simeck-mpi verify text.h5 -k k", "stale")
        .never_says("damaged");

    // Format 3 needs no parser, and only a check asks it.
    box.ok("simeck-mpi encrypt text -f -k k\n" + with_fault("read text.h5 1+ SEGV", "parser") +
           "simeck-mpi decrypt text.h5 -k k -o - | cmp - text")
        .never_says("warning");
    box.fails(4, with_fault("read text.h5 2 SEGV", "parser") + "simeck-mpi verify text.h5 -k k",
              "one copy");

    // Version 1 has no spare to stand in.
    use_sample(box, "written-v1");
    for (const std::string command : {"info", "list -k k", "verify -k k", "decrypt -k k -o out",
                                      "rekey -k k --add-key other"}) {
        box.fails(4, with_fault("read in.h5 2 SEGV", "parser") + on(1) + command + " in.h5",
                  "could not parse");
    }
    box.fails(5, with_fault("read in.h5 1+ EIO", "parser") + "simeck-mpi info in.h5",
              "input/output");
    for (const std::string fault :
         {"1 ESTALE", "1 ETIMEDOUT", "2 ENODATA", "4+ ESTALE", "2 KILL"}) {
        box.fails(5, with_fault("read in.h5 " + fault, "parser") + "simeck-mpi verify in.h5 -k k")
            .never_says("damaged");
    }
    box.fails(5, with_fault("read in.h5 1+ ESTALE") + "simeck-mpi verify in.h5 -k k", "stale")
        .never_says("damaged");
    box.fails(5,
              with_fault("read in.h5 1+ ESTALE") + "simeck-mpi decrypt in.h5 -k k -o out --salvage",
              "stale");
}

TEST_CASE("a container that is slow to come from tape is waited for") {
    const Sandbox box;
    box.ok("echo text >in; simeck-mpi encrypt in -k k");
    box.ok(with_fault("read in.h5 1 sleep 5500") + "simeck-mpi decrypt in.h5 -k k -o out")
        .says("still waiting");
}

TEST_CASE("a rekey that is killed at any step leaves a container that opens") {
    const Sandbox box;
    const int version = GENERATE(1, 2, 3);
    if (version < 3) {
        use_sample(box, version == 1 ? "written-v1" : "file-v2");
    } else {
        box.ok("echo text >in; simeck-mpi encrypt in -k k");
    }
    box.ok("mv in.h5 first.h5; simeck-mpi keygen -o new");
    const std::string old_key =
        Places(box, "first.h5").wrapped_key("slot/0").of(box.read("first.h5"));
    int kills = 0;
    for (const std::string death : {"KILL", "torn"}) {
        for (int number = 1;; ++number) {
            const std::string rule = "change c.h5 " + std::to_string(number) + " " + death;
            const Ran ran = box.run("cp first.h5 c.h5; " + with_fault(rule) +
                                    "simeck-mpi rekey c.h5 -k k --add-key new --remove 0");
            if (death == "torn" || ran.code == 0) cut_power(box);
            // From version 2 on, a slot that was torn fails its checksum, and verify reports that
            // copy.
            const Ran checked =
                box.run("rm -f ../log; simeck-mpi verify c.h5 -k k -k new --against in");
            INFO(checked.transcript);
            if (checked.code != 0) {
                REQUIRE((version > 1 && death == "torn" && ran.code != 0));
                checked.says("in one copy").says("key slots");
            }
            if (ran.code == 0) break;
            require_killed(ran);
            ++kills;
            // The next rekey finishes the work, and wipes any half of a slot.
            box.ok("simeck-mpi rekey c.h5 -k k -k new --add-key new");
            box.ok(
                "simeck-mpi verify c.h5 -k k 2>/dev/null || exit 0\n"
                "simeck-mpi rekey c.h5 -k new --remove 0");
            CHECK(box.read("c.h5").find(old_key.substr(16)) == std::string::npos);
            CHECK(box.listing() == "c.h5 first.h5 in k new");
        }
    }
    CHECK(kills >= (version < 3 ? 12 : 8));
    CHECK(box.read("first.h5").find(old_key) != std::string::npos);
    CHECK(old_key != std::string(old_key.size(), '\0'));

    box.ok("cp first.h5 c.h5");
    box.fails(
        5, with_fault("sync c.h5 1 EIO") + "simeck-mpi rekey c.h5 -k k --add-key new --remove 0");
    box.ok("simeck-mpi decrypt c.h5 -k k -o - | cmp - in");
    // Format 3 changes all of a copy's slots at once, so its spare admits only the new key.
    box.run("simeck-mpi verify c.h5 -k k").never_says("would mend all");
    box.ok("simeck-mpi verify c.h5 -k k -k new");
}

TEST_CASE("two rekeys at once lose no key, with or without locks") {
    const std::string locks = GENERATE("", "lock * 1+ ENOSYS;");
    const Sandbox box;
    box.ok(
        "echo text >in; simeck-mpi encrypt in -k k; for n in a b; do simeck-mpi keygen -o $n; "
        "done");
    const std::string slowly =
        with_fault(locks + "write in.h5 1 sleep 200") + "simeck-mpi rekey in.h5 ";
    box.ok(slowly + "-k k --add-key a & " + slowly + "-k k --add-key b; wait $!");
    box.ok("simeck-mpi verify in.h5 -k a; simeck-mpi verify in.h5 -k b");

    // Each of these is safe alone, and together they would remove every key.
    box.ok("simeck-mpi rekey in.h5 -k a --remove 0");
    const Ran both = box.run(slowly + "-k a -k b --remove 1 & " + slowly +
                             "-k a -k b --remove 2 || echo refused; wait $! || echo refused");
    both.says("refused");
    box.ok("simeck-mpi verify in.h5 -k a -k b");
}
