#include "study/report/scaling_data.hpp"

#include <algorithm>

namespace simeck {
namespace {

constexpr double good_efficiency = 0.8;
/// A gap between the slowest and the fastest run, as a share of the median throughput.
constexpr double wide_spread = 0.25;

/// One study at one size. An oversubscribed row says nothing about scaling, so it counts only
/// where there is no other.
struct Curve {
    /// From the fewest workers up.
    Rows rows;
    /// The fastest of them for each number of workers.
    Rows steps;
    size_t best = 0;
    /// The first step whose efficiency is not good.
    std::optional<size_t> fall;

    Curve(const Table& table, const Rows& group) : rows(group) {
        std::erase_if(rows, [&](size_t row) { return is_set(table, row, "oversubscribed"); });
        if (rows.empty()) rows = {group[0]};
        const auto rate = [&](size_t row) { return table.number(row, "bytes_per_second"); };
        best = rows[0];
        for (const size_t row : rows) {
            if (steps.empty() || workers_of(table, row) > workers_of(table, steps.back())) {
                steps.push_back(row);
            }
            if (rate(row) > rate(steps.back())) steps.back() = row;
            if (rate(row) > rate(best)) best = row;
        }
        for (size_t step = 1; step < steps.size() && !fall; ++step) {
            if (table.number(steps[step], "efficiency") < good_efficiency) fall = step;
        }
    }
};

/// At the largest size that compares worker counts: a study that was cut short may end on a
/// baseline.
Curve curve_of(const Table& table, const Study& study) {
    for (auto size = study.by_size.rbegin(); size != study.by_size.rend(); ++size) {
        if (Curve curve(table, size->second); curve.steps.size() > 1) return curve;
    }
    return {table, study.largest()};
}

std::string workers_in(const Table& table, size_t row) {
    return count_of(static_cast<uint64_t>(workers_of(table, row)), "worker");
}

std::string layout_in_words(const Table& table, size_t row) {
    const auto counted = [&](const char* column, const char* one) {
        return count_of(static_cast<uint64_t>(table.number(row, column)), one);
    };
    return counted("ranks", "rank") + " × " + counted("threads", "thread") +
           (table.number(row, "nodes") > 1 ? " on " + counted("nodes", "node") : "");
}

std::string efficiency_of(const ScalingData& data, size_t row) {
    const double efficiency = data.table.number(row, "efficiency");
    const auto spread = data.spread(row, efficiency);
    return percent(efficiency) +
           (spread ? " (" + percent(spread->low) + " to " + percent(spread->high) + ")" : "");
}

std::string rate_of(const ScalingData& data, size_t row, const char* unit) {
    const double rate = data.gigabytes_per_second(row);
    const auto spread = data.spread(row, rate);
    return three_digits(rate) + unit +
           (spread ? " (" + three_digits(spread->low) + " to " + three_digits(spread->high) + ")"
                   : "");
}

Finding best_layout(const ScalingData& data, const Curve& curve, const std::string& series) {
    const Table& table = data.table;
    Finding finding{"Best layout",
                    layout_in_words(table, curve.best) + ": " + rate_of(data, curve.best, " GB/s"),
                    fmt::format(" for {}, with {}.", size_of(table, curve.best), series)};
    const auto best = data.spread(curve.best, data.gigabytes_per_second(curve.best));
    for (const size_t row : curve.rows) {
        const auto other = data.spread(row, data.gigabytes_per_second(row));
        if (!best || !other || other->high < best->low ||
            layout_of(table, row) == layout_of(table, curve.best)) {
            continue;
        }
        finding.rest += fmt::format(" Its runs overlap those of {}, which may be as fast.",
                                    layout_in_words(table, row));
        break;
    }
    return finding;
}

Finding efficiency_finding(const ScalingData& data, const Curve& curve) {
    const Table& table = data.table;
    if (curve.steps.size() < 2) {
        return {"Efficiency", "Unknown",
                ": it takes two numbers of workers, each with a CPU for every worker."};
    }
    const std::string baseline = " The baseline is " + table.text(curve.best, "baseline") + ".";
    if (!curve.fall) {
        const size_t last = curve.steps.back();
        return {"Efficiency", "Holds up to " + workers_in(table, last),
                fmt::format(", the most measured with a CPU each, where it is {}.{}",
                            efficiency_of(data, last), baseline)};
    }
    const size_t row = curve.steps[*curve.fall];
    const size_t before = curve.steps[*curve.fall - 1];
    const std::string from =
        *curve.fall == 1
            ? ""
            : fmt::format(" from {} at {}", efficiency_of(data, before), workers_in(table, before));
    return {"Efficiency",
            fmt::format("Falls below {} at {}", percent(good_efficiency), workers_in(table, row)),
            fmt::format(", to {}{}.{}", efficiency_of(data, row), from, baseline)};
}

struct Limit {
    LargestPhase phase;
    size_t row = 0;
    /// Whether the share is of the time lost against the ideal, rather than of all the time.
    bool is_loss = false;
};

/// Where efficiency falls, the phase that grew most beyond its ideal. Else the longest one.
std::optional<Limit> limit_of(const ScalingData& data, const Curve& curve) {
    const Table& table = data.table;
    const size_t row = curve.fall ? curve.steps[*curve.fall] : curve.best;
    const size_t baseline = curve.rows[0];
    std::vector<double> seconds = data.phases(row);
    const std::vector<double> at_baseline = data.phases(baseline);
    const bool is_loss = curve.fall && !at_baseline.empty();
    const auto load = [&](size_t at) { return table.number(at, "bytes") / workers_of(table, at); };
    for (size_t i = 0; is_loss && i < std::min(seconds.size(), at_baseline.size()); ++i) {
        seconds[i] -= at_baseline[i] * load(row) / load(baseline);
    }
    const auto phase = largest_phase(seconds);
    if (!phase) return {};
    return Limit{*phase, row, is_loss};
}

Finding limit_finding(const ScalingData& data, const Curve& curve) {
    const auto limit = limit_of(data, curve);
    if (!limit) return {"Limiting phase", "Unknown", ": no phases were stored."};
    return {"Limiting phase", limit->phase.name,
            fmt::format(
                " ({}) takes {} of {} with {}.", limit->phase.meaning, percent(limit->phase.share),
                limit->is_loss ? "the time that is lost against the ideal" : "a rank's time",
                layout_in_words(data.table, limit->row))};
}

}  // namespace

const Study& leading_study(const ScalingData& data, const std::vector<Study>& studies) {
    const auto merit = [&](const Study& study) {
        const Curve curve = curve_of(data.table, study);
        return std::pair(curve.steps.size() > 1, data.gigabytes_per_second(curve.best));
    };
    return *std::max_element(studies.begin(), studies.end(),
                             [&](const Study& a, const Study& b) { return merit(a) < merit(b); });
}

std::vector<Finding> scaling_findings(const ScalingData& data, const Study& lead,
                                      const std::vector<Study>& studies) {
    const Curve curve = curve_of(data.table, lead);
    const auto is_main = [](std::string_view setting) {
        return setting == "cipher" || setting == "mode" || setting == "io" || setting == "mac";
    };
    const std::string series =
        studies.size() == 1 ? settings_of(data.table, curve.best, is_main) : lead.label;
    std::vector<Finding> findings = {best_layout(data, curve, series),
                                     efficiency_finding(data, curve), limit_finding(data, curve)};
    if (studies.size() == 1) return findings;
    const auto falls = std::count_if(studies.begin(), studies.end(), [&](const Study& study) {
        return &study != &lead && curve_of(data.table, study).fall;
    });
    findings.push_back(
        {"Other series",
         fmt::format("Efficiency falls below {} in {} of {}", percent(good_efficiency), falls,
                     studies.size() - 1),
         ". \"Scaling: every series\" gives the best layout and the limit of each."});
    return findings;
}

Table findings_table(const ScalingData& data, const std::vector<Study>& studies) {
    const Table& table = data.table;
    Table findings{"every series"};
    for (const Study& study : studies) {
        const Curve curve = curve_of(table, study);
        const size_t row = curve.steps[curve.fall.value_or(curve.steps.size() - 1)];
        const auto limit = limit_of(data, curve);
        findings.add(
            {{"series", study.label},
             {"size", size_of(table, curve.best)},
             {"best layout", layout_of(table, curve.best)},
             {"GB/s", rate_of(data, curve.best, "")},
             {"efficiency",
              curve.steps.size() < 2
                  ? "unknown"
                  : fmt::format("{} {} at {}", curve.fall ? "falls to" : "holds,",
                                percent(table.number(row, "efficiency")), workers_in(table, row))},
             {"limit", limit ? limit->phase.name : ""}});
    }
    return findings;
}

std::vector<std::string> scaling_cautions(const ScalingData& data) {
    const Table& table = data.table;
    std::vector<std::string> cautions;
    const auto caution = [&](const std::string& what, const auto& applies) {
        size_t count = 0;
        for (size_t row = 0; row < table.rows.size(); ++row) count += applies(row) ? 1 : 0;
        if (count == 0) return;
        cautions.push_back(fmt::format("in {} of {}, {}", count,
                                       count_of(table.rows.size(), "configuration"), what));
    };
    caution("there were more workers than CPUs, which says nothing about scaling",
            [&](size_t row) { return is_set(table, row, "oversubscribed"); });
    caution(fmt::format("the runs spread over more than {} of their median; use a quieter machine "
                        "or a larger --size",
                        percent(wide_spread)),
            [&](size_t row) {
                const auto spread = data.spread(row, 1);
                return spread && spread->high - spread->low > wide_spread;
            });
    caution("only one run was timed, so the spread is unknown",
            [&](size_t row) { return !data.spread(row, 1); });
    caution("the output was not synced, so the page cache may have been timed instead of the disk",
            [&](size_t row) {
                return text_in(table, row, "mode") == "file" &&
                       text_in(table, row, "sync") == "false";
            });
    return cautions;
}

}  // namespace simeck
