#pragma once

#include <optional>
#include <string>
#include <vector>

#include "parallel/world.hpp"
#include "system/reporter.hpp"

namespace simeck {

inline constexpr unsigned most_threads = 4096;

struct RankPlace {
    std::string host;
    std::vector<int> cpus;
    unsigned threads = 1;
};

/// Where the ranks of a world run, and with how many threads.
struct Placement {
    std::vector<RankPlace> ranks;
    unsigned threads = 1;  // on this rank
    unsigned nodes = 1;
    /// Some host has more threads than CPUs for them.
    bool oversubscribed = false;

    /// What is left of a launch's placement once its world has been narrowed.
    [[nodiscard]] Placement among(const World& world) const;
};

struct PlacementWish {
    /// The default is OMP_NUM_THREADS, or this rank's share of the CPUs that it may use.
    std::optional<unsigned> threads;
    bool keep_binding = false;
};

/// Chooses the thread count. Where mpirun's default would starve the threads, it widens each rank
/// to its share of the host, and says so. Collective; it may be called again for another world.
Placement place_ranks(World& world, PlacementWish wish, Reporter& reporter);

/// Such as "0-3,8".
std::string format_cpus(const std::vector<int>& cpus);

}  // namespace simeck
