#pragma once

#include <optional>

#include "study/report/row_index.hpp"
#include "study/report/sections.hpp"

namespace simeck {

/// A value in a configuration's slowest and fastest run.
struct Spread {
    double low = 0;
    double high = 0;
};

/// The merged tables of every scaling study. A row is one of `speedup`'s.
class ScalingData {
public:
    explicit ScalingData(const Results& merged)
        : table(*merged.table("speedup")),
          phases_(merged.table("phases")),
          ranks_(table, phases_),
          samples_(table, merged.table("samples")) {}

    /// Of a value that is in proportion to the speed. Nothing for a single run.
    [[nodiscard]] std::optional<Spread> spread(size_t row, double median) const {
        if (text_in(table, row, "min_seconds").empty() ||
            text_in(table, row, "max_seconds").empty()) {
            return {};
        }
        const double fastest = table.number(row, "min_seconds");
        const double slowest = table.number(row, "max_seconds");
        if (fastest <= 0 || fastest >= slowest) return {};
        const double work = median * table.number(row, "seconds");
        return Spread{work / slowest, work / fastest};
    }

    [[nodiscard]] double gigabytes_per_second(size_t row) const {
        return table.number(row, "bytes_per_second") / 1e9;
    }

    /// 0 where the file keeps no samples.
    [[nodiscard]] size_t runs(size_t row) const { return samples_.of(row).size(); }

    /// As mean_phases gives them, or none where the file keeps none.
    [[nodiscard]] std::vector<double> phases(size_t row) const {
        const Rows ranks = ranks_.of(row);
        return ranks.empty() ? std::vector<double>() : mean_phases(*phases_, ranks);
    }

    const Table& table;

private:
    const Table* phases_;
    RowIndex ranks_;
    RowIndex samples_;
};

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
