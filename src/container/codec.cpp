#include "container/codec.hpp"

#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "container/checksum/checksum.hpp"
#include "container/shuffle.hpp"
#include "container/storage.hpp"

namespace simeck {
namespace {

/// Whether a call succeeded. Lack of memory is no fault of the bytes.
bool zstd_succeeded(size_t result) {
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    return ZSTD_isError(result) == 0;
}

/// The block splitter of Zstandard 1.5.0 to 1.5.4, which levels from 13 use, can write a valid
/// frame of other bytes. Some distributions have mended it under the same number.
bool may_compress_wrongly(int level) {
    const unsigned version = ZSTD_versionNumber();
    return level >= 13 && version >= 10500 && version <= 10504;
}

/// A chi-square test of a thirty-second of the bytes, taken evenly. It notices about 3% of text.
bool looks_like_noise(ByteView bytes) {
    constexpr size_t step = KiB;
    constexpr size_t taken = 32;
    if (bytes.size() < 128 * step) return false;
    std::array<uint32_t, 256> counts{};
    for (size_t at = 0; at + step <= bytes.size(); at += step) {
        for (const uint8_t byte : bytes.subspan(at, taken)) ++counts[byte];
    }
    const uint64_t samples = bytes.size() / step * taken;
    uint64_t squares = 0;
    for (const uint64_t count : counts) squares += count * count;
    constexpr uint64_t three_deviations_above_the_mean = 323;
    return counts.size() * squares / samples - samples < three_deviations_above_the_mean;
}

Encoding encoding_of_width(size_t width) {
    switch (width) {
        case 2:
            return Encoding::shuffle2;
        case 4:
            return Encoding::shuffle4;
        case 8:
            return Encoding::shuffle8;
        default:
            return Encoding::zstd;
    }
}

size_t width_of_encoding(Encoding encoding) {
    switch (encoding) {
        case Encoding::shuffle2:
            return 2;
        case Encoding::shuffle4:
            return 4;
        case Encoding::shuffle8:
            return 8;
        default:
            return 1;
    }
}

}  // namespace

/// Each is made when it is first needed.
struct ChunkCodec::Zstandard {
    std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> compressor{nullptr, ZSTD_freeCCtx};
    std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> decompressor{nullptr, ZSTD_freeDCtx};
};

ChunkCodec::ChunkCodec(const Header& header, Stream stream, ByteView file_key,
                       const std::optional<Engine>& engine, int level)
    : sealer_(header, stream, file_key, engine),
      compresses_(header.is_compressed && stream == Stream::data),
      level_(level),
      zstandard_(std::make_unique<Zstandard>()) {}

ChunkCodec::~ChunkCodec() = default;

ByteView ChunkCodec::compress(ByteView plaintext, Encoding& encoding) {
    if (encoding == Encoding::zeros || is_all_zeros(plaintext)) {
        encoding = Encoding::zeros;
        return {};
    }
    // Trying takes as long as encrypting. Noise may repeat itself, so every eighth is still tried.
    if (++unshrunk_ > 8 && unshrunk_ % 8 != 0 && level_ <= default_compression_level &&
        looks_like_noise(plaintext)) {
        return plaintext;
    }
    const size_t width = choose_width(plaintext);
    ByteView source = plaintext;
    if (width > 1) {
        const ByteSpan shuffled = shuffled_.first(plaintext.size());
        shuffle(width, plaintext, shuffled);
        source = shuffled;
    }
    const ByteView packed = pack(source);
    if (packed.size() == source.size()) return plaintext;
    if (may_compress_wrongly(level_)) {
        const ByteSpan back = proof_.first(source.size());
        if (!decompress(packed, back) || text_of(back) != text_of(source)) return plaintext;
    }
    unshrunk_ = 0;
    encoding = encoding_of_width(width);
    return packed;
}

size_t ChunkCodec::choose_width(ByteView plaintext) {
    const size_t width = guess_element_width(plaintext);
    if (width == 1) return 1;
    if (trials_to_skip_ > 0) {
        --trials_to_skip_;
        return 1;
    }
    if (sample_gains(width, plaintext)) {
        lost_trials_ = 0;
        return width;
    }
    // A trial adds an eighth to a chunk's time, so a run of losses makes trials rarer.
    trials_to_skip_ = lost_trials_;
    lost_trials_ = std::min(lost_trials_ + 1, 7U);
    return 1;
}

/// Numbers that often recur, as in the tables of programs, compress better as they are.
bool ChunkCodec::sample_gains(size_t width, ByteView plaintext) {
    constexpr size_t pieces = 16;
    const size_t piece_bytes = std::max(plaintext.size() / 16, 2 * KiB) / pieces / width * width;
    const size_t step = (plaintext.size() - piece_bytes) / (pieces - 1) / width * width;
    const ByteSpan both = shuffled_.first(2 * pieces * piece_bytes);
    const ByteSpan sample = both.first(both.size() / 2);
    const ByteSpan shuffled = both.last(both.size() / 2);
    for (size_t i = 0; i < pieces; ++i)
        std::memcpy(&sample[i * piece_bytes], &plaintext[i * step], piece_bytes);
    shuffle(width, sample, shuffled);
    // A sample misses the distant matches that favour unshuffled bytes, so it must gain 2%.
    const size_t unshuffled_size = pack(sample).size();
    return pack(shuffled).size() < unshuffled_size - unshuffled_size / 50;
}

ByteView ChunkCodec::pack(ByteView bytes) {
    auto& compressor = zstandard_->compressor;
    if (!compressor) compressor.reset(ZSTD_createCCtx());
    if (!compressor) throw std::bad_alloc();
    // It fails where the result would be no shorter.
    const ByteSpan shorter = scratch_.first(bytes.size() - 1);
    const size_t size = ZSTD_compressCCtx(compressor.get(), shorter.data(), shorter.size(),
                                          bytes.data(), bytes.size(), level_);
    return zstd_succeeded(size) ? shorter.first(size) : bytes;
}

void ChunkCodec::encode(uint64_t number, InOut chunk, ChunkRecord& record, Phases& phases) {
    if (compresses_) {
        const Stopwatch watch;
        chunk.in = compress(chunk.in, record.encoding);
        phases.compress_s += watch.seconds();
    }
    Checksum checksum;
    record.size = static_cast<uint32_t>(chunk.in.size());
    record.seal = sealer_.seal(number, chunk, phases, record.encoding,
                               [&](ByteView strip) { checksum.add(strip); });
    record.checksum = checksum.finish();
    if (!hashes_ || record.size == 0) return;
    const Stopwatch watch;
    record.hash = sha256(chunk.out.first(record.size));
    phases.mac_s += watch.seconds();
}

bool ChunkCodec::decompress(ByteView packed, ByteSpan room) {
    auto& decompressor = zstandard_->decompressor;
    if (!decompressor) decompressor.reset(ZSTD_createDCtx());
    if (!decompressor) throw std::bad_alloc();
    // In one call, which takes no memory for whatever window the frame asks for.
    const size_t size = ZSTD_decompressDCtx(decompressor.get(), room.data(), room.size(),
                                            packed.data(), packed.size());
    return zstd_succeeded(size) && size == room.size();
}

bool ChunkCodec::decode(uint64_t number, InOut chunk, ChunkRecord& record, Phases& phases,
                        Aim aim) {
    const ByteSpan room = chunk.out;
    const bool is_packed = is_zstd_frame(record.encoding);
    const InOut stored{chunk.in.first(record.size),
                       is_packed ? scratch_.first(record.size) : room.first(record.size)};
    bool is_intact = !record.damaged &&
                     (aim == Aim::check && !is_packed
                          ? sealer_.check(number, record.seal, stored, phases, record.encoding)
                          : sealer_.open(number, record.seal, stored, phases, record.encoding));
    if (is_intact && record.encoding == Encoding::zeros) return true;
    if (is_intact && is_packed) {
        const Stopwatch watch;
        const size_t width = width_of_encoding(record.encoding);
        const ByteSpan unpacked = width > 1 ? shuffled_.first(room.size()) : room;
        is_intact = decompress(stored.out, unpacked);
        if (is_intact && width > 1) unshuffle(width, unpacked, room);
        phases.compress_s += watch.seconds();
    }
    if (!is_intact) std::fill(room.begin(), room.end(), 0);
    record.size = static_cast<uint32_t>(room.size());
    record.encoding = Encoding::plain;
    return is_intact;
}

}  // namespace simeck
