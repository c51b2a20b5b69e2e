#include <fmt/core.h>

#include <random>

#include "support/faults.hpp"

using simeck::KiB;
using simeck::MiB;

namespace {

/// A line that overwrites some bytes of a file with noise.
std::string spoil(const std::string& name, uint64_t offset, uint64_t count) {
    return fmt::format(
        "dd if=/dev/urandom of={} bs=1M seek={} count={} oflag=seek_bytes iflag=count_bytes "
        "conv=notrunc status=none\n",
        name, offset, count);
}

uint64_t size_of(const Sandbox& box, const std::string& name) {
    return std::stoull(box.ok("stat -c %s " + name).out);
}

/// Makes `in`, `in.h5` with 10% parity, and a copy of that in `whole`.
void make_protected(const Sandbox& box, uint64_t size = 3 * MiB) {
    box.write_random("in", size);
    box.ok("simeck-mpi encrypt in -k k --parity 10 --chunk-size 64K; cp in.h5 whole");
}

}  // namespace

TEST_CASE("5% of parity on 128 MiB mends a stretch of 3%, 40 bad sectors, or both ends") {
    const Sandbox box;
    box.write_random("d/a", 128 * MiB);
    box.ok("echo text >d/b; on 2 encrypt d -o whole -k k --archive --no-sync");
    const Ran info = box.ok("simeck-mpi info whole --json");
    CHECK(info.json(
              "j['parity_percent'], j['survives_stretch_bytes'] > 0.03 * j['container_bytes']") ==
          "(5.0, True)");
    const uint64_t size = size_of(box, "whole");
    CHECK(size < 128 * MiB * 107 / 100);
    const uint64_t stretch = size * 3 / 100;
    const uint64_t parity = Places(box, "whole")["parity"].first;

    std::mt19937_64 random(26);
    std::string sectors;
    for (int i = 0; i < 40; ++i) sectors += spoil("c", random() % (size / 4096) * 4096, 4096);
    std::vector<std::string> cases = {sectors, spoil("c", 0, MiB) + spoil("c", size - MiB, MiB),
                                      fmt::format("truncate -s -{} c\n", stretch)};
    for (const uint64_t first : {uint64_t{0}, size / 3 + 1, parity - stretch / 2, parity + 1}) {
        if (!is_sanitized) cases.push_back(spoil("c", first, stretch));
    }
    for (const std::string& damage : cases) {
        INFO(damage);
        box.ok("cp whole c\n" + damage + "simeck-mpi decrypt c -k k --only a -o - | cmp - d/a")
            .says("damaged");
        box.fails(4, "simeck-mpi verify c --checksums", "is whole")
            .says("'simeck-mpi repair' would mend all");
        box.ok("simeck-mpi repair c; cmp c whole").says("whole again");
    }
}

TEST_CASE("every kind of job gets parity, on any ranks and either path") {
    const Sandbox box;
    write_mixed(box, "d/a", 5 * MiB + 3, 300 * KiB);
    for (const std::string job :
         {"on 3 encrypt d -t 2", "on 3 encrypt d --compress", "on 2 encrypt d/a --io root",
          "on 3 encrypt d/a --io root --compress", "simeck-mpi encrypt - <d/a",
          "simeck-mpi encrypt - --compress --chunk-size 4K <d/a",
          "simeck-mpi encrypt d/a --cipher aes-256-gcm --verify"}) {
        INFO(job);
        box.ok(job + " -fo whole -k k --parity 8%; simeck-mpi verify whole -k k").says("of parity");
        const std::string against = job.find("d/a") == std::string::npos ? "d" : "d/a";
        box.ok("cp whole c\n" + spoil("c", Places(box, "whole")["chunks"].first + 5000, 20 * KiB) +
               "on 2 repair c; cmp c whole; simeck-mpi verify c -k k --against " + against);
    }
}

TEST_CASE("every reader uses the parity unasked, and says so") {
    const Sandbox box;
    make_protected(box);
    box.ok(spoil("in.h5", Places(box, "in.h5").of_byte(MiB - 100), 200 * KiB) + "cp in.h5 bad");
    for (const std::string job : {"simeck-mpi decrypt", "on 3 decrypt", "on 3 decrypt --io root",
                                  "simeck-mpi decrypt --salvage"})
        box.ok(job + " in.h5 -k k -fo out; cmp in out").says("parity has rebuilt");
    CHECK(box.ok("simeck-mpi decrypt in.h5 -k k -o - --range 1M:10").out ==
          box.read("in").substr(MiB, 10));
    box.ok("simeck-mpi decrypt in.h5 -k k -o - --range 0:10").never_says("parity");
    for (const std::string job : {"on 2 reencrypt", "on 2 reencrypt --io root"}) {
        box.ok(job + " in.h5 -k k --to-key k -fo new; simeck-mpi verify new -k k --against in")
            .says("parity has rebuilt");
    }
    for (const std::string job : {"simeck-mpi verify -k k", "on 2 verify --checksums --io root"}) {
        CHECK(box.fails(4, job + " in.h5 --json", "is whole")
                  .json("j['repairable'], j['rebuilt_chunks'], j['damaged']") == "(True, 5, [])");
    }
    box.ok("cmp in.h5 bad");
}

TEST_CASE("a sector that cannot be read is a loss that the parity mends") {
    const Sandbox box;
    make_protected(box);
    const std::string bad_disk =
        with_fault(fmt::format("read in.h5 1+ bad {}", Places(box, "in.h5").of_byte(MiB)));
    box.ok(bad_disk + "simeck-mpi decrypt in.h5 -k k -o out; cmp in out")
        .says("parity has rebuilt");
    box.fails(4, bad_disk + "simeck-mpi verify in.h5 -k k", "is whole");
    // The sector stays bad when it is written, which only reading it back can show.
    box.fails(5, bad_disk + "simeck-mpi repair in.h5", "input/output").says("repair -o");
    box.ok(bad_disk + "simeck-mpi repair in.h5 -o copy; cmp copy whole");
}

TEST_CASE("past what the parity can mend, the loss is named and a salvage gives the rest") {
    const Sandbox box;
    make_protected(box);
    const Places places(box, "in.h5");
    box.ok(spoil("in.h5", places.of_byte(MiB), MiB) + spoil("in.h5", 0, 4096) + "cp in.h5 bad");
    const std::string lost = "[(1048576, 1048576)]";
    box.fails(4, "simeck-mpi decrypt in.h5 -k k -o out", "parity cannot make up");
    CHECK(box.fails(4, "simeck-mpi verify in.h5 -k k --json", "1 MiB of its data is lost")
              .says("would not mend")
              .json("j['repairable'], [(r['offset'], r['length']) for r in j['damaged']]") ==
          "(False, " + lost + ")");
    box.fails(4, "simeck-mpi repair in.h5 --dry-run", "would stay damaged");
    box.ok("cmp in.h5 bad");
    CHECK(box.fails(4, "simeck-mpi repair in.h5 --json", "1 MiB of its data")
              .json("[(r['offset'], r['length']) for r in j['lost']]") == lost);
    box.ok("cmp -n 1M in.h5 whole");
    box.fails(4, "simeck-mpi decrypt in.h5 -k k -o out --salvage", "the rest was recovered");
    box.ok("cmp -n 1M in out; cmp -i 2M in out");
}

TEST_CASE("parity that was made of wrong bytes passes no check") {
    const Sandbox box;
    box.write_random("in", 2 * MiB);
    // The data has been written and synced by then, and is about to be read for its parity.
    const std::string rot = with_fault(
        "rename */resume.new 1 run printf rotten | dd of=in.h5.simeck-partial/data bs=1 "
        "seek=2000000 "
        "conv=notrunc");
    box.fails(4, rot + "simeck-mpi encrypt in -k k --parity 5 --verify", "did not read back");
    box.ok(rot + "simeck-mpi encrypt in -k k --parity 5");
    box.fails(4, "simeck-mpi verify in.h5 --checksums", "is lost");
    box.fails(4, "simeck-mpi repair in.h5", "still damaged");
}

TEST_CASE("a job that is stopped in its parity goes on from there") {
    const std::string form = GENERATE("--parity 5", "--volume-size 8M --parity-volumes 1");
    const Sandbox box;
    box.write_random("in", 25 * MiB);
    const std::string job = "encrypt in -o out -k k -t 1 --checkpoint-every 0 " + form;
    // The number of checkpoints depends on the machine's speed, and that of these reads does not.
    box.ok(with_fault("") + on(1) + job);
    const int reads =
        std::stoi(box.ok(R"(awk '$2 == "read" && $3 ~ /partial.data/' ../log | wc -l)").out);
    box.ok("rm -r out ../log");
    require_killed(box.run(with_fault(fmt::format("read *partial/data* {} KILL", reads * 2 / 3)) +
                           on(1) + job));
    cut_power(box);
    box.fails(2, on(1) + "encrypt in -o out -k k --parity 7 --resume", "another --parity");
    const Ran ran = box.ok(with_fault("") + on(2) + job + " --resume --json");
    CHECK(ran.json("j['resumed_bytes']") == std::to_string(25 * MiB));
    const uint64_t read = std::stoull(
        box.ok("awk '$2 == \"read\" && $3 ~ /partial.data/ { n += $5 } END { print n }' ../log")
            .out);
    CHECK(read < 15 * MiB);
    CHECK(cut_power(box) == 0);
    box.ok("simeck-mpi verify out -k k --against in; simeck-mpi repair out").says("whole already");
}

TEST_CASE("an archive has parity and the format's page, and reencrypt keeps both") {
    const Sandbox box;
    box.write_random("in", MiB);
    const auto facts_of = [&](const std::string& job) {
        box.ok("simeck-mpi " + job + " -fo out -k k");
        return box.ok("simeck-mpi info out --json")
            .json("j['parity_percent'], j['has_format_page']");
    };
    CHECK(facts_of("encrypt in") == "(0.0, False)");
    CHECK(facts_of("encrypt in --parity ' 2.5 %'") == "(2.5, False)");
    CHECK(facts_of("encrypt in --parity 50") == "(50.0, False)");
    CHECK(facts_of("encrypt in --archive --parity 0") == "(0.0, True)");
    CHECK(facts_of("encrypt in --archive") == "(5.0, True)");
    box.ok(
        R"sh(mv out old; $PYTHON -c "import h5py, sys; sys.stdout.buffer.write(h5py.File('old')['format'][()])" |
        cmp - "$SOURCE/docs/reference/format.md")sh");
    CHECK(facts_of("reencrypt old --to-key k") == "(5.0, True)");
    CHECK(facts_of("reencrypt old --to-key k --parity 0") == "(0.0, True)");
    CHECK(facts_of(R"(reencrypt "$DATA/archived-tree-v2.h5" --to-key k)") == "(5.0, True)");
    CHECK(facts_of(R"(reencrypt "$DATA/written-v1.h5" --to-key k)") == "(0.0, False)");
    for (const char* value : {"51", "50.1", "-1", "five", "5%%", "1e1"})
        box.fails(2, fmt::format("simeck-mpi encrypt in -k k --parity={}", value), "from 0 to 50");
    box.fails(2, "simeck-mpi encrypt in -k k --parity 5 -o /dev/null", "cannot be written");
}

TEST_CASE("long holes take no room and no work, in a file, a tree or another container") {
    const Sandbox box;
    if (box.run("mkdir d; truncate -s 10T d/h").code != 0 ||
        box.run("stat -fc %T . | grep -E 'ext|xfs|btrfs|tmpfs'").code != 0)
        return skip_because("this file system has no large holes");
    box.ok(
        "for at in 0 3T 7001G; do echo $at | dd of=d/h seek=$at oflag=seek_bytes conv=notrunc; "
        "done");
    const auto require_same = [&](const std::string& name) {
        box.ok(fmt::format(
            "test $(stat -c %s {0}) = $(stat -c %s d/h); test $(du -k {0} | cut -f1) -lt 999\n"
            "for at in 0 3T 7001G; do cmp -n 1M -i $at d/h {0}; done",
            name));
    };
    // Going through 40 million chunks would take each of these far more CPU time than it may have.
    const std::string capped = is_sanitized ? "" : "ulimit -t 8; ";
    box.ok(capped +
           "simeck-mpi encrypt d/h -o h.h5 -k k --compress; on 2 encrypt d -k k --compress\n"
           "on 2 reencrypt d.h5 -k k --to-key k -o new.h5; on 2 decrypt h.h5 -k k -o one\n"
           "on 3 decrypt new.h5 -k k -o two --io root; simeck-mpi verify h.h5 -k k; simeck-mpi "
           "repair d.h5");
    require_same("one");
    require_same("two/h");
    for (const char* name : {"h.h5", "d.h5", "new.h5"}) CHECK(size_of(box, name) < 2 * MiB);
}
