#include "console.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/file.hpp"

namespace simeck {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const Cell& cell) {
    const auto* text = std::get_if<std::string>(&cell);
    // JSON cannot hold bytes that are not UTF-8.
    if (text != nullptr && !is_utf8(*text)) return escape(*text);
    return std::visit([](const auto& value) { return Json(value); }, cell);
}

Json to_json(const Record& record) {
    Json object = Json::object();
    for (const Field& field : record) object[field.name] = to_json(field.value);
    return object;
}

Json to_json(const Results& results) {
    Json document = to_json(results.fields);
    for (const Table& table : results.tables) {
        Json& rows = document[table.name] = Json::array();
        for (const std::vector<Cell>& cells : table.rows) {
            Json& row = rows.emplace_back(Json::object());
            for (size_t i = 0; i < cells.size(); ++i) row[table.columns[i]] = to_json(cells[i]);
        }
    }
    return document;
}

/// The output is ASCII only, so that no name can steer a terminal.
std::string dump(const Json& value, int indent) {
    return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

void write_text(std::FILE* stream, const std::string& text) {
    std::fwrite(text.data(), 1, text.size(), stream);
}

}  // namespace

void Console::print(const std::string& text) {
    if (!speaks_ || flags.json) return;
    erase_bar();
    write_text(payload_on_stdout_ ? stderr : stdout, text);
    if (std::ferror(stdout) != 0) flush();
}

void Console::begin_listing() {
    let_reader_leave();
    // A launcher makes standard output a terminal, which would cost one write for each line.
    static std::array<char, 64 * KiB> buffer;
    std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size());
}

void Console::summarize(const std::string& line) {
    if (!flags.quiet) print(line + "\n");
}

void Console::json(const Results& results) {
    if (!speaks_ || !flags.json) return;
    erase_bar();
    write_text(stdout, dump(to_json(results), 2) + "\n");
    printed_json_ = true;
}

void Console::json(const Results& results, const std::string& array,
                   const std::function<bool(Record&)>& next_row) {
    if (!speaks_ || !flags.json) return;
    Json document = to_json(results);
    document[array] = Json::array();
    const std::string frame = dump(document, 2);
    const size_t inside = frame.rfind(']');
    write_text(stdout, frame.substr(0, inside));
    const char* separator = "\n    ";
    for (Record row; next_row(row); separator = ",\n    ") {
        write_text(stdout, separator + dump(to_json(row), -1));
        if (std::ferror(stdout) != 0) flush();
    }
    write_text(stdout, "\n  " + frame.substr(inside) + "\n");
    printed_json_ = true;
}

void Console::json(const std::string& array, const std::vector<std::string>& texts) {
    if (!speaks_ || !flags.json) return;
    write_text(stdout, dump({{array, texts}}, 2) + "\n");
    printed_json_ = true;
}

void Console::note(const std::string& message) {
    if (!flags.quiet) tell("note: " + message + "\n");
}

void Console::warn(const std::string& message) {
    tell("warning: " + message + "\n");
}

void Console::progress(std::string_view stage, uint64_t done, std::optional<uint64_t> total) {
    if (!speaks_ || (!flags.progress && (flags.quiet || flags.json))) return;
    const Clock::time_point now = Clock::now();
    if (stage != stage_ || done < stage_first_bytes_) {
        stage_ = stage;
        stage_first_bytes_ = done;
        stage_start_ = last_progress_ = now;
        return;
    }
    const bool draws_bar = isatty(STDERR_FILENO) != 0;
    const bool asked_and_done = flags.progress && done == total;
    if (now - last_progress_ < std::chrono::milliseconds(draws_bar ? 200 : 10'000) &&
        !asked_and_done) {
        return;
    }
    last_progress_ = now;

    const double rate = static_cast<double>(done - stage_first_bytes_) /
                        std::chrono::duration<double>(now - stage_start_).count();
    std::string line = fmt::format("{} {}, {}", stage, format_size(done), format_rate(rate));
    if (total && *total > 0) {
        const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(*total));
        const std::string bar(static_cast<size_t>(share * 12), '#');
        line = fmt::format("{} {}{:.0f}% of {}, {}", stage,
                           draws_bar ? fmt::format("[{:.<12}] ", bar) : "", 100 * share,
                           format_size(*total), format_rate(rate));
        if (rate > 0 && done < *total) {
            line += ", " + format_duration(static_cast<double>(*total - done) / rate) + " left";
        }
    }
    tell(draws_bar ? line : line + "\n");
    bar_shown_ = draws_bar;
}

void Console::fail(const Error& error) {
    if (may_be_cut_ && error.error_number() == EPIPE) return;
    const std::string hint = hint_of(error);
    if (!printed_json_ && !payload_on_stdout_) {
        json({{{"error", error.what()}, {"hint", hint}, {"exit_code", exit_code_of(error)}}});
    }
    tell(fmt::format("simeck-mpi: error: {}\n{}", error.what(),
                     hint.empty() ? "" : "hint: " + hint + "\n"));
}

void Console::flush() {
    if (speaks_ && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)) {
        throw system_error("write", "standard output");
    }
}

void Console::tell(const std::string& text) {
    if (!speaks_) return;
    erase_bar();
    std::fflush(stdout);
    write_text(stderr, text);
}

void Console::erase_bar() {
    if (std::exchange(bar_shown_, false)) write_text(stderr, "\r\x1b[K");
}

}  // namespace simeck
