#pragma once

// What the public library's files share.

#include <simeck/container.hpp>

#include "core/base/error.hpp"
#include "core/keys/key.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// The error as the library throws it. Its cure is in words that name no flag of the program.
ContainerError public_error(const Error& error);

/// Every public function makes its calls through this.
template <class Call>
auto translated(Call call) {
    try {
        return call();
    } catch (const Error& error) {
        throw public_error(error);
    }
}

/// To the program, "-" is standard input. Here it is a file like any other.
std::string plain_path(const std::filesystem::path& path);

struct KeptWarnings : Reporter {
    void warn(const std::string& message) override { warnings.push_back(message); }
    std::vector<std::string> warnings;
};

struct Key::State {
    std::vector<Credential> keys;
    /// The absolute path of its file, if it has one. No container may replace that.
    std::string path;
    std::vector<std::string> warnings;
};

}  // namespace simeck
