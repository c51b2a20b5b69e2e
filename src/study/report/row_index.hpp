#pragma once

#include <map>

#include "study/report/studies.hpp"

namespace simeck {

/// Finds the rows of a merged `samples` or `phases` table that belong to a row of `speedup`.
class RowIndex {
public:
    /// `other` may be null, and then has no rows.
    RowIndex(const Table& speedup, const Table* other) : speedup_(speedup) {
        if (other == nullptr) return;
        std::vector<std::string_view> keys{"file", "bytes", "nodes", "ranks", "threads"};
        keys.insert(keys.end(), speedup_settings.begin(), speedup_settings.end());
        std::vector<std::string_view> theirs;
        for (const std::string_view key : keys) {
            // A rank's own share of the bytes may stand where the total would.
            const bool is_total = key == "bytes" && other->has("total_bytes");
            if (!speedup.has(key) || !(is_total || other->has(key))) continue;
            columns_.push_back(key);
            theirs.push_back(is_total ? "total_bytes" : key);
        }
        for (size_t row = 0; row < other->rows.size(); ++row) {
            rows_[key_of(*other, row, theirs)].push_back(row);
        }
    }

    [[nodiscard]] Rows of(size_t speedup_row) const {
        const auto found = rows_.find(key_of(speedup_, speedup_row, columns_));
        return found != rows_.end() ? found->second : Rows();
    }

private:
    static std::vector<std::string> key_of(const Table& table, size_t row,
                                           const std::vector<std::string_view>& columns) {
        std::vector<std::string> key;
        key.reserve(columns.size());
        for (const std::string_view column : columns) key.push_back(table.text(row, column));
        return key;
    }

    const Table& speedup_;
    std::vector<std::string_view> columns_;
    std::map<std::vector<std::string>, Rows> rows_;
};

}  // namespace simeck
