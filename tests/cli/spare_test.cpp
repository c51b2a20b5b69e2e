#include <fmt/core.h>

#include "support/faults.hpp"

using simeck::KiB;

namespace {

/// Makes `d.h5`, with many chunks in both streams.
void make_spared(const Sandbox& box) {
    write_mixed(box, "d/a", 300 * KiB, 20 * KiB);
    box.ok(
        "touch d/$(printf %0200d 0){1..40}; simeck-mpi encrypt d -k k --compress --chunk-size 4K");
}

struct Span {
    size_t first;
    size_t end;
};

Span span_of(const Sandbox& box, const std::string& dataset) {
    const std::string text = box.ok("$PYTHON -c \"import h5py; d = h5py.File('d.h5')['" + dataset +
                                    "']; print(d.id.get_offset(), d.id.get_offset() + d.size)\"")
                                 .out;
    return {std::stoull(text), std::stoull(text.substr(text.find(' ')))};
}

void write_damaged(const Sandbox& box, Span span, char filler = 0) {
    std::string content = box.read("d.h5");
    std::fill(&content[span.first], &content[span.end], filler);
    box.write("bad.h5", content);
}

}  // namespace

TEST_CASE("a damaged stretch outside the data costs nothing, and verify still reports it") {
    const Sandbox box;
    make_spared(box);
    const Span data = span_of(box, "data/ciphertext");
    const size_t size = box.read("d.h5").size();
    const std::vector<std::pair<Span, std::string>> cases = {
        {{0, data.first}, "first copy's HDF5 structure"},
        {{4 * KiB, 8 * KiB}, "first copy's key slots, at bytes 4096 to 8191"},
        {{8 * KiB, 12 * KiB}, "first copy's HDF5 structure"},
        {span_of(box, "index/ciphertext"), "first copy's index"},
        {span_of(box, "data/seals"), "first copy's seals or table of the data"},
        {{data.end, size}, "spare's"},
        {{size - 1, size}, "spare's trailer"}};
    for (const auto& [span, words] : cases) {
        write_damaged(box, span, span.first % 3 == 0 ? '\0' : '\x5a');
        if (box.read("bad.h5") == box.read("d.h5")) write_damaged(box, span, 1);
        const Ran ran = box.ok("rm -rf out; simeck-mpi decrypt bad.h5 -k k -o out; diff -r d out");
        if (span.first < data.first) ran.says("stands in");
        box.fails(4, "simeck-mpi verify bad.h5 -k k", "one copy").says(words);
        box.fails(4, "simeck-mpi verify bad.h5 --checksums", "one copy").says(words);
    }
    box.ok(
        fmt::format("cp d.h5 bad.h5; truncate -s {} bad.h5; simeck-mpi decrypt bad.h5 -k k -o cut\n"
                    "diff -r d cut",
                    data.end));
    box.fails(4, "simeck-mpi verify bad.h5 --checksums", "cut short");
    box.fails(4, "simeck-mpi rekey bad.h5 -k k --add-key k", "reencrypt");
    box.ok(
        "simeck-mpi reencrypt bad.h5 -k k --to-key k -o new.h5; simeck-mpi verify new.h5 -k k "
        "--against d");
}

TEST_CASE("a stretch that reaches into the data costs only the chunks that it overlaps") {
    const Sandbox box;
    box.write_random("d", 400 * KiB);
    box.ok(
        "cat d d d >in; mv in d; simeck-mpi encrypt - -o d.h5 -k k --archive --chunk-size 4K <d");
    const Span data = span_of(box, "data/ciphertext");
    for (const Span span :
         {Span{0, data.first + 40 * KiB}, Span{data.end - 60 * KiB, box.read("d.h5").size()}}) {
        write_damaged(box, span);
        box.fails(4, "simeck-mpi decrypt bad.h5 -k k -o out -f");
        box.fails(4, "simeck-mpi decrypt bad.h5 -k k -o out -f --salvage",
                  "the rest was recovered");
        const uint64_t lost = std::stoull(box.run("cmp -l d out | wc -l").out);
        CHECK((lost > 20 * KiB && lost < 64 * KiB));
        const Ran keyed = box.run("simeck-mpi verify bad.h5 -k k --json");
        CHECK(box.run("on 2 verify bad.h5 --checksums --json").json("j['damaged']") ==
              keyed.json("j['damaged']"));
    }
}

TEST_CASE("a bad sector in the first copy costs nothing") {
    const Sandbox box;
    make_spared(box);
    for (const size_t at : {size_t{100}, size_t{5000}, span_of(box, "index/ciphertext").first,
                            span_of(box, "data/chunks").first}) {
        const std::string fault =
            with_fault(fmt::format("read d.h5 1+ bad {}", at), at == 100 ? "parser" : "");
        box.ok(fault + "simeck-mpi decrypt d.h5 -k k -o out; diff -r d out; rm -r out")
            .says("stands in");
    }
}

TEST_CASE("a slot that both copies have lost is named, and a difference outranks a flaw") {
    const Sandbox box;
    make_spared(box);
    box.ok("simeck-mpi keygen -o new; simeck-mpi rekey d.h5 -k k --add-key new");
    const size_t spare = span_of(box, "spare").first;
    write_damaged(box, {spare, spare + 4 * KiB});
    box.fails(5, with_fault("read bad.h5 1+ bad 5000") + "simeck-mpi list bad.h5 -k k",
              "input/output error");
    for (const size_t table : {size_t{4 * KiB}, spare}) flip_byte(box, "d.h5", table + 128 + 50);
    box.ok("simeck-mpi list d.h5 -k k").says("neither copy of 1 key slot is whole");
    box.fails(4, "echo more >>d/a; simeck-mpi verify d.h5 -k k --against d",
              "do not delete the plaintext");
}

TEST_CASE("checksums need no key, and say what they do not prove") {
    const Sandbox box;
    make_spared(box);
    box.ok("on 2 verify d.h5 --checksums --io root").says("nothing against tampering");
    box.fails(2, "simeck-mpi verify d.h5 --checksums -k k", "no key");
    box.fails(2, R"(simeck-mpi verify "$DATA/written-v1.h5" --checksums)", "version 1")
        .says("reencrypt");
}

TEST_CASE("changed bytes and cuts of version 2 cost only what they touch") {
    const Sandbox box;
    sweep(box,
          fmt::format("bytes file tree --version 2 --size 14000 --count {}", is_sanitized ? 4 : 20))
        .says("exit 0");
    sweep(box, fmt::format("cuts tree --version 2 --size 14000 --count {}", is_sanitized ? 3 : 12))
        .says("exit 4");
}

TEST_CASE("a forged table, frame or list of attributes is refused cheaply") {
    const Sandbox box;
    box.write("d/a", std::string(20 * KiB, 'a'));
    const std::string names =
        "zeros far long unknown bomb one-more one-less huge-data huge-index older set-number "
        "huge-set huge-value";
    box.ok(
        "simeck-mpi encrypt d -k k --compress --archive --chunk-size 4K --cipher aes-256-gcm\n"
        "$PYTHON \"$SOURCE/tests/support/forge_2.py\" d.h5 honest " +
        names);
    box.ok("simeck-mpi verify honest.h5 -k k --against d");
    const std::string cap = is_sanitized ? "" : "ulimit -v 1500000; ";
    for (const std::string_view name : simeck::split(names, ' ')) {
        box.fails(4, fmt::format("{}simeck-mpi verify {}.h5 -k k", cap, name));
        // The trailer still tells the true lengths.
        if (name == "huge-data" || name == "huge-index") continue;
        box.fails(4, fmt::format("{}simeck-mpi decrypt {}.h5 -k k -o out", cap, name));
        CHECK(!box.exists("out"));
    }
    box.fails(4, "simeck-mpi reencrypt zeros.h5 -k k --to-key k --compress -o out");
}

TEST_CASE("a rekey that is killed leaves both copies right, and a removed slot never returns") {
    const Sandbox box;
    box.ok(
        "echo text >in; simeck-mpi encrypt in -o first.h5 -k k --compress; simeck-mpi keygen -o "
        "new");
    const std::string wrapped = box.read("first.h5").substr(4096 + 48, 48);
    const std::string lose_first = "dd if=/dev/zero of=c.h5 bs=4K seek=1 count=1 conv=notrunc\n";
    int kills = 0;
    for (const std::string death : {"KILL", "torn"}) {
        for (int number = 1;; ++number) {
            const Ran ran = box.run("cp first.h5 c.h5; " +
                                    with_fault(fmt::format("change c.h5 {} {}", number, death)) +
                                    "simeck-mpi rekey c.h5 -k k --add-key new --remove 0");
            INFO(ran.transcript);
            box.ok("simeck-mpi decrypt c.h5 -k k -k new -o - | cmp - in");
            if (death == "KILL") box.ok("simeck-mpi verify c.h5 -k k -k new");
            if (ran.code == 0) CHECK(box.read("c.h5").find(wrapped) == std::string::npos);
            if (death == "KILL") {
                const bool was_removed = box.run("simeck-mpi verify c.h5 -k k").code == 3;
                box.ok("cp c.h5 kept.h5\n" + lose_first +
                       "simeck-mpi decrypt c.h5 -k k -k new -o -");
                if (was_removed) box.fails(3, "simeck-mpi decrypt c.h5 -k k -o -");
                box.ok("mv kept.h5 c.h5");
            }
            if (ran.code == 0) break;
            require_killed(ran);
            ++kills;
            box.ok("simeck-mpi rekey c.h5 -k k -k new --add-key new");
            box.ok("simeck-mpi verify c.h5 --checksums").never_says("rekey");
        }
    }
    CHECK(kills >= 16);
    box.ok("cp first.h5 c.h5\n" + lose_first +
           "simeck-mpi rekey c.h5 -k k --add-key new --remove 0\nsimeck-mpi verify c.h5 -k new");
    CHECK(box.read("c.h5").find(wrapped) == std::string::npos);
}

TEST_CASE("a version 2 copy by h5repack opens, and is rekeyed in both places") {
    const Sandbox box;
    make_spared(box);
    const std::string wrapped = box.read("d.h5").substr(4096 + 48, 48);
    box.ok("h5repack d.h5 c.h5; simeck-mpi verify c.h5 -k k --against d").says("moved");
    box.ok(
        "simeck-mpi keygen -o new; simeck-mpi rekey c.h5 -k k --add-key new --remove k; simeck-mpi "
        "verify c.h5 -k new");
    CHECK(box.read("c.h5").find(wrapped) == std::string::npos);
}
