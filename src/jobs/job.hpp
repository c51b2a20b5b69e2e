#pragma once

#include <functional>
#include <optional>
#include <string>

#include "container/layout.hpp"
#include "container/results.hpp"
#include "core/engine/engine.hpp"
#include "parallel/launch/placement.hpp"
#include "parallel/pipeline.hpp"
#include "system/reporter.hpp"
#include "trees/scan.hpp"

namespace simeck {

enum class DirectIo : uint8_t { automatic, on, off };

inline std::string_view name_of(DirectIo direct_io) {
    return direct_io == DirectIo::automatic ? "auto" : direct_io == DirectIo::on ? "on" : "off";
}

struct JobOptions {
    KernelChoice kernel;
    /// Nothing means `auto`.
    std::optional<DataPath> path;
    DirectIo direct_io = DirectIo::automatic;
    bool force = false;
    bool sync = true;
    bool resume = false;
    std::optional<double> checkpoint_every_s;
    /// What to type to go on after a signal.
    std::string resume_command;
};

/// What every step of a job needs. All ranks make the same calls; paths and keys count on rank 0.
struct Job {
    World& world;
    Reporter& reporter;
    Placement placement;
    JobOptions options;

    [[nodiscard]] unsigned threads() const { return placement.threads; }
    [[nodiscard]] bool is_root() const { return world.is_root(); }

    /// How a job of this many bytes uses the page cache. A pipe, whose length is unknown, counts as
    /// large.
    [[nodiscard]] Caching caching(std::optional<uint64_t> bytes) const;

    /// Runs `step` on the ranks that touch files, as a team of just those. Collective.
    void on_file_ranks(DataPath path, const std::function<void(Team team)>& step) const;

    /// Rank 0's paths, in a form that names the same files from any rank's working directory.
    /// Collective.
    [[nodiscard]] std::vector<std::string> share_paths(const std::vector<std::string>& paths) const;
    [[nodiscard]] std::string share_path(const std::string& path) const {
        return share_paths({path})[0];
    }
};

/// What a job did, on rank 0.
struct Summary {
    uint64_t bytes = 0;
    uint64_t resumed_bytes = 0;
    const Cipher* cipher = nullptr;
    std::string kernel;
    std::string isa;
    DataPath path = DataPath::shared;
    /// Trees only. The top directory is not counted.
    std::optional<uint64_t> entries;
    uint64_t skipped = 0;
    /// What the container names and does not hold.
    std::vector<LeftOut> left_out;
    /// These three describe a container that the job made.
    std::optional<uint64_t> container_bytes;
    uint64_t parity_bytes = 0;
    uint64_t volumes = 0;
    bool is_compressed = false;
    bool was_finished = false;
    std::vector<RankTiming> ranks;

    void describe_container(const ContainerLayout& layout);
    /// Records that --resume found the output whole, and so only compared it.
    void mark_finished() {
        resumed_bytes = bytes;
        was_finished = true;
    }
    /// Sets the cipher, and the kernel that does most of `bytes` in chunks of this size.
    void name_kernel(const Cipher& used, const std::optional<Engine>& engine, uint64_t chunk_size);
};

/// The sum over all ranks.
DirectBytes direct_bytes_of(const std::vector<RankTiming>& ranks);
/// The /timing table.
Table timing_table(const std::vector<RankTiming>& ranks);

}  // namespace simeck
