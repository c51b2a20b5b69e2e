#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "study/report/report.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

/// The terminal's tables put text on the left, so pad the text that is really numbers.
Table with_numbers_aligned(Table table) {
    for (size_t column = 0; column < table.columns.size(); ++column) {
        if (!holds_numbers(table, column)) continue;
        std::vector<std::string*> texts;
        for (std::vector<Cell>& row : table.rows) {
            if (auto* text = std::get_if<std::string>(&row[column])) texts.push_back(text);
        }
        if (texts.empty()) continue;
        texts.push_back(&table.columns[column]);
        size_t width = 0;
        for (const std::string* text : texts) width = std::max(width, characters_in(*text));
        for (std::string* text : texts) text->insert(0, width - characters_in(*text), ' ');
    }
    return table;
}

std::string csv_cell(const Cell& cell) {
    const auto* real = std::get_if<double>(&cell);
    if (real != nullptr && std::isnan(*real)) return "";
    std::string text = to_text(cell);
    if (!std::holds_alternative<std::string>(cell)) return text;
    if (!is_utf8(text)) text = escape(text);
    if (trim(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0) {
        text.insert(0, "'");
    }
    // Some locales split on semicolons.
    if (text.find_first_of("\",;\t\r\n") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + "\"";
}

template <class Cells>
std::string csv_line(const Cells& cells) {
    std::vector<std::string> fields;
    fields.reserve(cells.size());
    for (const auto& cell : cells) fields.push_back(csv_cell(cell));
    return join(fields, ",") + "\r\n";
}

}  // namespace

std::string to_text(const Report& report) {
    std::vector<std::string> blocks;
    for (const Section& section : report.sections) {
        if (section.tables.empty() && section.notes.empty()) continue;
        std::string block = "== " + escape(section.title) + "\n";
        for (const std::string& note : section.notes) block += escape(note) + "\n";
        for (const Table& table : section.tables) {
            block += "\n" + to_text(with_numbers_aligned(table));
        }
        blocks.push_back(std::move(block));
    }
    // The summary comes last, since that is what stays on the screen.
    std::string summary = "== Summary\n";
    for (const Finding& finding : report.findings) {
        summary += escape(finding.topic + ": " + finding.answer + finding.rest) + "\n";
    }
    for (const std::string& caution : report.cautions)
        summary += "Caution: " + escape(caution) + ".\n";
    blocks.push_back(std::move(summary));
    return join(blocks, "\n");
}

std::string to_csv(const Table& table) {
    std::string csv = csv_line(table.columns);
    for (const std::vector<Cell>& row : table.rows) csv += csv_line(row);
    return csv;
}

}  // namespace simeck
