#pragma once

#include <string>

#include "container/results.hpp"

namespace simeck {

/// `digits` significant digits, with no exponent for everyday sizes. NaN is "-".
std::string short_number(double value, int digits = 3);

/// A cell for a reader: four significant digits, or "yes" and "no". Not escaped.
std::string shown(const Cell& cell);

/// A table in aligned columns for a terminal: text escaped, numbers to four significant digits.
std::string to_text(const Table& table);

}  // namespace simeck
