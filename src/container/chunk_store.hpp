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
    mend,     // also takes a sector that the disk cannot read for lost
    salvage,  // also uses the rows of a table that cannot be proved as a whole
};

/// The one place where a container's chunks are found, checked, decrypted and cached. It holds no
/// position, so any thread may call it, and so may a forked child.
class ChunkStore {
public:
    /// The layout and the file key are trusted already. With no key, only checksums are checked.
    ChunkStore(std::shared_ptr<const StoredFiles> stored, ContainerLayout layout, ByteView file_key,
               const std::optional<Engine>& engine, OnDamage on_damage = OnDamage::stop);

    [[nodiscard]] const StoredFiles& stored() const { return *stored_; }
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

    /// Gives nothing for a damaged index, whose lost bytes it then adds to `lost`.
    std::optional<Tree> read_tree(std::vector<Range>* lost = nullptr) const;
    /// An empty tree stands for no index.
    [[nodiscard]] bool has_index_of(const Tree& tree) const;

    /// The files that hold these runs of the data's chunks. It opens none of them.
    [[nodiscard]] std::set<FileId> volumes_of(const std::vector<Range>& chunks) const;

    /// From now on it looks in these other copies of the container too. They outlive it.
    void consult(const Sources& others) {
        sources_.insert(sources_.end(), others.begin(), others.end());
    }
    [[nodiscard]] Recovery new_recovery() const {
        return {layout_.descriptor ? &*layout_.descriptor : nullptr, sources_};
    }

    // The steps of read_at(), for a client that spreads them over threads or ranks.

    /// Takes each record from whichever copy is whole. Where none is, the record is `damaged`, and
    /// has no bytes.
    [[nodiscard]] std::vector<ChunkRecord> find(Stream stream, Range chunks) const;
    /// For a remote container, gets these chunks in as few requests as their places allow.
    void prefetch(Stream stream, const std::vector<ChunkRecord>& records) const;
    /// The data's stored bytes, from a record's offset. `read_at` may stand in for the usual one.
    void fetch(uint64_t offset, ByteSpan buffer, const ReadAt& read_at = {}) const;
    /// Puts a chunk's fetched bytes right by the parity, if they are wrong and that can be done.
    void rebuild_if_wrong(const ChunkRecord& record, ByteSpan fetched) const;

    /// Checks and decrypts the chunks of one stream. Each thread needs its own. A damaged chunk is
    /// an error, or else is zeroed and marked in its record.
    class Opener {
    public:
        /// Unless it `rebuilds` damaged chunks by the parity, open() touches no file.
        Opener(const ChunkStore& store, Stream stream, bool rebuilds = true);
        /// For a chunk whose stored bytes have been fetched to the start of its input.
        void open(uint64_t number, InOut chunk, ChunkRecord& record, Phases& phases,
                  ChunkCodec::Aim aim = ChunkCodec::Aim::plaintext);
        /// Fetches it too, and leaves its plaintext in `room`. False for damage.
        bool load(uint64_t number, const ChunkRecord& record, ByteSpan room);
        /// The same, for a chunk that has been fetched.
        bool load_fetched(uint64_t number, ChunkRecord record, InOut chunk);

    private:
        void try_to_open(uint64_t number, InOut chunk, ChunkRecord& record, Phases& phases,
                         ChunkCodec::Aim aim);
        bool load_from_any_copy(uint64_t number, const ChunkRecord& record, ByteSpan room);

        const ChunkStore& store_;
        Stream stream_;
        bool rebuilds_;
        std::optional<ChunkCodec> codec_;
        Recovery recovery_ = store_.new_recovery();
        PageBuffer rebuilt_;
        PageBuffer fetched_;
    };

    /// What reading has had to work around so far.
    struct Detours {
        bool needed_spare = false;
        uint64_t rebuilt_chunks = 0;
        /// A salvage has used rows of a table that is not as the MAC says.
        bool trusted_rows = false;
        std::vector<VolumeTrouble> volumes;

        /// Adds those of another rank.
        void add(const Detours& more);
        auto fields() { return std::tie(needed_spare, rebuilt_chunks, trusted_rows, volumes); }
    };
    [[nodiscard]] Detours detours() const;
    /// Whether any read has gone another way than the usual. It is cheap enough for each read.
    [[nodiscard]] bool has_made_detour() const {
        return counts_->needed_spare || counts_->rebuilt_chunks > 0;
    }
    /// What to tell the user of them, beyond what opening has told. A warning's text never changes,
    /// so a caller can tell which it has seen.
    [[nodiscard]] std::vector<std::string> warnings_of(const Detours& detours) const;
    void warn_of_detours(Reporter& reporter) const;

private:
    [[nodiscard]] std::vector<ChunkRecord> find_in_pages(Stream stream, Range chunks) const;
    void load_page(Stream stream, uint64_t position, ByteSpan page) const;
    /// Gives the records of a page, from this row on, the hashes that the accepted signature
    /// covers.
    void add_hashes(Stream stream, uint64_t row, std::span<ChunkRecord> records) const;
    /// A hash that the signature does not cover comes as zeros, and fits no chunk.
    [[nodiscard]] bool is_as_signed(const ChunkRecord& record, ByteView stored) const;
    /// A holder may have written a row that no page proves, and the signature would not cover it.
    [[nodiscard]] bool trusts_rows() const {
        return on_damage_ == OnDamage::salvage && !layout_.accepted_signature;
    }
    /// Counts the detour that finding a part took. It may throw if a bad sector has lost the part.
    void note_detour(Recovery::Found found, const Recovery& recovery) const;
    bool rebuild(Recovery& recovery, const ChunkRecord& record, ByteSpan into) const;
    [[nodiscard]] Error damage_error(Stream stream, uint64_t chunk) const;
    /// Throws for a sector that the disk cannot read, unless parity or a salvage takes it for lost.
    void throw_for_bad_sector(const std::optional<Error>& bad_sector) const;

    std::shared_ptr<const StoredFiles> stored_;
    Sources sources_{stored_.get()};
    ContainerLayout layout_;
    Secret file_key_;
    std::optional<Engine> engine_;
    OnDamage on_damage_;
    std::shared_ptr<ChunkCache> cache_;
    /// For each stream, the last few pages of its table.
    std::array<std::shared_ptr<ChunkCache>, 2> pages_;
    std::shared_ptr<ChunkCache> hashes_;
    struct Counts {
        std::atomic<bool> needed_spare{false};
        std::atomic<uint64_t> rebuilt_chunks{0};
        std::atomic<bool> trusted_rows{false};
    };
    std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
};

/// The error advises a salvage if the container `has_more` to recover.
Error lost_bytes_error(const std::string& cause, bool has_more);
std::string flaw_warning(const std::string& path, const std::string& part);

}  // namespace simeck
