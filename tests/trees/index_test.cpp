#include "core/base/wire.hpp"
#include "support/scratch.hpp"
#include "trees/subtree.hpp"

using namespace simeck;

namespace {

struct Row {
    EntryKind kind;
    uint64_t value = 0;
    uint64_t offset = 0;
};

/// An index whose entries are named a, b, c and so on. It does not use the program's encoder.
Bytes index_of(const std::vector<Row>& rows, uint32_t version = 3) {
    WireWriter wire;
    wire.put_raw(bytes_of(std::string_view("simeck-tree\n")));
    wire.put(version, uint64_t{rows.size() + 1});
    wire.put(EntryKind::directory);
    wire.put_raw(Bytes(35));
    char name = 'a';
    for (const Row& row : rows) {
        wire.put(row.kind, uint8_t{1}, uint16_t{1});
        wire.put_raw(Bytes(20));
        wire.put(row.value, uint32_t{0});
        if (version > 2 && (row.kind == EntryKind::file || row.kind == EntryKind::left_out))
            wire.put(row.offset);
        wire.put(static_cast<uint8_t>(name++));
    }
    return wire.bytes;
}

bool is_refused(const std::vector<Row>& rows, uint32_t version = 3) {
    return failure_of([&] { Tree::decode(index_of(rows, version)); }) == ErrorKind::damaged;
}

constexpr EntryKind plain_file = EntryKind::file;

}  // namespace

TEST_CASE("files in any order are packed for a job, and mapped to where they lie") {
    const Bytes index =
        index_of({{plain_file, 10, 50}, {plain_file, 0, UINT64_MAX}, {plain_file, 20, 5}});
    const Tree tree = Tree::decode(index);
    CHECK(tree.encode() == index);
    CHECK(tree.data_of(1) == Range{50, 10});
    CHECK((tree.fits_stream(60) && tree.fits_stream(61) && !tree.fits_stream(59)));

    Warnings warnings;
    const Subtree part = choose_subtree(tree, {}, warnings);
    CHECK((part.tree.is_packed() && part.ranges.bytes() == 30));
    CHECK(part.ranges.map({{0, 50}}) == std::vector{part.tree.data_of(3)});
    CHECK(part.ranges.map({{25, 99}}) == std::vector{part.tree.data_of(1)});
}

TEST_CASE("ranges that overlap or overflow are refused") {
    CHECK(!is_refused({{plain_file, 10, 10}, {plain_file, 10, 0}, {plain_file, 0, 5}}));
    CHECK(is_refused({{plain_file, 10, 9}, {plain_file, 10, 0}}));
    CHECK(is_refused({{plain_file, 10, 0}, {plain_file, 1, 50}, {EntryKind::left_out, 1, 0}}));
    CHECK(is_refused({{plain_file, 10, UINT64_MAX - 4}}));
}

TEST_CASE("an older index has no gaps, pipes or devices") {
    const Tree tree = Tree::decode(index_of({{plain_file, 10}, {plain_file, 20}}, 2));
    CHECK((tree.is_packed() && tree.fits_stream(30) && !tree.fits_stream(31)));
    CHECK(is_refused({{EntryKind::fifo}}, 2));
    CHECK(is_refused({{EntryKind::block_device}}, 2));
}

TEST_CASE("pipes and devices survive the index, and take no hard link") {
    const Bytes index = index_of({{EntryKind::fifo}, {EntryKind::block_device, 8ULL << 32 | 300}});
    Tree tree = Tree::decode(index);
    CHECK(tree.encode() == index);
    CHECK((tree[2].device() == DeviceNumber{8, 300} && tree.data_bytes() == 0));
    CHECK(is_refused({{EntryKind::fifo, 1}}));
    CHECK(is_refused({{EntryKind::fifo}, {EntryKind::hard_link, 1}}));

    tree.leave_out(2, Omission::vanished);
    CHECK(tree.index_bytes() == index.size() + 8);
    CHECK(Tree::decode(tree.encode()).index_bytes() == tree.encode().size());
}
