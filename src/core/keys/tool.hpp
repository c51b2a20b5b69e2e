#pragma once

// The programs `age` and `ssh-keygen` do all the cryptography of SSH, post-quantum and plugin keys.
// A higher layer runs them.

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/secret.hpp"

namespace simeck {

/// One run of a program. Secrets go in `input` and `files`, which lie only in memory.
struct ToolCall {
    std::vector<std::string> words;
    ByteView input;
    /// The program finds them at the `tool_files`.
    std::vector<ByteView> files;

    enum class Asking {
        user,   // it may ask on the terminal, where there is someone to answer
        input,  // it has no terminal, and so reads a passphrase from its input
        typed,  // it reads from a terminal of its own, on which `input` is typed
    };
    Asking asking = Asking::user;
};

inline constexpr std::array<const char*, 2> tool_files = {"/dev/fd/3", "/dev/fd/4"};

struct ToolResult {
    /// Nothing where a host of the library reaps children itself.
    std::optional<int> exit_code;
    Secret output;
    /// What it printed as errors, on one line that is safe to show.
    std::string complaint;
    /// The first of the `files`, as the program left it.
    Secret file;

    [[nodiscard]] bool succeeded() const { return exit_code.value_or(0) == 0 && !output.empty(); }
    [[nodiscard]] bool complains_of(std::string_view words) const {
        return complaint.find(words) != std::string::npos;
    }
};

/// Throws a system error, with the cure, for a program that is missing.
using RunTool = std::function<ToolResult(const ToolCall& call)>;

}  // namespace simeck
