#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "core/base/range.hpp"
#include "core/format/tree.hpp"
#include "parallel/threads.hpp"
#include "parallel/world.hpp"
#include "system/signals.hpp"

namespace simeck {

/// The ranks and threads that share the work on a tree's entries.
struct Workers {
    World& ranks;
    unsigned threads;

    /// Calls `visit` once for each item, on some rank and thread, and waits for all of them.
    void for_each(Range items,
                  const std::function<void(EntryId id, unsigned thread)>& visit) const {
        // Large pieces keep threads in different directories, whose locks they would contend for.
        const Range mine = ranks.share_of(items);
        const uint64_t piece = std::clamp<uint64_t>(mine.count / (8 * threads), 1, 4096);
        parallel_for(threads, mine, piece, [&](Range ids, unsigned thread) {
            for (uint64_t id = ids.first; id < ids.end(); ++id) {
                throw_if_stopped();
                visit(static_cast<EntryId>(id), thread);
            }
        });
        ranks.barrier();
    }

    /// The sum of every rank's count.
    [[nodiscard]] uint64_t total(uint64_t mine) const {
        uint64_t sum = 0;
        for (const Bytes& bytes : ranks.all_gather(raw_bytes(mine))) {
            std::copy(bytes.begin(), bytes.end(), writable_bytes(mine).begin());
            sum += mine;
        }
        return sum;
    }
};

/// The entries at each depth, from the top down.
inline std::vector<Range> levels_of(const Tree& tree) {
    std::vector<Range> levels;
    for (Range level{0, 1}; level.count > 0; level = tree.children(level)) levels.push_back(level);
    return levels;
}

}  // namespace simeck
