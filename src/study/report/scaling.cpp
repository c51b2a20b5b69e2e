#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "study/report/scaling_data.hpp"

namespace simeck {
namespace {

constexpr const char* whisker_caption = "Medians. A whisker spans the slowest and the fastest run.";

/// `column` against the number of workers.
Point point_of(const ScalingData& data, size_t row, std::string_view column, double scale) {
    Point point{.x = workers_of(data.table, row),
                .y = data.table.number(row, column) * scale,
                .oversubscribed = is_set(data.table, row, "oversubscribed")};
    if (const auto spread = data.spread(row, point.y)) {
        point.low = spread->low;
        point.high = spread->high;
    }
    return point;
}

Axis workers_axis() {
    return {"workers (ranks × threads)", Scale::counts};
}

Axis efficiency_axis() {
    return {"efficiency (%)", Scale::linear, {0, 100}};
}

Axis rate_axis() {
    return {"throughput (GB/s)", Scale::linear, {0}};
}

void add_speedup_figures(Section& section, const ScalingData& data, const std::string& suffix,
                         const std::string& subtitle,
                         const std::vector<std::pair<std::string, Rows>>& lines) {
    const Table& table = data.table;
    std::vector<Series> speedups;
    std::vector<Series> efficiencies;
    // The ideal counts from a baseline, which need not be one worker or the same for every line.
    std::map<std::string, Series> ideals;
    Series full{"ideal", Style::guide};
    double top_ideal = 0;
    for (const auto& [name, rows] : lines) {
        speedups.push_back({name});
        efficiencies.push_back({name});
        for (const size_t row : rows) {
            speedups.back().points.push_back(point_of(data, row, "speedup", 1));
            efficiencies.back().points.push_back(point_of(data, row, "efficiency", 100));
            const double ideal = table.number(row, "speedup") / table.number(row, "efficiency");
            ideals[table.text(row, "baseline")].points.push_back({workers_of(table, row), ideal});
            full.points.push_back({workers_of(table, row), 100});
            top_ideal = std::max(top_ideal, ideal);
        }
    }
    for (const auto& [baseline, ideal] : ideals) {
        speedups.push_back(
            {speedups.size() == lines.size() ? "ideal" : "", Style::guide, ideal.points});
    }
    efficiencies.push_back(full);
    // Both axes are of one kind, which keeps the ideal straight.
    Axis workers = workers_axis();
    Axis speedup{"speedup", Scale::log2};
    if (top_ideal < 8.5) {
        workers = {workers.title, Scale::linear, {}, 1};
        speedup = {speedup.title, Scale::linear, {0}};
    }
    section.figures.push_back({"speedup" + suffix,
                               xy_chart({"Speedup", subtitle}, workers, speedup, speedups),
                               whisker_caption});
    section.figures.push_back(
        {"efficiency" + suffix,
         xy_chart({"Parallel efficiency", subtitle}, workers, efficiency_axis(), efficiencies),
         "Speedup as a share of the ideal. A worker is one thread of one rank."});
}

void add_curves(Section& section, const ScalingData& data, const Study& study) {
    const Table& table = data.table;
    std::vector<std::pair<std::string, Rows>> sizes;
    for (const auto& [size, rows] : study.by_size) {
        if (workers_of(table, rows.front()) == workers_of(table, rows.back())) continue;
        if (values_of(table, rows, "ranks").size() == 1 ||
            values_of(table, rows, "threads").size() == 1) {
            sizes.emplace_back(size_of(table, rows[0]), rows);
            continue;
        }
        // A grid of ranks and threads needs a plot of its own.
        std::map<double, std::pair<std::string, Rows>> by_threads;
        for (const size_t row : rows) {
            const double threads = table.number(row, "threads");
            by_threads[threads].first =
                count_of(static_cast<uint64_t>(threads), "thread") + " a rank";
            by_threads[threads].second.push_back(row);
        }
        std::vector<std::pair<std::string, Rows>> lines;
        lines.reserve(by_threads.size());
        for (const auto& entry : by_threads) lines.push_back(entry.second);
        add_speedup_figures(section, data, "-" + std::to_string(size),
                            study.label + ", " + size_of(table, rows[0]), lines);
    }
    if (!sizes.empty()) add_speedup_figures(section, data, "", study.label, sizes);
}

void add_throughput_by_size(Section& section, const ScalingData& data, const Study& study) {
    const Table& table = data.table;
    if (study.by_size.size() < 2) return;
    std::vector<Series> lines;
    for (const auto& [size, rows] : study.by_size) {
        for (const size_t row : rows) {
            const std::string name = layout_of(table, row);
            auto line = std::find_if(lines.begin(), lines.end(),
                                     [&](const Series& other) { return other.name == name; });
            if (line == lines.end()) line = lines.insert(line, {name});
            line->points.push_back(point_of(data, row, "bytes_per_second", 1e-9));
            line->points.back().x = double(size);
        }
    }
    const bool weak = is_set(table, study.largest()[0], "weak");
    section.figures.push_back(
        {"throughput",
         xy_chart({"Throughput by size and ranks × threads", study.label},
                  {weak ? "size for each worker" : "size", Scale::sizes}, rate_axis(), lines),
         whisker_caption});
}

/// The fastest row of each layout at the largest size.
Rows distinct_layouts(const Table& table, const Study& study) {
    Rows rows;
    std::set<std::string> seen;
    for (const size_t row : study.largest()) {
        if (seen.insert(layout_of(table, row)).second) rows.push_back(row);
    }
    return rows;
}

void add_heat_map(Section& section, const ScalingData& data, const Study& study) {
    const Table& table = data.table;
    std::vector<HeatCell> cells;
    for (const size_t row : distinct_layouts(table, study)) {
        cells.push_back({table.number(row, "ranks"), table.number(row, "threads"),
                         table.number(row, "bytes_per_second") / 1e9,
                         is_set(table, row, "oversubscribed")});
        if (const auto spread = data.spread(row, cells.back().value)) {
            cells.back().note = three_digits(spread->low) + " to " + three_digits(spread->high);
        }
    }
    // One cell may have been run on several numbers of nodes. The last drawn is the one seen.
    std::sort(cells.begin(), cells.end(),
              [](const HeatCell& a, const HeatCell& b) { return a.value < b.value; });
    const std::string subtitle = study.label + ", " + size_of(table, study.largest()[0]);
    section.figures.push_back({"layouts", heat_map({"Throughput by layout (GB/s)", subtitle},
                                                   "ranks", "threads a rank", cells)});
}

void add_phases(Section& section, const ScalingData& data, const Study& study) {
    const Table& table = data.table;
    std::vector<Bar> bars;
    for (const size_t row : distinct_layouts(table, study)) {
        std::vector<double> seconds = data.phases(row);
        if (seconds.empty()) continue;
        bars.push_back({layout_of(table, row) +
                            (is_set(table, row, "oversubscribed") ? ", oversubscribed" : ""),
                        std::move(seconds)});
    }
    if (bars.empty()) return;
    const std::string subtitle = study.label + ", " + size_of(table, study.largest()[0]);
    section.figures.push_back({"phases",
                               phase_chart({"Time by phase and ranks × threads", subtitle}, bars),
                               "The mean over the ranks, in the median run."});
    for (Bar& bar : bars) {
        bar.parts.resize(usual_phases);
        for (double& part : bar.parts) part = std::max(0.0, part);
        const double sum = std::accumulate(bar.parts.begin(), bar.parts.end(), 0.0);
        for (double& part : bar.parts) part *= 100 / sum;
    }
    section.figures.push_back(
        {"phase-shares", bar_chart({"Share of time by phase and ranks × threads", subtitle},
                                   "share of a rank's time (%)", phase_names(), bars)});
}

Table readable_rows(const ScalingData& data, const Rows& rows) {
    const Table& table = data.table;
    const bool many_files = values_of(table, rows, "file").size() > 1;
    Table readable{"every configuration"};
    for (const size_t row : rows) {
        const double serial = table.number(row, "karp_flatt");
        const bool baseline = std::isnan(serial) && table.number(row, "speedup") == 1;
        const auto spread = data.spread(row, data.gigabytes_per_second(row));
        const size_t runs = data.runs(row);
        Record record{{"size", size_of(table, row)},
                      {"nodes", table.text(row, "nodes")},
                      {"ranks", table.text(row, "ranks")},
                      {"threads", table.text(row, "threads")},
                      {"seconds", fmt::format("{:.6f}", table.number(row, "seconds"))},
                      {"GB/s", fmt::format("{:.3f}", data.gigabytes_per_second(row))},
                      {"GB/s range",
                       spread ? fmt::format("{:.3f} to {:.3f}", spread->low, spread->high) : "-"},
                      {"runs", runs > 0 ? std::to_string(runs) : "-"},
                      {"speedup", fmt::format("{:.2f}", table.number(row, "speedup"))},
                      {"efficiency", percent(table.number(row, "efficiency"))},
                      {"Karp-Flatt", std::isnan(serial) ? "-" : fmt::format("{:.3f}", serial)},
                      {"note", baseline ? "baseline" : ""}};
        if (is_set(table, row, "oversubscribed")) {
            record.back().value =
                std::string(baseline ? "baseline, oversubscribed" : "oversubscribed");
        }
        if (many_files) record.emplace_back("file", table.text(row, "file"));
        readable.add(record);
    }
    return readable;
}

Section study_section(const ScalingData& data, const Study& study) {
    const Table& table = data.table;
    Rows rows;
    for (const auto& entry : study.by_size) {
        rows.insert(rows.end(), entry.second.begin(), entry.second.end());
    }
    Section section{"scaling", "Scaling: " + study.label};
    section.notes.push_back(
        "Settings: " + settings_of(table, rows[0], [](std::string_view) { return true; }) + ".");
    const std::set<std::string> baselines = values_of(table, rows, "baseline");
    section.notes.push_back("Baseline: " + join({baselines.begin(), baselines.end()}, "; or ") +
                            (values_of(table, rows, "file").size() > 1
                                 ? ". Where jobs repeat a configuration, the fastest counts."
                                 : "."));
    section.notes.emplace_back(
        "Figures are medians; a range spans the slowest and the fastest run.");
    section.tables.push_back(readable_rows(data, rows));
    add_curves(section, data, study);
    add_throughput_by_size(section, data, study);
    add_heat_map(section, data, study);
    add_phases(section, data, study);
    return section;
}

/// The plots that bear the summary out. Other series have their curves in the overview.
void choose_leading_figures(Section& section, const Study& study, bool is_alone) {
    // A grid of ranks and threads has plots for each size.
    for (const std::string& suffix :
         {std::string(), "-" + std::to_string(study.by_size.rbegin()->first)}) {
        section.lead_with("speedup" + suffix);
        if (is_alone) section.lead_with("efficiency" + suffix);
    }
    if (is_alone) section.lead_with("layouts");
    section.lead_with("phase-shares");
}

Section overview_section(const ScalingData& data, const std::vector<Study>& studies) {
    const Table& table = data.table;
    std::vector<Series> rates;
    std::vector<Series> efficiencies;
    for (const Study& study : studies) {
        rates.push_back({study.label + ", " + size_of(table, study.largest()[0])});
        efficiencies.push_back(rates.back());
        for (const size_t row : study.largest()) {
            rates.back().points.push_back(point_of(data, row, "bytes_per_second", 1e-9));
            efficiencies.back().points.push_back(point_of(data, row, "efficiency", 100));
        }
    }
    return {.name = "overview",
            .title = "Scaling: every series",
            .tables = {findings_table(data, studies)},
            .figures = {
                {"throughput",
                 xy_chart({"Throughput at the largest size"}, workers_axis(), rate_axis(), rates),
                 "A line follows the fastest layout for each number of workers. A whisker spans "
                 "the slowest and the fastest run.",
                 true},
                {"efficiency",
                 xy_chart({"Parallel efficiency at the largest size"}, workers_axis(),
                          efficiency_axis(), efficiencies),
                 "Each series is measured against its own baseline.", true}}};
}

}  // namespace

void check_speedup(const Table& table) {
    for (size_t row = 0; row < table.rows.size(); ++row) {
        const auto require = [&](std::string_view column, double least, double most) {
            const double value = table.number(row, column);
            if (value >= least && value <= most) return;
            throw Error(
                ErrorKind::damaged,
                fmt::format("row {} of table 'speedup' has {} = {}", row + 1, column, value),
                "give a file that simeck-mpi wrote");
        };
        for (const char* column : {"nodes", "ranks", "threads"}) require(column, 1, 1e9);
        for (const char* column : {"bytes", "seconds", "bytes_per_second"}) {
            require(column, 0, 1e18);
        }
        for (const char* column : {"weak", "oversubscribed"}) require(column, 0, 1);
        for (const char* column : {"chunk_size", "min_seconds", "max_seconds"}) {
            if (table.has(column)) require(column, 0, 1e18);
        }
    }
}

void add_scaling(Report& report, const Results& merged) {
    const ScalingData data(merged);
    const Table& speedup = data.table;
    const std::vector<Study> studies = studies_in(speedup);
    Rows firsts;
    firsts.reserve(studies.size());
    for (const Study& study : studies) firsts.push_back(study.largest()[0]);
    for (const char* setting : {"cpu", "build", "compiler", "program_version", "mpi"}) {
        const std::set<std::string> values = values_of(speedup, firsts, setting);
        if (values.size() < 2) continue;
        std::vector<std::string> quoted;
        quoted.reserve(values.size());
        for (const std::string& value : values) quoted.push_back(quote(value));
        report.warnings.push_back(
            fmt::format("the files differ in {} ({}), so they stay separate series with no speedup "
                        "between them",
                        setting, join(quoted, ", ")));
    }
    if (studies.size() > 1) report.sections.push_back(overview_section(data, studies));
    const Study& lead = leading_study(data, studies);
    for (const Study& study : studies) {
        report.sections.push_back(study_section(data, study));
        if (&study == &lead)
            choose_leading_figures(report.sections.back(), study, studies.size() == 1);
    }
    report.findings = scaling_findings(data, lead, studies);
    report.cautions = scaling_cautions(data);
}

}  // namespace simeck
