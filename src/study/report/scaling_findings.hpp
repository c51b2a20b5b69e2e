#pragma once

// What a scaling study shows, in words.

#include "study/report/scaling_data.hpp"

namespace simeck {

/// The study that the summary describes: the fastest of those that compare worker counts.
const Study& leading_study(const ScalingData& data, const std::vector<Study>& studies);

/// The best layout, where efficiency falls off, and the phase that limits it.
std::vector<Finding> scaling_findings(const ScalingData& data, const Study& lead,
                                      const std::vector<Study>& studies);
/// The same in brief, with a row for each study.
Table findings_table(const ScalingData& data, const std::vector<Study>& studies);

/// Why the figures may mislead.
std::vector<std::string> scaling_cautions(const ScalingData& data);

}  // namespace simeck
