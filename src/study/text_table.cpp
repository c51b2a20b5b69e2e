#include "study/text_table.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "core/text.hpp"

namespace simeck {
namespace {

std::string shown(const Cell& cell) {
    if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "yes" : "no";
    const auto* real = std::get_if<double>(&cell);
    if (real == nullptr) return escape(to_text(cell));
    if (std::isnan(*real)) return "-";
    const bool large = std::abs(*real) >= 9999.5 && std::abs(*real) < 1e15;
    return large ? fmt::format("{:.0f}", *real) : fmt::format("{:.4g}", *real);
}

size_t characters_in(const std::string& utf8) {
    return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string to_text(const Table& table) {
    std::vector<std::vector<std::string>> lines(table.rows.size() + 1);
    for (size_t column = 0; column < table.columns.size(); ++column) {
        lines[0].push_back(escape(table.columns[column]));
        for (size_t row = 0; row < table.rows.size(); ++row) {
            lines[row + 1].push_back(shown(table.rows[row][column]));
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
