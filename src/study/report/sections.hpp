#pragma once

#include "study/report/chart.hpp"
#include "study/report/report.hpp"

namespace simeck {

/// The parts of a rank's time in a `timing` or `phases` table, and then the rest of `total_s`.
const std::vector<std::string>& phase_names();
/// The mean over `rows` of each of those parts, in seconds.
std::vector<double> mean_phases(const Table& table, const std::vector<size_t>& rows);
/// Stacked bars of such parts, in a unit that suits them.
std::string phase_chart(const Heading& heading, std::vector<Bar> bars);

/// Throws a `damaged` error unless every row of a `speedup` table can be measured against others.
void check_speedup(const Table& table);
/// Takes the merged tables. `phases` may be null.
void add_scaling(Report& report, const Table& speedup, const Table* phases);

Section bench_section(const ReportInput& source, const Table& bench);
Section analysis_section(const ReportInput& source);

}  // namespace simeck
