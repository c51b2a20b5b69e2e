#pragma once

#include <vector>

#include "core/base/range.hpp"
#include "parallel/mpi.hpp"
#include "parallel/pipeline.hpp"

namespace simeck {

/// What a worker does after its run.
enum class After : uint64_t {
    nothing,
    start_sync,  // and go on
    sync,        // and wait for it
    close,       // after a sync, if the job wants one
    leave,       // there is no run, and no later round
};

/// What a round is for. Only rank 0 decides, so all ranks make the same MPI calls.
enum class Purpose { work, checkpoint, pause, finish, end };

struct Order {
    Range run;
    After after = After::nothing;
};

struct RoundReport {
    RankTiming timing;  // since the start
    uint64_t round_bytes = 0;
    uint64_t failed = 0;
    uint64_t wants_stop = 0;
    /// Whether the last checkpoint's sync may be unfinished. Every earlier one has finished.
    uint64_t syncing = 0;
};

/// The parts of one buffer, by rank, as MPI's "v" collectives want them.
struct Parts {
    std::vector<int> counts;
    std::vector<int> offsets;
    size_t total = 0;

    void add(size_t bytes) {
        counts.push_back(static_cast<int>(bytes));
        offsets.push_back(static_cast<int>(total));
        total += bytes;
    }
};

/// The messages of one round. Rank 0's buffers start with its own part, which stays in place.
struct Round {
    Order order;
    RoundReport report;
    std::vector<ChunkRecord> records;
    /// The chunks themselves, on the root path.
    ByteSpan payload;
    Requests orders_sent;
    Requests inputs_sent;
    Requests results_sent;

    // Rank 0 only.
    Purpose purpose = Purpose::work;
    std::vector<Order> orders;
    std::vector<RoundReport> reports;
    Parts record_parts;
    Parts payload_parts;

    void scatter_orders(const World& world);
    void scatter_inputs(const World& world, bool with_payload);
    void gather_results(const World& world, bool with_payload);

    [[nodiscard]] std::span<ChunkRecord> records_of(size_t rank) {
        return {records.data() + record_parts.offsets[rank] / sizeof(ChunkRecord),
                orders[rank].run.count};
    }
    [[nodiscard]] ByteSpan payload_of(size_t rank) const {
        return payload.subspan(payload_parts.offsets[rank], payload_parts.counts[rank]);
    }
};

}  // namespace simeck
