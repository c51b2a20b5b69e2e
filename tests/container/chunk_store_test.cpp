#include <algorithm>

#include "core/base/page_buffer.hpp"
#include "support/scratch.hpp"

using namespace simeck;

namespace {

void spoil(const ChunkStore& container, uint64_t offset) {
    const File file(container.stored().path(), O_RDWR);
    uint8_t byte = 0;
    REQUIRE(file.read_at(offset, {&byte, 1}) == 1);
    byte ^= 1;
    file.write_at(offset, {&byte, 1});
}

}  // namespace

TEST_CASE("read_at gives the plaintext, for any cipher, length, offset and count") {
    const Scratch scratch;
    std::mt19937_64 random(15);
    // Half of all values lie at a chunk's edge, or a byte from it.
    const auto near_edges = [&](uint64_t chunk) {
        return random() % 2 == 0 ? random() % (6 * chunk)
                                 : std::max<uint64_t>(1, random() % 6 * chunk + random() % 3) - 1;
    };
    for (size_t turn = 0; turn < 3 * ciphers().size(); ++turn) {
        const uint64_t chunk = 4 * KiB << random() % 2;
        Bytes plain = seeded_bytes(random, near_edges(chunk));
        const bool is_compressed = turn % 3 == 0;
        if (plain.size() > chunk)
            std::fill_n(&plain[100], std::min(plain.size(), 2 * chunk) - 100, 0);
        const auto container = write_container(scratch.path("c"),
                                               {.cipher = &ciphers()[turn % ciphers().size()],
                                                .chunk_size = chunk,
                                                .is_compressed = is_compressed},
                                               plain);
        for (int read = 0; read < 40; ++read) {
            const uint64_t offset = near_edges(chunk);
            Bytes found(near_edges(chunk), 0xaa);
            Bytes expected = found;
            const size_t count =
                std::min(found.size(), plain.size() - std::min<size_t>(offset, plain.size()));
            if (count > 0) std::copy_n(&plain[offset], count, expected.begin());
            CAPTURE(turn, plain.size(), offset, found.size());
            REQUIRE(container.read_at(Stream::data, offset, found) == count);
            REQUIRE((found == expected));
        }
        PageBuffer aligned;
        const ByteSpan all = aligned.first(plain.size());
        container.read_at(Stream::data, 0, all);
        CHECK(std::equal(all.begin(), all.end(), plain.begin()));
        Bytes one(1);
        CHECK(container.read_at(Stream::data, UINT64_MAX, one) == 0);
    }
}

TEST_CASE("a damaged chunk fails the reads that touch it, and releases nothing") {
    const Scratch scratch;
    std::mt19937_64 random(1);
    const Bytes plain = seeded_bytes(random, 12 * KiB);
    const auto container = write_container(scratch.path("c"), {.chunk_size = 4 * KiB}, plain);
    const uint64_t second_chunk = container.layout().data.ciphertext.offset() +
                                  container.find(Stream::data, {1, 1})[0].offset;
    spoil(container, second_chunk + 904);
    for (const Range range : {Range{0, 12 * KiB}, Range{4095, 2}, Range{8191, 1}}) {
        Bytes found(range.count, 1);
        CHECK(failure_of([&] { container.read_at(Stream::data, range.first, found); }) ==
              ErrorKind::damaged);
        CHECK((found == Bytes(range.count)));
    }
    Bytes last(4 * KiB);
    container.read_at(Stream::data, 8 * KiB, last);
    CHECK(std::equal(last.begin(), last.end(), plain.begin() + 8 * KiB));

    // The file's bytes are not to blame for shrinking under a reader.
    File(scratch.path("c"), O_WRONLY).resize(second_chunk - 1);
    CHECK(failure_of([&] { container.read_at(Stream::data, 0, last); }) ==
          ErrorKind::input_changed);
}

TEST_CASE("an index of many chunks comes back, or is reported lost") {
    const Scratch scratch;
    Tree tree;
    tree.add({}, "");
    for (int i = 1000; i < 1400; ++i)
        tree.add({.size = 1, .kind = EntryKind::file}, std::to_string(i));
    const auto container = write_container(scratch.path("c"), {.chunk_size = 4 * KiB}, Bytes(400),
                                           &tree, OnDamage::go_on);
    CHECK((container.read_tree().value().encode() == tree.encode()));
    CHECK(container.has_index_of(tree));

    spoil(container, container.layout().index.ciphertext.offset() + 9000);
    CHECK(container.has_index_of(tree));
    spoil(container, container.layout().descriptor->copies(SectionKind::index, 9000).at(1));
    std::vector<Range> lost;
    CHECK(!container.read_tree(&lost));
    CHECK(lost == std::vector<Range>{{8 * KiB, 4 * KiB}});
    CHECK(!container.has_index_of(tree));
    CHECK(failure_of([&] { container.read_tree(); }) == ErrorKind::damaged);
}

TEST_CASE("after a long stretch of noise, text shrinks at once, and noise that repeats soon") {
    std::mt19937_64 random(3);
    const Header header{.cipher = &parse_cipher("aes-256-gcm"), .is_compressed = true};
    ChunkCodec codec(header, Stream::data, Bytes(file_key_bytes), {});
    const Bytes noise = seeded_bytes(random, header.chunk_size);
    const auto shrinks = [&](Bytes room) {
        ChunkRecord record;
        Phases unused;
        codec.encode(0, room, record, unused);
        return record.encoding == Encoding::zstd;
    };
    Bytes with_text = noise;
    for (size_t i = 0; i < 16 * KiB; ++i)
        with_text[100 * KiB + i] = "a line of plain words\n"[i % 22];
    Bytes repeated = noise;
    std::copy_n(noise.begin(), 64 * KiB, &repeated[64 * KiB]);

    for (int turn = 0; turn < 17; ++turn) REQUIRE(!shrinks(noise));
    CHECK(shrinks(with_text));
    for (int turn = 0; turn < 17; ++turn) REQUIRE(!shrinks(noise));
    int tries = 1;
    while (tries < 100 && !shrinks(repeated)) ++tries;
    CHECK((tries <= 8 && shrinks(repeated)));
}
