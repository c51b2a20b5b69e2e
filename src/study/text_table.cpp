#include "study/text_table.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace simeck {
namespace {

size_t characters_in(const std::string& utf8) {
    return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string short_number(double value, int digits) {
    if (std::isnan(value)) return "-";
    const bool whole = std::abs(value) >= std::pow(10, digits - 1) && std::abs(value) < 1e15;
    return whole ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

std::string shown(const Cell& cell) {
    if (const auto* real = std::get_if<double>(&cell)) return short_number(*real, 4);
    if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "yes" : "no";
    return to_text(cell);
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
