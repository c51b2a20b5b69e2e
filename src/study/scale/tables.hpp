#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "study/scale/trial.hpp"

namespace simeck {

struct Configuration {
    Task task;
    DataPath path = DataPath::shared;
    DirectIo direct_io = DirectIo::automatic;
    bool on_file = false;
    bool weak = false;
    bool sync = false;
    int ranks = 1;
    unsigned threads = 1;
};

struct Measurement {
    Configuration configuration;
    Placement placement;
    /// "warm", "cold", "partial" or "unknown" for a file, and empty in memory.
    std::string_view cache;
    std::vector<TrialSample> samples;
};

/// By the median share, so that one run whose pages were reclaimed does not split a curve.
std::string_view name_cache(std::span<const TrialSample> samples);

/// A row for each configuration.
Table speedup_table(std::span<const Measurement> measurements);
/// A row for each timed run.
Table samples_table(std::span<const Measurement> measurements);
/// A row for each rank of each configuration's typical run.
Table phases_table(std::span<const Measurement> measurements);

}  // namespace simeck
