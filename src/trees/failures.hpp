#pragma once

#include <cerrno>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/format/tree.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// Whether a path is to blame for an error, rather than the job or a limit of the process.
inline bool is_fault_of_path(const Error& error) {
    return error.is_from_system() &&
           (error.cure() == Cure::none || error.cure() == Cure::exclude_entry);
}

inline Omission omission_for(const Error& error) {
    const int number = error.error_number();
    if (number == ENOENT || number == ENOTDIR) return Omission::vanished;
    if (number == EACCES || number == EPERM) return Omission::denied;
    return error.kind() == ErrorKind::input_changed ? Omission::changed : Omission::unreadable;
}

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
