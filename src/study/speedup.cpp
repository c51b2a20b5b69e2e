#include "study/speedup.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "core/base/units.hpp"

namespace simeck {
namespace {

void set_cell(Table& table, size_t row, std::string_view column, Cell value) {
    const auto found = std::find(table.columns.begin(), table.columns.end(), column);
    const auto index = static_cast<size_t>(found - table.columns.begin());
    if (found == table.columns.end()) table.columns.emplace_back(column);
    table.rows[row].resize(table.columns.size());
    table.rows[row][index] = std::move(value);
}

}  // namespace

std::vector<std::string> settings_key(const Table& table, size_t row) {
    std::vector<std::string> key;
    for (const std::string_view setting : speedup_settings) {
        if (table.has(setting)) key.push_back(table.text(row, setting));
    }
    return key;
}

std::vector<uint64_t> counts_up_to(uint64_t most, uint64_t dense) {
    std::vector<uint64_t> counts;
    for (uint64_t count = 1; count < most; count += count < dense ? 1 : count) {
        counts.push_back(count);
    }
    counts.push_back(most);
    return counts;
}

double workers_of(const Table& table, size_t row) {
    return table.number(row, "ranks") * table.number(row, "threads");
}

uint64_t problem_size_of(const Table& table, size_t row) {
    const bool weak = table.number(row, "weak") != 0;
    return static_cast<uint64_t>(table.number(row, "bytes") / (weak ? workers_of(table, row) : 1));
}

std::string configuration_of(const Table& table, size_t row) {
    const auto count = [&](const char* column) { return uint64_t(table.number(row, column)); };
    const uint64_t ranks = count("ranks");
    return count_of(count("nodes"), "node") + ", " + count_of(ranks, "rank") + ", " +
           count_of(count("threads"), "thread") + (ranks > 1 ? " each" : "");
}

std::vector<std::vector<size_t>> comparable_groups(const Table& table) {
    std::vector<std::vector<size_t>> groups;
    std::map<std::vector<std::string>, size_t> group_of_key;
    for (size_t row = 0; row < table.rows.size(); ++row) {
        std::vector<std::string> key = settings_key(table, row);
        key.push_back(std::to_string(problem_size_of(table, row)));
        const auto [entry, is_new] = group_of_key.try_emplace(std::move(key), groups.size());
        if (is_new) groups.emplace_back();
        groups[entry->second].push_back(row);
    }
    const auto order = [&](size_t row) {
        return std::tuple(workers_of(table, row), table.number(row, "nodes"),
                          table.number(row, "ranks"), -table.number(row, "bytes_per_second"), row);
    };
    for (std::vector<size_t>& group : groups) {
        std::sort(group.begin(), group.end(),
                  [&](size_t a, size_t b) { return order(a) < order(b); });
    }
    return groups;
}

void compute_speedup(Table& table) {
    for (const std::vector<size_t>& group : comparable_groups(table)) {
        const size_t baseline = group.front();
        const double baseline_rate = table.number(baseline, "bytes_per_second");
        for (const size_t row : group) {
            // A ratio of rates is the speedup of a strong study and the scaled one of a weak study.
            const double speedup = table.number(row, "bytes_per_second") / baseline_rate;
            const double ideal = workers_of(table, row) / workers_of(table, baseline);
            const double serial = ideal > 1 ? (ideal / speedup - 1) / (ideal - 1) : std::nan("");
            set_cell(table, row, "speedup", speedup);
            set_cell(table, row, "efficiency", speedup / ideal);
            set_cell(table, row, "karp_flatt", serial);
            set_cell(table, row, "baseline", configuration_of(table, baseline));
        }
    }
}

}  // namespace simeck
