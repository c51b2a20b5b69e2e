#include "study/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "study/report/sections.hpp"
#include "study/speedup.hpp"

namespace simeck {
namespace {

constexpr size_t most_rank_bars = 32;

/// Adds rows to `merged`, which gains any column it lacks. A cell that nobody gave is empty text.
void append(Table& merged, const Table& table, const Record& constants) {
    const auto column_named = [&](const std::string& name) {
        if (!merged.has(name)) merged.columns.push_back(name);
        return static_cast<size_t>(std::find(merged.columns.begin(), merged.columns.end(), name) -
                                   merged.columns.begin());
    };
    std::vector<size_t> places;
    for (const std::string& column : table.columns) places.push_back(column_named(column));
    for (const Field& field : constants) places.push_back(column_named(field.name));
    for (std::vector<Cell>& row : merged.rows) row.resize(merged.columns.size(), std::string());
    for (const std::vector<Cell>& cells : table.rows) {
        std::vector<Cell>& row = merged.rows.emplace_back(merged.columns.size(), std::string());
        for (size_t i = 0; i < places.size(); ++i) {
            row[places[i]] = i < cells.size() ? cells[i] : constants[i - cells.size()].value;
        }
    }
}

void merge(Results& merged, const ReportInput& source) {
    for (const Table& table : source.results.tables) {
        if (table.rows.empty()) continue;
        Record constants{{"file", source.path}};
        if (table.name == "speedup") {
            check_speedup(table);
            // A machine that is not named matches no other.
            constants.emplace_back("cpu", source.text("cpu", "unknown CPU of " + source.path));
            for (const char* field : {"build", "compiler", "program_version", "mpi", "host"}) {
                constants.emplace_back(field, source.text(field));
            }
        } else if (table.name == "phases") {
            // This throws for a bad row now, while the error can still name its file.
            for (size_t row = 0; row < table.rows.size(); ++row) mean_phases(table, {row});
        }
        if (merged.table(table.name) == nullptr) merged.tables.push_back({table.name});
        for (Table& target : merged.tables) {
            if (target.name == table.name) append(target, table, constants);
        }
    }
}

Finding container_finding(const ReportInput& source, const Table& timing,
                          const std::vector<size_t>& rows) {
    double bytes = 0;
    double seconds = 0;
    for (const size_t row : rows) {
        bytes += timing.number(row, "bytes");
        seconds = std::max(seconds, timing.number(row, "total_s"));
    }
    const auto phase = largest_phase(mean_phases(timing, rows));
    if (!phase || seconds <= 0) return {"Container", source.path, " holds no timings."};
    return {"Container", source.path + ": " + three_digits(bytes / seconds / 1e9) + " GB/s",
            fmt::format(" on {}. The longest phase is {} ({}), with {} of a rank's time.",
                        count_of(rows.size(), "rank"), phase->name, phase->meaning,
                        percent(phase->share))};
}

Section container_section(const ReportInput& source) {
    Section section{"container", "Container: " + source.path};
    const Table* timing = source.results.table("timing");
    if (timing == nullptr || timing->rows.empty()) {
        section.notes.push_back("Encrypted with " + source.text("cipher") +
                                ". It holds no timings.");
        section.findings = {{"Container", source.path, " holds no timings."}};
        return section;
    }
    section.notes.push_back("Encrypted with " + source.text("cipher") + " by " +
                            count_of(timing->rows.size(), "rank") +
                            ". Times are in seconds, and are not authenticated.");
    section.tables.push_back(*timing);
    std::vector<size_t> rows(timing->rows.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<Bar> bars;
    if (rows.size() > most_rank_bars) bars.push_back({"mean of all", mean_phases(*timing, rows)});
    for (size_t row = 0; row < rows.size(); row += divide_up(rows.size(), most_rank_bars)) {
        bars.push_back({"rank " + timing->text(row, "rank"), mean_phases(*timing, {row})});
    }
    section.figures.push_back({"phases", phase_chart({"Time by phase", source.path}, bars)});
    section.lead_with("phases");
    section.findings = {container_finding(source, *timing, rows)};
    return section;
}

/// A section for what is not merged with other files. Tables without a plot are shown as they are.
void add_own_section(std::vector<Section>& sections, const ReportInput& source) {
    const Table* bench = source.results.table("bench");
    Section section{"tables", "Tables: " + source.path};
    std::vector<std::string> shown{"speedup", "phases", "samples"};
    if (source.kind() == "analyze") {
        sections.push_back(analysis_section(source));
        return;
    }
    if (source.kind() == "container") {
        section = container_section(source);
        shown.emplace_back("timing");
    } else if (bench != nullptr && !bench->rows.empty()) {
        section = bench_section(source, *bench);
        shown.emplace_back("bench");
    }
    for (const Table& table : source.results.tables) {
        if (std::count(shown.begin(), shown.end(), table.name) == 0 && !table.rows.empty()) {
            section.details.push_back(table);
        }
    }
    if (!section.notes.empty() || !section.details.empty()) sections.push_back(section);
}

Section sources_section(const std::vector<ReportInput>& sources) {
    Section section{"sources", "Sources"};
    Table summary{"sources"};
    for (const ReportInput& source : sources) {
        summary.add({{"file", source.path},
                     {"kind", source.kind()},
                     {"date", source.text("date")},
                     {"host", source.text("host")},
                     {"cpu", source.text("cpu")}});
        Table attributes{"how " + source.path + " was made"};
        for (const Field& field : source.results.fields) {
            attributes.add({{"attribute", field.name}, {"value", to_text(field.value)}});
        }
        section.details.push_back(std::move(attributes));
    }
    section.tables.push_back(std::move(summary));
    return section;
}

}  // namespace

Report make_report(const std::vector<ReportInput>& sources) {
    Report report;
    std::vector<Section> own;
    Results merged;
    for (const ReportInput& source : sources) {
        try {
            merge(merged, source);
            add_own_section(own, source);
        } catch (const Error& error) {
            throw error.with_cause(quote(source.path) + " is damaged: " + error.what());
        }
        const Table* speedup = source.results.table("speedup");
        if (source.kind() == "scale" && (speedup == nullptr || speedup->rows.empty())) {
            report.warnings.push_back(quote(source.path) + " holds no finished measurement");
        } else if (source.text("complete") == "false") {
            report.warnings.push_back(
                quote(source.path) +
                " is from a study that was cut short, and lacks some configurations");
        }
    }
    for (Table& table : merged.tables) {
        if (table.name != "speedup") continue;
        compute_speedup(table);
        add_scaling(report, merged);
    }
    report.sections.insert(report.sections.end(), own.begin(), own.end());
    report.sections.push_back(sources_section(sources));
    summarize(report, sources);
    std::map<std::string, int> seen;
    for (Section& section : report.sections) {
        if (const int count = ++seen[section.name]; count > 1) {
            section.name += std::to_string(count);
        }
    }
    report.data = std::move(merged.tables);
    return report;
}

}  // namespace simeck
