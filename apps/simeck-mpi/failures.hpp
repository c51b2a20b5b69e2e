#pragma once

// How the program shows an error: its exit code and its hint.

#include <string>

#include "core/base/error.hpp"

namespace simeck {

/// Scripts rely on these numbers.
int exit_code_of(const Error& error);

std::string hint_of(const Error& error);

}  // namespace simeck
