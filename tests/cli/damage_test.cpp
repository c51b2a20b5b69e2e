#include <map>

#include "support/faults.hpp"

using simeck::KiB;
using simeck::MiB;

namespace {

constexpr uint64_t chunk = 4 * KiB;
const std::string make_container = "simeck-mpi encrypt in -k k --chunk-size 4K --no-sync";
const std::string forge = "$PYTHON \"$SOURCE/tests/support/forge.py\" in.h5 ";

uint64_t offset_of(const Sandbox& box, const std::string& dataset) {
    return std::stoull(
        box.ok("h5dump -pH -d " + dataset + " in.h5 | awk '/OFFSET/ { print $2 }'").out);
}

std::string damaged_ranges(const Ran& ran) {
    return ran.json("[(r['stream'], r['offset'], r['length']) for r in j['damaged']]");
}

void zero(std::string& text, uint64_t first, uint64_t count) {
    text.replace(first, count, count, '\0');
}

}  // namespace

TEST_CASE("dropped, appended, swapped, repeated and foreign chunks are noticed") {
    const Sandbox box;
    box.write_random("in", 5 * chunk);
    box.ok(make_container + "; " + make_container + " -o other.h5");
    box.ok(forge + "dropped appended swapped repeated borrowed other_cipher");
    for (const std::string name :
         {"dropped", "appended", "swapped", "repeated", "borrowed", "other_cipher"}) {
        const std::string command = "simeck-mpi decrypt " + name + ".h5 -k k -o ";
        box.fails(4, command + "out", "tampered");
        CHECK(box.fails(4, command + "- --range 5000:10", "tampered").out.empty());
        CHECK(box.listing().find("out") == std::string::npos);
    }
    box.fails(4, on(3) + "decrypt swapped.h5 -k k -o out", "bytes 4096 to 8191");
    // What comes before the damage is authentic, and nothing from it on reaches a pipe.
    CHECK(box.read("in").substr(0, chunk).starts_with(
        box.fails(4, "simeck-mpi decrypt swapped.h5 -k k -o -").out));
    CHECK(box.ok("simeck-mpi decrypt swapped.h5 -k k -o - --range 12K:8K").out ==
          box.read("in").substr(3 * chunk));
}

TEST_CASE("verify lists every damaged range, and a salvage recovers all the rest") {
    const Sandbox box;
    box.write_random("in", 3 * MiB + 100);
    box.ok(make_container);
    const uint64_t text = offset_of(box, "/data/ciphertext");
    const uint64_t seals = offset_of(box, "/data/seals");
    // The first byte, both sides of a border between ranks, a salt, a tag and the last byte.
    for (const uint64_t at : {text, text + 2 * MiB - 1, text + 2 * MiB, seals + 32 * 9,
                              seals + 32 * 300 + 31, text + 3 * MiB + 99}) {
        flip_byte(box, "in.h5", at);
    }
    std::string expected = box.read("in");
    for (const uint64_t number : {0, 9, 300, 511, 512}) zero(expected, number * chunk, chunk);
    zero(expected, 3 * MiB, 100);
    const std::string ranges =
        "[('data', 0, 4096), ('data', 36864, 4096), ('data', 1228800, 4096), "
        "('data', 2093056, 8192), ('data', 3145728, 100)]";

    for (const auto& [ranks, io] : {std::pair(1, "auto"), {3, "shared"}, {3, "root"}}) {
        const std::string options = std::string(" in.h5 -k k --json --io ") + io;
        CHECK(damaged_ranges(box.fails(4, on(ranks) + "verify" + options)) == ranges);
        CHECK(damaged_ranges(box.fails(4, on(ranks) + "decrypt --salvage -fo out" + options)) ==
              ranges);
        CHECK((box.read("out") == expected));
    }
    CHECK((box.fails(4, "simeck-mpi decrypt in.h5 -k k --salvage -o -", "36864:4096").out ==
           expected));
}

TEST_CASE("a salvage recovers every whole chunk of a container that was cut short") {
    const std::string source = GENERATE(" in", " - <in");
    const Sandbox box;
    box.write_random("in", 2 * MiB);
    box.ok("simeck-mpi encrypt -o in.h5 -k k --chunk-size 4K --no-sync" + source);
    const uint64_t text = offset_of(box, "/data/ciphertext");
    for (const uint64_t kept : {2 * MiB, MiB + chunk + 1, chunk - 16}) {
        box.ok("truncate -s " + std::to_string(text + kept) + " in.h5");
        const Ran refused = box.fails(4, "simeck-mpi decrypt in.h5 -k k -o plain", "cut short");
        kept < chunk ? refused.never_says("--salvage") : refused.says("--salvage");
        box.fails(4, "simeck-mpi verify in.h5 -k k", "cut short");
        const int ranks = kept == MiB + chunk + 1 ? 3 : 1;
        box.fails(4, on(ranks) + "decrypt in.h5 -k k --salvage -fo out", "cut short")
            .says(kept == 2 * MiB ? "all the data was recovered"
                  : kept < chunk  ? "no data could be recovered"
                                  : "the rest was recovered");
        std::string expected = box.read("in").substr(0, kept / chunk * chunk);
        expected.resize(2 * MiB);
        CHECK((box.read("out") == expected));
    }
}

TEST_CASE("a bad sector costs a salvage only what lies on it") {
    const Sandbox box;
    box.write_random("in", MiB);
    box.ok(make_container);
    const std::string sector = std::to_string(offset_of(box, "/data/ciphertext") + 5 * chunk);
    const std::string faulty =
        with_fault("read in.h5 1+ bad " + sector) + "simeck-mpi decrypt in.h5 -k k -o out";
    box.fails(5, faulty, "input/output error");
    CHECK(damaged_ranges(box.fails(4, faulty + " --salvage --json")) == "[('data', 20480, 4096)]");
    std::string expected = box.read("in");
    zero(expected, 5 * chunk, chunk);
    CHECK((box.read("out") == expected));
}

TEST_CASE("damage to a tree names the files that it touches") {
    const Sandbox box;
    for (const char* name : {"a", "b", "c", "d"}) {
        box.write_random(std::string("in/") + name, 6000, name[0]);
    }
    box.ok("ln in/b in/sub-link; " + make_container + "; cp in.h5 whole.h5");
    const uint64_t text = offset_of(box, "/data/ciphertext");
    const uint64_t index = offset_of(box, "/index/ciphertext");
    const std::string files = "[f['path'] for f in j['damaged_files']]";
    const std::string salvage = "simeck-mpi decrypt in.h5 -k k --salvage --json -o ";

    flip_byte(box, "in.h5", text + 5000);
    CHECK(box.fails(4, "simeck-mpi verify in.h5 -k k --json").json(files) ==
          "['a', 'b', 'sub-link']");
    CHECK(box.fails(4, salvage + "flipped").json(files) == "['a', 'b', 'sub-link']");
    box.ok(
        "cmp in/c flipped/c; cmp in/d flipped/d; cmp -n 4096 in/a flipped/a; cmp -i 2192 in/b "
        "flipped/b");
    box.ok("simeck-mpi decrypt in.h5 -k k --only d -o part; cmp in/d part/d");

    box.write("in.h5", box.read("whole.h5").substr(0, text + 21'000));
    CHECK(box.fails(4, salvage + "cut", "cut short").json(files) == "['d']");
    box.ok("diff -r -x d in cut; cmp -n 2480 in/d cut/d");

    box.write("in.h5", box.read("whole.h5").substr(0, index + 10));
    box.fails(4, "simeck-mpi verify in.h5 -k k", "and its index is lost");

    box.write("in.h5", box.read("whole.h5"));
    flip_byte(box, "in.h5", index);
    box.fails(4, "simeck-mpi list in.h5 -k k", "index");
    box.fails(4, salvage + "nameless", "end to end");
    box.ok("cat in/[a-d] | cmp - nameless");
}

TEST_CASE("hostile containers are refused cheaply, and no other file is opened") {
    const std::map<std::string, std::string> reasons = {{"unknown_cipher", "is unknown"},
                                                        {"newer", "version 3"},
                                                        {"no_chunk_size", "chunk size"},
                                                        {"huge_chunk_size", "chunk size"},
                                                        {"float_chunk_size", "wrong type"},
                                                        {"variable_string", "fixed-length"},
                                                        {"short_mac", "wrong shape"},
                                                        {"false_tree", "'index' is missing"},
                                                        {"no_seals", "'seals' is missing"},
                                                        {"few_seals", "do not match"},
                                                        {"wide_bytes", "not bytes"},
                                                        {"float_keys", "not bytes"},
                                                        {"many_keys", "wrong shape"},
                                                        {"unallocated", "not fully stored"},
                                                        {"many_pieces", "too many pieces"},
                                                        {"missing_piece", "not fully stored"},
                                                        {"compressed", "filter"},
                                                        {"compressed_keys", "filter"},
                                                        {"unknown_filter", "filter"},
                                                        {"external", "another file"},
                                                        {"virtual", "another file"},
                                                        {"virtual_growing", "another file"},
                                                        {"external_group", "external link"},
                                                        {"external_keys", "external link"},
                                                        {"soft_link", "soft or external"},
                                                        {"link_loop", "soft or external"}};
    const Sandbox box;
    box.write_random("in", 5 * chunk);
    box.write("phrase", "a passphrase of some length");
    std::string names = "costly_scrypt extras";
    for (const auto& each : reasons) names += " " + each.first;
    box.ok(make_container + "; " + forge + names);
    // Opening a named pipe would hang. A second of CPU time does not depend on the machine's load.
    box.ok("mkfifo trap");
    const std::string capped =
        std::string(is_sanitized ? "" : "ulimit -v 1048576 -t 1; ") + "timeout 20 simeck-mpi ";
    for (const auto& each : reasons) {
        box.fails(4, capped + "decrypt -k k -o out " + each.first + ".h5", each.second)
            .never_says("\x1b");
    }
    box.fails(3, capped + "verify costly_scrypt.h5 --passphrase-file phrase", "too high");
    box.ok(capped + "verify extras.h5 -k k -t 1 --against in; " + capped + "info extras.h5");
    CHECK(!box.exists("out"));
}

TEST_CASE("copies by h5repack open, in any layout") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    make_input(box, is_tree, 50'000);
    box.ok(make_container + "; simeck-mpi keygen -o new");
    for (const std::string options :
         {"", "-L", "-l COMPA", "-l data/ciphertext:CHUNK=1000 -l data/seals:CHUNK=5x32",
          "-L -l data/ciphertext:CHUNK=7777 -l data/seals:CHUNK=3x5 -l keys:CHUNK=4x100"}) {
        box.ok("rm -f copy.h5; h5repack -m 1 " + options + " in.h5 copy.h5");
        if (const size_t at = options.find("-l"); at != std::string::npos) {
            box.ok("h5dump -pH copy.h5").says(at == options.rfind("-l") ? "COMPACT" : "CHUNKED");
        }
        box.ok("simeck-mpi verify copy.h5 -k k --against in");
    }
    box.ok(on(3) + "decrypt copy.h5 -k k -o out; diff -r in out");
    box.fails(2, "simeck-mpi rekey copy.h5 -k k --add-key new", "h5repack -l CONTI");
    box.ok("h5repack -l CONTI copy.h5 joined.h5; simeck-mpi rekey joined.h5 -k k --add-key new");
    box.ok("simeck-mpi verify joined.h5 -k new --against in");
}

TEST_CASE("a changed byte gives an error or the original") {
    const Sandbox box;
    sweep(box, is_sanitized ? "bytes file tree --count 6" : "bytes file tree --count 30")
        .says("exit 4");
}

TEST_CASE("a cut anywhere gives an error") {
    const Sandbox box;
    sweep(box, is_sanitized ? "cuts file tree --count 3" : "cuts file tree --count 12")
        .says("exit 4");
}

TEST_CASE("damage past the range that the manual names never loses the whole container") {
    const bool is_piped = GENERATE(false, true);
    const Sandbox box;
    box.write_random("in", 2 * MiB);
    box.ok(std::string("simeck-mpi encrypt -o in.h5 -k k --chunk-size 4K") +
           (is_piped ? " - <in" : " in"));
    std::string container = box.read("in.h5");
    zero(container, (is_piped ? 12 : 8) * KiB, 8 * KiB);
    box.write("in.h5", container);
    box.fails(4, "simeck-mpi decrypt in.h5 -k k -o out --salvage", "the rest was recovered");
    box.ok("cmp -i 1M in out");
}
