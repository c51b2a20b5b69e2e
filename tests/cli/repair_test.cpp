#include <fmt/core.h>

#include "support/faults.hpp"

using simeck::KiB;
using simeck::MiB;

namespace {

/// Makes `whole`, a tree with no parity, in this version of the format.
void make_whole(const Sandbox& box, int version) {
    if (version == 2) {
        box.ok(R"(cp "$DATA/archived-tree-v2.h5" whole; chmod 644 whole)");
    } else {
        box.write_random("d/a", 50 * KiB);
        box.ok("simeck-mpi encrypt d -o whole -k k --chunk-size 16K");
    }
}

void write_with_damage(const Sandbox& box, const std::string& name,
                       const std::vector<Span>& spans) {
    box.write(name, box.read("whole"));
    for (const Span span : spans) overwrite(box, name, span, '\x5a');
}

Span part_of(Span span, size_t first, size_t count) {
    return {span.first + first, span.first + first + count};
}

/// Requires that a dry run writes nothing, and that the repair then exits as it did.
Ran repair_twice(const Sandbox& box, const std::string& arguments) {
    const std::string before = box.read("a");
    const int code = box.run("simeck-mpi repair --dry-run a " + arguments).code;
    CHECK((box.read("a") == before));
    Ran ran = box.run("simeck-mpi repair a " + arguments);
    INFO(ran.transcript);
    CHECK(ran.code == code);
    return ran;
}

}  // namespace

TEST_CASE("repair puts either copy right from the other, with no key") {
    const int version = GENERATE(2, 3);
    const Sandbox box;
    make_whole(box, version);
    const Places places(box, "whole");
    box.ok("rm k; cp whole a; simeck-mpi repair a").says("whole already");
    for (const std::string part :
         {"keys", "index/ciphertext", "spare/keys", "spare/index/ciphertext",
          version == 2 ? "data/seals" : "data/table", "trailer"}) {
        INFO(part);
        write_with_damage(box, "a", {places[part]});
        CHECK(box.fails(4, "simeck-mpi verify a --checksums --json").json("j['repairable']") ==
              "True");
        CHECK(repair_twice(box, "").code == 0);
        CHECK((box.read("a") == box.read("whole")));
    }
    // Only format 3 has a copy of its structure.
    write_with_damage(box, "a", {places["structure"]});
    CHECK(box.fails(4, "simeck-mpi verify a --checksums --json").json("j['repairable']") ==
          (version == 3 ? "True" : "False"));
    CHECK(repair_twice(box, "").code == (version == 3 ? 0 : 4));
    box.ok("simeck-mpi repair a --from whole; cmp a whole");
    CHECK(box.listing().find("partial") == std::string::npos);
}

TEST_CASE("repair merges copies that are each damaged, even inside one chunk") {
    const int version = GENERATE(2, 3);
    const Sandbox box;
    make_whole(box, version);
    const Places places(box, "whole");
    const Span chunk = places.chunk(0);
    const std::vector<Span> index = {places["index/ciphertext"], places["spare/index/ciphertext"]};
    write_with_damage(box, "a", {part_of(chunk, 10, 500), index[0], index[1], places["trailer"]});
    write_with_damage(box, "b", {part_of(chunk, 2000, 512), places["keys"], index[0]});
    write_with_damage(box, "c", {part_of(chunk, 100, 1000)});
    box.ok("cp a first; cp b second");
    CHECK(repair_twice(box, "").says("--from").code == 4);
    CHECK(repair_twice(box, "--from c").says("of its data").code == 4);
    box.ok("on 2 repair first --from c --from b -o merged; cmp merged whole; ! cmp first whole");
    CHECK(repair_twice(box, "--from b").code == 0);
    box.ok("cmp a whole; cmp b second");

    box.write("a", box.read("whole").substr(0, chunk.first + 100));
    CHECK(repair_twice(box, "").code == 4);
    CHECK(box.read("a").size() == chunk.first + 100);
    box.ok("simeck-mpi repair a --from whole; cmp a whole");
}

TEST_CASE("repair refuses another container, and an output that would destroy one") {
    const Sandbox box;
    make_whole(box, 3);
    box.ok(R"(simeck-mpi encrypt d -o other -k k --chunk-size 16K; cp "$DATA/written-v1.h5" old)");
    write_with_damage(box, "a", {Places(box, "whole").chunk(1)});
    const std::string before = box.read("a");
    box.fails(2, "simeck-mpi repair a --from other", "different container");
    box.fails(2, "simeck-mpi repair a --from old", "different container");
    box.fails(2, "simeck-mpi repair a --from ./a", "itself");
    box.fails(4, "simeck-mpi repair a --from k", "not an HDF5");
    box.fails(5, "simeck-mpi repair a --from absent", "no such file");
    box.fails(2, "simeck-mpi repair a -fo a", "is the input");
    box.fails(2, "simeck-mpi repair a --from whole -fo whole", "is the input");
    box.fails(2, "simeck-mpi repair a --from whole -o other", "already exists");
    box.fails(2, "simeck-mpi repair a -o -");
    box.fails(2, "simeck-mpi repair old", "version 1").says("reencrypt");
    box.fails(2, "flock a simeck-mpi repair a --from whole", "locked");
    CHECK((box.read("a") == before));
    CHECK(box.listing() == "a d k old other whole");
}

TEST_CASE("repair never brings back a key that was removed") {
    const int version = GENERATE(2, 3);
    const Sandbox box;
    make_whole(box, version);
    const Places places(box, "whole");
    const std::string removed = places.wrapped_key("slot/0").of(box.read("whole"));
    box.ok(
        "cp whole old; simeck-mpi keygen -o new; simeck-mpi rekey whole -k k --add-key new "
        "--remove k");

    write_with_damage(box, "a", {places["keys"], places.chunk(0)});
    box.ok("simeck-mpi repair a --from old; cmp a whole");
    write_with_damage(box, "a", {places["slot/0"], places["spare/slot/0"]});
    CHECK(repair_twice(box, "--from old").code == 4);
    CHECK(box.read("a").find(removed) == std::string::npos);
    write_with_damage(box, "a", {places["keys"], places["spare/keys"]});
    box.fails(4, "simeck-mpi repair a --from old -o copy");
    CHECK(repair_twice(box, "--from old").code == 4);
    CHECK(box.read("a").find(removed) == std::string::npos);
    CHECK((!box.exists("copy") || box.read("copy").find(removed) == std::string::npos));
}

TEST_CASE("the parity never holds a key that was removed") {
    const Sandbox box;
    box.write_random("in", MiB);
    box.ok("simeck-mpi encrypt in -o whole -k k --parity 50; simeck-mpi keygen -o new");
    const Places places(box, "whole");
    box.ok("simeck-mpi rekey whole -k k --add-key new --remove k; simeck-mpi verify whole -k new");
    write_with_damage(box, "a", {places["keys"], places["spare/keys"]});
    box.fails(3, "simeck-mpi verify a -k k");
    box.ok("simeck-mpi repair a; cmp a whole");
    write_with_damage(box, "a", {places["keys"], places["middle/keys"], places["spare/keys"]});
    box.fails(4, "simeck-mpi repair a", "key slots");
}

TEST_CASE("repair puts back the parts of a copy that were moved or shifted") {
    const Sandbox box;
    box.write_random("in", 300 * KiB);
    box.ok("simeck-mpi encrypt in -o whole -k k --archive");
    for (const char* copy : {"h5repack whole a", "h5repack -l data:CHUNK=7777 whole a",
                             "cat k whole >a", "tail -c +1000 whole >a"}) {
        box.ok(fmt::format("rm -f a; {}; simeck-mpi decrypt a -k k -o - | cmp - in", copy))
            .says("repair -o");
        box.fails(2, "simeck-mpi repair a", "in place");
        box.ok("simeck-mpi repair a -fo copy; cmp copy whole");
    }
}

TEST_CASE("a note that a user adds through HDF5 is no damage, and outlasts a repair") {
    const Sandbox box;
    box.write_random("in", 300 * KiB);
    box.ok("simeck-mpi encrypt in -o a -k k --parity 5");
    const Span chunk = Places(box, "a").chunk(0);
    box.ok(R"sh($PYTHON -c "import h5py; h5py.File('a', 'r+').attrs['grant'] = 'ERC 42'"
        simeck-mpi verify a -k k)sh")
        .never_says("warning");
    flip_byte(box, "a", chunk.first);
    box.ok("simeck-mpi repair a; simeck-mpi verify a -k k --against in; h5dump -a grant a")
        .says("ERC 42");
}

TEST_CASE("a repair that is killed at any step leaves a container no worse") {
    const bool is_set = GENERATE(false, true);
    const Sandbox box;
    box.write_random("in", 200 * KiB);
    if (is_set) {
        box.ok(
            "simeck-mpi encrypt in -o whole -k k --volume-size 128K --parity-volumes 2; cp -r "
            "whole bad\n"
            "rm bad/data-00002.h5; mv bad/data-00003.h5 bad/other; truncate -s 9K "
            "bad/parity-00001.h5");
    } else {
        box.ok(
            "simeck-mpi encrypt in -o whole -k k --parity 10; cp whole bad; truncate -s -20K bad");
        overwrite(box, "bad", {0, Places(box, "whole").chunk(0).first + 9000});
    }
    int kills = 0;
    for (int number = 1;; number += is_sanitized ? 13 : 3) {
        const Ran ran = box.run("rm -rf c*; cp -r bad c; " +
                                with_fault(fmt::format("change * {} torn", number)) +
                                "simeck-mpi repair c -t 1");
        INFO(ran.transcript);
        if (ran.code == 0) {
            CHECK(cut_power(box) == 0);
            box.ok("diff -r c whole");
            break;
        }
        require_killed(ran);
        ++kills;
        box.ok("rm ../log; test ! -e c/data-00002.h5 || cmp {c,whole}/data-00002.h5");
        if (!is_set) box.ok("simeck-mpi decrypt c -k k -o - | cmp - in");
        box.ok("simeck-mpi repair c; diff -r c whole");
    }
    CHECK(kills >= 2);
}
