#include <fmt/core.h>

#include "support/faults.hpp"

using simeck::MiB;

namespace {

const std::string encrypt = "encrypt in -o out" + every_round;
const std::string decrypt = "decrypt in.h5 -o out" + every_round;
const std::string verify_out = "simeck-mpi verify out -k k --against in";
/// For a line that ends by turning its shell into the launcher, which is not every rank's parent.
const std::string as_launcher = "export LAUNCHER=$$; ";
const std::string record = "out.simeck-partial/resume";

/// Strikes rank 0 when it has saved one checkpoint and is about to save another.
std::string after_a_checkpoint(const std::string& action, const std::string& more_rules = {}) {
    return with_fault(more_rules + "write */resume.new 2 " + action, "0");
}

void interrupt(const Sandbox& box, const std::string& command) {
    require_killed(box.run(after_a_checkpoint("KILL") + on(1) + command));
    REQUIRE(box.exists(record));
}

uint64_t resumed_bytes(const Sandbox& box, const std::string& line) {
    const std::string document = box.ok(line + " --resume --json").out;
    const size_t field = document.find("\"resumed_bytes\"");
    return std::stoull(document.substr(document.find(':', field) + 1));
}

/// Every path with its type, mode, link count and time.
void require_same_tree(const Sandbox& box) {
    box.ok(
        "diff -r in out; facts() { find $1 -printf '%P %y %m %n %T@\\n' | sort; }\n"
        "diff <(facts in) <(facts out)");
}

void require_right(const Sandbox& box, bool encrypted) {
    if (encrypted) {
        box.ok(verify_out);
    } else if (box.exists("in/a")) {
        require_same_tree(box);
    } else {
        box.ok("cmp in out");
    }
}

}  // namespace

TEST_CASE("a killed job goes on after a power cut, on other ranks, without redoing saved work") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    make_input(box, is_tree, three_rounds_on_three);
    box.ok("simeck-mpi encrypt in -k k --no-sync");
    for (const bool encrypts : {true, false}) {
        const std::string& job = encrypts ? encrypt : decrypt;
        for (const std::string io :
             {"shared", "root", "shared --direct-io on", "root --direct-io on"}) {
            const bool through_root = io.starts_with("root");
            const bool is_direct = io.ends_with("on");
            if ((is_sanitized || is_direct) && through_root != (is_tree == encrypts)) continue;
            if (is_direct && !has_direct_io(box)) return;
            require_killed(
                box.run(after_a_checkpoint("KILL") + on(3) + fmt::format("{} --io {}", job, io)));
            CHECK(!box.exists("out"));
            cut_power(box);

            const uint64_t saved =
                resumed_bytes(box, with_fault("") + on(through_root ? 2 : 1) + job +
                                       (is_direct ? " --direct-io on" : ""));
            CHECK(saved == (through_root ? 6 : 12) * MiB);
            const std::string written = "awk '$2 == \"write\" { n += $5 } END { print n }' ../log";
            CHECK(std::stoull(box.ok(written).out) < three_rounds_on_three - saved + MiB / 4);
            CHECK(cut_power(box) == 0);
            require_right(box, encrypts);
            CHECK(box.listing() == "in in.h5 k out");
            box.ok("chmod -R u+w out; rm -r out");
        }
    }
}

TEST_CASE("a kill and a power cut at any step lose nothing") {
    const bool is_tree = GENERATE(false, true);
    const bool encrypts = GENERATE(false, true);
    const Sandbox box;
    make_input(box, is_tree, 4 * MiB + 1);
    box.ok("simeck-mpi encrypt in -k k --chunk-size 4M --no-sync");
    const std::string job =
        on(1) + (encrypts ? encrypt + " --chunk-size 4M" : decrypt) + " --resume";
    int resumes = 0;
    // A tree takes the same steps, and a few more.
    const int stride = is_sanitized ? 9 : is_tree ? 3 : 1;
    for (int number = 1;; number += stride) {
        const Ran ran = box.run("chmod -Rf u+w out || true; rm -rf out; " +
                                with_fault("change * " + std::to_string(number) + " torn") + job);
        if (ran.code == 0) break;
        require_killed(ran);
        cut_power(box);
        INFO(ran.transcript);
        if (box.exists("out")) require_right(box, encrypts);
        if (resumed_bytes(box, job) > 0) ++resumes;
        require_right(box, encrypts);
        CHECK(box.listing() == "in in.h5 k out");
    }
    CHECK(resumes >= 1);
}

TEST_CASE("names are synced in order, and only --no-sync leaves data to a power cut") {
    const Sandbox box;
    make_input(box, false, 5 * MiB);
    box.ok(with_fault("") + on(1) + encrypt);
    const std::string steps =
        box.ok("awk '$2 ~ /sync|rename/ { sub(/.*partial/, \"~\", $3); sub(/at2/, \"\", $2); "
               "print $2, $3 }' ../log | uniq | paste -sd,")
            .out;
    CHECK(steps ==
          "fsync ~/data,fsync ~/records,fsync ~/resume.new,rename ~/resume.new,fsync ~,fsync .,"
          "fsync ~/data,rename ~/data,fsync .\n");
    CHECK(cut_power(box) == 0);

    box.ok(with_fault("") + on(1) + encrypt + " --force --no-sync");
    CHECK(cut_power(box) > 0);
    box.fails(4, verify_out);
}

TEST_CASE("a failure keeps the last checkpoint, and a failed sync never makes one") {
    const Sandbox box;
    make_input(box, false, three_rounds_on_three);
    box.fails(5, with_fault("sync */data 2 EIO", "2") + on(3) + encrypt, "rank 2")
        .says("--resume goes on");
    box.fails(5, with_fault("write */resume.new 1 ENOSPC") + on(1) + encrypt + " --resume");
    cut_power(box);
    CHECK(resumed_bytes(box, on(1) + encrypt + " --verify") == 12 * MiB);
    box.ok(verify_out);
}

TEST_CASE("work goes on during a checkpoint, whose record waits for the slowest rank's sync") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    make_input(box, is_tree, 60 * MiB);
    box.ok("simeck-mpi encrypt in -k k --no-sync");
    const std::string job = std::string(is_tree ? "decrypt in.h5" : "encrypt in") +
                            " -o out -k k -t 1 --checkpoint-every 0.000000001 --resume";
    const std::string slow_sync = "sync * 1 sleep 1000; ";

    // Rank 2 takes long over its first sync, which then fails.
    box.fails(5, with_fault(slow_sync + "sync * 1 EIO", "2") + on(3) + job, "rank 2");
    CHECK(box.listing() == "in in.h5 k");
    cut_power(box);

    // The power fails during its third, by when the first is on record.
    box.write("../await", "until [ -e out.simeck-partial/resume ]; do sleep 0.05; done");
    require_killed(box.run(with_fault(slow_sync + "sync * 3 run sh ../await; sync * 3 KILL", "2") +
                           on(3) + job));
    box.ok(R"sh(awk '$1 != 2 { next } $2 ~ /sync/ { exit !wrote } $2 == "began" { began = 1 }
                     $2 == "write" && began { wrote = 1 }' ../log)sh");
    CHECK(cut_power(box) > 0);
    CHECK(resumed_bytes(box, on(2) + job) > 0);
    require_right(box, !is_tree);
}

TEST_CASE("a checkpoint beside the work syncs the data once on each rank, and that is enough") {
    const auto [ranks, io] =
        GENERATE(std::pair{1, "shared"}, std::pair{2, "shared"}, std::pair{2, "root"});
    const Sandbox box;
    make_input(box, false, 60 * MiB);
    const std::string job = "encrypt in -o out -k k -t 1 --checkpoint-every 0.000000001";
    require_killed(
        box.run(after_a_checkpoint("KILL") + on(ranks) + fmt::format("{} --io {}", job, io)));
    CHECK(box.ok("grep -c '^0.fsync.*/data' ../log").out == "2\n");
    cut_power(box);
    CHECK(resumed_bytes(box, on(1) + job) > 0);
    box.ok(verify_out);
}

TEST_CASE("the time spent making a tree's empty files counts towards the first checkpoint") {
    const Sandbox box;
    make_input(box, true, 60 * MiB);
    box.ok("simeck-mpi encrypt in -k k --no-sync");
    const std::string job = "simeck-mpi decrypt in.h5 -o out -k k -t 1 --checkpoint-every 1";
    // The record at the end of the data is the second only if one came before it.
    const std::string fault = "resize */data/* 1 sleep 1000; rename */resume.new 2+ EIO";
    box.fails(5, with_fault(fault) + job, "out");
    cut_power(box);
    CHECK(resumed_bytes(box, job) > 0);
    require_same_tree(box);
}

TEST_CASE("the time spent reserving an output's space counts towards the first checkpoint") {
    const Sandbox box;
    make_input(box, false, 60 * MiB);
    box.ok("simeck-mpi encrypt in -k k --no-sync");
    const std::string fault = "reserve */data 1 sleep 1000; rename */resume.new 1+ EIO";
    for (const char* job : {"simeck-mpi encrypt in", "simeck-mpi decrypt in.h5"}) {
        box.fails(5, with_fault(fault) + job + " -o out -k k -t 1 --checkpoint-every 1", "resume");
    }
}

TEST_CASE("a long restore saves all of its data before it sets modes and times") {
    const Sandbox box;
    make_input(box, true, 20 * MiB);
    box.ok("simeck-mpi encrypt in -k k --no-sync");
    const std::string job = "simeck-mpi decrypt in.h5 -o out -k k -t 1 --checkpoint-every 2";
    const std::string slow_start = "resize */data/* 1 sleep 1000; ";
    box.fails(5, with_fault(slow_start + "rename */data 1+ EIO; link */data 1+ EIO") + job, "out");
    cut_power(box);
    CHECK(resumed_bytes(box, job) >= 20 * MiB);
    require_same_tree(box);
}

TEST_CASE("a record that cannot be written beside the work fails the job") {
    const Sandbox box;
    make_input(box, false, 40 * MiB);
    const std::string job = "simeck-mpi encrypt in -o out -k k -t 1 --checkpoint-every 0.000000001";
    box.fails(5, with_fault("sync */resume.new 1 EIO") + job, "resume.new");
    CHECK(box.listing() == "in k");
}

TEST_CASE("a signal prints the command that goes on, and stops at a checkpoint") {
    const Sandbox box;
    make_input(box, false, 20 * MiB);
    box.ok("simeck-mpi encrypt in -k k --no-sync");
    for (const std::string signal : {"USR1", "TERM", "INT"}) {
        const bool encrypts = signal != "TERM";
        const std::string job = encrypts ? "encrypt in" : "decrypt in.h5";
        const Ran ran = box.run(with_fault("write */data 5 " + signal) +
                                fmt::format("simeck-mpi {} -o out -k k -t 1", job));
        INFO(ran.transcript);
        REQUIRE(ran.code == 75);
        CHECK(!box.exists("out"));
        cut_power(box);
        const size_t command = ran.err.find("to go on, run:\n") + 15;
        box.ok(ran.err.substr(command, ran.err.find('\n', command) - command))
            .says("resumed after 12 MiB");
        require_right(box, encrypts);
        box.ok("rm out");
    }
}

TEST_CASE("SIGUSR1 stops every rank, whether it reaches the launcher or one rank") {
    const Sandbox box;
    box.ok("truncate -s 100M in");
    const std::string job = on(3) + "encrypt in -o out -k k -t 1 --resume --io ";
    box.fails(75, with_fault("read in 5 USR1", "2") + job + "shared", "at a checkpoint")
        .says("mpirun -np 3");
    // The launcher takes a moment to pass the signal on.
    const std::string rules = "write */data 3 run kill -USR1 $LAUNCHER; write */data 4 sleep 1000";
    box.fails(75, as_launcher + with_fault(rules, "0") + "exec " + job + "root", "at a checkpoint");
    cut_power(box);
    CHECK(resumed_bytes(box, on(1) + encrypt + " --no-sync") > 12 * MiB);
    box.ok(verify_out);
}

TEST_CASE("SIGTERM to the launcher leaves a job that goes on") {
    const Sandbox box;
    box.ok("truncate -s 200M in");  // too much to finish where no SIGKILL follows
    const std::string rule = "run kill -TERM $LAUNCHER && sleep 5";
    // Its usual second between SIGTERM and SIGKILL is the time to print the command.
    const Ran ran = box.run(as_launcher + "OMPI_MCA_odls_base_sigkill_timeout=1 " +
                            after_a_checkpoint(rule) + "exec " + on(3) + encrypt);
    CHECK(ran.code != 0);
    // Open MPI 5 drops whatever the ranks print from then on.
    if (box.run("simeck-mpi --version | grep -v 'Open MPI v5'").code == 0) ran.says("--resume");
    CHECK(resumed_bytes(box, on(1) + encrypt) >= 12 * MiB);
    box.ok(verify_out);
}

TEST_CASE("a job that cannot be resumed says so, and leaves nothing when it is stopped") {
    const Sandbox box;
    make_input(box, false, 20 * MiB);
    box.ok("simeck-mpi keygen -o me --x25519");
    const std::string stopped =
        with_fault("write */data 5 TERM") + "simeck-mpi encrypt -o out -t 1 ";
    box.fails(75, stopped + "in -r me.pub", "nothing was saved").never_says("--resume");
    box.fails(75, stopped + "- -k k <in", "nothing was saved");
    CHECK(box.listing() == "in k me me.pub");

    // A key that is added for the job, and removed afterwards.
    interrupt(box, encrypt + " -r me.pub");
    CHECK(resumed_bytes(box, on(1) + encrypt + " -r me.pub") > 0);
    box.ok(
        "simeck-mpi rekey out -k k --remove $(simeck-mpi info out | awk '$2 == \"key\" { print $3 "
        "}')");
    box.fails(3, verify_out);
    box.ok("simeck-mpi verify out -k me --against in");
}

TEST_CASE("a job with only a public key resumes, and its job key never opens the container") {
    const Sandbox box;
    const bool copies = GENERATE(false, true);
    make_input(box, true, 20 * MiB);
    box.ok("simeck-mpi keygen -o me --x25519; simeck-mpi encrypt in -k k");
    const std::string keys = "SIMECK_JOB_KEYS='my keys/for jobs' ";
    const std::string job =
        std::string(copies ? "reencrypt in.h5 -k k --to-recipient" : "encrypt in -r") +
        " me.pub -o out -t 1 --checkpoint-every 0";

    require_killed(box.run(keys + after_a_checkpoint("KILL") + on(2) + job + " --resume"));
    CHECK(box.ok("stat -c %a my\\ keys/*/* my\\ keys/*/*/key").out == "700\n600\n");
    box.ok("cp my\\ keys/*/*/key job.key");
    box.fails(3, "SIMECK_JOB_KEYS=elsewhere " + on(1) + job + " --resume", "job key");
    CHECK(resumed_bytes(box, keys + on(1) + job) > 0);

    CHECK(box.ok("simeck-mpi info out --json").json("[k['kind'] for k in j['keys']]") ==
          "['x25519']");
    box.fails(3, "simeck-mpi verify out -k job.key");
    box.ok("simeck-mpi verify out -k me --against in");
    box.fails(2, keys + on(1) + job + " --resume", "public key");
    CHECK(box.ok("find my\\ keys -mindepth 2").out.empty());
    CHECK(box.listing() == "in in.h5 job.key k me me.pub my keys out");
}

TEST_CASE("no kill of a job with a job key leaves that key behind, or a slot for it") {
    const Sandbox box;
    box.write_random("in", 5000);
    box.ok("simeck-mpi keygen -o me --x25519; mkdir keys");
    const std::string job = "SIMECK_JOB_KEYS=keys simeck-mpi encrypt in -o out -r me.pub --resume";
    int step = 1;
    for (; box.run(with_fault(fmt::format("change * {} KILL", step)) + job).code != 0; ++step) {
        CAPTURE(step);
        REQUIRE(step < 200);
        // Once its record is gone, nothing can compare the finished output, so that is refused.
        const bool is_past_comparing = box.exists("out") && !box.exists(record);
        CHECK(box.run(job).code == (is_past_comparing ? 2 : 0));
        CHECK(box.ok("simeck-mpi verify out -qk me --against in; ls -A keys\n"
                     "simeck-mpi info out --json | grep -c '\"kind\"'; rm out")
                  .out == "1\n");
        CHECK(box.listing() == "in k keys me me.pub");
    }
    CHECK(step > 10);
}

TEST_CASE("a job key is never made inside the input") {
    const Sandbox box;
    box.write("in/a", "text");
    box.ok("simeck-mpi keygen -o me --x25519; ln -s in link");
    for (const std::string folder : {"in", "in/new/keys", "link/keys"}) {
        box.fails(2, "SIMECK_JOB_KEYS=" + folder + " simeck-mpi encrypt in -r me.pub --resume",
                  "inside the input");
    }
    CHECK(box.ok("ls -A in").out == "a\n");

    // A link that the job follows leads there.
    box.ok("mkdir keys; ln -s ../keys in/state");
    box.fails(2, "SIMECK_JOB_KEYS=keys simeck-mpi encrypt in -r me.pub --resume --dereference",
              "inside the input");
    CHECK(box.listing() == "in k keys link me me.pub");
}

TEST_CASE("random jobs that combine the modes give their input back") {
    const Sandbox box;
    box.ok(std::string("$PYTHON \"$SOURCE/tests/support/mixed_modes.py\" --count ") +
               (is_sanitized ? "3" : "14"),
           500)
        .says("kills")
        .says("resumed jobs");
}

TEST_CASE("resuming refuses other settings, another key and a changed input") {
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    box.ok("simeck-mpi keygen -o other; simeck-mpi encrypt in -k k --no-sync");
    interrupt(box, encrypt);
    const std::string again = on(1) + encrypt + " --resume";
    const std::string saved = box.read(record);
    box.fails(2, again + " --cipher speck128/128", "--cipher simeck64/128");
    box.fails(2, again + " --chunk-size 1M", "--chunk-size 262144");
    box.fails(3, "simeck-mpi encrypt in -o out -k other --resume", "no given key");
    box.fails(2, on(1) + decrypt + " --resume", "another command");
    CHECK(box.read(record) == saved);

    for (const std::string change :
         {"touch in", "echo >>in", "cp -p in copy; mv copy in",
          "cp -p in ../was; printf x | dd of=in conv=notrunc; touch -r ../was in"}) {
        box.ok(change);
        box.fails(2, again, "has changed").says("without --resume");
        interrupt(box, encrypt);
    }
    box.ok(on(1) + encrypt).says("dropping an unfinished");
    box.ok(verify_out);
    CHECK(box.listing() == "in in.h5 k other out");
}

TEST_CASE("resuming tells apart two inputs that have the same size and times") {
    const Sandbox box;
    // Each pair is stamped within one tick of the file system's clock, where it has ticks.
    box.write_random("in", three_rounds_alone);
    box.write_random("twin", three_rounds_alone, 2);
    box.ok(
        "for try in {1..20}; do touch -r k in twin\n"
        "[[ $(stat -c %z in) != $(stat -c %z twin) ]] || break; done");
    interrupt(box, encrypt);
    box.fails(2, "simeck-mpi encrypt twin -o out -k k --resume", "has changed");
}

TEST_CASE("resuming a tree refuses a change to any entry") {
    const Sandbox box;
    make_input(box, true, three_rounds_alone);
    for (const std::string change : {"touch in/a", "touch in/new", "mv in/new in/renamed",
                                     "rm in/renamed", "ln -sfn b in/link", "chmod 600 in/sub/c"}) {
        interrupt(box, encrypt);
        box.ok(change);
        box.fails(2, on(1) + encrypt + " --resume", "has changed");
    }
}

TEST_CASE("resuming a decrypt refuses another container or part, and spoiled work") {
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    box.ok(
        "simeck-mpi encrypt in -k k --no-sync; simeck-mpi encrypt in -o other.h5 -k k --no-sync");
    const std::string part = decrypt + " --range 5:9000000";
    interrupt(box, part);
    box.fails(2, on(1) + decrypt + " --range 6:9000000 --resume", "has changed");
    box.fails(2, "simeck-mpi decrypt other.h5 -o out -k k --range 5:9000000 --resume",
              "has changed");
    CHECK(resumed_bytes(box, on(1) + part) > 0);
    CHECK((box.read("out") == box.read("in").substr(5, 9'000'000)));

    for (const std::string& job : {encrypt, decrypt}) {
        box.ok("rm -f out");
        interrupt(box, job);
        box.ok("truncate -s 1M out.simeck-partial/data");
        box.fails(4, on(1) + job + " --resume", "cut short");
    }
}

TEST_CASE("a resume record that was changed anywhere is refused") {
    const bool encrypts = GENERATE(true, false);
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    box.ok("simeck-mpi encrypt in -k k --no-sync");
    const std::string& job = encrypts ? encrypt : decrypt;
    interrupt(box, job);
    const std::string saved = box.read(record);
    // The fields are short and come first. After them lie the slots, the skeleton and the MAC.
    for (size_t at = 0; at < saved.size(); at += at < 120 ? (is_sanitized ? 29 : 7) : 1500) {
        box.write(record, saved);
        flip_byte(box, record, at);
        const Ran ran = box.run(on(1) + job + " --resume");
        INFO("byte " << at << "\n" << ran.transcript);
        CHECK((ran.code >= 2 && ran.code <= 4));
    }
    for (const std::string& spoiled :
         {std::string(), saved.substr(0, 200), saved + "x",
          saved.substr(0, saved.size() - 1) + static_cast<char>(~saved.back())}) {
        box.write(record, spoiled);
        box.fails(4, on(1) + job + " --resume", "resume record");
    }
    box.write(record, saved);
    CHECK(resumed_bytes(box, on(1) + job) == 4 * MiB);
    require_right(box, encrypts);
}

TEST_CASE("a finished output passes for this job's only if all its content matches") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    make_input(box, is_tree, 3 * MiB);
    const std::string file = is_tree ? "/sub/b" : "";
    const std::string seal = "encrypt in -k k --resume";
    CHECK(resumed_bytes(box, on(1) + seal) == 0);
    CHECK(resumed_bytes(box, on(1) + decrypt) == 0);
    const std::string container = box.read("in.h5");
    box.ok(on(3) + seal).says("already finished");
    box.ok(on(3) + decrypt + " --resume").says("already finished");
    box.fails(2, on(1) + seal + " --cipher simon64/128", "another cipher");

    // One byte differs, on the last rank's part, and the size and the time are as before.
    for (const std::string& path : {"out" + file, "in" + file}) {
        box.ok("cp -p " + path + " ../was");
        flip_byte(box, path, box.read(path).size() - 1);
        box.ok("touch -r ../was " + path);
    }
    box.fails(2, on(3) + decrypt + " --resume", "not this job's output");
    box.fails(2, on(3) + seal, "not this job's output");
    CHECK((box.read("in.h5") == container));
    box.ok(on(1) + seal + " --force; simeck-mpi verify in.h5 -k k --against in");

    flip_byte(box, "in.h5", Places(box, "in.h5").of_byte(MiB));
    box.fails(2, on(1) + seal, "damaged");
    CHECK(box.listing() == "in in.h5 k out");
}

TEST_CASE("resuming never writes into an output that already has its name") {
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    // As on NFS: with no atomic rename, the output is linked, and its first name then removed.
    require_killed(
        box.run(with_fault("rename */data 1 EINVAL; remove */data 1 KILL") + on(1) + encrypt));
    box.ok(verify_out + "; mv out archived");
    require_killed(box.run(with_fault("write */data 5 KILL") + on(1) + encrypt + " --resume"));
    box.ok("simeck-mpi verify archived -k k --against in");
}

TEST_CASE("an unfinished output is explained, and never taken for a finished one") {
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    interrupt(box, encrypt);
    interrupt(box, encrypt);
    CHECK(box.ok("ls out.simeck-partial | cut -c-6 | xargs").out ==
          "claim- data record resume resume\n");
    CHECK(box.ok("stat -c %a out.simeck-partial").out == "700\n");
    box.fails(5, "simeck-mpi info out", "unfinished").says("--resume");
    box.fails(4, "simeck-mpi info out.simeck-partial", "unfinished");
    box.fails(4, "simeck-mpi info out.simeck-partial/data", "unfinished");
    box.ok("cp out.simeck-partial/data moved.h5");
    box.fails(4, "simeck-mpi decrypt moved.h5 -k k", "unfinished");
}

TEST_CASE("a decrypt that meets tampering after a checkpoint leaves no plaintext") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    make_input(box, is_tree, three_rounds_alone);
    box.ok("simeck-mpi encrypt in -k k --no-sync");
    flip_byte(box, "in.h5", Places(box, "in.h5").of_byte(three_rounds_alone - 1));
    box.fails(4, with_fault("") + on(1) + decrypt + " --resume", "tampered");
    box.ok("grep -q rename.*resume ../log");
    CHECK(box.listing() == "in in.h5 k");
}

TEST_CASE("a second job on one output is refused while the first lives") {
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    const std::string second =
        "run simeck-mpi encrypt k -o out -k k -f 2>../second || echo $? >>../second";
    box.ok(after_a_checkpoint(second) + on(1) + encrypt);
    CHECK(box.read("../second").find("another job is writing 'out'") != std::string::npos);
    CHECK(box.read("../second").ends_with("\n2\n"));
    box.ok(verify_out);
}

TEST_CASE("of several jobs that start together, one makes the output") {
    const std::string locks = GENERATE("", "lock * 1+ ENOSYS");
    const Sandbox box;
    const Ran ran = box.ok(
        "for n in 1 2 3 4; do yes $n | head -c 1M >$n || true; done\n"
        "for n in 1 2 3 4; do " +
        with_fault(locks) + "simeck-mpi encrypt $n -o out -k k -q && echo $n & done; wait");
    REQUIRE(ran.out.size() == 2);
    box.ok("simeck-mpi verify out -k k --against " + ran.out);
    CHECK(box.listing() == "1 2 3 4 k out");
}

TEST_CASE("without locks, a job that lost its claim while suspended harms nothing") {
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    const std::string no_locks = "lock * 1+ ENOSYS";
    // It stops with a round's seals still to write. Its heartbeat is then made to look old.
    box.ok(with_fault(no_locks + "; sync */data 5 STOP") + on(1) + encrypt + " 2>../first &\n" +
           "until [[ $(ps -o state= $!) == T ]]; do sleep 0.05; done\n"
           "touch -d '1 minute ago' out.simeck-partial/claim-*\n" +
           with_fault(no_locks) + on(1) + encrypt +
           " --resume || true\n"
           "sleep 1; kill -CONT $!; wait $! || echo exit $?; cat ../first")
        .says("resumed after")
        .says("exit 5")
        .says("no longer holds");
    box.ok(verify_out);
}

TEST_CASE("without locks, a live job keeps its claim although its host's clock is behind") {
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    const std::string no_locks = "lock * 1+ ENOSYS";
    // Lustre stamps each heartbeat with its client's own time.
    box.ok(with_fault(no_locks + "; sync */data 1 STOP") + on(1) + encrypt +
           " & first=$!\n"
           "until [[ $(ps -o state= $first) == T ]]; do sleep 0.05; done\n"
           "claim=$(echo out.simeck-partial/claim-*); beat() { touch -cd '1 minute ago' $claim; }\n"
           "beat; while sleep 0.3; do beat; done &\n" +
           with_fault(no_locks) + on(1) + encrypt +
           " --resume || echo exit $?\n"
           "kill $!; kill -CONT $first; wait $first")
        .says("exit 2");
    box.ok(verify_out);
}

TEST_CASE("random kills on any rank lose nothing") {
    const Sandbox box;
    sweep(box, is_sanitized ? "kills tree --count 1 --size 14000000"
                            : "kills file tree --count 5 --size 26000000")
        .says("kills: jobs");
}

TEST_CASE("a stopped decrypt goes on after a rekey") {
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    box.ok("simeck-mpi encrypt in -k k; simeck-mpi keygen -o other");
    interrupt(box, decrypt);
    box.ok("simeck-mpi rekey in.h5 -k k --add-key other");
    box.ok(on(1) + decrypt + " --resume; cmp in out").says("resumed after");
}

TEST_CASE("a job that an older release stopped starts afresh, and says so") {
    const bool encrypts = GENERATE(true, false);
    const Sandbox box;
    make_input(box, !encrypts, three_rounds_alone);
    box.ok("simeck-mpi encrypt in -k k --no-sync");
    const std::string& job = encrypts ? encrypt : decrypt;
    interrupt(box, job);
    box.write(record, box.read(record).replace(
                          0, 16, encrypts ? "simeck-resume/1\n" : "simeck-resume/2\n"));
    CHECK(box.ok(on(1) + job + " --resume --json")
              .says("an older release")
              .says("starts afresh")
              .json("j['resumed_bytes']") == "0");
    require_right(box, encrypts);
    CHECK(box.listing() == "in in.h5 k out");
}

TEST_CASE("resuming refuses records of chunks that are lost or changed") {
    const Sandbox box;
    make_input(box, false, three_rounds_alone);
    for (const std::string spoil : {"rm", "truncate -s 100"}) {
        interrupt(box, encrypt);
        box.ok(spoil + " out.simeck-partial/records");
        box.fails(4, on(1) + encrypt + " --resume", "is damaged").says("without --resume");
    }
}

TEST_CASE("an index that outgrows its room keeps the checkpoint, wherever the finish is killed") {
    const std::string form = GENERATE("plain", "zstd");
    const Sandbox box;
    box.write_random("in", 40 * simeck::KiB);
    const std::string job = "\"$BUILD/tests/growing_index\" k " + form;
    int resumes = 0;
    for (int number = 1;; number += is_sanitized || form == "zstd" ? 5 : 1) {
        const Ran ran =
            box.run("rm -rf out*; " + with_fault(fmt::format("change * {} torn", number)) + job);
        if (ran.code == 0) break;
        require_killed(ran);
        // After the second record, the index is written where the first chunk lay.
        const bool has_moved = box.run("test $(grep -c 'rename.*resume.new' ../log) = 2").code == 0;
        cut_power(box);
        INFO(ran.transcript);
        if (!box.exists("out") && box.ok(job).out == "resumed\n" && has_moved) ++resumes;
        box.ok("simeck-mpi verify out -k k; simeck-mpi decrypt out -k k --only a -o - | cmp - in");
    }
    CHECK(resumes >= 2);
}
