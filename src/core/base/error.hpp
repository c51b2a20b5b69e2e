#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "core/base/cure.hpp"

namespace simeck {

enum class ErrorKind : uint8_t {
    defect,
    usage,
    no_key,
    damaged,  // only a file's own bytes can cause this
    system,
    input_changed,
    stopped,
    incomplete,  // the output is whole and synced, but paths were left out
};

/// The one way to report a failure: its kind, its cause in lower case, and what would cure it.
class Error : public std::exception {
public:
    Error() = default;
    Error(ErrorKind kind, std::string cause, std::string advice = {}, Cure cure = Cure::none,
          int error_number = 0)
        : cause_(std::move(cause)),
          kind_(kind),
          cure_(cure),
          error_number_(error_number),
          advice_(std::move(advice)) {}
    Error(ErrorKind kind, const std::string& cause, Cure cure) : Error(kind, cause, {}, cure) {}

    [[nodiscard]] const char* what() const noexcept override { return cause_.c_str(); }
    [[nodiscard]] ErrorKind kind() const { return kind_; }
    [[nodiscard]] const std::string& advice() const { return advice_; }
    [[nodiscard]] Cure cure() const { return cure_; }
    /// 0 unless a system call failed.
    [[nodiscard]] int error_number() const { return error_number_; }

    /// Whether the machine failed the job, rather than its arguments or a container's bytes.
    [[nodiscard]] bool is_from_system() const {
        return kind_ == ErrorKind::system || kind_ == ErrorKind::input_changed;
    }

    [[nodiscard]] Error with_cause(const std::string& cause) const {
        return {kind_, cause, advice_, cure_, error_number_};
    }
    [[nodiscard]] Error with_more_advice(const std::string& more) const {
        return {kind_, what(), advice_.empty() ? more : advice_ + "; " + more, cure_,
                error_number_};
    }

    auto fields() { return std::tie(cause_, kind_, cure_, error_number_, advice_); }

private:
    std::string cause_;
    ErrorKind kind_ = ErrorKind::defect;
    Cure cure_ = Cure::none;
    int error_number_ = 0;
    std::string advice_;
};

/// The exception being handled, as an Error. One of a foreign type is a defect.
Error current_error();

}  // namespace simeck
