#pragma once

// The parts of a rank's time in a `timing` or `phases` table, and then the rest of `total_s`.

#include <optional>

#include "study/report/chart.hpp"

namespace simeck {

/// One more follows these where a job compressed.
inline constexpr size_t usual_phases = 7;

std::vector<std::string> phase_names(size_t count = usual_phases);
/// The mean over `rows` of each part, in seconds.
std::vector<double> mean_phases(const Table& table, const std::vector<size_t>& rows);
/// Stacked bars of such parts, in a unit that suits them.
std::string phase_chart(const Heading& heading, std::vector<Bar> bars);

struct LargestPhase {
    std::string name;
    std::string meaning;
    /// Of the sum of the positive parts.
    double share = 0;
};
/// Nothing unless a part is positive.
std::optional<LargestPhase> largest_phase(const std::vector<double>& parts);

}  // namespace simeck
