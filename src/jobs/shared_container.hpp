#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "container/crew.hpp"
#include "container/open.hpp"
#include "jobs/job.hpp"
#include "parallel/range_map.hpp"

namespace simeck {

/// What could not be read, as ranges of each stream's bytes.
struct Damage {
    std::vector<Range> data;
    std::vector<Range> index;
    bool cut_short = false;
    /// Damage in one of two copies, which costs nothing while the other is whole.
    std::vector<Flaw> flaws;
    /// The chunks that only the parity could give.
    uint64_t rebuilt_chunks = 0;
    /// A sentence about each volume that is missing, cut or wrong.
    std::vector<std::string> volumes;

    [[nodiscard]] bool loses_bytes() const { return !data.empty() || !index.empty(); }
    [[nodiscard]] bool any() const {
        return loses_bytes() || cut_short || !flaws.empty() || rebuilt_chunks > 0 ||
               !volumes.empty();
    }
};

/// A check reads from the storage, since the cache may hold bytes that never got there.
enum class ReadFrom : uint8_t { cache, storage };

/// Syncs a container's main file on this host, if it is there, and drops its pages.
void evict_container(const std::string& path);
/// The caching that makes a check read from the storage.
Caching caching_for_a_check(const Job& job, uint64_t bytes);

/// A container that every rank reads a part of.
class SharedContainer {
public:
    /// Opens it on rank 0, and gives every rank its layout and file key. Without `keys`, reading
    /// checks only the checksums. With a `check` on rank 0, it also takes only what is signed.
    /// Collective.
    SharedContainer(const Job& job, const std::string& path,
                    std::optional<std::span<const Credential>> keys, OnDamage on_damage,
                    ReadFrom from = ReadFrom::cache, const SignatureCheck& check = {});
    /// Opens one that this job has just written, with the kernel that should read it. `path` comes
    /// from Job::share_path(), and rank 0's `layout` counts. Collective.
    SharedContainer(const Job& job, const std::string& path, const ContainerLayout& layout,
                    ByteView file_key, const std::optional<Engine>& engine,
                    const SignatureCheck& check);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const ChunkStore& store() const { return store_; }
    [[nodiscard]] const Header& header() const { return store_.header(); }
    /// Rank 0 only.
    [[nodiscard]] const Damage& damage() const { return damage_; }

    /// Only rank 0 calls it. It gives nothing if there is no index or no key, or if it is damaged
    /// and reading goes on.
    std::optional<Tree> read_index();

    /// Adds to the damage all that reading the data could not show: the flaws of each copy, the
    /// parity and the volumes' frames. Where only a part of a set is wanted, it opens no more
    /// volumes. Collective.
    void check_structure(DataPath path, bool is_whole_wanted = true);
    /// Gives rank 0 whether any rank has needed the parity, or missed a volume. Collective.
    bool has_taken_detours();
    /// Warns of all that any rank has read around. Collective.
    void warn_of_detours();

    // Rank 0 only.

    /// Adds what names these bytes of this container, and of no other, for a resume record.
    void add_part_to(Sha256& hash, const RangeMap& ranges) const;
    /// Whether a sample of these bytes has a block of zeros, which would take no room on a disk.
    [[nodiscard]] bool looks_sparse(Range bytes) const;

    struct Reading {
        std::string_view stage;
        DataPath path;
        /// What to read, and where the sink should get it.
        const RangeMap& ranges;
        /// Only the ranks that touch files have one. With none, the chunks are only authenticated.
        Sink* sink = nullptr;
        bool sync = false;
        uint64_t chunks_done = 0;
        CoordinatorHooks hooks;
    };
    /// Authenticates and decrypts the chunks that the ranges touch. Collective.
    Summary read_data(Reading reading);

private:
    ChunkStore open(const std::string& path, std::optional<std::span<const Credential>> keys,
                    OnDamage on_damage, const SignatureCheck& check);
    [[nodiscard]] ChunkStore store_with(const ContainerLayout& layout,
                                        std::shared_ptr<StoredFiles> files, ByteView file_key,
                                        const std::optional<Engine>& engine,
                                        OnDamage on_damage) const;
    std::vector<Range> chunks_before_the_cut(const RangeMap& ranges);
    ChunkStore::Detours gather_detours();
    void check_parity(Crew& crew, const StoredFiles& files);
    void check_frames(Crew& crew, const StoredFiles& files);

    const Job& job_;
    ReadFrom from_ = ReadFrom::storage;
    std::string path_;
    ChunkStore store_;
    Damage damage_;
};

}  // namespace simeck
