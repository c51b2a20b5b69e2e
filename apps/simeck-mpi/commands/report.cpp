#include "study/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "command.hpp"
#include "container/hdf5/results_file.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

/// The files to write, all checked before the first is written.
class Outputs {
public:
    void add(std::string path, std::string content) {
        files_.emplace_back(std::move(path), std::move(content));
    }

    /// `name` comes from an input file, so it must not be able to leave the folder.
    void add_inside(const std::string& folder, const std::string& name, const std::string& suffix,
                    std::string content) {
        std::string stem = to_lower(name.substr(0, 100));
        std::replace_if(
            stem.begin(), stem.end(),
            [](char c) { return !((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-'); },
            '_');
        stem = tidy_path(folder) + "/" + stem;
        std::string path = stem + suffix;
        for (int copy = 2; !taken_.insert(path).second; ++copy) {
            path = fmt::format("{}-{}{}", stem, copy, suffix);
        }
        folders_.insert(folder);
        add(std::move(path), std::move(content));
    }

    void write(const std::vector<std::string>& inputs, bool force, Reporter& reporter) const {
        for (const auto& [path, content] : files_) {
            for (const std::string& input : inputs) refuse_overwriting(path, input, "input");
            if (status_of(path, Links::keep)) {
                PendingOutput(path, {.force = force}, reporter).clear();
            }
        }
        for (const std::string& folder : folders_) {
            std::error_code error;
            std::filesystem::create_directories(folder, error);
            if (error) throw system_error("create the folder", folder, error.value());
        }
        // Nothing is synced, since a report can be made again and may be hundreds of files.
        for (const auto& [path, content] : files_) {
            write_file(path, bytes_of(content), {.force = force, .sync = false}, reporter);
        }
    }

    [[nodiscard]] size_t size() const { return files_.size(); }

private:
    std::vector<std::pair<std::string, std::string>> files_;
    std::set<std::string> taken_;
    std::set<std::string> folders_;
};

class ReportCommand : public Command {
public:
    Description describe() override {
        return {.name = "report",
                .task = UserTask::study,
                .summary = "Merge results into tables, CSV and a page of plots",
                .details =
                    "Reads the output of scale, bench and analyze, and containers' timings. "
                    "Jobs with the same CPU, build and settings join into one speedup "
                    "curve. Any others stay separate series.",
                .examples = {"simeck-mpi report scale.h5 bench.h5 -o report.html",
                             "simeck-mpi report nodes-*.h5 --csv tables --svg plots"},
                .options = {
                    {"RESULTS", "", "HDF5 files that simeck-mpi wrote", &inputs_, true},
                    {"-o,--output", "FILE", "Write one self-contained HTML page", &page_},
                    {"--csv", "DIR", "Write each table as a CSV file in this folder", &csv_},
                    {"--svg", "DIR", "Write each plot as an SVG file in this folder", &svg_},
                    {"-f,--force", "", "Replace existing outputs", &force_},
                }};
    }

    void run(Session& session) override {
        Console& console = session.console;
        if (page_ == "-") {
            throw Error(ErrorKind::usage, "the page cannot go to standard output",
                        "give a file name with -o");
        }
        const Report report = make_report(read_sources(console));
        Outputs outputs;
        if (!page_.empty()) outputs.add(page_, to_html(report));
        for (const Table& table : report.data) {
            if (!csv_.empty()) outputs.add_inside(csv_, table.name, ".csv", to_csv(table));
        }
        for (const Section& section : report.sections) {
            for (const Figure& figure : section.figures) {
                if (svg_.empty()) break;
                outputs.add_inside(svg_, section.name + "-" + figure.name, ".svg", figure.svg);
            }
        }
        outputs.write(inputs_, force_, console);

        console.json({.tables = report.data});
        if (!console.flags.quiet) console.print(to_text(report));
        for (const std::string& warning : report.warnings) console.warn(warning);
        if (outputs.size() > 0) console.summarize("\nwrote " + count_of(outputs.size(), "file"));
    }

private:
    std::vector<ReportInput> read_sources(Reporter& reporter) const {
        std::vector<ReportInput> sources;
        std::set<std::string> seen;
        for (const std::string& path : inputs_) {
            if (seen.insert(real_path(path).value_or(path)).second) {
                sources.push_back({path, read_results(path, reporter)});
            } else {
                reporter.note(quote(path) + " is given more than once, and counts once");
            }
        }
        return sources;
    }

    std::vector<std::string> inputs_;
    std::string page_;
    std::string csv_;
    std::string svg_;
    bool force_ = false;
};

const Listed<ReportCommand> listed_report(14);

}  // namespace
}  // namespace simeck
