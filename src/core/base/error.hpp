#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace simeck {

/// The process's exit codes. Scripts rely on these numbers.
enum class Exit {
    ok = 0,
    defect = 1,
    usage = 2,
    no_key = 3,
    damaged = 4,
    system = 5,
    stopped = 75,
};

/// The one way to report a failure: the cause in lower case, and the cure as a hint.
class Error : public std::runtime_error {
public:
    Error(Exit code, const std::string& cause, std::string hint = {})
        : std::runtime_error(cause), code_(code), hint_(std::move(hint)) {}

    [[nodiscard]] Exit code() const { return code_; }
    [[nodiscard]] const std::string& hint() const { return hint_; }

private:
    Exit code_;
    std::string hint_;
};

/// The exception being handled, as an Error. One of a foreign type is a defect.
Error current_error();

}  // namespace simeck
