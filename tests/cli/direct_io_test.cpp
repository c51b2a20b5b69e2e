// The page cache, and ranks of uneven speed.

#include <fmt/core.h>

#include "support/faults.hpp"

using simeck::MiB;

namespace {

constexpr uint64_t large_job = 33 * MiB + 777;
const std::string chill =
    R"(chill() { sync "$@"; for f; do dd if="$f" iflag=nocache count=0 status=none; done; }; )";

uint64_t cached_bytes(const Sandbox& box, const std::string& path) {
    return std::stoull(
        box.ok("find " + path +
               " -type f -exec fincore -bno RES {} + | awk '{ n += $1 } END { print n }'")
            .out);
}

std::string direct_io_of(const Sandbox& box, const std::string& line) {
    return box.ok(line + " -k k --json").json("j['direct_io']");
}

}  // namespace

TEST_CASE("direct I/O gives the same bytes for odd sizes, ranges, pipes and chunks") {
    const Sandbox box;
    if (!has_direct_io(box)) return;
    const std::string flags = " -k k -q --direct-io on";
    for (const uint64_t size : {0UL, 4095UL, 300'001UL, 9 * MiB + 4097}) {
        box.write_random("in", size);
        box.ok(fmt::format(
            "simeck-mpi encrypt in -f --verify{0}; simeck-mpi decrypt in.h5 -fo out{0}; cmp in out",
            flags));
    }
    box.ok(fmt::format(R"sh(
        simeck-mpi decrypt in.h5 -fo part --range 12345:7000001{0}; cmp part <(tail -c +12346 in | head -c 7000001)
        on 3 encrypt in -fo big.h5 --chunk-size 8M{0}; on 2 decrypt big.h5 -fo out --io root{0}; cmp in out
        cat in | simeck-mpi encrypt - -fo piped.h5 --chunk-size 4K -t 5{0}; simeck-mpi decrypt piped.h5 -o -{0} | cmp - in
        h5repack -l /data:CHUNK=700001 in.h5 pieces.h5; simeck-mpi decrypt pieces.h5 -fo out{0}; cmp in out
        on 2 raw encrypt in -o ecb --cipher speck128/256 --mode ecb{0}
        cat ecb | simeck-mpi raw decrypt - -fo out --cipher speck128/256 --mode ecb{0}; cmp in out
    )sh",
                       flags));
}

TEST_CASE("a tree's large files go directly, keep their holes, and write no page both ways") {
    const int ranks = GENERATE(1, 3);
    const Sandbox box;
    if (!has_direct_io(box)) return;
    box.write("d/a", "shifts the rest");
    box.write_random("d/b", 9 * MiB + 5);
    box.ok(
        "head -c 1M d/b >d/sparse; truncate -s 20M d/sparse; cat d/b >>d/sparse; ln d/b d/link; "
        "seq 300 | split -l 1 - d/small");
    const std::string flags = " -k k --direct-io on --json";
    CHECK(box.ok(on(ranks) + "encrypt d --verify" + flags)
              .json("j['direct_read_bytes'] > 0.99 * j['bytes']") == "True");
    CHECK(box.ok(with_fault("") + on(ranks) + "decrypt d.h5 -o back" + flags)
              .json("j['direct_write_bytes'] >> 20") == "18");
    box.ok("diff -r d back; test $(du -k back/sparse | cut -f 1) -lt 11000");
    CHECK(box.ok(R"(awk '$2 == "write" { for (p = int($4 / 4096); p * 4096 < $4 + $5; p++) {
        if (($3, p) in way && way[$3, p] != $6) both++; way[$3, p] = $6 } } END { print both + 0 }' ../log)")
              .out == "0\n");
}

TEST_CASE("auto reads directly only what is cold, and leaves the cache as it was") {
    const Sandbox box;
    if (!has_direct_io(box)) return;
    box.write_random("in", large_job);
    const std::string encrypt = "simeck-mpi encrypt in -f";
    // The kernel may reclaim a few pages at any time.
    CHECK(box.ok(encrypt + " -k k --json")
              .json("j['direct_read_bytes'] < j['bytes'] / 2 < j['direct_write_bytes']") == "True");
    CHECK(cached_bytes(box, "in") > large_job / 2);
    CHECK(cached_bytes(box, "in.h5") < MiB);
    CHECK(direct_io_of(box, encrypt + " --no-sync") == "none");
    CHECK(direct_io_of(box, encrypt + " --direct-io off") == "none");
    CHECK(direct_io_of(box, "simeck-mpi decrypt in.h5 -o part --range 0:9M") == "none");
    box.ok(chill + "chill in; " + encrypt + " -k k").says("direct reads and writes");
    CHECK(
        box.ok("simeck-mpi info in.h5 --json").json("j['timing'][0]['direct_read_bytes'] >> 20") ==
        "33");
    CHECK(direct_io_of(box, on(2) + "decrypt in.h5 -o out --io root") == "reads and writes");
    CHECK(cached_bytes(box, "in in.h5 out") < MiB);

    // A FUSE file system, one that refuses O_DIRECT's calls, and one that ignores it.
    for (const std::string& where :
         {"FAULT_FS=65735546 " + with_fault(""), with_fault("direct * 1+ EINVAL"),
          with_fault("direct * 1+ buffer")}) {
        box.ok(chill + "chill in; dd if=in of=/dev/null bs=1M skip=9 count=8 status=none");
        const uint64_t before = cached_bytes(box, "in");
        box.ok(where + encrypt + " -k k");
        CHECK(cached_bytes(box, "in") > before / 2);
        // Where dd's reading ahead ended, the kernel goes on for a little.
        CHECK(cached_bytes(box, "in") <= before + 16 * MiB);
        // It also passes over pages that are busy when it is asked to drop them.
        CHECK(cached_bytes(box, "in.h5") < large_job / 2);
        box.ok("simeck-mpi verify in.h5 -k k --against in");
    }
}

TEST_CASE("a large tree of small files does not stay in the cache") {
    const Sandbox box;
    if (!has_direct_io(box)) return;
    box.write_random("in", large_job);
    box.ok("mkdir d; split -b 70001 in d/; " + chill + "chill d/*; " + on(2) + "encrypt d -k k; " +
           on(2) + "decrypt d.h5 -o back -k k");
    CHECK(cached_bytes(box, "d d.h5 back") < large_job / 2);
    box.ok("diff -r d back");
}

TEST_CASE("encrypt --verify reads from the storage, even with --no-sync") {
    const Sandbox box;
    if (!has_direct_io(box)) return;
    box.write_random("in", 5 * MiB);
    const Ran ran =
        box.ok(with_fault("read in 21 run fincore -bno RES in.h5.simeck-partial/data >../cached") +
               "simeck-mpi encrypt in -k k -t 1 --verify --no-sync; cat ../cached >&2");
    CHECK(std::stoull(ran.err) < 4 * MiB);
}

TEST_CASE("direct I/O that is demanded and impossible is refused") {
    const Sandbox box;
    box.write_random("in", MiB);
    const std::string job = "simeck-mpi encrypt in -k k --direct-io ";
    box.fails(2, "FAULT_FS=01021994 " + with_fault("") + job + "on", "no direct I/O")
        .says("--direct-io auto");
    box.fails(2, with_fault("direct * 1+ EINVAL") + job + "on", "no direct I/O");
    box.fails(2, job + "maybe", "auto, on, off");
    box.fails(2, "simeck-mpi scale -o s --direct-io on", "--input");
    CHECK(box.listing() == "in k");
}

TEST_CASE("a salvage with direct I/O loses only a bad sector's chunk") {
    const Sandbox box;
    if (!has_direct_io(box)) return;
    box.write_random("in", 2 * MiB);
    box.ok("simeck-mpi encrypt in -k k --chunk-size 4K");
    const Ran ran = box.fails(
        4, with_fault(fmt::format("read in.h5 1+ bad {}", Places(box, "in.h5").chunk(2).first)) +
               "simeck-mpi decrypt in.h5 -k k -o out --salvage --direct-io on --json");
    CHECK(ran.json("[(r['offset'], r['length']) for r in j['damaged']]") == "[(8192, 4096)]");
    box.ok("cmp -n 8K in out; cmp -i 12K in out");
}

TEST_CASE("scale compares direct I/O with buffered") {
    const Sandbox box;
    if (!has_direct_io(box)) return;
    box.write_random("in", 2 * MiB);
    const Ran ran =
        box.ok("simeck-mpi scale -o s.h5 --input in --direct-io on,off -t 1 --repeat 1 --json");
    CHECK(ran.json("[(r['direct_io'], r['direct_write_bytes'] >> 20, r['speedup']) for r in "
                   "j['speedup']]") == "[('on', 2, 1.0), ('off', 0, 1.0)]");
    box.ok("simeck-mpi report s.h5 \"$DATA/scale-v1.h5\" -o r.html; grep 'direct I/O on' r.html");
}

TEST_CASE("a slow rank gets less of the work, and a stopped job still goes on") {
    const Sandbox box;
    box.ok("truncate -s 200M in");
    const std::string job = "encrypt in -k k -t 1 --direct-io off --resume";
    box.fails(75, with_fault("read in 1+ sleep 20; read in 70 USR1", "1") + on(2) + job);
    box.ok(on(3) + job + " --verify").says("resumed after");
    box.ok(with_fault("read in 1+ sleep 20", "1") + on(2) + job + " -o other.h5");
    CHECK(box.ok("simeck-mpi info other.h5 --json")
              .json("j['timing'][1]['bytes'] < j['timing'][0]['bytes'] / 2") == "True");
}
