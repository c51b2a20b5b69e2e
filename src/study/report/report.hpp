#pragma once

#include <string>
#include <vector>

#include "container/hdf5/results_file.hpp"

namespace simeck {

/// One input file.
struct ReportInput {
    std::string path;
    Results results;

    /// A root attribute as text, or `missing`.
    [[nodiscard]] std::string text(std::string_view field, const std::string& missing = "") const {
        const Cell* cell = results.field(field);
        return cell != nullptr ? to_text(*cell) : missing;
    }
    /// "scale", "bench", "analyze" or "container".
    [[nodiscard]] std::string kind() const {
        return text("format") == results_format ? text("kind", "results") : "container";
    }
};

struct Figure {
    std::string name;
    std::string svg;
    std::string caption;
    /// Shown under the summary, instead of folded away with its section.
    bool leads = false;
};

/// A line of the summary.
struct Finding {
    std::string topic;
    std::string answer;
    /// Goes on where the answer ends.
    std::string rest;
    bool is_bad = false;
};

struct Section {
    /// Starts the file name of each of its figures.
    std::string name;
    std::string title;
    std::vector<std::string> notes;
    /// Rounded for a reader.
    std::vector<Table> tables;
    std::vector<Figure> figures;
    /// Left off the terminal, and folded away on the page.
    std::vector<Table> details;
    std::vector<Finding> findings;

    void lead_with(std::string_view figure_name) {
        for (Figure& figure : figures) figure.leads |= figure.name == figure_name;
    }
};

struct Report {
    std::vector<Finding> findings;
    /// What a reader must know about the inputs before comparing numbers.
    std::vector<std::string> warnings;
    /// Why a measurement may mislead. They are part of the summary, and no fault of the command.
    std::vector<std::string> cautions;
    std::vector<Section> sections;
    /// Each table of the sources, merged by name and with all its digits.
    std::vector<Table> data;
};

/// Throws a `damaged` error that names the file if a source's tables make no sense.
Report make_report(const std::vector<ReportInput>& sources);

std::string to_text(const Report& report);
/// One page that needs no network and no script.
std::string to_html(const Report& report);
/// RFC 4180. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string to_csv(const Table& table);

}  // namespace simeck
