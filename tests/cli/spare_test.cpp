#include <fmt/core.h>

#include "support/faults.hpp"

using simeck::KiB;

namespace {

/// Copies a container of tests/data to `d.h5`, and decrypts it to `d`.
void use_as_d(const Sandbox& box, const std::string& sample) {
    use_sample(box, sample);
    box.ok("mv in d; mv in.h5 d.h5");
}

/// Makes `d.h5`, with many chunks in both streams.
void make_spared(const Sandbox& box, int version) {
    if (version == 2) return use_as_d(box, "many-chunks-v2");
    write_mixed(box, "d/a", 300 * KiB, 20 * KiB);
    box.ok(
        "touch d/$(printf %0200d 0){1..40}; simeck-mpi encrypt d -k k --compress --chunk-size 4K");
}

void write_damaged(const Sandbox& box, Span span, char filler = 0) {
    box.write("bad.h5", box.read("d.h5"));
    overwrite(box, "bad.h5", span, filler);
}

/// Requires that `bad.h5` gives `d` back, and that verify reports its damage.
void require_no_loss(const Sandbox& box) {
    box.ok("rm -rf out; simeck-mpi decrypt bad.h5 -k k -o out; diff -r d out").says("stands in");
    box.fails(4, "simeck-mpi verify bad.h5 -k k", "the data that was read is whole");
}

}  // namespace

TEST_CASE("a damaged stretch outside the data costs nothing, and verify still reports it") {
    const Sandbox box;
    const int version = GENERATE(2, 3);
    make_spared(box, version);
    const Places places(box, "d.h5");
    const Span data = places["data/ciphertext"];
    const Span keys = places["keys"];
    const size_t size = box.read("d.h5").size();
    std::vector<std::pair<Span, std::string>> cases = {
        {{0, data.first}, "first copy's HDF5 structure"},
        {keys, fmt::format("first copy's key slots, at bytes {} to {}", keys.first, keys.end - 1)},
        {places["index/ciphertext"], "first copy's index"},
        {{data.end, size}, "spare's"}};
    if (version == 2) {
        cases.insert(cases.end(),
                     {{{keys.end, places["index/seals"].first}, "first copy's HDF5 structure"},
                      {places["data/seals"], "first copy's seals or table of the data"},
                      {{size - 1, size}, "spare's trailer"}});
    } else {
        cases.insert(cases.end(), {{places["descriptor"], "first copy's descriptor"},
                                   {places["data/directory"], "first copy's directory of the data"},
                                   {places["data/table"], "first copy's table of the data"},
                                   {places["index/table"], "first copy's table of the index"},
                                   {places["spare/structure"], "spare's HDF5 structure"},
                                   {{size - 1, size}, "spare's descriptor"}});
    }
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
    box.fails(4, "simeck-mpi rekey bad.h5 -k k --add-key k", version == 2 ? "reencrypt" : "repair");
    box.ok(
        "simeck-mpi reencrypt bad.h5 -k k --to-key k -o new.h5; simeck-mpi verify new.h5 -k k "
        "--against d");
}

TEST_CASE("a stretch that reaches into the data costs only the chunks that it overlaps") {
    const Sandbox box;
    box.write_random("d", 400 * KiB);
    box.ok("cat d d d >in; mv in d; simeck-mpi encrypt - -o d.h5 -k k --chunk-size 4K <d");
    const Span data = Places(box, "d.h5")["data/ciphertext"];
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
    const int version = GENERATE(2, 3);
    make_spared(box, version);
    const Places places(box, "d.h5");
    for (const size_t at : {size_t{100}, places["slot/0"].first, places["index/ciphertext"].first,
                            places[version == 2 ? "data/chunks" : "data/table"].first}) {
        const std::string fault = with_fault(fmt::format("read d.h5 1+ bad {}", at),
                                             at == 100 && version == 2 ? "parser" : "");
        box.ok(fault + "simeck-mpi decrypt d.h5 -k k -o out; diff -r d out; rm -r out")
            .says("stands in");
    }
}

TEST_CASE("a slot that both copies have lost is named, and a difference outranks a flaw") {
    const Sandbox box;
    make_spared(box, GENERATE(2, 3));
    box.ok("simeck-mpi keygen -o new; simeck-mpi rekey d.h5 -k k --add-key new");
    const Places places(box, "d.h5");
    write_damaged(box, places["spare/keys"]);
    box.fails(5,
              with_fault(fmt::format("read bad.h5 1+ bad {}", places["slot/7"].first)) +
                  "simeck-mpi list bad.h5 -k k",
              "input/output error");
    flip_byte(box, "d.h5", places.wrapped_key("slot/1").first);
    box.fails(4, "simeck-mpi verify d.h5 -k new", "one copy").says("first copy's key slots");
    flip_byte(box, "d.h5", places.wrapped_key("spare/slot/1").first);
    box.fails(4, "simeck-mpi list d.h5 -k new", "damaged key slots").never_says("you gave");
    box.ok("simeck-mpi list d.h5 -k k").says(" copy of 1 key slot is whole");
    box.fails(4, "echo more >>d/a; simeck-mpi verify d.h5 -k k --against d",
              "do not delete the plaintext");
}

TEST_CASE("checksums need no key, and say what they do not prove") {
    const Sandbox box;
    make_spared(box, GENERATE(2, 3));
    box.ok("on 2 verify d.h5 --checksums --io root").says("nothing against tampering");
    box.fails(2, "simeck-mpi verify d.h5 --checksums -k k", "no key");
    box.fails(2, R"(simeck-mpi verify "$DATA/written-v1.h5" --checksums)", "version 1")
        .says("reencrypt");
}

TEST_CASE("changed bytes and cuts cost only what they touch") {
    const std::string form = GENERATE("plain", "compressed", "version-2");
    const Sandbox box;
    sweep(box, fmt::format("bytes file tree --form {} --size 14000 --count {}", form,
                           is_sanitized ? 3 : 16))
        .says("exit 0");
    sweep(box,
          fmt::format("cuts tree --form {} --size 14000 --count {}", form, is_sanitized ? 3 : 12))
        .says("exit 4");
}

TEST_CASE("with parity, changed bytes and cuts are read past and then repaired exactly") {
    const std::string form = GENERATE("parity", "set");
    const Sandbox box;
    // The set then has two volumes of data.
    const std::string rest = fmt::format(" tree --form {} --size {} --count {}", form,
                                         form == "set" ? 2'000'000 : 50'000, is_sanitized ? 4 : 16);
    sweep(box, "bytes" + rest).never_says("exit 4");
    sweep(box, "cuts" + rest).says("exit 0");
}

TEST_CASE("a job that writes parity or volumes survives kills") {
    const std::string form = GENERATE("parity", "set");
    const Sandbox box;
    sweep(box, fmt::format("kills tree --form {} --size 9000000 --count {}", form,
                           is_sanitized ? 1 : 3));
}

TEST_CASE("the samples of format 3 open, verify and are repaired, and the Python reader agrees") {
    const std::string sample = GENERATE("file-v3.h5", "tree-v3.h5", "set-v3.set");
    const std::string original = sample == "tree-v3.h5" ? "d" : "d/bytes";
    const Sandbox box;
    box.ok(fmt::format(R"($PYTHON "$SOURCE/tests/support/sample_tree.py" d
        cp -r "$DATA/{}" good; chmod -R u+w good; cp -r good bad)",
                       sample));
    box.ok("simeck-mpi verify good -k k; simeck-mpi verify good --checksums").never_says("warning");

    const bool is_set = sample == "set-v3.set";
    if (is_set) {
        box.ok("rm bad/data-00001.h5");
    } else {
        const Places places(box, "good");
        overwrite(box, "bad", {0, places["data/ciphertext"].first});
        if (sample == "tree-v3.h5") flip_byte(box, "bad", places["chunks"].first);
    }
    for (const char* container : {"good", "bad"}) {
        for (const char* line : {"simeck-mpi decrypt $c -k k -o out",
                                 R"($PYTHON "$SOURCE/examples/read_container.py" $c out -k k)"}) {
            box.ok(fmt::format("rm -rf out; c={}; {}", container, line));
            box.ok("diff -r --no-dereference -x pipe out " + original);
            if (original == "d") box.ok("test -p out/pipe; test out/bytes -ef out/sub/twin");
        }
    }
    box.fails(4, "simeck-mpi verify bad -k k");
    if (is_set) box.ok("rm bad/catalogue.h5");
    // The keys of a rebuilt catalogue are marked.
    box.ok("simeck-mpi repair bad; diff -rx catalogue.h5 good bad; simeck-mpi verify bad -k k");
}

TEST_CASE("the Python reader mends several blocks of a row, and reads a shifted file and a set") {
    const Sandbox box;
    box.write_random("d", 2'500'000);
    const std::string python =
        R"(; rm -f py; $PYTHON "$SOURCE/examples/read_container.py" bad.h5 py -k k; cmp d py)";
    box.ok("simeck-mpi encrypt d -k k --parity 5 --cipher aes-256-gcm");
    const size_t start = Places(box, "d.h5")["chunks"].first + 100 * KiB;
    write_damaged(box, {start, start + 90 * KiB});
    box.ok("tail -c +513 bad.h5 >shifted; mv shifted bad.h5" + python);
    box.ok(
        "rm bad.h5; simeck-mpi encrypt d -o bad.h5 -k k --volume-size 1M --parity-volumes 2 "
        "--cipher aes-256-gcm; rm bad.h5/{catalogue,data-00001,data-00003}.h5" +
        python);
}

TEST_CASE("a forged table, frame or list of attributes is refused cheaply") {
    const Sandbox box;
    const int version = GENERATE(2, 3);
    std::string names =
        "zeros far long unknown bomb one-more one-less set-number huge-set huge-value";
    if (version == 2) {
        use_as_d(box, "many-chunks-v2");
        names += " huge-data huge-index older";
    } else {
        box.write("d/a", std::string(20 * KiB, 'a'));
        box.ok("simeck-mpi encrypt d -k k --compress --chunk-size 4K --cipher aes-256-gcm");
        names += " shuffled no-pages";
    }
    box.ok(fmt::format("$PYTHON \"$SOURCE/tests/support/forge_{}.py\" d.h5 honest {}", version,
                       names));
    box.ok(
        "simeck-mpi verify honest.h5 -k k; simeck-mpi decrypt honest.h5 -k k -o good; diff -r d "
        "good");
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
    const std::string form = GENERATE("version 2", "--compress", "--parity 5");
    if (form == "version 2") {
        use_sample(box, "five-chunks-v2");
    } else {
        box.ok("echo text >in; simeck-mpi encrypt in -k k " + form);
    }
    box.ok("mv in.h5 first.h5; simeck-mpi keygen -o new");
    const Places places(box, "first.h5");
    const std::string wrapped = places.wrapped_key("slot/0").of(box.read("first.h5"));
    const std::string lose_first =
        fmt::format("dd if=/dev/zero of=c.h5 bs=1 seek={} count={} conv=notrunc\n",
                    places["keys"].first, places["keys"].size());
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
    // Each copy is written and synced, and in version 2 that is so for each of the two slots.
    CHECK(kills >= (form == "version 2" ? 16 : 8));
    box.ok("cp first.h5 c.h5\n" + lose_first +
           "simeck-mpi rekey c.h5 -k k --add-key new --remove 0\nsimeck-mpi verify c.h5 -k new");
    CHECK(box.read("c.h5").find(wrapped) == std::string::npos);
}

TEST_CASE("a copy by h5repack opens, and is rekeyed in both places") {
    const Sandbox box;
    make_spared(box, GENERATE(2, 3));
    const std::string wrapped = Places(box, "d.h5").wrapped_key("slot/0").of(box.read("d.h5"));
    box.fails(4, "h5repack d.h5 c.h5; simeck-mpi verify c.h5 -k k --against d --no-attributes",
              "one copy")
        .says("moved");
    box.ok(
        "simeck-mpi keygen -o new; simeck-mpi rekey c.h5 -k k --add-key new --remove k\n"
        "simeck-mpi decrypt c.h5 -k new -o out; diff -r d out");
    CHECK(box.read("c.h5").find(wrapped) == std::string::npos);
}

TEST_CASE("with no flags, a zeroed first sector or block of the index costs nothing") {
    const std::string input = GENERATE("d", "- <d", "d/");
    const Sandbox box;
    box.write_random(input == "d/" ? "d/a" : "d", 2 * simeck::MiB);
    box.ok("simeck-mpi encrypt -o d.h5 -k k " + input);
    const Places places(box, "d.h5");
    std::vector<Span> spans = {{0, 512}, {0, places["chunks"].first}};
    if (input == "d/") {
        const size_t block = places["index/ciphertext"].first / (4 * KiB) * (4 * KiB);
        spans.push_back({block, block + 4 * KiB});
    }
    for (const Span span : spans) {
        write_damaged(box, span);
        require_no_loss(box);
        box.ok("simeck-mpi info bad.h5").never_says("not an HDF5");
    }
}

TEST_CASE("the spare is found in a file that was padded, or that lost its last bytes") {
    const Sandbox box;
    const int version = GENERATE(2, 3);
    make_spared(box, version);
    const Span head{0, Places(box, "d.h5")["chunks"].first};
    const std::string python =
        R"(rm -rf py; $PYTHON "$SOURCE/examples/read_container.py" bad.h5 py -k k; diff -r d py)";
    for (const char* copy :
         {"dd if=d.h5 bs=10240 conv=sync", "dd if=d.h5 bs=3M conv=sync", "cat d.h5 k"}) {
        box.ok(fmt::format("{} >bad.h5; simeck-mpi verify bad.h5 --checksums", copy))
            .never_says("warning");
        flip_byte(box, "bad.h5", 0);
        require_no_loss(box);
    }
    box.ok(python);
    // Format 3 trusts no descriptor that has lost a byte. With parity it has a third one.
    if (version == 3) {
        box.ok("simeck-mpi encrypt d -fo d.h5 -k k --parity 5");
        const Places places(box, "d.h5");
        write_damaged(box, {0, places["chunks"].first});
        box.ok(fmt::format("truncate -s {} bad.h5", places["spare/keys"].first));
        require_no_loss(box);
        box.ok(python);
        return;
    }
    for (const int lost : {1, 16}) {
        write_damaged(box, head);
        box.ok(fmt::format("truncate -s -{} bad.h5", lost));
        require_no_loss(box);
    }
    box.ok(python);
    box.fails(4, "truncate -s -1 bad.h5; simeck-mpi list bad.h5 -k k", "is damaged");
}

TEST_CASE("verify fails wherever the spare could not stand in, although its checksums are right") {
    const Sandbox box;
    const int version = GENERATE(2, 3);
    if (version == 2) {
        use_as_d(box, "five-chunks-v2");
        box.ok(R"(cp "$DATA/many-chunks-v2.h5" other.h5)");
    } else {
        box.write_random("d", 20 * KiB);
        box.ok(
            "for name in d other; do simeck-mpi encrypt d -o $name.h5 -k k --chunk-size 4K; done");
    }
    const Places places(box, "d.h5");
    const auto write_with_parts_of = [&](const std::string& source,
                                         const std::vector<std::string>& parts) {
        const Places theirs(box, source);
        std::string content = box.read("d.h5");
        for (const std::string& part : parts)
            theirs[part]
                .of(box.read(source))
                .copy(&content[places[part].first], places[part].size());
        box.write("bad.h5", content);
    };
    if (version == 2) {
        write_with_parts_of("other.h5", {"spare/data/seals", "spare/data/chunks"});
    } else {
        write_with_parts_of("other.h5", {"spare/data/table"});
    }
    box.fails(4, "simeck-mpi verify bad.h5 --checksums", "one copy")
        .says(version == 2 ? "spare's seals or table" : "spare's table");

    box.ok("head -c 2M /dev/urandom | cat d.h5 - >bad.h5");
    box.fails(4, "simeck-mpi verify bad.h5 --checksums", "one copy").says("added to");
    if (version == 3) {
        box.fails(2, "simeck-mpi repair bad.h5", "in place");
        box.ok("simeck-mpi repair bad.h5 -o whole.h5; cmp d.h5 whole.h5");
    }

    box.ok(
        "cp d.h5 old.h5; simeck-mpi keygen -o new; simeck-mpi rekey d.h5 -k k --add-key new "
        "--remove k");
    write_with_parts_of("old.h5", {"spare/keys"});
    box.fails(4, "simeck-mpi verify bad.h5 -k new", "one copy").says("spare's key slots");
    // Only the spare knows this key, and removing it must not fail for that.
    box.ok("simeck-mpi rekey bad.h5 -k new --remove k; simeck-mpi verify bad.h5 -k new")
        .says("removed 1");
    CHECK((box.read("bad.h5") == box.read("d.h5")));
}

TEST_CASE("rekey writes nothing to a file that is not where its layout says") {
    const int version = GENERATE(1, 2, 3);
    const Sandbox box;
    if (version < 3) {
        use_sample(box, fmt::format("five-chunks-v{}", version));
    } else {
        box.write_random("in", 300 * KiB);
        box.ok("simeck-mpi encrypt in -k k");
    }
    box.ok("simeck-mpi keygen -o new");
    const std::string rekey = "simeck-mpi rekey bad.h5 -k k --add-key new --remove k";
    const std::string whole = box.read("in.h5");
    const Places places(box, "in.h5");
    const size_t middle = places.of_byte(box.read("in").size() / 2);
    const size_t count = std::min<size_t>(64 * KiB, middle);
    const std::string repeated = whole.substr(0, middle) + whole.substr(middle - count);
    std::vector<std::string> copies = {repeated, whole + whole,
                                       whole.substr(0, middle) + whole.substr(middle + 4 * KiB)};
    if (version > 1) {
        copies.push_back(repeated.substr(0, whole.size()));
        copies.push_back(copies[2] + std::string(10 * KiB, '\0'));
    }
    for (const std::string& copy : copies) {
        box.write("bad.h5", copy);
        box.fails(4, rekey);
        CHECK((box.read("bad.h5") == copy));
    }

    box.ok("dd if=in.h5 of=bad.h5 bs=10240 conv=sync; " + rekey +
           "; simeck-mpi verify bad.h5 -k new");
    CHECK(box.read("bad.h5").find(places.wrapped_key("slot/0").of(whole)) == std::string::npos);
}
