#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "container/reader.hpp"
#include "core/base/range.hpp"
#include "core/format/tree.hpp"
#include "jobs/job.hpp"
#include "jobs/streams/range_map.hpp"

namespace simeck {

/// What could not be read, as ranges of each stream's bytes.
struct Damage {
    std::vector<Range> data;
    std::vector<Range> index;
    bool cut_short = false;

    [[nodiscard]] bool any() const { return !data.empty() || !index.empty() || cut_short; }
};

/// A container whose header has been authenticated.
class ContainerStreams {
public:
    /// Opens it on rank 0, and gives every rank its layout and file key. Collective.
    ContainerStreams(const Job& job, const std::string& path, std::span<const Credential> keys,
                     OnDamage on_damage);
    /// For one that this job has just written, with the kernel that should read it.
    ContainerStreams(const Job& job, const std::string& path, ContainerLayout layout,
                     ByteView file_key, const std::optional<Engine>& engine);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const ContainerLayout& layout() const { return layout_; }
    [[nodiscard]] const Header& header() const { return layout_.header; }
    [[nodiscard]] const Secret& file_key() const { return file_key_; }
    /// Rank 0 only.
    [[nodiscard]] const Damage& damage() const { return damage_; }

    /// Whether the index is intact, and describes `tree`. Rank 0 only.
    bool has_index_of(const Tree& tree);
    /// The tree on rank 0, and an empty one on the others. Nothing on any rank if the index is
    /// damaged and reading goes on. Collective.
    std::optional<Tree> read_tree();

    struct Reading {
        std::string_view stage;
        DataPath path;
        /// What to read, and where the sink should get it.
        const RangeMap& ranges;
        /// On the ranks that touch files. With none, the chunks are only authenticated.
        Sink* sink = nullptr;
        bool sync = false;
        uint64_t chunks_done = 0;
        CoordinatorHooks hooks;
    };
    /// Authenticates and decrypts the chunks that the ranges touch. Collective.
    Summary read_data(Reading reading);

private:
    /// The index's plaintext, read by rank 0. Nothing if it is damaged and reading goes on.
    std::optional<Bytes> read_index();
    Outcome read_stream(World& world, Stream stream, Work work);

    const Job& job_;
    std::string path_;
    OnDamage on_damage_;
    ContainerLayout layout_;
    Secret file_key_;
    std::optional<Engine> engine_;
    File file_;
    Damage damage_;
};

}  // namespace simeck
