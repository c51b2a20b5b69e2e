#pragma once

#include "container/crew.hpp"
#include "parallel/threads.hpp"
#include "trees/workers.hpp"

namespace simeck {

/// The ranks that touch files and their threads, as the container's code takes them.
class TeamCrew : public Crew {
public:
    explicit TeamCrew(Team team) : team_(team) {}

    [[nodiscard]] uint64_t member() const override { return team_.ranks.rank(); }
    [[nodiscard]] uint64_t members() const override { return team_.ranks.size(); }
    [[nodiscard]] unsigned threads() const override { return team_.threads; }

private:
    Bytes broadcast(Bytes message) override {
        return team_.ranks.decide([&] { return std::move(message); });
    }
    std::vector<Bytes> gather(const Bytes& mine) override { return team_.ranks.gather(mine); }

    /// The team keeps its size, so each of the first few threads takes items until none is left.
    void on_threads(Range items, unsigned thread_count, const Task& task) override {
        std::atomic<uint64_t> next{items.first};
        const uint64_t lanes = std::min<uint64_t>(thread_count, items.count);
        parallel_for(team_.threads, {0, lanes}, 1, [&](Range lane, unsigned) {
            try {
                for (uint64_t item = next++; item < items.end(); item = next++)
                    task(item, static_cast<unsigned>(lane.first));
            } catch (...) {
                next = items.end();
                throw;
            }
        });
    }

    Team team_;
};

}  // namespace simeck
