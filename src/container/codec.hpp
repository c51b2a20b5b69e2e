#pragma once

#include <memory>

#include "core/base/page_buffer.hpp"
#include "core/format/seal.hpp"

namespace simeck {

inline constexpr int default_compression_level = 3;
inline constexpr int highest_compression_level = 22;

/// Turns the chunks of one stream into what is stored, and back. Each thread needs its own.
///
/// A chunk's output is its room, which has the length of its plaintext. Stored bytes lie at the
/// start of an input or a room. A `zeros` chunk is neither read nor written, since there may be
/// terabytes of them.
class ChunkCodec {
public:
    ChunkCodec(const Header& header, Stream stream, ByteView file_key,
               const std::optional<Engine>& engine, int level = default_compression_level);
    ~ChunkCodec();

    /// Fills in all of `record` but its offset. If the record says `zeros` already, the chunk is
    /// not read.
    void encode(uint64_t number, InOut chunk, ChunkRecord& record, Phases& phases);

    /// From now on encode() also gives the hash that a signature needs.
    void start_hashing() { hashes_ = true; }

    enum class Aim {
        plaintext,
        check,  // may leave anything in the room
    };
    /// Authenticates, and only then decompresses. False for damage, and the room is then zeroed.
    /// Afterwards the record's size is the room's, unless the chunk is `zeros`.
    [[nodiscard]] bool decode(uint64_t number, InOut chunk, ChunkRecord& record, Phases& phases,
                              Aim aim = Aim::plaintext);

private:
    /// Gives the bytes to store, which may be the plaintext itself.
    ByteView compress(ByteView plaintext, Encoding& encoding);
    /// The width to shuffle this chunk by, or 1 to leave it as it is.
    size_t choose_width(ByteView plaintext);
    bool sample_gains(size_t width, ByteView plaintext);
    /// Gives a frame in `scratch_` that is shorter than the bytes, or else the bytes themselves.
    ByteView pack(ByteView bytes);
    bool decompress(ByteView packed, ByteSpan room);

    ChunkSealer sealer_;
    bool compresses_;
    int level_;
    bool hashes_ = false;
    /// The chunks since the last one that shrank.
    uint64_t unshrunk_ = 0;
    /// The trials in a row that shuffling has lost, and how many more trials to leave out for that.
    unsigned lost_trials_ = 0;
    unsigned trials_to_skip_ = 0;
    struct Zstandard;
    std::unique_ptr<Zstandard> zstandard_;
    PageBuffer scratch_;
    PageBuffer shuffled_;
    /// Holds what a new frame decompresses to, where the library is not trusted.
    PageBuffer proof_;
};

}  // namespace simeck
