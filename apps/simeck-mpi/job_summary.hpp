#pragma once

#include <string>

#include "console.hpp"
#include "jobs/verify.hpp"

namespace simeck {

/// Prints a job's one line, such as "encrypted 1 GiB to 'a.h5' in ...", or its JSON document.
void show_summary(Console& console, const Job& job, const Summary& summary, double seconds,
                  const std::string& verb, const std::string& object, std::vector<Table> more = {});

/// The same for a job that read `container`. It lists any damage and differences, and then throws
/// an error. `salvage` is where the rest went, if it was restored.
void show_findings(Console& console, const Job& job, const Findings& findings, double seconds,
                   const std::string& verb, const std::string& object, const std::string& container,
                   const std::string& salvage = {});

}  // namespace simeck
