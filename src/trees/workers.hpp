#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/base/wire.hpp"
#include "parallel/speeds.hpp"
#include "parallel/world.hpp"
#include "trees/tree_files.hpp"

namespace simeck {

/// The ranks and threads that work on a tree's entries.
struct Team {
    World& ranks;
    unsigned threads;
};

/// Rank 0 leads a pass over a tree, and hands out its entries in batches, by each rank's speed.
class Workers {
public:
    struct Item {
        EntryId id;
        std::string_view argument;
    };
    /// Runs on any rank and thread. `id` counts in files.tree(), which there is a slice.
    using Task = std::function<void(Item item, unsigned thread, WireWriter& answer)>;
    /// Runs on rank 0, in the items' order, for each answer that is not empty.
    using Take = std::function<void(const Item& item, WireReader& answer)>;

    /// A batch has room for at least so many items, and its answers last until all are taken.
    static constexpr size_t least_batch = 16 * KiB;

    Workers(Team team, TreeFiles& files) : team_(team), files_(files), speeds_(team.ranks.size()) {}

    /// Every rank adds the same tasks. Gives the task's number.
    size_t add(Task task);
    /// Rank 0 runs `plan`, and the others serve it until it returns. Collective.
    void lead(const std::function<void()>& plan);

    // Inside a plan. Each waits until all of its items are done.
    void run(size_t task, std::span<const Item> items, const Take& take);
    void run(size_t task, Range ids, const std::function<bool(EntryId)>& wanted, const Take& take);

private:
    void run_batch(size_t task, std::span<const Item> items, const Take& take);
    bool serve();
    /// The seconds that it took, and then the answers with their items' places.
    Bytes work(size_t task, std::span<const Item> items);
    [[nodiscard]] size_t batch_size() const;

    Team team_;
    TreeFiles& files_;
    Speeds speeds_;
    std::vector<Task> tasks_;
};

/// The entries at each depth, from the top down.
std::vector<Range> levels_of(const Tree& tree);

}  // namespace simeck
