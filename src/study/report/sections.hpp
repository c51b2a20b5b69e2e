#pragma once

#include "study/report/chart.hpp"
#include "study/report/phases.hpp"
#include "study/report/report.hpp"

namespace simeck {

/// Throws a `damaged` error unless every row of a `speedup` table can be measured against others.
void check_speedup(const Table& table);
/// Takes the merged tables, of which `speedup` must be one.
void add_scaling(Report& report, const Results& merged);

Section bench_section(const ReportInput& source, const Table& bench);
Section analysis_section(const ReportInput& source);

}  // namespace simeck
