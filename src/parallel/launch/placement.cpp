#include "parallel/launch/placement.hpp"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "parallel/launch/launcher.hpp"
#include "parallel/threads.hpp"
#include "system/machine/cpus.hpp"
#include "system/machine/host.hpp"

namespace simeck {
namespace {

struct RankOnHost {
    std::string machine;
    RankPlace place;
    auto fields() { return std::tie(machine, place.host, place.cpus, place.threads); }
};

/// The CPUs that the launcher gave us, before any widening.
const std::vector<int>& launched_cpus() {
    static const std::vector<int> cpus = [] {
        // With OMP_PLACES or OMP_PROC_BIND, the runtime has already bound this thread to one place.
        std::set<int> places;
        for (int place = 0; place < omp_get_num_places(); ++place) {
            std::vector<int> ids(omp_get_place_num_procs(place));
            omp_get_place_proc_ids(place, ids.data());
            places.insert(ids.begin(), ids.end());
        }
        return places.empty() ? allowed_cpus() : std::vector<int>(places.begin(), places.end());
    }();
    return cpus;
}

/// For each CPU of a machine, how many ranks may run on it.
std::map<int, unsigned> users_of_cpus(const std::vector<RankOnHost>& ranks,
                                      const std::string& machine) {
    std::map<int, unsigned> users;
    for (const RankOnHost& rank : ranks) {
        if (rank.machine != machine) continue;
        for (const int cpu : rank.place.cpus) ++users[cpu];
    }
    return users;
}

/// This rank's slice of the launcher's own CPUs, if the binding leaves some of those idle.
std::optional<std::vector<int>> wider_cpus(const std::vector<RankOnHost>& ranks, int rank) {
    const std::string& machine = ranks[rank].machine;
    const auto is_local = [&](const RankOnHost& each) { return each.machine == machine; };
    const size_t local_ranks = std::count_if(ranks.begin(), ranks.end(), is_local);
    const size_t local_rank = std::count_if(ranks.begin(), ranks.begin() + rank, is_local);
    const std::vector<int> offered = allowed_cpus(getppid());
    if (users_of_cpus(ranks, machine).size() >= offered.size() || offered.size() < local_ranks) {
        return {};
    }
    std::vector<std::pair<int, int>> by_core;
    by_core.reserve(offered.size());
    for (const int cpu : offered) by_core.emplace_back(core_of(cpu), cpu);
    std::sort(by_core.begin(), by_core.end());
    std::vector<int> slice;
    for (size_t i = local_rank * offered.size() / local_ranks;
         i < (local_rank + 1) * offered.size() / local_ranks; ++i) {
        slice.push_back(by_core[i].second);
    }
    std::sort(slice.begin(), slice.end());
    return slice;
}

unsigned default_threads(const std::vector<RankOnHost>& ranks, const RankOnHost& mine) {
    if (const auto& wanted = asked_threads()) {
        return parse_count(split(*wanted, ',')[0], "OMP_NUM_THREADS", 1, most_threads);
    }
    const std::map<int, unsigned> users = users_of_cpus(ranks, mine.machine);
    double share = 0;
    for (const int cpu : mine.place.cpus) share += 1.0 / users.at(cpu);
    if (const auto quota = cpu_quota(); quota && *quota < users.size()) {
        share *= static_cast<double>(*quota) / static_cast<double>(users.size());
    }
    return std::max(1U, static_cast<unsigned>(share + 1e-6));
}

void warn_of_binding(const World& world, const std::vector<RankOnHost>& ranks, bool threads_chosen,
                     Reporter& reporter) {
    const RankPlace& mine = ranks[world.rank()].place;
    const size_t used = users_of_cpus(ranks, ranks[world.rank()].machine).size();
    if (static_cast<long>(used) >= sysconf(_SC_NPROCESSORS_ONLN)) return;
    const bool on_one_core = std::all_of(mine.cpus.begin(), mine.cpus.end(), [&](int cpu) {
        return core_of(cpu) == core_of(mine.cpus[0]);
    });
    const bool is_srun = Launcher::detect().is_srun;
    if (mine.threads > mine.cpus.size() || (on_one_core && !threads_chosen && !is_srun)) {
        reporter.warn(fmt::format("rank 0 runs {} bound to CPU {}; to use more, pass {}",
                                  count_of(mine.threads, "thread"), format_cpus(mine.cpus),
                                  is_srun
                                      ? "-c THREADS to srun"
                                      : "--map-by slot:PE=THREADS or --bind-to none to mpirun"));
    }
}

}  // namespace

Placement Placement::among(const World& world) const {
    if (ranks.size() == static_cast<size_t>(world.size())) return *this;
    Placement rest{.threads = threads, .oversubscribed = oversubscribed};
    std::set<std::string> hosts;
    for (const int rank : world.launched_ranks())
        hosts.insert(rest.ranks.emplace_back(ranks.at(rank)).host);
    rest.nodes = hosts.size();
    return rest;
}

Placement place_ranks(World& world, PlacementWish wish, Reporter& reporter) {
    RankOnHost mine{host_identity(), {host_name(), launched_cpus()}};
    std::vector<RankOnHost> ranks = world.all_gather(mine);

    const Binder binder =
        world.is_launched() ? binder_of(mine.place.cpus, world.rank()) : Binder::user;
    if (binder == Binder::mpiruns_default && !wish.keep_binding) {
        const auto wider = wider_cpus(ranks, world.rank());
        if (wider && set_allowed_cpus(*wider)) {
            reporter.note(
                fmt::format("mpirun bound rank 0 to CPU {}; widened to {} for its threads "
                            "(--keep-binding prevents this)",
                            format_cpus(mine.place.cpus), format_cpus(*wider)));
            mine.place.cpus = *wider;
            // Threads that already exist keep their old CPUs unless they are told.
            on_started_threads([&] { set_allowed_cpus(*wider); });
        }
    }
    ranks = world.all_gather(mine);
    const bool threads_chosen = wish.threads || asked_threads();
    const unsigned wanted = wish.threads ? *wish.threads : default_threads(ranks, mine);
    mine.place.threads = std::min(wanted, thread_limit());
    if (threads_chosen && mine.place.threads < wanted) {
        reporter.warn(fmt::format("OMP_THREAD_LIMIT or OMP_MAX_ACTIVE_LEVELS allows {}, not {}",
                                  count_of(mine.place.threads, "thread"), wanted));
    }
    ranks = world.all_gather(mine);
    if (binder != Binder::user) warn_of_binding(world, ranks, threads_chosen, reporter);

    Placement placement{.threads = mine.place.threads};
    std::map<std::string, size_t> threads_on;
    for (const RankOnHost& rank : ranks) {
        placement.ranks.push_back(rank.place);
        threads_on[rank.machine] += rank.place.threads;
        placement.oversubscribed |= rank.place.threads > rank.place.cpus.size();
    }
    for (const auto& [machine, threads] : threads_on) {
        placement.oversubscribed |= threads > users_of_cpus(ranks, machine).size();
    }
    if (threads_chosen) {
        placement.oversubscribed |= threads_on[mine.machine] > cpu_quota().value_or(UINT_MAX);
    }
    placement.nodes = threads_on.size();
    return placement;
}

std::string format_cpus(const std::vector<int>& cpus) {
    std::vector<Range> runs;
    for (const int cpu : cpus) append_range(runs, {static_cast<uint64_t>(cpu), 1});
    std::vector<std::string> parts;
    parts.reserve(runs.size());
    for (const Range& run : runs) {
        parts.push_back(run.count == 1 ? std::to_string(run.first)
                                       : fmt::format("{}-{}", run.first, run.end() - 1));
    }
    return join(parts, ",");
}

}  // namespace simeck
