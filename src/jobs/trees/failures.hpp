#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// Throws one error that names every path, if there are any: "N paths `what`: ...". Past the first
/// twenty, each gets a warning instead.
inline void throw_all(const std::vector<Error>& failures, const std::string& what,
                      Reporter& reporter) {
    constexpr size_t most_in_one_line = 20;
    if (failures.empty()) return;
    if (failures.size() == 1) throw Error(failures[0]);
    std::string cause = std::to_string(failures.size()) + " paths " + what;
    for (size_t i = 0; i < failures.size(); ++i) {
        if (i < most_in_one_line) {
            cause.append(i == 0 ? ": " : "; ").append(failures[i].what());
        } else {
            reporter.warn(failures[i].what());
        }
    }
    throw failures[0].with_cause(cause +
                                 (failures.size() > most_in_one_line ? "; and those above" : ""));
}

}  // namespace simeck
