#pragma once

#include "study/report/report.hpp"

namespace simeck {

/// Completes a report that has its sections: puts the machines before its findings, adds those of
/// the sections, and lets only the first section of each kind lead with its figures.
void summarize(Report& report, const std::vector<ReportInput>& sources);

}  // namespace simeck
