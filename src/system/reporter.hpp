#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace simeck {

/// How the layers below the command line reach the user. This base class says nothing.
class Reporter {
public:
    virtual ~Reporter() = default;

    virtual void note(const std::string& /*message*/) {}
    virtual void warn(const std::string& /*message*/) {}
    /// Bytes done so far in `stage`. The total is unknown for a pipe.
    virtual void progress(std::string_view /*stage*/, uint64_t /*done*/,
                          std::optional<uint64_t> /*total*/) {}
};

}  // namespace simeck
