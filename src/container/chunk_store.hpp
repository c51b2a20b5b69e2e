#pragma once

#include <atomic>

#include "container/chunk_cache.hpp"
#include "container/codec.hpp"
#include "container/layout.hpp"
#include "core/format/tree.hpp"

namespace simeck {

/// What reading does about bytes that are lost.
enum class OnDamage {
    stop,
    go_on,
    salvage,  // also takes a sector that the disk cannot read for lost
};

/// The one place where a container's chunks are found, checked, decrypted and cached. It holds no
/// position, so any thread may call it, and so may a forked child.
class ChunkStore {
public:
    /// The layout and the file key are trusted already. With no key, only checksums are checked.
    ChunkStore(std::shared_ptr<const Readable> stored, ContainerLayout layout, ByteView file_key,
               const std::optional<Engine>& engine, OnDamage on_damage = OnDamage::stop);

    [[nodiscard]] const Readable& stored() const { return *stored_; }
    [[nodiscard]] const ContainerLayout& layout() const { return layout_; }
    [[nodiscard]] const Header& header() const { return layout_.header; }
    [[nodiscard]] const Secret& file_key() const { return file_key_; }
    [[nodiscard]] const std::optional<Engine>& engine() const { return engine_; }
    [[nodiscard]] OnDamage on_damage() const { return on_damage_; }

    /// Fills `buffer` with authenticated plaintext, unless the stream ends first, and gives the
    /// count. Where reading goes on, a damaged chunk is zeros, and is added to `lost`.
    size_t read_at(Stream stream, uint64_t offset, ByteSpan buffer,
                   std::vector<Range>* lost = nullptr) const;
    /// From now on, read_cached() keeps so many of the chunks that it is asked for in part.
    void start_cache(uint64_t chunks) {
        cache_ = std::make_shared<ChunkCache>(header().data_bytes, header().chunk_size, chunks);
    }
    /// Reads inside the data. A client that reads ahead gives its own way to `load` whole chunks.
    void read_cached(uint64_t offset, ByteSpan bytes, const ChunkCache::Load& load = {}) const;

    /// Nothing where the index is damaged and that is added to `lost`.
    std::optional<Tree> read_tree(std::vector<Range>* lost = nullptr) const;
    /// An empty tree stands for no index.
    [[nodiscard]] bool has_index_of(const Tree& tree) const;

    // The steps of read_at(), for a client that spreads them over threads or ranks.

    /// From whichever copy is whole. Where none is, a record is `damaged`, and has no bytes.
    [[nodiscard]] std::vector<ChunkRecord> find(Stream stream, Range chunks) const;
    /// The data's stored bytes, from a record's offset. `read_at` may stand in for the usual one.
    void fetch(uint64_t offset, ByteSpan buffer, const ReadAt& read_at = {}) const;

    /// Checks and decrypts the chunks of one stream. Each thread needs its own. A damaged chunk is
    /// an error, or else is zeroed and marked in its record.
    class Opener {
    public:
        Opener(const ChunkStore& store, Stream stream);
        /// For a chunk whose stored bytes have been fetched to the start of its input.
        void open(uint64_t number, InOut chunk, ChunkRecord& record, Phases& phases,
                  ChunkCodec::Aim aim = ChunkCodec::Aim::plaintext);
        /// Fetches it too, and leaves its plaintext in `room`. False for damage.
        bool load(uint64_t number, const ChunkRecord& record, ByteSpan room);
        /// The same, for a chunk that has been fetched.
        bool load_fetched(uint64_t number, ChunkRecord record, InOut chunk);

    private:
        bool load_from_either_copy(uint64_t number, const ChunkRecord& record, ByteSpan room);

        const ChunkStore& store_;
        Stream stream_;
        std::optional<ChunkCodec> codec_;
        PageBuffer fetched_;
    };

    /// Warns if a read has had to turn to the spare, and opening has not warned already.
    void warn_if_spare_was_needed(Reporter& reporter) const;

private:
    [[nodiscard]] Error damage_error(Stream stream, uint64_t chunk) const;
    /// Throws for a sector that the disk cannot read, unless this is a salvage.
    void judge(const std::optional<Error>& bad_sector) const;

    std::shared_ptr<const Readable> stored_;
    ContainerLayout layout_;
    Secret file_key_;
    std::optional<Engine> engine_;
    OnDamage on_damage_;
    std::shared_ptr<ChunkCache> cache_;
    std::shared_ptr<std::atomic<bool>> needed_spare_ = std::make_shared<std::atomic<bool>>(false);
};

/// With the cure of a salvage, if the container `has_more` to recover.
Error lost_bytes_error(const std::string& cause, bool has_more);
void warn_of_flaw(Reporter& reporter, const std::string& path, const std::string& part);

}  // namespace simeck
