#pragma once

#include <string>

#include "store/results.hpp"

namespace simeck {

/// A table in aligned columns for a terminal: text escaped, numbers to four significant digits.
std::string to_text(const Table& table);

}  // namespace simeck
