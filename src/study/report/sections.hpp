#pragma once

#include <string>
#include "container/results.hpp"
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

/// Completes a report that has its sections: puts the machines before its findings, adds those of
/// the sections, and lets only the first section of each kind lead with its figures.
void summarize(Report& report, const std::vector<ReportInput>& sources);

/// The image as a PNG in a data URL. With `colour`, each three bytes of a row are one pixel.
std::string png_url(const Image& image, bool colour);

}  // namespace simeck
