#pragma once

#include <string>

#include "container/results.hpp"

namespace simeck {

/// `digits` significant digits, with no exponent for everyday sizes. NaN is "-".
std::string short_number(double value, int digits = 3);

/// The same with its trailing zeros, for numbers that stand side by side.
std::string three_digits(double value);
/// "97%". What is not finite is "-".
std::string percent(double share);

/// A cell for a reader: four significant digits, or "yes" and "no". Not escaped.
std::string shown(const Cell& cell);

/// Also true of a rounded table's numbers, which are text.
bool holds_numbers(const Table& table, size_t column);

size_t characters_in(const std::string& utf8);

/// A table in aligned columns for a terminal: text escaped, numbers to four significant digits.
std::string to_text(const Table& table);

}  // namespace simeck
