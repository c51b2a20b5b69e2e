#pragma once

#include "parallel/mpi.hpp"
#include "parallel/placer.hpp"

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
    uint64_t note_bytes = 0;
};

struct RoundReport {
    RankTiming timing;  // since the start
    uint64_t round_bytes = 0;
    /// The time since the last report, less any waiting on other ranks or a sync.
    double busy_s = 0;
    uint64_t failed = 0;
    uint64_t wants_stop = 0;
    /// Whether the last checkpoint's sync may be unfinished. Every earlier one has finished.
    uint64_t syncing = 0;
    uint64_t failure_bytes = 0;
};

/// What travels with the records in one direction.
struct Cargo {
    bool has_notes = false;
    bool has_payload = false;
    /// How many threads seal and open it.
    unsigned threads = 1;
};

/// The messages of one round. Rank 0's buffers start with its own part, which stays in place.
/// The other ranks' parts are sealed where they lie, and can be read only once they are opened.
struct Round {
    Order order;
    RoundReport report;
    std::vector<ChunkRecord> records;
    /// The chunks themselves, on the root path.
    Buffer payload;
    /// For each rank, whether the job has failed, and then what its ends must be told about its
    /// run, such as a tree's files.
    Bytes notes;
    /// The bytes that pass between this rank and its ends, and where they lie in the payload.
    std::vector<std::pair<Range, uint64_t>> touched;
    HeldRun held;
    /// What this rank's source could not read. On rank 0, the others' are added.
    std::vector<Bytes> failures;
    Requests orders_sent;
    Requests inputs_sent;
    Requests lengths_sent;
    Requests results_sent;

    // Rank 0 only.
    Purpose purpose = Purpose::work;
    /// The chunks before its runs, which no rank needs to see.
    Range idle;
    std::vector<Order> orders;
    std::vector<RoundReport> reports;
    Parts record_parts;
    Parts payload_parts;
    Parts note_parts;
    uint64_t unused_sum = 0;

    void scatter_orders(const World& world);
    /// The order must have arrived.
    void open_order(const World& world);
    /// A rank with no room for its note could not go on passing messages, so that ends the job.
    void scatter_inputs(const World& world, Cargo cargo) noexcept;
    void open_inputs(const World& world, Cargo cargo);
    void add_up_lengths(const World& world);
    void gather_results(const World& world, Cargo cargo);
    /// Rank 0 calls it once the results are in. It also fetches the failures.
    void open_results(const World& world, Cargo cargo) noexcept;

    [[nodiscard]] std::span<ChunkRecord> records_of(size_t rank) {
        return {records.data() + record_parts.offsets[rank] / sizeof(ChunkRecord),
                orders[rank].run.count};
    }
    [[nodiscard]] ByteSpan payload_of(size_t rank) const {
        return payload.bytes.subspan(payload_parts.offsets[rank], payload_parts.counts[rank]);
    }

private:
    std::vector<ByteSpan> cut_into_pieces(const World& world, Cargo cargo);

    Secret sealed_order_;
    Secret sealed_report_;
    Secret sealed_failures_;
    /// One for each piece of the inputs, and later of the results.
    std::vector<Stamp> stamps_;
    // Rank 0 only.
    Secret sealed_orders_;
    Secret sealed_reports_;
    Parts stamp_parts_;
};

}  // namespace simeck
