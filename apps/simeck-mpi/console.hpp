#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "container/results.hpp"
#include "core/base/error.hpp"
#include "system/reporter.hpp"

namespace simeck {

struct ConsoleFlags {
    bool json = false;
    bool quiet = false;
    bool progress = false;
};

/// All that the program says. Only rank 0's console speaks.
class Console : public Reporter {
public:
    explicit Console(bool speaks) : speaks_(speaks) {}

    ConsoleFlags flags;

    /// Text for standard output, with its own newlines. --json drops it.
    void print(const std::string& text);
    /// A line that says what was done. --json and --quiet drop it.
    void summarize(const std::string& line);
    /// Under --json, the one document: the fields, and an array for each table.
    void json(const Results& results);
    /// The same, with one more array whose rows are made as they are printed.
    void json(const Results& results, const std::string& array,
              const std::function<bool(Record&)>& next_row);
    /// A document that is one array of texts.
    void json(const std::string& array, const std::vector<std::string>& texts);

    /// Standard output carries the payload, so text goes to standard error.
    void yield_standard_output() { payload_on_stdout_ = true; }

    /// A reader such as `head` that leaves early needs no message.
    void let_reader_leave() { may_be_cut_ = true; }
    /// The same, and many lines follow.
    void begin_listing();

    void note(const std::string& message) override;
    void warn(const std::string& message) override;
    void progress(std::string_view stage, uint64_t done, std::optional<uint64_t> total) override;
    void fail(const Error& error);

    /// Throws if standard output did not take everything.
    void flush();

private:
    using Clock = std::chrono::steady_clock;

    void tell(const std::string& text);
    void erase_bar();

    bool speaks_;
    bool payload_on_stdout_ = false;
    bool may_be_cut_ = false;
    bool printed_json_ = false;
    bool bar_shown_ = false;
    std::string stage_;
    uint64_t stage_first_bytes_ = 0;
    Clock::time_point stage_start_;
    Clock::time_point last_progress_;
};

/// Scripts rely on these numbers.
int exit_code_of(const Error& error);

std::string hint_of(const Error& error);

}  // namespace simeck
