#include "jobs/job.hpp"

#include <algorithm>

#include "system/paths.hpp"

namespace simeck {

Caching Job::caching(std::optional<uint64_t> bytes) const {
    // A smaller job ends before it has filled the buffers that direct I/O needs.
    constexpr uint64_t large = 32 * MiB;
    if (options.direct_io == DirectIo::on) return Caching::bypass;
    const bool spares =
        options.direct_io == DirectIo::automatic && options.sync && bytes.value_or(large) >= large;
    return spares ? Caching::sparing : Caching::usual;
}

void Job::on_file_ranks(DataPath path, const std::function<void(Team team)>& step) const {
    World alone;
    if (path == DataPath::shared || is_root())
        step({path == DataPath::shared ? world : alone, threads()});
    world.barrier();
}

std::vector<std::string> Job::share_paths(const std::vector<std::string>& paths) const {
    if (world.size() == 1) return paths;
    const auto absolute = world.decide([&] {
        std::vector<std::string> all;
        std::transform(paths.begin(), paths.end(), std::back_inserter(all), absolute_path);
        return all;
    });
    // Rank 0's messages show the paths as the user wrote them.
    return is_root() ? paths : absolute;
}

void Summary::describe_container(const ContainerLayout& layout) {
    container_bytes = layout.stored_bytes();
    parity_bytes = layout.descriptor.value().parity.bytes();
    volumes = layout.descriptor->all_volumes().size();
}

void Summary::name_kernel(const Cipher& used, const std::optional<Engine>& engine,
                          uint64_t chunk_size) {
    cipher = &used;
    kernel = "openssl";
    isa = "auto";
    if (!engine) return;
    const KernelChoice choice = engine->choice_for(std::min(bytes, chunk_size));
    kernel = name_of(choice.kernel);
    isa = name_of(choice.isa);
}

DirectBytes direct_bytes_of(const std::vector<RankTiming>& ranks) {
    DirectBytes sum;
    for (const RankTiming& rank : ranks)
        sum = {sum.read + rank.direct.read, sum.written + rank.direct.written};
    return sum;
}

Table timing_table(const std::vector<RankTiming>& ranks) {
    Table table{"timing"};
    for (const RankTiming& timing : ranks) {
        table.add({{"rank", table.rows.size()},
                   {"threads", timing.threads},
                   {"bytes", timing.bytes},
                   {"read_s", timing.phases.read_s},
                   {"cipher_s", timing.phases.cipher_s},
                   {"mac_s", timing.phases.mac_s},
                   {"write_s", timing.phases.write_s},
                   {"mpi_s", timing.phases.mpi_s},
                   {"sync_s", timing.phases.sync_s},
                   {"total_s", timing.total_s},
                   {"direct_read_bytes", timing.direct.read},
                   {"direct_write_bytes", timing.direct.written},
                   {"compress_s", timing.phases.compress_s}});
    }
    return table;
}

}  // namespace simeck
