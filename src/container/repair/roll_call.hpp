#pragma once

// Which volume is which, by what each file of a set's directory says of itself.

#include "container/open.hpp"

namespace simeck {

struct RollCall {
    /// The volumes that are there under other names.
    std::map<FileId, std::string> misnamed;
    /// Those that are not there at all. The catalogue may be one.
    std::set<FileId> missing;
    /// Files that have a volume's name, and are not of this set or are a second copy.
    std::set<std::string> strangers;
};

struct CalledContainer {
    /// It reads each volume from wherever that is.
    StoredContainer stored;
    RollCall call;
};

/// Opens a file or a set for a repair. A set that has lost its catalogue is described by its
/// volumes. The main file is opened with `flags`, if it is there.
CalledContainer open_with_roll_call(const std::string& path, Reporter& reporter,
                                    int flags = O_RDONLY);

/// Gives each misnamed volume its own name, and the strangers others. No file is replaced.
void rename_volumes(const std::string& folder, const RollCall& call, Reporter& reporter);

}  // namespace simeck
