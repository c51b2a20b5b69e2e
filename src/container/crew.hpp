#pragma once

#include <functional>
#include <vector>

#include "core/base/range.hpp"
#include "core/base/wire.hpp"

namespace simeck {

/// The processes and threads that finish or repair a container together, and all see its files.
/// Every member makes the same calls. This base class is one thread, alone.
class Crew {
public:
    using Task = std::function<void(uint64_t item, unsigned thread)>;

    virtual ~Crew() = default;

    [[nodiscard]] virtual uint64_t member() const { return 0; }
    [[nodiscard]] virtual uint64_t members() const { return 1; }
    [[nodiscard]] virtual unsigned threads() const { return 1; }
    [[nodiscard]] bool leads() const { return member() == 0; }

    /// Runs `decision` on the leader alone, and gives every member its result.
    template <class Decision>
    auto decide(Decision decision) {
        using Result = decltype(decision());
        if (members() == 1) return decision();
        Result own = leads() ? decision() : Result();
        const Bytes message = broadcast(leads() ? to_wire(own) : Bytes());
        return leads() ? own : from_wire<Result>(message);
    }
    /// Gives the leader every member's values, in the members' order.
    template <class Value>
    std::vector<Value> collect(const std::vector<Value>& mine) {
        std::vector<Value> all;
        for (const Bytes& message : gather(to_wire(mine))) {
            for (Value& value : from_wire<std::vector<Value>>(message))
                all.push_back(std::move(value));
        }
        return all;
    }
    /// Waits for every member, and says whether it is true for any.
    bool any(bool mine) {
        const auto all = collect(std::vector<uint8_t>(mine ? 1 : 0));
        return decide([&] { return !all.empty(); });
    }
    void wait() { any(false); }

    /// This member's part of the items. Where they are few, the first members take them.
    [[nodiscard]] Range share_of(Range items) const {
        const auto start = [&](uint64_t whose) {
            return whose * (items.count / members()) + std::min(whose, items.count % members());
        };
        return {items.first + start(member()), start(member() + 1) - start(member())};
    }
    /// Does this member's part of the items on up to so many threads. It waits for no other member.
    void work_on(Range items, unsigned thread_count, const Task& task) {
        on_threads(share_of(items), thread_count, task);
    }
    /// The same in batches of so many for each thread. `after_batch` gets the end of each.
    void work_in_batches(Range items, uint64_t each, unsigned thread_count, const Task& task,
                         const std::function<void(uint64_t end)>& after_batch) {
        const uint64_t batch = decide([&] { return members() * thread_count * each; });
        for (uint64_t first = items.first; first < items.end(); first += batch) {
            const Range some = items.overlap({first, batch});
            work_on(some, thread_count, task);
            after_batch(some.end());
        }
    }

protected:
    virtual Bytes broadcast(Bytes message) { return message; }
    virtual std::vector<Bytes> gather(const Bytes& mine) { return {mine}; }
    /// The threads are numbered from 0, and stay below `thread_count`.
    virtual void on_threads(Range items, unsigned /*thread_count*/, const Task& task) {
        for (uint64_t item = items.first; item < items.end(); ++item) task(item, 0);
    }
};

}  // namespace simeck
