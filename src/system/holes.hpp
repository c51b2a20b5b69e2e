#pragma once

#include <vector>

#include "system/file.hpp"

namespace simeck {

/// Asks where files have holes, on the file systems whose answer can be trusted. It remembers the
/// last stretch of data, so reading a file in order takes two calls for each extent.
class HoleFinder {
public:
    /// The holes in a part of a file. It may miss small ones.
    std::vector<Range> holes_in(const File& file, Range bytes);

private:
    FileStatus last_file_;
    bool is_trusted_ = false;
    Range known_data_;
};

}  // namespace simeck
