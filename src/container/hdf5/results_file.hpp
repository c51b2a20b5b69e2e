#pragma once

#include <string>

#include "container/results.hpp"
#include "system/output.hpp"

namespace simeck {

/// The `format` attribute of a results file. A container's is "simeck-mpi".
inline constexpr std::string_view results_format = "simeck-mpi results";

/// An HDF5 file of results. Make it before the work starts, so that a bad path is refused early.
class ResultsFile {
public:
    ResultsFile(const std::string& path, bool force, Reporter& reporter);

    /// Replaces the file whole, adding `format` and `version`. Call it after each finished row to
    /// keep what a kill would lose.
    void save(const Results& results);

private:
    PendingOutput output_;
};

/// The root attributes, tables and images of a results file or a container, parsed in a child
/// process. Throws a `damaged` error for any other file.
Results read_results(const std::string& path, Reporter& reporter);

}  // namespace simeck
