#include "study/scale/tables.hpp"

#include <algorithm>
#include <cmath>

#include "study/speedup.hpp"

namespace simeck {
namespace {

std::vector<double> sorted_seconds(std::span<const TrialSample> samples) {
    std::vector<double> seconds;
    for (const TrialSample& sample : samples) seconds.push_back(sample.seconds());
    std::sort(seconds.begin(), seconds.end());
    return seconds;
}

/// The run of median length, or the faster of the two in the middle.
const TrialSample& typical_sample(std::span<const TrialSample> samples) {
    const double middle = sorted_seconds(samples)[(samples.size() - 1) / 2];
    return *std::find_if(samples.begin(), samples.end(),
                         [&](const TrialSample& sample) { return sample.seconds() == middle; });
}

const char* mode_of(const Configuration& configuration) {
    if (configuration.on_file) return "file";
    return configuration.path == DataPath::root ? "scatter" : "compute";
}

const char* mac_of(const Task& task) {
    if (task.bare) return "none";
    return task.cipher->is_aead() ? "gcm" : "poly1305";
}

/// The columns that name a configuration in every table, followed by `more`.
Record row_of(const Measurement& measurement, const char* bytes_column, const Record& more) {
    const Configuration& configuration = measurement.configuration;
    const Task& task = configuration.task;
    Summary names{.bytes = task.bytes};
    names.name_kernel(*task.cipher, container_engine(*task.cipher, task.kernel), task.chunk_size);
    Record row = {{"cipher", task.cipher->name},
                  {"kernel", names.kernel},
                  {"isa", names.isa},
                  {"mac", mac_of(task)},
                  {"mode", mode_of(configuration)},
                  {"io", name_of(configuration.path)},
                  {"weak", configuration.weak},
                  {"chunk_size", task.chunk_size},
                  {"sync", configuration.sync},
                  {"cache", measurement.cache},
                  {bytes_column, task.bytes},
                  {"nodes", measurement.placement.nodes},
                  {"ranks", configuration.ranks},
                  {"threads", configuration.threads},
                  {"oversubscribed", measurement.placement.oversubscribed},
                  {"direct_io", name_of(configuration.direct_io)}};
    row.insert(row.end(), more.begin(), more.end());
    return row;
}

}  // namespace

std::string_view name_cache(std::span<const TrialSample> samples) {
    std::vector<double> shares;
    for (const TrialSample& sample : samples) {
        if (sample.cached_share) shares.push_back(*sample.cached_share);
    }
    if (shares.empty()) return "unknown";
    std::sort(shares.begin(), shares.end());
    const double share = shares[shares.size() / 2];
    if (share >= 0.9) return "warm";
    return share <= 0.1 ? "cold" : "partial";
}

Table speedup_table(std::span<const Measurement> measurements) {
    Table table{"speedup"};
    for (const Measurement& measurement : measurements) {
        const std::vector<double> seconds = sorted_seconds(measurement.samples);
        const double median = (seconds[(seconds.size() - 1) / 2] + seconds[seconds.size() / 2]) / 2;
        const auto bytes = static_cast<double>(measurement.configuration.task.bytes);
        const DirectBytes direct = direct_bytes_of(typical_sample(measurement.samples).ranks);
        table.add(row_of(measurement, "bytes",
                         {{"seconds", median},
                          {"min_seconds", seconds.front()},
                          {"max_seconds", seconds.back()},
                          {"bytes_per_second", bytes / median},
                          {"direct_read_bytes", direct.read},
                          {"direct_write_bytes", direct.written}}));
    }
    compute_speedup(table);
    return table;
}

Table samples_table(std::span<const Measurement> measurements) {
    Table table{"samples"};
    for (const Measurement& measurement : measurements) {
        int repeat = 0;
        for (const TrialSample& sample : measurement.samples) {
            table.add(row_of(measurement, "bytes",
                             {{"repeat", repeat++},
                              {"seconds", sample.seconds()},
                              {"cached_share", sample.cached_share.value_or(std::nan(""))}}));
        }
    }
    return table;
}

Table phases_table(std::span<const Measurement> measurements) {
    Table table{"phases"};
    for (const Measurement& measurement : measurements) {
        const Table timing = timing_table(typical_sample(measurement.samples).ranks);
        for (size_t rank = 0; rank < timing.rows.size(); ++rank) {
            Record row = row_of(measurement, "total_bytes", {});
            for (const std::string& column : timing.columns) {
                if (column != "threads") row.emplace_back(column, timing.at(rank, column));
            }
            const RankPlace& place = measurement.placement.ranks[rank];
            row.emplace_back("host", place.host);
            row.emplace_back("cpus", format_cpus(place.cpus));
            table.add(row);
        }
    }
    return table;
}

}  // namespace simeck
