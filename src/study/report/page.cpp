#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "study/report/chart.hpp"
#include "study/report/report.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

constexpr size_t most_open_rows = 24;
constexpr size_t most_page_rows = 2000;
constexpr size_t most_leading_figures = 6;

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>simeck-mpi report</title>
<style>
body { max-width: 1104px; margin: 0 auto; padding: 12px 20px 64px; color: #1f2328; background: #fff;
       font: 15px/1.5 Helvetica, Arial, 'Liberation Sans', sans-serif; overflow-wrap: anywhere; }
header { display: flex; justify-content: space-between; align-items: baseline; }
h1 { font-size: 26px; margin: 12px 0; }
h2 { font-size: 20px; margin: 32px 0 0; padding-bottom: 6px; border-bottom: 1px solid #d1d9e0; }
p { max-width: 56em; margin: 6px 0; }
a { color: #0b5cad; text-decoration: none; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 6px 24px; margin: 4px 0 16px; }
dt { font-weight: 600; }
dd { grid-column: 2; margin: 0; max-width: 60em; }
.warnings { margin: 16px 0; padding: 8px 14px; border-left: 4px solid #bf8700; background: #fff8c5; }
.warnings ul { margin: 0; padding-left: 20px; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 440px), 1fr));
           gap: 16px; margin: 16px 0; }
figure { margin: 0; border: 1px solid #d1d9e0; border-radius: 6px; break-inside: avoid; }
figure svg { display: block; width: 100%; max-width: 680px; height: auto; }
figcaption { padding: 0 16px 12px; font-size: 13px; color: #59636e; }
.table { overflow-x: auto; margin: 14px 0;
         background: linear-gradient(to left, #fff 50%, #fff0) right / 40px 100% no-repeat local,
                     linear-gradient(to left, #0003, #0000) right / 14px 100% no-repeat scroll; }
table { border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 11px; text-align: left; vertical-align: top; white-space: nowrap;
         border-bottom: 1px solid #e3e6ea; }
th { border-bottom: 1px solid #59636e; }
td.long { white-space: normal; min-width: 22em; }
.number { text-align: right; }
.flag { color: #b42318; font-weight: 600; }
summary { cursor: pointer; color: #0b5cad; padding: 6px 0; margin-left: 16px;
          list-style-position: outside; }
summary small { color: #59636e; font-weight: 400; white-space: nowrap; margin-left: 6px; }
.section { border-bottom: 1px solid #e3e6ea; }
.section[open] { padding-bottom: 16px; }
.section[open] > summary { font-weight: 600; position: sticky; top: 0; background: #fff; }
@media (max-width: 600px) {
  body { padding: 4px 10px 48px; }
  h1 { font-size: 22px; }
  dl { display: block; }
  dt { margin-top: 10px; }
  dd + dd { margin-top: 4px; }
  th, td { padding: 4px 7px; }
  td.long { min-width: 14em; }
  .section[open] > summary { position: static; }
}
@media print { ::details-content { content-visibility: visible; } }
</style>
<header><h1>simeck-mpi report</h1><a href="#contents">Contents</a></header>
)";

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
            std::string_view style = text.size() > 40 ? R"( class="long")" : classes[column];
            if (text == "FAIL" || text.ends_with("oversubscribed")) style = R"( class="flag")";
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

std::string html_figures(const std::vector<const Figure*>& figures) {
    if (figures.empty()) return {};
    std::string html = R"(<div class="figures">)";
    for (const Figure* figure : figures) {
        html += "<figure>" + figure->svg;
        if (!figure->caption.empty()) {
            html += "<figcaption>" + markup_text(figure->caption) + "</figcaption>";
        }
        html += "</figure>\n";
    }
    return html + "</div>\n";
}

std::string html_summary(const Report& report) {
    std::string html = "<dl>\n";
    std::string_view topic;
    for (const Finding& finding : report.findings) {
        if (std::exchange(topic, finding.topic) != finding.topic) {
            html += "<dt>" + markup_text(topic) + "</dt>";
        }
        html += fmt::format("<dd><b{}>{}</b>{}</dd>\n", finding.is_bad ? R"( class="flag")" : "",
                            markup_text(finding.answer), markup_text(finding.rest));
    }
    html += "</dl>\n";
    std::string items;
    for (const auto* list : {&report.warnings, &report.cautions}) {
        for (std::string item : *list) {
            if (item[0] >= 'a' && item[0] <= 'z') item[0] += 'A' - 'a';
            items += "<li>" + markup_text(item) + ".</li>\n";
        }
    }
    if (items.empty()) return html;
    return html + R"(<div class="warnings"><b>Warnings</b><ul>)" + items + "</ul></div>\n";
}

/// One line of the contents, which opens in place. `figures` are those not shown at the top.
std::string html_section(const Section& section, const std::vector<const Figure*>& figures) {
    std::vector<std::string> counts;
    if (!figures.empty()) counts.push_back(count_of(figures.size(), "plot"));
    if (const size_t tables = section.tables.size() + section.details.size(); tables > 0) {
        counts.push_back(count_of(tables, "table"));
    }
    if (counts.empty() && section.notes.empty()) return {};
    std::string html = fmt::format(
        "<details class=\"section\" id=\"{}\"><summary>{} <small>{}</small></summary>\n",
        markup_text(section.name), markup_text(section.title), join(counts, ", "));
    for (const std::string& note : section.notes) html += "<p>" + markup_text(note) + "</p>\n";
    std::string folded;
    for (const Table& table : section.tables) {
        const bool fold = table.rows.size() > most_open_rows && !figures.empty();
        (fold ? folded : html) += html_table(table, fold);
    }
    for (const Table& table : section.details) folded += html_table(table, true);
    return html + folded + html_figures(figures) + "</details>\n";
}

}  // namespace

std::string to_html(const Report& report) {
    std::vector<const Figure*> leading;
    std::string contents;
    for (const Section& section : report.sections) {
        std::vector<const Figure*> folded;
        for (const Figure& figure : section.figures) {
            (figure.leads && leading.size() < most_leading_figures ? leading : folded)
                .push_back(&figure);
        }
        contents += html_section(section, folded);
    }
    return std::string(page_head) + html_summary(report) + html_figures(leading) +
           "<h2 id=\"contents\">Contents</h2>\n" + contents + "</html>\n";
}

}  // namespace simeck
