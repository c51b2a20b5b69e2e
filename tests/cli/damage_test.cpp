#include <array>
#include <map>
#include <vector>

#include "support/faults.hpp"

using simeck::KiB;
using simeck::MiB;

namespace {

constexpr uint64_t chunk = 4 * KiB;
const std::string make_container = "simeck-mpi encrypt in -k k --chunk-size 4K --no-sync";
const std::string forge = "$PYTHON \"$SOURCE/tests/support/forge.py\" in.h5 ";
/// A second of CPU time does not depend on the machine's load.
const std::string capped =
    std::string(is_sanitized ? "" : "ulimit -v 1048576 -t 1; ") + "timeout 20 simeck-mpi ";

/// Makes `in`, of five chunks, and `in.h5`. That has no index, since it comes from a pipe.
void make_five_chunks(const Sandbox& box, int version) {
    if (version < 3) return use_sample(box, "five-chunks-v" + std::to_string(version));
    box.write_random("in", 5 * chunk);
    box.ok("simeck-mpi encrypt - -o in.h5 -k k --chunk-size 4K --no-sync <in");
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
    const int version = GENERATE(1, 2, 3);
    make_five_chunks(box, version);
    box.ok(version == 3
               ? make_container + " -o other.h5"
               : "cp \"$DATA/five-chunks-v" + std::to_string(3 - version) + ".h5\" other.h5");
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
    const Places places(box, "in.h5");
    // The first byte, both sides of a border between ranks, and the last byte.
    for (const uint64_t at : {uint64_t{0}, 2 * MiB - 1, 2 * MiB, 3 * MiB + 99})
        flip_byte(box, "in.h5", places.of_byte(at));
    CHECK(damaged_ranges(box.fails(4, on(3) + "verify in.h5 -k k --json")) ==
          "[('data', 0, 4096), ('data', 2093056, 8192), ('data', 3145728, 100)]");
    // A salt and a tag. Their page can then not be proved, and only a salvage uses its other rows.
    for (const char* table : {"data/table", "spare/data/table"}) {
        for (const uint64_t at : {64 * 9, 64 * 300 + 31})
            flip_byte(box, "in.h5", places[table].first + at);
    }
    std::string expected = box.read("in");
    for (const uint64_t number : {0, 9, 300, 511, 512}) zero(expected, number * chunk, chunk);
    zero(expected, 3 * MiB, 100);
    const std::string ranges =
        "[('data', 0, 4096), ('data', 36864, 4096), ('data', 1228800, 4096), "
        "('data', 2093056, 8192), ('data', 3145728, 100)]";

    for (const auto& [ranks, io] : {std::pair(1, "auto"), {3, "shared"}, {3, "root"}}) {
        const std::string options = std::string(" in.h5 -k k --json --io ") + io;
        CHECK(damaged_ranges(box.fails(4, on(ranks) + "verify" + options)) ==
              "[('data', 0, 3145828)]");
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
    const Places places(box, "in.h5");
    box.ok("truncate -s " + std::to_string(places["chunks"].end) + " in.h5");
    box.fails(4, "simeck-mpi verify in.h5 -k k", "cut short");
    box.ok("simeck-mpi decrypt in.h5 -k k -o out; cmp in out").says("damaged");

    for (const uint64_t kept : {MiB + chunk + 1, chunk - 16}) {
        const uint64_t cut = places["chunks"].first + kept;
        box.ok("truncate -s " + std::to_string(cut) + " in.h5");
        const Ran refused = box.fails(4, "simeck-mpi decrypt in.h5 -k k -o plain", "cut short");
        kept < chunk ? refused.never_says("--salvage") : refused.says("--salvage");
        box.fails(4, "simeck-mpi verify in.h5 -k k", "cut short");
        box.fails(4, on(kept < chunk ? 1 : 3) + "decrypt in.h5 -k k --salvage -fo out", "cut short")
            .says(kept < chunk ? "no data could be recovered" : "the rest was recovered");
        std::string expected = box.read("in");
        for (uint64_t number = 0; number < 2 * MiB / chunk; ++number) {
            if (places.chunk(number).end > cut) zero(expected, number * chunk, chunk);
        }
        CHECK((box.read("out") == expected));
    }
}

TEST_CASE("version 1 is salvaged after a changed seal or a cut") {
    const Sandbox box;
    use_sample(box, "five-chunks-v1");
    const Places places(box, "in.h5");
    const std::string whole = box.read("in.h5");
    const std::string salvage = "simeck-mpi decrypt in.h5 -k k --salvage --json -fo out";
    flip_byte(box, "in.h5", places["data/seals"].first + 32);
    CHECK(damaged_ranges(box.fails(4, salvage)) == "[('data', 4096, 4096)]");
    box.ok("cmp -n 4K in out; cmp -i 8K in out");

    for (const uint64_t kept : {5 * chunk, 2 * chunk + 1, chunk - 16}) {
        box.write("in.h5", whole.substr(0, places["chunks"].first + kept));
        const Ran refused = box.fails(4, "simeck-mpi decrypt in.h5 -k k -o plain", "cut short");
        kept < chunk ? refused.never_says("--salvage") : refused.says("--salvage");
        box.fails(4, salvage, "cut short")
            .says(kept == 5 * chunk ? "all the data was recovered"
                  : kept < chunk    ? "no data could be recovered"
                                    : "the rest was recovered");
        std::string expected = box.read("in").substr(0, kept / chunk * chunk);
        expected.resize(5 * chunk);
        CHECK((box.read("out") == expected));
    }
}

TEST_CASE("a bad sector costs a salvage only what lies on it") {
    const Sandbox box;
    box.write_random("in", MiB);
    box.ok(make_container);
    const std::string sector = std::to_string(Places(box, "in.h5").chunk(5).first);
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
    const Places places(box, "in.h5");
    const uint64_t index = places["index/ciphertext"].first;
    const std::string files = "[f['path'] for f in j['damaged_files']]";
    const std::string salvage = "simeck-mpi decrypt in.h5 -k k --salvage --json -o ";

    flip_byte(box, "in.h5", places.of_byte(5000));
    CHECK(box.fails(4, "simeck-mpi verify in.h5 -k k --json").json(files) ==
          "['a', 'b', 'sub-link']");
    CHECK(box.fails(4, salvage + "flipped").json(files) == "['a', 'b', 'sub-link']");
    box.ok(
        "cmp in/c flipped/c; cmp in/d flipped/d; cmp -n 4096 in/a flipped/a; cmp -i 2192 in/b "
        "flipped/b");
    box.ok("simeck-mpi decrypt in.h5 -k k --only d -o part; cmp in/d part/d");

    box.write("in.h5", box.read("whole.h5").substr(0, places.of_byte(21'000)));
    CHECK(box.fails(4, salvage + "cut", "cut short").json(files) == "['d']");
    box.ok("diff -r -x d in cut; cmp -n 2480 in/d cut/d");

    box.write("in.h5", box.read("whole.h5").substr(0, index + 10));
    box.fails(4, "simeck-mpi verify in.h5 -k k", "and its index is lost");

    box.write("in.h5", box.read("whole.h5"));
    flip_byte(box, "in.h5", index);
    flip_byte(box, "in.h5", places["spare/index/ciphertext"].first);
    box.fails(4, "simeck-mpi list in.h5 -k k", "index");
    box.fails(4, salvage + "nameless", "end to end");
    box.ok("cat in/[a-d] | cmp - nameless");
}

TEST_CASE("hostile containers are refused cheaply, and no other file is opened") {
    const std::map<std::string, std::string> reasons = {{"unknown_cipher", "is unknown"},
                                                        {"newer", "version 4"},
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
    const int version = GENERATE(1, 2);
    make_five_chunks(box, version);
    box.write("phrase", "a passphrase of some length");
    box.ok(forge + "costly_scrypt extras");
    // The trailer would stand in for every structure that is refused.
    if (version == 2) overwrite(box, "in.h5", Places(box, "in.h5")["trailer"]);
    std::string names;
    for (const auto& each : reasons) names += " " + each.first;
    box.ok(forge + names);
    // Opening a named pipe would hang.
    box.ok("mkfifo trap");
    for (const auto& each : reasons) {
        box.fails(4, capped + "decrypt -k k -o out " + each.first + ".h5", each.second)
            .never_says("\x1b");
    }
    box.fails(3, capped + "verify costly_scrypt.h5 --passphrase-file phrase", "too high");
    box.ok(capped + "verify extras.h5 -k k -t 1 --against in; " + capped + "info extras.h5");
    CHECK(!box.exists("out"));
}

TEST_CASE("a hostile HDF5 structure around format 3 leads to no other file") {
    const Sandbox box;
    make_five_chunks(box, 3);
    box.write("phrase", "a passphrase of some length");
    const std::string names =
        "compressed unknown_filter external virtual virtual_growing soft_link";
    box.ok(forge + "costly_scrypt extras " + names + "; mkfifo trap");
    for (const std::string_view name : simeck::split(names, ' ')) {
        const std::string container = " " + std::string(name) + ".h5 -k k";
        box.fails(4, (capped + "verify").append(container));
        // The descriptor still finds the chunks, unless HDF5 has used their room again.
        const Ran ran = box.run((capped + "decrypt -o -").append(container));
        INFO(ran.transcript);
        CHECK((ran.code == 4 || (ran.code == 0 && ran.out == box.read("in"))));
    }
    box.fails(3, capped + "verify costly_scrypt.h5 --passphrase-file phrase", "too high");
    box.ok(capped + "verify extras.h5 -k k -t 1 --against in; " + capped + "info extras.h5");
}

TEST_CASE("a descriptor with right sums and impossible or extreme values is refused cheaply") {
    const std::string form = GENERATE("file", "compressed", "set");
    const Sandbox box;
    box.ok("$PYTHON \"$SOURCE/tests/support/hostile_descriptors.py\" " + form +
               (is_sanitized ? " --impossible 2 --vast 22 --extreme 2 --no-memory-limit"
                             : " --vast 22 32 --extreme 20"),
           500);
}

TEST_CASE("a chunk and its row from another sealing under the same file key are refused") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    box.write_random(is_tree ? "in/a" : "in", 5 * chunk);
    box.ok(make_container + " --cipher aes-256-gcm");
    box.ok(forge + "resealed stale-row stale-page stale-directory");
    const std::string part = is_tree ? " --only a" : " --range 5000:10";
    // With a MAC to match, the same chunk is good. So nothing but the MAC's reach refuses it below.
    box.ok("simeck-mpi decrypt resealed.h5 -k k -o good; grep -rq stale good");
    for (const std::string name : {"stale-row", "stale-page", "stale-directory"}) {
        const std::string decrypt = "simeck-mpi decrypt " + name + ".h5 -k k -o out";
        box.fails(4, "simeck-mpi verify " + name + ".h5 -k k");
        box.fails(4, decrypt);
        box.fails(4, decrypt + part);
        CHECK(!box.exists("out"));
        // A salvage uses rows that it cannot prove, but never passes them off as right.
        box.fails(4, decrypt + " --salvage");
        box.fails(4, ("rm -rf out; " + decrypt).append(" --salvage" + part));
        box.ok("rm -rf out");
    }
}

TEST_CASE("copies by h5repack open, in any layout") {
    const bool is_tree = GENERATE(false, true);
    const int version = GENERATE(1, 2, 3);
    const Sandbox box;
    if (version == 1) {
        use_sample(box, is_tree ? "tree-v1" : "five-chunks-v1");
    } else if (version == 2) {
        use_sample(box, is_tree ? "many-chunks-v2" : "five-chunks-v2");
    } else {
        make_input(box, is_tree, 30'000);
        box.ok(make_container);
    }
    box.ok("simeck-mpi keygen -o new");
    const auto require_whole = [&](const std::string& arguments) {
        const std::string verify = "simeck-mpi verify --against in --no-attributes " + arguments;
        if (version == 1) {
            box.ok(verify);
        } else {
            box.fails(4, verify, "the data that was read is whole").says("moved");
        }
    };
    const std::array<std::string, 2> chunked =
        version < 3
            ? std::array<
                  std::string,
                  2>{"-l data/ciphertext:CHUNK=1000 -l data/seals:CHUNK=3x32",
                     "-L -l data/ciphertext:CHUNK=7777 -l data/seals:CHUNK=3x5 -l keys:CHUNK=4x100"}
            : std::array<std::string, 2>{
                  "-l data:CHUNK=1000 -l tables:CHUNK=96",
                  "-L -l data:CHUNK=7777 -l tables:CHUNK=15 -l keys:CHUNK=400"};
    for (const std::string& options :
         std::vector<std::string>{"", "-L", "-l COMPA", chunked[0], chunked[1]}) {
        box.ok("rm -f copy.h5; h5repack -m 1 " + options + " in.h5 copy.h5");
        if (const size_t at = options.find("-l"); at != std::string::npos) {
            box.ok("h5dump -pH copy.h5").says(at == options.rfind("-l") ? "COMPACT" : "CHUNKED");
        }
        require_whole("copy.h5 -k k");
    }
    box.ok(on(3) + "decrypt copy.h5 -k k -o out; diff -r in out");
    box.fails(2, "simeck-mpi rekey copy.h5 -k k --add-key new", "h5repack -l CONTI");
    box.ok("h5repack -l CONTI copy.h5 joined.h5; simeck-mpi rekey joined.h5 -k k --add-key new");
    require_whole("joined.h5 -k new");
}

TEST_CASE("a changed byte of version 1 gives an error or the original") {
    const Sandbox box;
    sweep(box,
          std::string("bytes file tree --form version-1 --count ") + (is_sanitized ? "6" : "30"))
        .says("exit 4");
}

TEST_CASE("a cut anywhere in version 1 gives an error") {
    const Sandbox box;
    sweep(box,
          std::string("cuts file tree --form version-1 --count ") + (is_sanitized ? "3" : "12"))
        .says("exit 4");
}

TEST_CASE("one changed bit of a version 1 slot is called damage") {
    const Sandbox box;
    use_sample(box, "written-v1");
    box.ok(
        "simeck-mpi keygen --x25519 -o bob; simeck-mpi keygen -o stranger\n"
        "simeck-mpi rekey in.h5 -k k --add-recipient bob.pub");
    const Places places(box, "in.h5");
    const std::string whole = box.read("in.h5");
    for (const auto& [slot, key] : {std::pair("slot/0", "k"), {"slot/1", "bob"}}) {
        // The kind, the cost, an unused byte, the id, the salt, the wrapped key and the tag.
        for (const size_t at : {0, 1, 2, 8, 16, 48, 95}) {
            box.write("in.h5", whole);
            flip_byte(box, "in.h5", places[slot].first + at);
            box.fails(4, std::string("simeck-mpi verify in.h5 -k ") + key, "is damaged")
                .never_says("you gave");
        }
    }
    box.fails(3, "simeck-mpi verify in.h5 -k stranger", "you gave");
    box.ok("simeck-mpi verify in.h5 -k bob -k k");

    box.ok(
        "cp \"$DATA/written-v1.h5\" in.h5; echo a phrase of some length >phrase\n"
        "simeck-mpi rekey in.h5 -k k --add-passphrase-file phrase");
    flip_byte(box, "in.h5", places["slot/1"].first);
    box.fails(4, "simeck-mpi verify in.h5 --passphrase-file phrase", "is damaged");
}

TEST_CASE("a container that cannot be opened is called damaged, and no other file is") {
    const Sandbox box;
    const auto says_everywhere = [&](const std::string& words, const std::string& never) {
        for (const char* command : {"info", "verify -k k", "decrypt -k k -o out"})
            box.fails(4, std::string("simeck-mpi ") + command + " bad", words).never_says(never);
    };
    use_sample(box, "written-v1");
    // The second of these starts as a GnuPG key does.
    for (const auto& [span, filler] : {std::pair(Span{0, 512}, '\0'), {Span{0, 1}, '\x99'}}) {
        box.ok("cp in.h5 bad");
        overwrite(box, "bad", span, filler);
        says_everywhere("is damaged", "not an HDF5");
        box.fails(4, "simeck-mpi report bad -o out.html", "is damaged");
    }

    for (const int version : {2, 3}) {
        box.ok("rm in in.h5");
        make_five_chunks(box, version);
        const Places places(box, "in.h5");
        box.write("bad", box.read("in.h5").substr(0, places["trailer"].first));
        overwrite(box, "bad", {0, places["chunks"].first});
        says_everywhere("is damaged", "not an HDF5");
        box.write("bad", box.read("in.h5").substr(512));
        if (version == 2) {
            says_everywhere("is damaged", "not an HDF5");
        } else {
            box.ok("simeck-mpi decrypt bad -k k -o - | cmp - in").says("lost 512 bytes");
            box.fails(4, "simeck-mpi verify bad -k k", "is damaged");
        }
        box.ok("tar cf bad in.h5");
        says_everywhere("not an HDF5", "is damaged");
    }
    // Reading all of this would take minutes.
    box.ok("head -c 1M /dev/urandom >bad; truncate -s 1T bad");
    box.fails(4, "timeout 60 simeck-mpi info bad", "not an HDF5");
}

TEST_CASE("CMake refuses an xxHash whose sums differ") {
    const Sandbox box;
    const auto configure = [&](const std::string& major, const std::string& minor) {
        box.write("xxhash.h", "#define XXH_VERSION_MAJOR    " + major +
                                  "\n#define XXH_VERSION_MINOR    " + minor + "\n");
        return box.run(
            R"("$CMAKE" -DXXHASH_INCLUDE_DIR=. -P "$SOURCE/src/container/require_stable_xxh3.cmake")");
    };
    CHECK(configure("0", "7").says("0.8.0").code != 0);
    CHECK(configure("0", "8").code == 0);
    CHECK(configure("1", "0").code == 0);
}
