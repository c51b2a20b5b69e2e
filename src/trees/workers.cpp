#include "trees/workers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/phases.hpp"
#include "parallel/threads.hpp"
#include "system/process/signals.hpp"
#include "trees/slice.hpp"

namespace simeck {
namespace {

Bytes order_for(size_t task, const Tree& tree, std::span<const Workers::Item> items) {
    WireWriter order;
    order.put(task);
    std::vector<EntryId> wanted;
    for (const Workers::Item& item : items) {
        if (wanted.empty() || wanted.back() != item.id) wanted.push_back(item.id);
    }
    const std::vector<EntryId> ids = put_slice(order, tree, std::move(wanted));
    for (const Workers::Item& item : items) order.put(number_in_slice(ids, item.id), item.argument);
    return std::move(order.bytes);
}

/// Gives the seconds that the rank took.
double take_answers(ByteView reply, std::span<const Workers::Item> items,
                    const Workers::Take& take) {
    WireReader wire(reply);
    const auto seconds = wire.take<double>();
    while (!wire.at_end()) {
        const Workers::Item& item = items[wire.take<uint32_t>()];
        WireReader answer(wire.take<ByteView>());
        take(item, answer);
    }
    return seconds;
}

}  // namespace

size_t Workers::add(Task task) {
    tasks_.push_back(std::move(task));
    return tasks_.size() - 1;
}

void Workers::lead(const std::function<void()>& plan) {
    if (!team_.ranks.is_root()) {
        while (serve()) continue;
        return;
    }
    plan();
    team_.ranks.scatter(std::vector<Bytes>(team_.ranks.size()));
}

bool Workers::serve() {
    const Bytes order = team_.ranks.scatter({});
    if (order.empty()) return false;
    WireReader wire(order);
    const auto task = wire.take<size_t>();
    files_.adopt(take_slice(wire));
    std::vector<Item> items;
    while (!wire.at_end()) items.push_back({wire.take<EntryId>(), wire.take<std::string_view>()});
    team_.ranks.gather(work(task, items));
    return true;
}

size_t Workers::batch_size() const {
    return std::min<size_t>(std::max<size_t>(least_batch, team_.threads * KiB) * team_.ranks.size(),
                            MiB / 2);
}

void Workers::run(size_t task, std::span<const Item> items, const Take& take) {
    for (size_t done = 0; done < items.size(); done += batch_size()) {
        run_batch(task, items.subspan(done, std::min(batch_size(), items.size() - done)), take);
    }
}

void Workers::run(size_t task, Range ids, const std::function<bool(EntryId)>& wanted,
                  const Take& take) {
    std::vector<Item> items;
    for (auto id = static_cast<EntryId>(ids.first); id < ids.end(); ++id) {
        if (wanted(id)) items.push_back({id});
        if (items.size() == batch_size() || id + 1 == ids.end())
            run(task, std::exchange(items, {}), take);
    }
}

void Workers::run_batch(size_t task, std::span<const Item> items, const Take& take) {
    if (team_.ranks.size() == 1 || items.size() <= team_.threads) {
        take_answers(work(task, items), items, take);
        return;
    }
    const std::vector<double> shares = speeds_.shares();
    double share_left = std::accumulate(shares.begin(), shares.end(), 0.0);
    std::vector<std::span<const Item>> parts;
    std::vector<Bytes> orders;
    for (const double share : shares) {
        const auto fair = static_cast<size_t>(
            std::lround(static_cast<double>(items.size()) * share / share_left));
        parts.push_back(items.first(
            parts.size() + 1 == shares.size() ? items.size() : std::min(fair, items.size())));
        orders.push_back(orders.empty() ? Bytes() : order_for(task, files_.tree(), parts.back()));
        items = items.subspan(parts.back().size());
        share_left = std::max(share_left - share, 1e-9);
    }
    team_.ranks.scatter(std::exchange(orders, {}));
    const std::vector<Bytes> replies = team_.ranks.gather(work(task, parts[0]));
    for (size_t rank = 0; rank < replies.size(); ++rank) {
        speeds_.note(rank, static_cast<double>(parts[rank].size()),
                     take_answers(replies[rank], parts[rank], take));
    }
}

Bytes Workers::work(size_t task, std::span<const Item> items) {
    const Stopwatch watch;
    // Large pieces keep threads in different directories, whose locks they would contend for.
    const uint64_t piece_size = std::max<uint64_t>(1, items.size() / (8 * team_.threads));
    std::vector<WireWriter> pieces(divide_up(items.size(), piece_size));
    parallel_for(team_.threads, {0, items.size()}, piece_size, [&](Range piece, unsigned thread) {
        WireWriter answers;
        WireWriter answer;
        for (uint64_t i = piece.first; i < piece.end(); ++i, answer.bytes.clear()) {
            throw_if_stopped();
            tasks_[task](items[i], thread, answer);
            if (!answer.bytes.empty()) answers.put(static_cast<uint32_t>(i), answer.bytes);
        }
        pieces[piece.first / piece_size] = std::move(answers);
    });
    WireWriter reply;
    reply.put(watch.seconds());
    for (WireWriter& piece : pieces) reply.put_raw(std::exchange(piece.bytes, {}));
    return std::move(reply.bytes);
}

std::vector<Range> levels_of(const Tree& tree) {
    std::vector<Range> levels;
    for (Range level{0, 1}; level.count > 0; level = tree.children(level)) levels.push_back(level);
    return levels;
}

}  // namespace simeck
