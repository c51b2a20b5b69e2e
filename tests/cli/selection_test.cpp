// Saying what goes in, and what comes out.

#include <fmt/core.h>

#include "support/faults.hpp"

namespace {

void make_study(const Sandbox& box) {
    box.write_random("study/raw/big.bin", 9 * simeck::MiB);
    box.write_random("outside/data/far.csv", 300'000, 2);
    for (const char* name : {"study/a.csv", "study/phi/ids.csv", "notes.txt"})
        box.write(name, name);
    box.ok("ln -s ../outside/data study/linked");
}

std::string names_from(const Sandbox& box, const std::string& list) {
    return box.ok("simeck-mpi list -k k --null " + list + " | tr '\\0' ' '").out;
}

}  // namespace

TEST_CASE("several inputs make one tree, as the dry run said") {
    const int ranks = GENERATE(1, 3);
    const Sandbox box;
    make_study(box);
    const std::string choice = " --exclude study/phi --dereference ";
    const Ran dry = box.ok(on(ranks) + "encrypt study notes.txt --dry-run" + choice);
    dry.says("would encrypt 7 entries (9.29 MiB), and leave out 1 path")
        .says("1  --exclude 'study/phi'")
        .never_says("warning");
    CHECK(box.listing() == "k notes.txt outside study");

    box.ok(on(ranks) + "encrypt study/ ./notes.txt -o c.h5 -k k --verify" + choice)
        .never_says("warning");
    CHECK(dry.out.starts_with(box.ok("simeck-mpi list c.h5 -k k").out));
    CHECK(names_from(box, "c.h5") ==
          "notes.txt study study/a.csv study/linked study/linked/far.csv study/raw "
          "study/raw/big.bin ");
    box.ok(on(ranks) + "encrypt study notes.txt -o c.h5 -k k --resume" + choice)
        .says("already finished");
    const std::string verify = on(ranks) + "verify c.h5 -k k --against study --against notes.txt";
    box.ok(verify + choice).never_says("warning");
    box.ok(
        "simeck-mpi decrypt c.h5 -k k -o back; diff -r -x phi study back/study; cmp notes.txt "
        "back/notes.txt; test ! -L back/study/linked");
    box.fails(4,
              "printf X | dd of=outside/data/far.csv conv=notrunc status=none; " + verify + choice,
              "'study/linked/far.csv'");
}

TEST_CASE("a stopped job with several inputs and followed links goes on") {
    const Sandbox box;
    make_study(box);
    box.ok("truncate -s 40M outside/data/long; echo study/phi >rules");
    const std::string job =
        "encrypt notes.txt study -o c.h5 --dereference --exclude-from rules --resume --verify" +
        every_round;
    box.fails(75, with_fault("write */data 20 TERM") + on(1) + job);
    box.fails(2, on(1) + job + " --exclude a.csv", "has changed");
    box.ok(on(2) + job).says("resumed after");
}

TEST_CASE("inputs that cannot be joined are refused, and so is an output among them") {
    const Sandbox box;
    make_study(box);
    box.write("outside/notes.txt", "other");
    const std::string encrypt = "simeck-mpi encrypt -k k -f ";
    box.fails(2, encrypt + "notes.txt outside/notes.txt -o c", "would both be named 'notes.txt'");
    box.fails(2, encrypt + "notes.txt study", "-o");
    box.fails(2, encrypt + "notes.txt - -o c", "encrypt it alone");
    box.fails(2, encrypt + "notes.txt '' -o c", "empty");
    box.fails(5, encrypt + "no study such -o c", "'no'").says("'such'");
    box.fails(2, encrypt + "study notes.txt -o notes.txt", "is the input");
    box.fails(2, encrypt + "study notes.txt -o study/a.csv --exclude a.csv",
              "one of the input's files");
    box.fails(2, encrypt + "study --dereference -o outside/data/far.csv",
              "one of the input's files");
    box.fails(2, encrypt + "study notes.txt -o c --files-from notes.txt", "one directory");
    box.fails(2, encrypt + "study --no-recursion", "--files-from");
    CHECK(box.listing() == "k notes.txt outside study");

    box.ok("cp notes.txt ./-dash; cp notes.txt ++; " + encrypt +
           "-o outside/data/c --dereference study ++ -- -dash")
        .says("left out of it");
    box.ok(
        "simeck-mpi verify outside/data/c -k k --dereference --against study --against ./-dash "
        "--against ++");
}

TEST_CASE("a dry run needs no key, touches no pipe, and tells its rules in JSON") {
    const Sandbox box;
    make_study(box);
    const Ran ran = box.ok(
        "mkfifo study/pipe; simeck-mpi encrypt study --dry-run --json --exclude '*.csv' --exclude "
        "linked");
    CHECK(ran.json("j['bytes'], j['entry_count'], [e['path'] for e in j['entries']]") ==
          "(9437184, 4, ['phi', 'pipe', 'raw', 'raw/big.bin'])");
    CHECK(ran.json("'; '.join(sorted(e['path'] + ' ' + e['rule'] for e in j['left_out']))") ==
          "a.csv --exclude '*.csv'; linked --exclude 'linked'; phi/ids.csv --exclude '*.csv'");
    box.ok("simeck-mpi encrypt notes.txt --dry-run").says(" notes.txt\n").says("1 entry (9 B)");
    box.ok(
        "simeck-mpi encrypt study/pipe --dry-run; simeck-mpi encrypt --dry-run --from-command -- "
        "touch ran");
    box.ok("simeck-mpi encrypt study --dry-run -o notes.txt").says("already exists");
    CHECK(box.listing() == "k notes.txt outside study");
}

TEST_CASE("links that leave the tree are counted, and bad ones are named when followed") {
    const Sandbox box;
    make_study(box);
    box.ok("ln -s ../a.csv study/raw/inner; ln -s $PWD/notes.txt study/far; simeck-mpi encrypt "
           "study -k k")
        .says("2 symlinks")
        .says("--dereference");
    box.ok("ln -s nowhere study/dangling; ln -s .. study/raw/up; ln -s self study/self");
    box.fails(5, on(2) + "encrypt study -o c -k k --dereference",
              "study/dangling' leads to nothing")
        .says("study/raw/up' makes a loop")
        .says("study/self' is part of a loop");
    box.ok("simeck-mpi encrypt study -o c -k k --dereference --exclude dangling --exclude up "
           "--exclude self")
        .never_says("warning");
}

TEST_CASE("one run names every path that cannot be read") {
    const Sandbox box;
    for (const char* name : {"d/a", "d/b", "d/sub/c", "d/shut/x", "d/sub/deep/e", "d/fine"})
        box.write(name, "text");
    const std::string program = box.as_plain_user();
    box.ok("chmod 0 d/a d/b d/sub/c d/shut d/sub/deep/e");
    for (const char* flags : {"-k k", "--dry-run"}) {
        const Ran ran = box.fails(5, program + "encrypt d " + flags, "5 paths");
        for (const char* name : {"'d/a'", "'d/b'", "'d/sub/c'", "'d/shut'", "'d/sub/deep/e'"})
            ran.says(name);
    }
}

TEST_CASE("decrypt, list and verify choose entries alike") {
    const Sandbox box;
    make_study(box);
    box.ok("ln study/a.csv study/raw/same.csv; simeck-mpi encrypt study -k k; echo phi >rules");
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"--include '*.csv'", "a.csv phi phi/ids.csv raw raw/same.csv "},
        {"--only raw --exclude '*.bin'", "raw raw/same.csv "},
        {"--exclude-from rules --exclude raw", "a.csv linked "}};
    for (const auto& [choice, names] : cases) {
        CHECK(names_from(box, "study.h5 " + choice) == names);
        box.ok("rm -rf out; " + on(2) + "decrypt study.h5 -k k -o out " + choice);
        CHECK(box.ok("find out -mindepth 1 -printf '%P\\n' | sort | tr '\\n' ' '").out == names);
        box.ok("simeck-mpi verify study.h5 -k k --against out " + choice);
    }
    box.ok("echo more >>study/phi/ids.csv; " + on(2) +
           "verify study.h5 -k k --against study --only raw");
    box.fails(4, "simeck-mpi verify study.h5 -k k --against study --include '*.csv'",
              "'phi/ids.csv'");
    box.fails(4, "simeck-mpi verify study.h5 -k k --against study --exclude phi", "missing: 'phi'");
    CHECK(box.ok("simeck-mpi verify study.h5 -k k --only a.csv --json").json("j['bytes']") == "11");
    box.ok("simeck-mpi list study.h5 -k k --include '*.xls'").says("'*.xls' matches nothing");
    box.fails(2, "simeck-mpi list study.h5 -k k --only study/raw", "try 'raw'");
    box.fails(2, "simeck-mpi list study.h5 -k k --null --json");
    box.fails(
        2,
        "simeck-mpi encrypt notes.txt -k k; simeck-mpi decrypt notes.txt.h5 -k k -o x --include y",
        "single file");
}

TEST_CASE("every name that list shows can be asked for") {
    const Sandbox box;
    box.ok(
        R"sh(mkdir d; cd d; echo 1 >$'\xff'; echo 2 >'\xff'; echo 3 >$'a\nb'; echo 4 >'[x]*'; cd ..
        simeck-mpi encrypt d -k k
        simeck-mpi list d.h5 -k k | cut -c 43- | while IFS= read -r name; do
            simeck-mpi decrypt d.h5 -k k -qo one --only "$name"; cat one/* >>seen; rm -r one
        done
        simeck-mpi list d.h5 -k k --null | (cd d; xargs -0 cat) >>seen)sh");
    CHECK(box.read("seen") == "4\n2\n3\n1\n4\n2\n3\n1\n");
    CHECK(box.ok("simeck-mpi list d.h5 -k k --json")
              .json("len({e['path_escaped'] for e in j['entries']})") == "4");
}

TEST_CASE("a listing whose reader leaves early ends in silence") {
    const Sandbox box;
    box.ok("mkdir d; (cd d; seq -f '%0200g' 2000 | xargs touch); simeck-mpi encrypt d -k k");
    for (const char* line : {"list d.h5 -k k", "list d.h5 -k k --json", "encrypt d -f --dry-run"}) {
        CHECK(box.run(std::string("simeck-mpi ") + line + " | head -1").err.empty());
    }
}

TEST_CASE("an empty pipe never replaces an output") {
    const Sandbox box;
    box.ok("echo text >f; mkdir d; simeck-mpi encrypt f -o good -k k; cp good copy");
    for (const std::string line :
         {"encrypt -", "encrypt <(false)", "encrypt d --files-from -", "encrypt d --exclude-from -",
          "raw encrypt - --cipher speck128/256 --mode ecb"}) {
        box.fails(2, "true | simeck-mpi " + line + " -fo good -k k", "empty pipe");
    }
    box.ok("cmp good copy; true | simeck-mpi encrypt - -o new -k k").says("--from-command");
}

TEST_CASE("a program's output is kept only if the program succeeds") {
    const Sandbox box;
    box.write_random("in", 9 * simeck::MiB + 1);
    const std::string job = "encrypt --from-command -fo c.h5 -k k ";
    for (const int ranks : {1, 2}) {
        box.ok(on(ranks) + job + "--verify -- sh -c 'echo ran >>runs; echo chatter >&2; cat in'")
            .says("chatter");
        box.ok("simeck-mpi verify c.h5 -k k --against in");
    }
    CHECK(box.read("runs") == "ran\nran\n");
    box.fails(5, on(1) + job + "-- sh -c 'cat in; exit 3'", "exited with code 3");
    box.fails(5, on(1) + job + "-- sh -c 'kill -9 $$'", "signal 9");
    box.fails(5, on(1) + job + "-- 'cat in'", "word of its own");
    box.fails(2, on(1) + job + "cat in", "after --");
    box.fails(2, on(1) + job + "--resume -- cat in", "runs once");
    box.ok("simeck-mpi verify c.h5 -k k --against in");
    CHECK(box.listing() == "c.h5 in k runs");

    const std::string read_back = " >&2; simeck-mpi decrypt c.h5 -k k -qo -";
    CHECK(box.ok(on(1) + job + "-- printf '%s|' '$HOME;' '' -k --help [a,b] --" + read_back).out ==
          "$HOME;||-k|--help|[a,b]|--|");
    CHECK(box.ok("echo piped | OMP_NUM_THREADS=1 " + on(1) + job +
                 "-- sh -c 'cat; echo $OMP_NUM_THREADS'" + read_back)
              .out == "piped\n1\n");
}

TEST_CASE("a signal reaches the program, and leaves no output") {
    const Sandbox box;
    for (const std::string name : {"TERM", "USR1"}) {
        box.write(
            "../program",
            fmt::format(
                "trap 'echo {0} >got; exit 0' {0}; kill -{0} $PPID; while sleep 0.05; do :; done",
                name));
        box.fails(75, "simeck-mpi encrypt --from-command -o c.h5 -k k -- sh ../program");
        CHECK(box.read("got") == name + "\n");
        CHECK(box.listing() == "got k");
    }
}
