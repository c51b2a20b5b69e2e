#pragma once

// Made from the same descriptions as the parser and --help, so that they cannot drift apart.

#include <span>
#include <string>

#include "command.hpp"

namespace simeck {

inline bool is_positional(const Option& option) {
    return !option.names.starts_with('-');
}

/// simeck-mpi(1), in roff.
std::string man_page(const Description& program, std::span<const Description> commands);

std::string bash_completion(const Description& program, std::span<const Description> commands);

}  // namespace simeck
