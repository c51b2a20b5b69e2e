#include "container/shuffle.hpp"

#include <zstd.h>

#include <cmath>

#include "container/chunk_table.hpp"
#include "container/codec.hpp"
#include "support/scratch.hpp"

using namespace simeck;

namespace {

/// A wave with noise on it, as an instrument would record it.
template <class Number>
Bytes readings(size_t length) {
    std::mt19937_64 random(length);
    Bytes bytes(length + sizeof(Number));
    for (size_t i = 0; i * sizeof(Number) < length; ++i) {
        const double noise = static_cast<double>(random() >> 11) * 0x1p-50;
        const auto number =
            static_cast<Number>(9000 * std::sin(static_cast<double>(i) / 7000) + noise);
        std::ranges::copy(raw_bytes(number), &bytes[i * sizeof(Number)]);
    }
    bytes.resize(length);
    return bytes;
}

Bytes lines_of_figures(size_t length) {
    std::mt19937_64 random(length);
    std::string text;
    while (text.size() < length) text += "station " + std::to_string(random() % 9999) + " is up\n";
    const ByteView bytes = bytes_of(text).first(length);
    return {bytes.begin(), bytes.end()};
}

struct EncodedChunk {
    Bytes room;
    ChunkRecord record;
};

struct CompressingCodec {
    explicit CompressingCodec(int level = default_compression_level,
                              const char* cipher = "aes-256-gcm")
        : header{.cipher = &parse_cipher(cipher), .is_compressed = true},
          codec(header, Stream::data, Bytes(file_key_bytes), container_engine(*header.cipher, {}),
                level) {}

    EncodedChunk encode(Bytes plain) {
        EncodedChunk chunk{std::move(plain)};
        codec.encode(0, chunk.room, chunk.record, unused);
        return chunk;
    }
    std::optional<Bytes> decode(EncodedChunk chunk) {
        if (!codec.decode(0, chunk.room, chunk.record, unused)) return {};
        return chunk.room;
    }

    Header header;
    ChunkCodec codec;
    Phases unused;
};

}  // namespace

TEST_CASE("shuffling groups bytes by their place, and leaves the remainder at the end") {
    const auto shuffled = [](size_t width) {
        Bytes out(19);
        shuffle(width, bytes_of("abcdefghABCDEFGH123"), out);
        return std::string(text_of(out));
    };
    CHECK(shuffled(2) == "acegACEG1bdfhBDFH23");
    CHECK(shuffled(4) == "aeAEbfBFcgCGdhDH123");
    CHECK(shuffled(8) == "aAbBcCdDeEfFgGhH123");
}

TEST_CASE("shuffling follows its formula and is undone, for any width and length") {
    std::mt19937_64 random(8);
    for (const size_t width : {2, 4, 8}) {
        for (size_t length = 0; length < 20000; length += 1 + length / 1100 * (random() % 200)) {
            const Bytes plain = seeded_bytes(random, length);
            const size_t count = length / width;
            Bytes expected = plain;
            for (size_t at = 0; at < count * width; ++at)
                expected[at % width * count + at / width] = plain[at];
            Bytes shuffled(length);
            Bytes back(length);
            shuffle(width, plain, shuffled);
            unshuffle(width, shuffled, back);
            CAPTURE(width, length);
            REQUIRE((shuffled == expected));
            REQUIRE((back == plain));
        }
    }
}

TEST_CASE("smooth numbers are shuffled by their width, and come back") {
    // Level 13 has its frames proved where Zstandard is one of 1.5.0 to 1.5.4.
    for (const int level : {1, default_compression_level, 13}) {
        CompressingCodec codec(level);
        for (const size_t length : {64 * KiB + 1, 100 * KiB + 7, 256 * KiB}) {
            for (const auto& [plain, encoding] :
                 {std::pair{readings<int16_t>(length), Encoding::shuffle2},
                  std::pair{readings<float>(length), Encoding::shuffle4},
                  std::pair{readings<double>(length), Encoding::shuffle8}}) {
                CAPTURE(level, length, encoding);
                const EncodedChunk chunk = codec.encode(plain);
                CHECK(chunk.record.encoding == encoding);
                CHECK((codec.decode(chunk) == plain));
                CHECK(decode_row(0, chunk.record.seal, encode_row(0, chunk.record), length) ==
                      chunk.record);
            }
        }
    }
}

TEST_CASE("shuffled numbers are smaller than Zstandard alone makes them") {
    for (const Bytes& plain : {readings<int16_t>(256 * KiB), readings<float>(256 * KiB)}) {
        Bytes frame(ZSTD_compressBound(plain.size()));
        const size_t unshuffled = ZSTD_compress(frame.data(), frame.size(), plain.data(),
                                                plain.size(), default_compression_level);
        CHECK(CompressingCodec().encode(plain).record.size < unshuffled * 9 / 10);
    }
}

TEST_CASE("text and noise are not shuffled, even between chunks of numbers") {
    std::mt19937_64 random(9);
    CompressingCodec codec;
    const auto encoding_of = [&](const Bytes& plain) {
        return codec.encode(plain).record.encoding;
    };
    const Bytes numbers = readings<float>(256 * KiB);
    CHECK(encoding_of(numbers) == Encoding::shuffle4);
    CHECK(encoding_of(lines_of_figures(256 * KiB)) == Encoding::zstd);
    CHECK(encoding_of(numbers) == Encoding::shuffle4);
    CHECK(encoding_of(seeded_bytes(random, 256 * KiB)) == Encoding::plain);
    CHECK(encoding_of(numbers) == Encoding::shuffle4);
}

TEST_CASE("numbers that compress better as they are stay so, and others are soon shuffled again") {
    std::mt19937_64 random(10);
    // Runs are picked from a short list, so they match whole, but not once they are in lanes.
    const Bytes list = readings<double>(512);
    Bytes table;
    while (table.size() < 256 * KiB) {
        const uint8_t* run = &list[random() % 16 * 32];
        table.insert(table.end(), run, run + 32);
    }
    REQUIRE(guess_element_width(table) == 8);
    CompressingCodec codec;
    for (int turn = 0; turn < 40; ++turn)
        REQUIRE(codec.encode(table).record.encoding == Encoding::zstd);
    const Bytes numbers = readings<float>(256 * KiB);
    for (int turn = 0; turn < 7; ++turn) codec.encode(numbers);
    CHECK(codec.encode(numbers).record.encoding == Encoding::shuffle4);
}

TEST_CASE("a chunk's tag binds the width that it was shuffled by") {
    for (const Cipher& cipher : ciphers()) {
        CompressingCodec codec(default_compression_level, std::string(cipher.name).c_str());
        EncodedChunk chunk = codec.encode(readings<float>(64 * KiB));
        REQUIRE(chunk.record.encoding == Encoding::shuffle4);
        // The frame is as valid under each of these, so only the tag can refuse them.
        for (const Encoding other : {Encoding::zstd, Encoding::shuffle2, Encoding::shuffle8}) {
            chunk.record.encoding = other;
            CHECK(!codec.decode(chunk));
        }
    }
}

TEST_CASE("the table refuses a shuffled chunk that is empty or no shorter, and later encodings") {
    const auto is_taken = [](int encoding, uint32_t size) {
        const ChunkRecord record{.size = size, .encoding = static_cast<Encoding>(encoding)};
        return decode_row(0, record.seal, encode_row(0, record), 100).has_value();
    };
    for (const int encoding : {3, 4, 5}) {
        CHECK((is_taken(encoding, 1) && is_taken(encoding, 99)));
        CHECK((!is_taken(encoding, 0) && !is_taken(encoding, 100)));
    }
    CHECK(!is_taken(6, 50));
}
