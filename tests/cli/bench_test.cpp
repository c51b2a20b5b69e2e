#include "support/sandbox.hpp"

// These check what is measured and how it is reported, never how fast it is.

TEST_CASE("bench times what was asked for, beside OpenSSL") {
    const Sandbox box;
    const Ran ran = box.ok(
        "simeck-mpi bench --seconds 0 --json --cipher SIMECK64-128 --cipher "
        "simeck64/128,speck128/128 "
        "--kernel sliced,auto --isa portable --size 1k,64 --size 1KiB");
    CHECK(ran.json("' '.join(r['cipher'] + ':' + r['kernel'] for r in j['results'][::2])") ==
          "simeck64/128:sliced simeck64/128:auto speck128/128:auto chacha20:openssl "
          "aes-256-ctr:openssl aes-256-gcm:openssl");
    CHECK(ran.json("[r['size'] for r in j['results']] == [64, 1024] * 6") == "True");
    CHECK(ran.json("j['results'][0]['isa']") == "portable");
    CHECK(ran.json(
              "all(0 < r['bytes_per_second'] <= r['best_bytes_per_second'] and "
              "abs(r['cycles_per_byte'] * r['best_bytes_per_second'] / j['clock_hz'] - 1) < 1e-6 "
              "for r in j['results'])") == "True");
    CHECK(ran.json("'widths' in j") == "False");
}

TEST_CASE("bench reruns the papers' tables, and writes them as HDF5") {
    const Sandbox box;
    box.ok("simeck-mpi bench --seconds 0 --kernel lanes4 --size 64 --papers -t 3 --isa portable -o "
           "b.h5")
        .says("GB/s")
        .says("Tables 3 and 4")
        .says("sweep over threads");
    box.write("check.py", R"(
import h5py
f = h5py.File("b.h5")
assert f.attrs["kind"] == b"bench"
assert f["bench"].dtype.names == ("cipher", "kernel", "isa", "size", "bytes_per_second",
                                  "best_bytes_per_second", "cycles_per_byte")
assert len(f["bench"]) == 9 + 3 and len(f["widths"]) == 16 and len(f["short_message"]) == 3
assert list(f["thread_sweep"]["threads"]) == [1, 2, 3] * 2

widths = [row for row in f["widths"] if row["cipher"] == b"simeck32/64"]
assert [row["blocks"] for row in widths] == [4, 8, 12, 16]
row = f["adaptive"][3]
assert [row[c] for c in ("blocks", "lanes4", "lanes3", "lanes2", "lanes1")] == [41, 2, 0, 1, 1]
cost = [row["cycles_per_byte"] for row in widths]
assert abs(row["predicted_cycles_per_byte"] - (32 * cost[3] + 8 * cost[1] + 4 * cost[0]) / 41) < 1e-9
)");
    box.ok("$PYTHON check.py");
}

TEST_CASE("bench speaks once under a launcher") {
    const Sandbox box;
    const Ran ran = box.ok("on 2 bench --seconds 0 --cipher aes-256-gcm --size 64 --json");
    CHECK(ran.json("j['results'][-1]['cipher']") == "aes-256-gcm");
}

TEST_CASE("bench refuses a bad plan before it starts, and leaves nothing") {
    const Sandbox box;
    const std::string bench = "simeck-mpi bench --seconds 3600 -o b.h5 ";
    box.fails(2, bench + "--cipher rot13", "unknown cipher 'rot13'");
    box.fails(2, bench + "--kernel lanes5", "--kernel: 'lanes5' is not a choice");
    box.fails(2, bench + "--cipher speck128/128 --kernel sliced", "has no sliced kernel");
    box.fails(2, bench + "--isa sse2,neon", "this build has no");
    box.fails(2, bench + "--size 0", "out of range");
    box.fails(2, bench + "--size 257M", "out of range");
    box.fails(2, bench + "-t 0", "--threads");
    box.fails(2, "simeck-mpi bench --seconds 3600 -o k", "exists");
    CHECK(box.listing() == "k");
}

TEST_CASE("bench passes over no option in silence") {
    const Sandbox box;
    box.fails(2, "simeck-mpi bench -o -", "standard output");
    box.ok("simeck-mpi bench --size 64 --cipher simeck64/128 --seconds 0 -t 2").says("--papers");
}
