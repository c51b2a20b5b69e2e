#pragma once

#include <memory>

#include "container/contents.hpp"
#include "simeck-fuse/driver.hpp"

namespace simeck {

/// A container as a file system. Both arguments must outlive it. `reporter` is told why a read
/// failed, from one thread at a time.
std::unique_ptr<ReadOnlyFiles> files_of(const Contents& contents, Reporter& reporter);

}  // namespace simeck
