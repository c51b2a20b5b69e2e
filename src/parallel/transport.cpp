#include "parallel/transport.hpp"

#include <climits>
#include <deque>
#include <utility>

#include "parallel/threads.hpp"

namespace simeck {
namespace {

/// Each rank reads and writes its own runs, and only records and notes travel.
class SharedTransport : public Transport {
public:
    using Transport::Transport;

    void add(Round& round, Order& order, WireWriter& note) override {
        if (order.run.count == 0) return;
        const Range bytes = work_.byte_range(order.run);
        if (round.orders.empty()) return round.touched.assign(1, {bytes, 0});
        const size_t before = note.bytes.size();
        worker_.unless_failed([&] {
            for (const Endpoint* end : work_.endpoints()) end->describe(bytes, note);
            if (note.bytes.size() <= INT_MAX - MiB) return;
            throw Error(ErrorKind::usage, "the ranks need more than 2 GiB of names at once",
                        "use fewer ranks, with more threads each");
        });
        if (worker_.has_failed()) note.bytes.resize(before);
    }

    void send_inputs(Round& round) override {
        timed([&] { round.scatter_inputs(world_, inputs_); });
        if (!world_.is_root()) awaited_.push_back(&round);
    }

    /// The ends may read ahead for a run as soon as its note has come.
    void poll() override {
        for (; !awaited_.empty() && awaited_.front()->inputs_sent.test(); awaited_.pop_front()) {
            Round& round = *awaited_.front();
            round.open_inputs(world_, inputs_);
            const Bytes notes = std::exchange(round.notes, {});
            WireReader note(notes);
            if (note.take<bool>()) worker_.cancel();
            if (round.order.run.count == 0) continue;
            round.touched = {{work_.byte_range(round.order.run), 0}};
            worker_.expect(round, &note);
        }
    }

    void receive_inputs(Round& /*round*/) override { poll(); }

    uint64_t process(Round& round) override {
        const uint64_t bytes = worker_.team.process(round.order.run, round.records);
        worker_.release(round);
        return bytes;
    }

private:
    std::deque<Round*> awaited_;
};

/// Only rank 0 touches the files, and the chunks travel as each round's payload.
class RootTransport : public Transport {
public:
    RootTransport(World& world, const Work& work, Worker& worker) : Transport(world, work, worker) {
        inputs_ = {.has_notes = true, .has_payload = true, .threads = work.threads};
        results_ = {.has_payload = world.decide([&] { return work.sink != nullptr; }),
                    .threads = work.threads};
    }

    void reserve(uint64_t chunks) override {
        payload_bytes_ = chunks * work_.chunk_size;
        payloads_.emplace(payload_bytes_).reserve(4);
        // The threads start now too, while a limit on them is still an ordinary error.
        parallel_for(work_.threads, {0, 2}, 1, [](Range, unsigned) {});
    }

    /// It takes more buffers than were reserved while the storage is still busy with earlier ones.
    void begin(Round& round) override {
        worker_.unless_failed([&] { take_payload(round); });
    }

    void add(Round& round, Order& order, WireWriter& /*note*/) override {
        // Rank 0 syncs and closes by itself, once it has written what came back.
        if (order.after != After::leave) order.after = After::nothing;
        const Range bytes = work_.byte_range(order.run);
        if (!round.touched.empty() && round.touched.back().first.end() == bytes.first) {
            round.touched.back().first.count += bytes.count;
        } else if (bytes.count > 0) {
            round.touched.emplace_back(bytes, round.payload_parts.total);
        }
        round.payload_parts.add(bytes.count);
    }

    void load(Round& round) override {
        for (size_t rank = 0; rank < round.orders.size(); ++rank) {
            if (const Range run = round.orders[rank].run; run.count > 0)
                worker_.team.apply(&ThreadTeam::read, run, round.records_of(rank),
                                   round.payload_of(rank));
        }
        // No read ahead may outlast the sealing.
        for (const auto& [bytes, at] : round.touched) work_.source->release(bytes);
    }

    void send_inputs(Round& round) override {
        if (!world_.is_root())
            round.payload = payloads_->take({0, work_.bytes_in(round.order.run)});
        // Reads ahead may still be filling the old buffer, and their bytes would leave unsealed.
        if (round.payload_parts.total > 0 && worker_.has_failed())
            world_.link()->channel->or_abort([&] { take_payload(round); });
        timed([&] { round.scatter_inputs(world_, inputs_); });
    }

    void receive_inputs(Round& round) override {
        if (world_.is_root()) return;
        timed([&] { round.open_inputs(world_, inputs_); });
        if (from_wire<bool>(round.notes)) worker_.cancel();
    }

    uint64_t process(Round& round) override {
        const Range run = round.order.run;
        worker_.team.apply(&ThreadTeam::transform, run, round.records, round.payload.bytes);
        return work_.bytes_in(run);
    }

    void store(Round& round, size_t rank, std::span<ChunkRecord> records) override {
        worker_.team.apply(&ThreadTeam::write, round.orders[rank].run, records,
                           round.payload_of(rank));
    }

private:
    void take_payload(Round& round) { round.payload = payloads_->take({0, payload_bytes_}); }

    uint64_t payload_bytes_ = 0;
    std::optional<BufferPool> payloads_;
};

}  // namespace

void Transport::send_results(Round& round) {
    timed([&] { round.gather_results(world_, results_); });
}

void Transport::receive_results(Round& round) {
    timed([&] { round.open_results(world_, results_); });
}

void Transport::timed(const std::function<void()>& step) {
    const Stopwatch watch;
    step();
    worker_.transport_s += watch.seconds();
}

std::unique_ptr<Transport> transport_for(World& world, const Work& work, Worker& worker) {
    if (work.path == DataPath::root && world.size() > 1)
        return std::make_unique<RootTransport>(world, work, worker);
    return std::make_unique<SharedTransport>(world, work, worker);
}

}  // namespace simeck
