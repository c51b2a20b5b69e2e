#pragma once

// Sorts the rows of a merged `speedup` table into studies, and puts them into words.

#include <fmt/core.h>

#include <functional>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "study/speedup.hpp"

namespace simeck {

using Rows = std::vector<size_t>;

/// The comparable groups that differ only in size.
struct Study {
    std::string label;
    std::map<uint64_t, Rows> by_size;

    [[nodiscard]] const Rows& largest() const { return by_size.rbegin()->second; }
};

inline bool is_set(const Table& table, size_t row, std::string_view column) {
    return table.number(row, column) != 0;
}

inline std::string text_in(const Table& table, size_t row, std::string_view column) {
    return table.has(column) ? table.text(row, column) : "";
}

/// A setting in words, or nothing where the row lacks it.
inline std::string setting_of(const Table& table, size_t row, std::string_view setting) {
    std::string value = text_in(table, row, setting);
    if (value.empty()) return value;
    const std::string mode = text_in(table, row, "mode");
    if (mode == "compute" || mode == "scatter") {
        // These touch no file, and the mode implies the data path.
        if (setting == "io" || setting == "sync" || setting == "cache" || setting == "direct_io")
            return "";
        if (setting == "mode") return mode == "compute" ? "in memory" : "scatter and gather";
    }
    if (setting == "mode" && mode == "file") return "on a file";
    if (setting == "mac") return value == "none" ? "no MAC" : value + " MAC";
    if (setting == "weak") return is_set(table, row, setting) ? "weak scaling" : "strong scaling";
    if (setting == "sync") return value == "true" ? "with fsync" : "no fsync";
    if (setting == "direct_io") return "direct I/O " + value;
    if (setting == "chunk_size") {
        return format_size(static_cast<uint64_t>(table.number(row, setting))) + " chunks";
    }
    if (setting == "program_version") return "version " + value;
    const bool plain = setting == "cipher" || setting == "isa" || setting == "cpu" ||
                       setting == "compiler" || setting == "mpi";
    return plain ? value : fmt::format("{} {}", setting, value);
}

inline std::string settings_of(const Table& table, size_t row,
                               const std::function<bool(std::string_view)>& wanted) {
    std::vector<std::string> words;
    for (const std::string_view setting : speedup_settings) {
        std::string text = setting_of(table, row, setting);
        if (!text.empty() && wanted(setting)) words.push_back(std::move(text));
    }
    return join(words, ", ");
}

inline std::set<std::string> values_of(const Table& table, const Rows& rows,
                                       std::string_view column) {
    std::set<std::string> values;
    for (const size_t row : rows) values.insert(text_in(table, row, column));
    return values;
}

/// Each is labelled by its cipher, and by whatever else tells it from the others.
inline std::vector<Study> studies_in(const Table& table) {
    std::vector<Study> studies;
    std::map<std::vector<std::string>, size_t> study_of_settings;
    Rows firsts;
    for (const Rows& group : comparable_groups(table)) {
        const auto [entry, is_new] =
            study_of_settings.try_emplace(settings_key(table, group[0]), studies.size());
        if (is_new) {
            studies.emplace_back();
            firsts.push_back(group[0]);
        }
        studies[entry->second].by_size[problem_size_of(table, group[0])] = group;
    }
    for (size_t i = 0; i < studies.size(); ++i) {
        studies[i].label = settings_of(table, firsts[i], [&](std::string_view setting) {
            return setting == "cipher" || values_of(table, firsts, setting).size() > 1;
        });
    }
    return studies;
}

inline std::string size_of(const Table& table, size_t row) {
    return format_size(problem_size_of(table, row)) +
           (is_set(table, row, "weak") ? " a worker" : "");
}

inline std::string layout_of(const Table& table, size_t row) {
    const std::string nodes = table.text(row, "nodes");
    return table.text(row, "ranks") + " × " + table.text(row, "threads") +
           (nodes == "1" ? "" : " on " + nodes + " nodes");
}

}  // namespace simeck
