// libFuzzer targets for the parsers that read what others wrote. FUZZ_TARGET names one, and its
// valid examples are written to the folder FUZZ_CORPUS. A parser may refuse its input with the
// exit code that its callers promise. What it accepts must keep that parser's own promises.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>

#include "container/chunk_table.hpp"
#include "container/codec.hpp"
#include "container/key_area.hpp"
#include "container/older/spare.hpp"
#include "container/pages.hpp"
#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "core/format/attributes.hpp"
#include "core/format/resume_record.hpp"
#include "core/format/tree.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/key_text.hpp"

namespace simeck {
namespace {

using Examples = std::vector<std::string>;

void expect(bool condition, const char* promise) {
    if (condition) return;
    std::fprintf(stderr, "broken promise: %s\n", promise);
    std::abort();
}

template <class Parse>
void may_refuse(std::initializer_list<ErrorKind> codes, Parse parse) {
    try {
        parse();
    } catch (const Error& error) {
        expect(std::count(codes.begin(), codes.end(), error.kind()) == 1, "the right exit code");
        const std::string_view message = error.what();
        const auto is_control = [](uint8_t byte) { return byte < 0x20 || byte == 0x7f; };
        expect(is_utf8(message) && std::none_of(message.begin(), message.end(), is_control),
               "a message that is safe on a terminal");
    }
}

std::string as_string(ByteView bytes) {
    return std::string(text_of(bytes));
}

const Secret file_key(file_key_bytes, 7);
const Credential plain_key = shared_key(Secret(key_file_bytes, 0xa5));

Examples key_examples() {
    return {
        as_string(format_key_file(plain_key)),
        as_string(plain_key->material()),
        as_string(x25519_private_pem(file_key)),
        as_string(x25519_public_pem(file_key)),
        as_string(format_key_file(plain_key)) + as_string(x25519_public_pem(file_key)),
        std::string("# public key: age12y4jzx5qlf9mt8eazqpttl7lgpw0twrfzhhfjw04kdfkwlcwye2qkhc6gy\n"
                    "AGE-SECRET-KEY-1QX4ZUYQV6EU4MUPV94A08CDGNP2P7NQMNL302PACJPV92F8S9SPS7JDUJ4\n"),
        std::string(
            "Public key: age12y4jzx5qlf9mt8eazqpttl7lgpw0twrfzhhfjw04kdfkwlcwye2qkhc6gy # Bob\r\n"
            "AGE-PLUGIN-YUBIKEY-1QYPQXPQ9QCRSSZG2PVXQ6RS0ZQZE8CWS\r\n"),
        "age-encryption.org/v1\n-> scrypt",
        std::string("no-pty,from=\"a b\" ssh-ed25519 "
                    "AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ann\n"),
        "-----BEGIN CRYPT4GH PRIVATE KEY-----\n" +
            to_base64(
                bytes_of(std::string("c4gh-v1\0\4none\0\4none\0 ", 21) + std::string(32, 'k'))) +
            "\n-----END CRYPT4GH PRIVATE KEY-----\n",
        "\xef\xbb\xbfsome passphrase\r\n",
        std::string("\xff\xfe"
                    "0\0x\0A\0b\0:\0\x3d\xd8\x11\xdd",
                    16)};
}

void fuzz_keys(ByteView input) {
    may_refuse({ErrorKind::usage}, [&] {
        const KeyFile file = parse_key_file(input, "file");
        expect(!file.keys.empty(), "at least one key");
        for (const Credential& key : file.keys) {
            if (!key->can_open() || key->kind().has_age_file) continue;
            expect(key->material().size() == key_file_bytes, "a key of full length");
            expect(parse_key_file(format_key_file(key), "file").keys.at(0)->material() ==
                       key->material(),
                   "the same key again");
        }
    });
    may_refuse({ErrorKind::usage}, [&] {
        expect(parse_key_bytes(input, 8, "file").size() == 8, "a raw key's length");
    });
    may_refuse({ErrorKind::usage}, [&] {
        const Secret phrase = parse_passphrase(input, "file")->material();
        expect(!phrase.empty() && is_utf8(text_of(phrase)), "a passphrase of text");
    });
}

/// No passphrase, whose scrypt would take all of the time.
const std::vector<Credential>& holders() {
    static const std::vector keys = {plain_key, x25519_identity(Secret(32, 9))};
    return keys;
}

Examples slot_examples() {
    const SlotTable slots = make_slots(file_key, holders());
    const std::string first = as_string(raw_bytes(slots[0].wrap()));
    const std::string second = as_string(raw_bytes(slots[1].wrap()));
    return {first, second, first + second};
}

void fuzz_slots(ByteView input) {
    SlotTable slots;
    for (; input.size() >= sizeof(Wrap) && slots.size() < 32; input = input.subspan(sizeof(Wrap)))
        slots.emplace_back(from_wire<Wrap>(input));
    may_refuse({ErrorKind::no_key, ErrorKind::damaged},
               [&] { expect(open_slots(slots, holders(), "file") == file_key, "the true key"); });
}

Examples index_examples() {
    Tree tree;
    tree.add({.mode = 0755}, "");
    tree.add({.size = 10, .kind = EntryKind::file}, "a");
    tree.add({}, "b");
    tree.add({.kind = EntryKind::symlink}, "c", "../a");
    tree.add({.parent = 2, .link = 1, .kind = EntryKind::hard_link}, "..a");
    tree.add({.size = 1, .parent = 2, .kind = EntryKind::file}, "d");
    tree.add({.parent = 2, .link = 3, .device_major = 1, .kind = EntryKind::block_device}, "dd");
    const std::string first = as_string(tree.encode());
    const Attributes attributes{5, {{5, "ann"}}, {{6, "lab"}}, {{"user.note", "text"}}};
    tree.add({.parent = 2}, "e", {}, attributes.encode());
    tree.add({.size = 2, .parent = 7, .kind = EntryKind::file}, "f", {}, attributes.encode());
    tree.add({.parent = 7, .kind = EntryKind::fifo}, "g");
    tree.leave_out(7, Omission::vanished);
    tree.spread_omissions();
    return {first, as_string(tree.encode())};
}

void fuzz_index(ByteView input) {
    may_refuse({ErrorKind::damaged, ErrorKind::usage}, [&] {
        const Tree tree = Tree::decode(input);
        const Bytes again = tree.encode();
        const bool is_older = input[12] < again[12];
        expect(is_older || text_of(again) == text_of(input), "one encoding for each tree");
        for (EntryId id = 1; id < tree.size(); ++id) {
            const std::string path = tree.path(id);
            expect(!path.starts_with('/') && ("/" + path + "/").find("/../") == std::string::npos,
                   "a path that stays inside");
            const Entry& parent = tree[tree[id].parent];
            expect(parent.kind == EntryKind::directory ||
                       (parent.is_left_out() && tree[id].is_left_out()),
                   "no path through a link");
            expect(tree.find(path) == id, "one entry for each path");
            const Range data = tree.data_of(id);
            expect(data.count == 0 || !tree.is_packed() || tree.file_at(data.end() - 1) == id,
                   "its own bytes");
        }
    });
}

Examples record_examples() {
    return {
        as_string(ResumeRecord{.chunks_done = 3}.encode(file_key)),
        as_string(ResumeRecord{.encrypting = true, .writer = {1, 2, 3}}.encode(file_key)),
        as_string(ResumeRecord{
            .packaging = {.parity_permille = 50}, .keeps_going = true, .omissions = {1, 0, 0, 0, 2}}
                      .encode(file_key))};
}

void fuzz_record(ByteView input) {
    static const Examples genuine = record_examples();
    expect(ResumeRecord::is_authentic(input, file_key) ==
               (std::count(genuine.begin(), genuine.end(), text_of(input)) == 1),
           "only genuine records are authentic");
    may_refuse({ErrorKind::damaged, ErrorKind::usage}, [&] {
        expect(is_chunk_size(ResumeRecord::decode(input).header.chunk_size), "a usable header");
    });
}

Examples trailer_examples() {
    ContainerLayout layout{{.is_tree = true, .data_bytes = 5000, .index_bytes = 90, .version = 2}};
    layout.keys = Storage::contiguous(4096, sizeof(OlderTable));
    layout.data.ciphertext = Storage::contiguous(16 * KiB, 5000);
    layout.spare = Storage::contiguous(32 * KiB, spare_bytes(layout.header));
    return {as_string(encode_trailer(layout))};
}

/// With its checksum made right, as a forger would, unless the input has one of its own.
void fuzz_trailer(ByteView input) {
    WireWriter trailer{{input.begin(), input.end()}};
    if (input.size() != trailer_bytes) {
        trailer.bytes.resize(trailer_bytes - sizeof(uint64_t));
        trailer.put(checksum_of(trailer.bytes));
    }
    const auto layout = decode_trailer(trailer.bytes);
    if (!layout) return;
    const uint64_t file_size = layout->spare.offset() + layout->spare.size();
    expect(layout->data.ciphertext.lies_inside(file_size), "data that the file holds");
    for (const bool is_spare : {false, true}) {
        const CopyStorage copy = CopyStorage::of(*layout, is_spare);
        expect(copy.keys.lies_inside(file_size) && copy.index.ciphertext.lies_inside(file_size) &&
                   copy.data.table.lies_inside(file_size) &&
                   copy.data.table.size() / sizeof(TableRow) == layout->header.chunks(Stream::data),
               "parts that the file holds");
    }
}

constexpr uint64_t fuzzed_chunk_bytes = 4 * KiB;

/// Of three pages of compressed data, with parity.
Descriptor example_descriptor(bool is_set) {
    Descriptor made{
        .header = {.chunk_size = fuzzed_chunk_bytes, .data_bytes = 9 * MiB, .is_compressed = true},
        .packaging = {.parity_permille = 50}};
    uint64_t next = 0;
    const auto add = [&](SectionKind kind, uint64_t bytes) {
        made.sections.push_back({kind, {next, bytes}});
        next += bytes;
    };
    add(SectionKind::structure, 4 * KiB);
    add(SectionKind::descriptor, descriptor_bytes);
    add(SectionKind::keys, 8 * KiB);
    add(SectionKind::data_directory, 3 * page_entry_bytes);
    add(SectionKind::data_table, made.header.chunks(Stream::data) * table_row_bytes);
    for (const auto kind :
         {SectionKind::index_directory, SectionKind::index_table, SectionKind::index})
        add(kind, 0);
    if (is_set) {
        made.packaging.volume_bytes = MiB;
        made.volumes = plan_volumes(made.packaging);
        next = start_of(Space::data);
    }
    made.body_address = next;
    add(SectionKind::chunks, 3 * MiB);
    made.parity = plan_parity(made.packaging, 3 * MiB, made.volumes);
    if (is_set) next = start_of(Space::parity);
    add(SectionKind::parity, made.parity.bytes());
    return made;
}

/// Without their magic, their last zeros and their checksum, which would take most mutations.
Examples descriptor_examples() {
    Examples examples;
    for (const bool is_set : {false, true}) {
        const FileId file = is_set ? FileId{Space::data, 2} : FileId();
        const Bytes whole = encode_descriptor(example_descriptor(is_set), {4 * KiB, file});
        expect(decode_descriptor(whole, "file").has_value(), "an example that is valid");
        examples.push_back(as_string(ByteView(whole).subspan(descriptor_magic.size(), 640)));
    }
    return examples;
}

void expect_usable(const DescriptorCopy& copy) {
    const Descriptor& descriptor = copy.descriptor;
    std::array<uint64_t, 3> held = {descriptor.size_of({})};
    const std::vector<FileId> volumes = descriptor.all_volumes();
    for (const FileId file : volumes) {
        expect(descriptor.payload_of(file).count > 0, "no empty volume");
        held.at(static_cast<size_t>(file.space)) += descriptor.payload_of(file).count;
    }
    expect(copy.label.file == FileId() || std::ranges::count(volumes, copy.label.file) == 1,
           "a place in one of its own files");
    const auto is_held = [&](Range addresses) {
        const Space space = space_of(addresses.first);
        return addresses.end() <= start_of(space) + held.at(static_cast<size_t>(space));
    };
    expect(is_held(descriptor.body()), "a body that its files hold");
    for (const StoredSection& section : descriptor.sections)
        expect(is_held(section.addresses), "sections that its files hold");
    if (const ParityPlan& plan = descriptor.parity; plan.exists()) {
        const Range last = plan.cells({plan.all_rows() - 1, 1}, plan.parity_columns - 1);
        expect(last.end() <= descriptor.parity_storage().size() &&
                   plan.row_at(plan.body_bytes - 1) < plan.all_rows(),
               "a cell for every row");
    }
}

void fuzz_descriptor(ByteView input) {
    WireWriter wire;
    wire.put_raw(bytes_of(descriptor_magic));
    wire.put_raw(input);
    wire.bytes.resize(descriptor_bytes);
    end_in_checksum(wire.bytes, 0);
    may_refuse({ErrorKind::damaged}, [&] {
        const auto copy = decode_descriptor(wire.bytes, "file");
        expect(copy.has_value(), "a verdict on whatever has the right checksum");
        const auto again = decode_descriptor(encode_descriptor(copy->descriptor, copy->label), "");
        expect(again && again->descriptor == copy->descriptor && again->label == copy->label,
               "the same descriptor again");
        expect_usable(*copy);
    });
}

/// Gives a right checksum to each whole record, but for those whose last byte asks for damage.
void sum_records(ByteSpan records, size_t size, const std::function<uint64_t(size_t)>& seed_of) {
    for (size_t number = 0; number < records.size() / size; ++number) {
        const ByteSpan record = records.subspan(number * size, size);
        if (record.back() != 0xff) end_in_checksum(record, seed_of(number));
    }
}

constexpr uint64_t fuzzed_salt = 77;
constexpr size_t fuzzed_area_bytes = 4 * KeyArea::cell_bytes;

/// Copies of the keys, end to end. The second example is from a rekey that was stopped.
Examples cell_examples() {
    const auto image = [] {
        return as_string(
            KeyArea(make_slots(file_key, holders()), fuzzed_salt).image(fuzzed_area_bytes));
    };
    return {image(), image() + image()};
}

void fuzz_cells(ByteView input) {
    std::vector<Bytes> copies;
    for (size_t at = 0; at < input.size(); at += fuzzed_area_bytes) {
        Bytes& copy = copies.emplace_back(input.begin() + static_cast<ptrdiff_t>(at), input.end());
        copy.resize(fuzzed_area_bytes);
        sum_records(copy, KeyArea::cell_bytes, [](size_t number) { return fuzzed_salt ^ number; });
    }
    const KeyArea keys(copies, fuzzed_salt);
    expect(keys.used_bytes() <= fuzzed_area_bytes, "no more cells than there is room for");
    if (!copies.empty() && KeyArea::is_whole(copies[0], fuzzed_salt))
        expect(keys.image(fuzzed_area_bytes) == copies[0], "a whole first copy counts");

    const SlotTable slots = keys.slots();
    const KeyArea next(slots, fuzzed_salt);
    const KeyArea again({next.image(next.used_bytes())}, fuzzed_salt);
    expect(again.lost_cells() == 0, "a rekey that writes whole cells");
    expect(again.slots() == slots, "no slot lost");
}

/// Has the same bytes at every offset, as if each copy of a part were these.
class Repeater : public Readable {
public:
    explicit Repeater(ByteView bytes) : bytes_(bytes) {}
    [[nodiscard]] const std::string& path() const override { return path_; }
    [[nodiscard]] FileStatus status() const override { return {}; }
    [[nodiscard]] uint64_t size() const override { return longest_space; }
    [[nodiscard]] size_t read_at(uint64_t /*offset*/, ByteSpan buffer) const override {
        const size_t count = std::min(buffer.size(), bytes_.size());
        std::copy_n(bytes_.begin(), count, buffer.begin());
        return count;
    }

private:
    ByteView bytes_;
    std::string path_ = "file";
};

/// A directory of three pages, and then a row.
Examples page_examples() {
    Bytes bytes = encode_directory({{0}, {1}, {2}});
    append_row(bytes, 0, {.size = 100, .encoding = Encoding::zstd});
    return {as_string(bytes)};
}

void fuzz_pages(ByteView input) {
    constexpr size_t directory_bytes = 3 * page_entry_bytes;
    Bytes bytes(input.begin(), input.end());
    bytes.resize(directory_bytes + table_row_bytes);
    const ByteSpan entries = ByteSpan(bytes).first(directory_bytes);
    const ByteSpan row = ByteSpan(bytes).last(table_row_bytes);
    sum_records(entries, page_entry_bytes, [](size_t place) { return place; });
    sum_records(row, table_row_bytes, [](size_t) { return 0; });

    // The input's length chooses how many pages are holes, and whether the hash is right.
    Descriptor descriptor = example_descriptor(false);
    descriptor.parity = {};
    Header& header = descriptor.header;
    header.data_bytes += input.size() / 2 % 4 * rows_per_page * header.chunk_size;
    if (input.size() % 2 == 0) header.directories[0] = sha256(entries);
    const Repeater file(entries);
    Recovery recovery(&descriptor, {&file});
    const PageDirectory directory = read_directory(recovery, descriptor, Stream::data);
    expect(!directory.is_whole || (input.size() % 2 == 0 && directory.pages.size() == 3),
           "whole only if it is proved");
    const uint64_t table_bytes = descriptor.first(SectionKind::data_table).addresses.count;
    for (size_t place = 0; place < directory.pages.size(); ++place) {
        const uint64_t number = directory.pages[place].number;
        if (number == PageDirectory::lost && !directory.is_whole) continue;
        const uint64_t rows = chunks_of_page(header, Stream::data, number).count;
        expect(rows > 0 && place * table_page_bytes + rows * table_row_bytes <= table_bytes,
               "pages that the table holds");
        expect(directory.place_from(number) == place, "pages in order");
    }

    if (const auto record = decode_page_row(header, Stream::data, 0, row)) {
        Bytes again;
        append_row(again, 0, *record);
        expect(record->size <= header.chunk_size && text_of(again) == text_of(row),
               "one row for each record, which fits its chunk");
    }
}

const Header& compressed_header() {
    static const Header header{
        &parse_cipher("aes-256-gcm"), fuzzed_chunk_bytes, false, 0, 0, 3, true};
    return header;
}

/// An encoding, and then what is to be sealed.
Examples chunk_examples() {
    Bytes room(fuzzed_chunk_bytes, 'a');
    std::copy_n("some words, and some more words", 31, &room[100]);
    ChunkRecord record;
    Phases unused;
    ChunkCodec(compressed_header(), Stream::data, file_key, {}).encode(0, room, record, unused);
    const ByteSpan stored = ByteSpan(room).first(record.size);
    expect(ChunkSealer(compressed_header(), Stream::data, file_key, {})
               .open(0, record.seal, stored, unused, Encoding::zstd),
           "an example that was compressed");
    return {"\1" + as_string(stored), "\2"};
}

/// What a holder of the key could store.
void fuzz_chunks(ByteView input) {
    if (input.empty() || input.size() > fuzzed_chunk_bytes) return;
    Bytes room(input.begin() + 1, input.end());
    const ChunkRecord forged{.size = static_cast<uint32_t>(room.size()),
                             .encoding = static_cast<Encoding>(input[0])};
    auto record = decode_row(7, {}, encode_row(7, forged), fuzzed_chunk_bytes);
    if (!record) return;
    Phases unused;
    record->seal = ChunkSealer(compressed_header(), Stream::data, file_key, {})
                       .seal(7, room, unused, record->encoding);
    room.resize(fuzzed_chunk_bytes);
    ChunkCodec codec(compressed_header(), Stream::data, file_key, {});
    const bool is_intact = codec.decode(7, room, *record, unused);
    expect(is_intact ? record->size == room.size() || record->encoding == Encoding::zeros
                     : room == Bytes(room.size()),
           "exactly a chunk, or nothing");
}

Examples size_examples() {
    return {"4096", "1.5 GiB", "8191.999p", "1G:4K", "9223372036854775807:1"};
}

void fuzz_sizes(ByteView input) {
    const std::string_view text = text_of(input);
    may_refuse({ErrorKind::usage}, [&] {
        const uint64_t size = parse_size(text, "--size");
        expect(parse_size(std::to_string(size), "--size") == size, "a size that a file can have");
    });
    may_refuse({ErrorKind::usage}, [&] {
        const Range range = parse_range(text, "--range");
        expect(range.end() >= range.first, "a range that does not wrap");
    });
    may_refuse({ErrorKind::usage}, [&] {
        const double seconds = parse_seconds(text, "--seconds");
        expect(seconds >= 0 && seconds <= 86'401, "a time within its bounds");
    });
    may_refuse({ErrorKind::usage}, [&] {
        const uint64_t count = parse_count(text, "--count", 2, 99);
        expect(count >= 2 && count <= 99, "a count within its bounds");
    });
}

Examples list_examples() {
    return {"1,2, 4", "simeck64/128,SPECK128_128-5r"};
}

void fuzz_lists(ByteView input) {
    may_refuse({ErrorKind::usage}, [&] {
        const std::vector<std::string> items = parse_list({as_string(input)}, "--list");
        expect(parse_list({join(items, ",")}, "--list") == items, "the same items again");
        for (const std::string& item : items) parse_cipher(item);
    });
}

struct Target {
    std::string_view name;
    Examples (*examples)();
    void (*fuzz)(ByteView);
};

constexpr std::array targets = {Target{"keys", key_examples, fuzz_keys},
                                Target{"slots", slot_examples, fuzz_slots},
                                Target{"index", index_examples, fuzz_index},
                                Target{"record", record_examples, fuzz_record},
                                Target{"trailer", trailer_examples, fuzz_trailer},
                                Target{"descriptor", descriptor_examples, fuzz_descriptor},
                                Target{"cells", cell_examples, fuzz_cells},
                                Target{"pages", page_examples, fuzz_pages},
                                Target{"chunks", chunk_examples, fuzz_chunks},
                                Target{"sizes", size_examples, fuzz_sizes},
                                Target{"lists", list_examples, fuzz_lists}};
const Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
    const char* name = std::getenv("FUZZ_TARGET");
    const char* corpus = std::getenv("FUZZ_CORPUS");
    expect(name != nullptr && corpus != nullptr, "FUZZ_TARGET and FUZZ_CORPUS are set");
    chosen = std::find_if(targets.begin(), targets.end(),
                          [&](const Target& target) { return target.name == name; });
    expect(chosen != targets.end(), "a known target");
    int number = 0;
    for (const std::string& example : chosen->examples()) {
        std::ofstream(std::string(corpus) + "/example-" + std::to_string(++number)) << example;
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    chosen->fuzz({data, size});
    return 0;
}

}  // namespace simeck
