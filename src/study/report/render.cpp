#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "study/report/chart.hpp"
#include "study/report/report.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

constexpr size_t most_open_rows = 24;
constexpr size_t most_page_rows = 2000;

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>simeck-mpi report</title>
<style>
body { max-width: 1104px; margin: 0 auto; padding: 24px 20px 64px; color: #1f2328; background: #fff;
       font: 15px/1.5 Helvetica, Arial, 'Liberation Sans', sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 28px; margin: 12px 0; }
h2 { font-size: 20px; margin: 44px 0 10px; padding-bottom: 6px; border-bottom: 1px solid #d1d9e0; }
p { max-width: 56em; margin: 6px 0; }
a { color: #0b5cad; text-decoration: none; }
.warning { max-width: none; padding: 8px 14px; border-left: 4px solid #bf8700; background: #fff8c5; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 440px), 1fr));
           gap: 16px; margin: 16px 0; }
figure { margin: 0; border: 1px solid #d1d9e0; border-radius: 6px; break-inside: avoid; }
figure svg { display: block; width: 100%; height: auto; }
figcaption { padding: 0 16px 12px; font-size: 13px; color: #59636e; }
.table { overflow-x: auto; margin: 14px 0; }
table { border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 11px; text-align: left; vertical-align: top; white-space: nowrap;
         border-bottom: 1px solid #e3e6ea; }
th { border-bottom: 1px solid #59636e; }
td.long { white-space: normal; min-width: 22em; }
.number { text-align: right; }
td.flag { color: #b42318; font-weight: 600; }
summary { cursor: pointer; color: #0b5cad; margin: 6px 0; }
</style>
<h1>simeck-mpi report</h1>
)";

/// Rounded tables hold their numbers as text.
bool holds_numbers(const Table& table, size_t column) {
    return std::all_of(table.rows.begin(), table.rows.end(), [&](const std::vector<Cell>& row) {
        const std::string text = shown(row[column]);
        const bool is_date = text.find(':') != std::string::npos;
        return text.empty() || (text.find_first_of("0123456789-<") == 0 && !is_date);
    });
}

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
        for (const std::string* text : texts) width = std::max(width, text->size());
        for (std::string* text : texts) text->insert(0, width - text->size(), ' ');
    }
    return table;
}

std::string html_table(const Table& table, bool folded) {
    std::vector<std::string_view> classes;
    std::string html = R"(<div class="table"><table><tr>)";
    for (size_t column = 0; column < table.columns.size(); ++column) {
        classes.emplace_back(holds_numbers(table, column) ? R"( class="number")" : "");
        html += fmt::format("<th{}>{}</th>", classes.back(), markup_text(table.columns[column]));
    }
    for (size_t row = 0; row < std::min(table.rows.size(), most_page_rows); ++row) {
        html += "</tr>\n<tr>";
        for (size_t column = 0; column < table.columns.size(); ++column) {
            const std::string text = shown(table.rows[row][column]);
            std::string_view style = text.size() > 60 ? R"( class="long")" : classes[column];
            if (text == "FAIL" || text == "oversubscribed") style = R"( class="flag")";
            html += fmt::format("<td{}>{}</td>", style, markup_text(text));
        }
    }
    html += "</tr></table></div>\n";
    if (table.rows.size() > most_page_rows) {
        html +=
            fmt::format("<p>These are the first {} rows; --csv writes all.</p>\n", most_page_rows);
    }
    if (!folded) return html;
    return fmt::format("<details><summary>Table: {}</summary>{}</details>\n",
                       markup_text(table.name), html);
}

std::string html_section(const Section& section) {
    std::string html = fmt::format("<section id=\"{}\">\n<h2>{}</h2>\n", markup_text(section.name),
                                   markup_text(section.title));
    for (const std::string& note : section.notes) html += "<p>" + markup_text(note) + "</p>\n";
    std::string folded;
    for (const Table& table : section.tables) {
        const bool fold = table.rows.size() > most_open_rows && !section.figures.empty();
        (fold ? folded : html) += html_table(table, fold);
    }
    for (const Table& table : section.details) folded += html_table(table, true);
    html += R"(<div class="figures">)";
    for (const Figure& figure : section.figures) {
        html += "<figure>" + figure.svg;
        if (!figure.caption.empty()) {
            html += "<figcaption>" + markup_text(figure.caption) + "</figcaption>";
        }
        html += "</figure>\n";
    }
    return html + "</div>\n" + folded + "</section>\n";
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
    return join(blocks, "\n");
}

std::string to_html(const Report& report) {
    std::string html(page_head);
    html += "<nav><ul>\n";
    for (const Section& section : report.sections) {
        html += fmt::format("<li><a href=\"#{}\">{}</a></li>\n", markup_text(section.name),
                            markup_text(section.title));
    }
    html += "</ul></nav>\n";
    for (const std::string& warning : report.warnings) {
        html += R"(<p class="warning"><b>Warning:</b> )" + markup_text(warning) + ".</p>\n";
    }
    for (const Section& section : report.sections) html += html_section(section);
    return html + "</html>\n";
}

std::string to_csv(const Table& table) {
    std::string csv = csv_line(table.columns);
    for (const std::vector<Cell>& row : table.rows) csv += csv_line(row);
    return csv;
}

}  // namespace simeck
