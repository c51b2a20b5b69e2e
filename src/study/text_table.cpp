#include "study/text_table.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace simeck {

size_t characters_in(const std::string& utf8) {
    return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string short_number(double value, int digits) {
    if (std::isnan(value)) return "-";
    const bool whole = std::abs(value) >= std::pow(10, digits - 1) && std::abs(value) < 1e15;
    return whole ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

std::string three_digits(double value) {
    if (!std::isfinite(value) || std::abs(value) >= 99.95) return short_number(value);
    return fmt::format("{:#.3g}", value);
}

std::string percent(double share) {
    return std::isfinite(share) ? fmt::format("{:.0f}%", 100 * share) : "-";
}

std::string shown(const Cell& cell) {
    if (const auto* real = std::get_if<double>(&cell)) return short_number(*real, 4);
    if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "yes" : "no";
    return to_text(cell);
}

bool holds_numbers(const Table& table, size_t column) {
    return std::all_of(table.rows.begin(), table.rows.end(), [&](const std::vector<Cell>& row) {
        const std::string text = shown(row[column]);
        const bool is_date = text.find(':') != std::string::npos;
        return text.empty() || (text.find_first_of("0123456789-<") == 0 && !is_date);
    });
}

std::string to_text(const Table& table) {
    std::vector<std::vector<std::string>> lines(table.rows.size() + 1);
    for (size_t column = 0; column < table.columns.size(); ++column) {
        lines[0].push_back(escape(table.columns[column]));
        for (size_t row = 0; row < table.rows.size(); ++row) {
            lines[row + 1].push_back(escape(shown(table.rows[row][column])));
        }
        size_t width = 0;
        for (const auto& line : lines) width = std::max(width, characters_in(line.back()));
        const bool is_number =
            !table.rows.empty() && (std::holds_alternative<double>(table.rows[0][column]) ||
                                    std::holds_alternative<int64_t>(table.rows[0][column]));
        for (auto& line : lines) {
            std::string& cell = line.back();
            cell.insert(is_number ? 0 : cell.size(), width - characters_in(cell), ' ');
        }
    }
    std::string text;
    for (const auto& cells : lines) {
        const std::string line = join(cells, "  ");
        text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
    }
    return text;
}

}  // namespace simeck
