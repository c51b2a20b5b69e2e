#include <fmt/core.h>

#include "support/faults.hpp"

using simeck::KiB;
using simeck::MiB;

namespace {

/// Makes the tree `d`, the set `d.set` of about five data volumes, and a copy of that in `whole`.
void make_set(const Sandbox& box, const std::string& flags = "--parity-volumes 2") {
    box.write_random("d/a", 1500 * KiB);
    box.write_random("d/b", 100 * KiB, 2);
    box.write_random("d/c", 2500 * KiB, 3);
    box.ok("simeck-mpi encrypt d -k k --chunk-size 16K --volume-size 1M " + flags +
           "; cp -r d.set whole");
}

/// The volumes that the last line under the fault injector has read, by name.
std::string volumes_read(const Sandbox& box) {
    return box.ok("grep -oE '(data|parity)-[0-9]+.h5' ../log | sort -u || true; rm ../log").out;
}

}  // namespace

TEST_CASE("a set has a catalogue and volumes that are no larger than was asked") {
    const Sandbox box;
    write_mixed(box, "d/a", 9 * MiB + 1, 700 * KiB);
    box.ok(": >empty");
    for (const auto& [job, input] : std::vector<std::pair<std::string, std::string>>{
             {"on 3 encrypt d --parity-volumes 2 --verify", "d"},
             {"on 3 encrypt d --compress --archive", "d"},
             {"on 2 encrypt d/a --io root --chunk-size 4M --parity-volumes 1", "d/a"},
             {"simeck-mpi encrypt - --compress <d/a", "d/a"},
             {"simeck-mpi encrypt empty --parity-volumes 3", "empty"}}) {
        INFO(job);
        box.ok("rm -rf s out; " + job + " -o s -k k --volume-size 1500000");
        CHECK(
            box.ok("find s -size +1500000c; ls s | grep -vE '^(data|parity)-0000[1-9].h5$'").out ==
            "catalogue.h5\n");
        box.ok(
            "for file in s/*; do h5dump -H $file; done; on 2 decrypt s/ -k k -o out; diff -r out " +
            input);
        box.ok("simeck-mpi verify s -k k --against " + input);
    }
    box.ok("simeck-mpi info s").says("1 of data and 3 of parity").says("any 3 volumes");
    box.ok(
        "simeck-mpi encrypt d -k k --volume-size 4M; mv d old; simeck-mpi decrypt d.set -k k; diff "
        "-r d old");
    box.ok("simeck-mpi report d.set -o report.html");
}

TEST_CASE("a set's flags and its files are guarded") {
    const Sandbox box;
    make_set(box);
    const std::string encrypt = "simeck-mpi encrypt d -k k ";
    box.fails(2, encrypt + "--volume-size 500", "too small");
    box.fails(2, encrypt + "--parity-volumes 1", "--volume-size");
    box.fails(2, encrypt + "--volume-size 1M --parity-volumes 1 --parity 5", "one of them");
    box.fails(2, encrypt + "--volume-size 1M --parity-volumes 65", "0 to 64");
    box.fails(2, encrypt + "--volume-size 1M -f", "never replaces");
    box.fails(2, "truncate -s 7G big; simeck-mpi encrypt big -k k --volume-size 64K", "99,999");
    box.fails(2, "simeck-mpi decrypt d.set -k k --only a -fo d.set/data-00001.h5",
              "file of the set");
    box.fails(2, "simeck-mpi reencrypt d.set -k k --to-key k -fo d.set/catalogue.h5",
              "file of the set");
    box.fails(2, "simeck-mpi verify d.set/data-00002.h5 -k k", "one volume of a set");
    box.fails(4, "simeck-mpi info d", "not a set");
    box.fails(2, encrypt + "-q; simeck-mpi list d.h5 -k k --volumes", "no volumes");
    box.ok("diff -r d.set whole");
    CHECK(box.listing() == "big d d.h5 d.set k whole");
}

TEST_CASE("the catalogue alone can be listed, described and rekeyed") {
    const Sandbox box;
    make_set(box);
    box.ok("mkdir alone; mv d.set/catalogue.h5 alone; simeck-mpi keygen -o new");
    box.ok("simeck-mpi list alone -k k; simeck-mpi info alone")
        .says(" c\n")
        .says("any 2 volumes")
        .never_says("warning");
    CHECK(box.ok("simeck-mpi list alone/catalogue.h5 -k k --only b --volumes").out ==
          "data-00002.h5\n");
    CHECK(box.ok("simeck-mpi list alone -k k --include '[ab]' --volumes --json")
              .json("j['volumes']") == "['data-00001.h5', 'data-00002.h5']");
    box.ok("simeck-mpi rekey alone -k k --add-key new --remove k").says("volumes still hold");
    box.ok(
        "mv alone/catalogue.h5 d.set; simeck-mpi verify d.set -k new --against d; simeck-mpi "
        "repair d.set");
    box.fails(3, "simeck-mpi list d.set -k k");
}

TEST_CASE("a read opens only the volumes that it needs, and names one that is missing") {
    const Sandbox box;
    make_set(box, "");
    const std::string logged = with_fault("");
    for (const std::string job :
         {"simeck-mpi decrypt d.set -o out", "\"$MPIRUN\" -np 2 simeck-mpi decrypt d.set -o out",
          "simeck-mpi verify d.set", "simeck-mpi reencrypt d.set --to-key k -o out"}) {
        box.ok(("rm -rf out; " + logged).append(job + " -k k --only b"));
        CHECK(volumes_read(box) == "data-00002.h5\n");
    }
    box.ok(logged + "simeck-mpi list d.set -k k --volumes; " + logged + "simeck-mpi info d.set");
    CHECK(volumes_read(box).empty());

    box.ok(
        "rm -r out d.set/data-00002.h5; simeck-mpi decrypt d.set -k k --only c --range 2M:9 -o -");
    box.fails(4, "on 2 decrypt d.set -k k -o out", "'d.set/data-00002.h5' is missing");
    CHECK(box.fails(4, "simeck-mpi verify d.set -k k --json", "is lost")
              .json("[f['path'] for f in j['damaged_files']], len(j['damaged_volumes']), "
                    "j['repairable']") == "(['a', 'b', 'c'], 1, False)");
    box.fails(4, "simeck-mpi decrypt d.set -k k -o out --salvage", "the rest was recovered")
        .says("is missing");
    box.fails(4, "simeck-mpi repair d.set", "still damaged");
    CHECK(!box.exists("d.set/data-00002.h5"));
    box.ok(
        "mkdir tape; cp whole/data-00002.h5 tape; simeck-mpi repair d.set --from tape; diff -r "
        "d.set whole");
}

TEST_CASE("a set survives the loss of any two volumes and its catalogue") {
    const Sandbox box;
    make_set(box);
    std::vector<std::string> names;
    const std::string listing = box.ok("ls whole | grep -v catalogue").out;
    for (const std::string_view name : simeck::text_lines(listing)) {
        if (!name.empty()) names.emplace_back(name);
    }
    REQUIRE(names.size() == 7);
    for (size_t first = 0; first < names.size(); ++first) {
        for (size_t second = first + 1; second < names.size(); second += is_sanitized ? 4 : 1) {
            box.ok(fmt::format(
                       "cd d.set; rm {} {}; cd ..; simeck-mpi decrypt d.set -k k --only c -o - | "
                       "cmp - d/c\n"
                       "rm d.set/catalogue.h5; simeck-mpi repair d.set; diff -rx catalogue.h5 "
                       "d.set whole",
                       names[first], names[second]))
                .says("keys that the set was made with");
        }
    }
    // A rebuilt catalogue differs only in the mark and the sum of its one key cell, in two copies.
    box.ok("test $(cmp -l {d.set,whole}/catalogue.h5 | wc -l) -le 18; cp d.set/catalogue.h5 whole");
    box.ok("rm d.set/data-0000[24].h5; on 3 decrypt d.set -k k -o out --io root; diff -r d out")
        .says("data-00004.h5' is missing")
        .says("parity has rebuilt");
    CHECK(box.fails(4, "on 2 verify d.set --checksums --json", "is whole")
              .says("would mend all")
              .json("[each['detail'][:23] for each in j['damaged_volumes']]") ==
          R"(["the volume 'd.set/data-", "the volume 'd.set/data-"])");
    box.ok("on 3 repair d.set -o copy; diff -r copy whole; on 2 repair d.set; diff -r d.set whole");

    box.fails(4, "rm d.set/catalogue.h5; simeck-mpi list d.set -k k", "is missing").says("repair");
    box.ok(
        "simeck-mpi repair d.set --dry-run; test ! -e d.set/catalogue.h5; echo junk "
        ">d.set/catalogue.h5");
    box.fails(4, "simeck-mpi info d.set").says("repair");
    box.ok("simeck-mpi repair d.set; diff -r d.set whole; rm d.set/data-0000[123].h5");
    box.fails(4, "simeck-mpi repair d.set", "still damaged");
    CHECK(box.ok("ls d.set | wc -l").out == "5\n");
}

TEST_CASE("a holder who was removed does not return through a rebuilt catalogue") {
    const Sandbox box;
    box.ok("for who in bob carol; do simeck-mpi keygen --x25519 -o $who; done");
    make_set(box, "-r bob.pub");
    const std::string again = "simeck-mpi reencrypt d.set -k k --to-holders -fo next.h5";
    box.ok("simeck-mpi rekey d.set -k k --remove bob.pub; " + again);
    box.fails(3, "simeck-mpi list next.h5 -k bob");

    box.ok("rm d.set/catalogue.h5 next.h5; simeck-mpi repair d.set; simeck-mpi verify d.set -k k");
    box.fails(2, again, "may be back");
    box.ok(
        "simeck-mpi rekey d.set -k k --add-recipient carol.pub; simeck-mpi repair d.set -o copy");
    box.fails(2, again, "may be back");
    box.fails(2, "simeck-mpi reencrypt copy -k k --to-holders -o next.h5", "--to-recipient");
    box.ok("simeck-mpi reencrypt d.set -k k --to-key k --to-recipient carol.pub -o next.h5");
    box.fails(3, "simeck-mpi list next.h5 -k bob");
}

TEST_CASE("a volume that is renamed, cut or from another set is recognised") {
    const Sandbox box;
    make_set(box);
    box.ok(
        "simeck-mpi encrypt d -o other -k k --chunk-size 16K --volume-size 1M --parity-volumes 2");
    for (const auto& [change, words] : std::vector<std::pair<std::string, std::string>>{
             {"mv data-00001.h5 x; mv data-00003.h5 data-00001.h5; mv x data-00003.h5",
              "is this set's data-00003.h5 under a wrong name"},
             {"mv data-00002.h5 DATA0002.H5", "data-00002.h5' is missing"},
             {"truncate -s 500K data-00002.h5", "data-00002.h5' was cut short"},
             {"truncate -s -1 parity-00002.h5", "parity-00002.h5' was cut short"},
             {"dd if=/dev/zero of=data-00004.h5 bs=8K count=1 conv=notrunc",
              "damaged in its structure"},
             {"cp ../other/data-00002.h5 .", "belongs to another container"}}) {
        INFO(change);
        box.ok("cd d.set; " + change +
               "; cd ..; simeck-mpi decrypt d.set -k k -o out; diff -r d out; rm -r out");
        box.fails(4, "simeck-mpi verify d.set -k k", "is whole").says(words).says("would mend all");
        box.ok("simeck-mpi repair d.set; diff -r -x '*.foreign' d.set whole");
    }
    box.ok(
        "cmp d.set/data-00002.h5.foreign other/data-00002.h5; cp other/catalogue.h5 d.set; cp -r "
        "d.set mixed");
    box.fails(4, "simeck-mpi repair d.set", "another set than its catalogue");
    box.ok("diff -r d.set mixed");
}

TEST_CASE("a set appears whole or not at all, and resumes on other ranks") {
    const std::string flags = GENERATE("--parity-volumes 1", "--compress");
    const Sandbox box;
    write_mixed(box, "in", three_rounds_on_three);
    const std::string job = "encrypt in -o out --volume-size 3M " + flags + every_round;
    for (const char* kill : {"write */resume.new 2 KILL", "rename */data 1 KILL"}) {
        require_killed(box.run(with_fault(kill, "0") + on(3) + job));
        CHECK(!box.exists("out"));
        cut_power(box);
        box.fails(5, "simeck-mpi list out -k k", "unfinished");
        box.fails(2, on(1) + "encrypt in -o out -k k --resume --volume-size 4M " + flags,
                  "--volume-size");
        box.ok(with_fault("") + on(2) + job + " --resume --io root").says("resumed after");
        CHECK(cut_power(box) == 0);
        box.ok("simeck-mpi verify out -k k --against in; " + on(1) + job + " --resume")
            .says("already finished");
        CHECK(box.listing() == "in k out");
        box.ok("rm -r out");
    }
    box.fails(5, with_fault("write */data-00003.h5 1+ ENOSPC") +
                     "simeck-mpi encrypt in -o out -k k --volume-size 3M");
    CHECK(box.listing() == "in k");
}

TEST_CASE("a set of more volumes than a process may open has groups, and works") {
    const Sandbox box;
    box.write_random("in", 10 * MiB);
    box.ok(
        "ulimit -n 128; simeck-mpi encrypt in -k k --volume-size 64K --parity-volumes 1 --verify\n"
        "cp -r in.set whole; rm in.set/data-00{001,300}.h5; simeck-mpi decrypt in.set -k k -o - | "
        "cmp - in\n"
        "simeck-mpi repair in.set; diff -r in.set whole");
    CHECK(box.ok("simeck-mpi info in.set --json")
              .json("j['data_volumes'] > 300, j['parity_volumes']") == "(True, 2)");
}

TEST_CASE("reencrypt makes a set of a file, and a file of a set, and keeps some parity") {
    const Sandbox box;
    make_set(box);
    const auto facts_of = [&](const std::string& job, const std::string& name) {
        box.ok("simeck-mpi reencrypt -k k --to-key k " + job + " -o " + name);
        box.ok("simeck-mpi verify -k k --against d " + name);
        return box.ok("simeck-mpi info --json " + name)
            .json("j['parity_percent'], j['volume_size'], j['parity_volumes']");
    };
    CHECK(facts_of("d.set --volume-size 2M", "a") == "(0.0, 2097152, 2)");
    CHECK(facts_of("d.set", "b") == "(5.0, 0, 0)");
    CHECK(facts_of("b --volume-size 2M", "c") == "(5.0, 2097152, 1)");
}
