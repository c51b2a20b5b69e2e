#pragma once

#include <map>
#include <mutex>
#include <set>

#include "core/base/page_buffer.hpp"
#include "parallel/world.hpp"
#include "trees/tree_streams.hpp"

namespace simeck {

/// Stores nothing, and compares a tree's data stream with its files on disk.
class ContentComparer : public Relay<Sink> {
public:
    /// Each of the `copies` is a file's path, and that of another which should have the same bytes.
    ContentComparer(TreeSource& disk, unsigned threads,
                    const std::vector<std::pair<std::string, std::string>>& copies = {})
        : Relay(&disk), disk_(disk), copies_(copies.begin(), copies.end()), buffers_(threads) {}

    void write(uint64_t offset, ByteView bytes, unsigned thread) override;
    /// Gives rank 0 the paths whose bytes differ on any rank. Collective.
    std::set<std::string> gather(World& ranks);

private:
    void note_difference(const std::string& path);

    TreeSource& disk_;
    std::multimap<std::string, std::string> copies_;
    std::vector<PageBuffer> buffers_;
    std::mutex mutex_;
    std::set<std::string> differing_;
};

}  // namespace simeck
