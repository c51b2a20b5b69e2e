#pragma once

#include <mutex>

#include "container/stored_files.hpp"

namespace simeck {

/// Takes the right bytes for each wrong place that one process finds. Any thread may call put().
class Patcher {
public:
    /// With no files, it only keeps count.
    explicit Patcher(std::unique_ptr<StoredFiles> files) : files_(std::move(files)) {}

    void put(uint64_t address, ByteView bytes);
    /// Syncs what was put, and reads it back from the storage. Throws if that differs.
    void prove();
    /// The addresses so far, in order.
    [[nodiscard]] const std::vector<Range>& patched();

private:
    struct Written {
        Range addresses;
        uint64_t checksum;
    };

    std::unique_ptr<StoredFiles> files_;
    std::mutex mutex_;
    std::vector<Range> patched_;
    std::vector<Written> unproved_;
};

}  // namespace simeck
