#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "container/contents.hpp"
#include "simeck-fuse/driver.hpp"

namespace simeck {

/// A container as a file system. The arguments must outlive it. `reporter` is told why a read
/// failed, from one thread at a time.
/// `detours` is told of damage that was read around, in words that name no entry.
std::unique_ptr<ReadOnlyFiles> files_of(const Contents& contents, Reporter& reporter,
                                        Reporter& detours);

/// The descriptors past standard error that this process was started with.
std::vector<int> inherited_descriptors();

/// Forks, as fork() does. The child gives up the caller's terminal, directory and streams, and
/// `inherited` too, so that no pipe or lock of theirs stays open for as long as it lives.
pid_t fork_into_background(const std::vector<int>& inherited);

/// Loads libexec/simeck-mpi/simeck-fuse.so, and libfuse3 with it. The error names what is missing.
ServeFiles& load_fuse_module();

/// Where a process that has no terminal any more sends its warnings.
class SystemLog : public Reporter {
public:
    void warn(const std::string& message) override;
};

}  // namespace simeck
