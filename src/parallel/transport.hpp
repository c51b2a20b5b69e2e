#pragma once

#include "parallel/worker.hpp"

namespace simeck {

/// How chunks get between the files and the rank that works on them. Each DataPath has one.
class Transport {
public:
    Transport(const World& world, const Work& work, Worker& worker)
        : world_(world), work_(work), worker_(worker) {}
    virtual ~Transport() = default;

    // Rank 0 only.

    /// Runs before a round is planned.
    virtual void begin(Round& /*round*/) {}
    /// Adds the next rank's order to a round, with what that rank must know in its `note`.
    virtual void add(Round& round, Order& order, WireWriter& note) = 0;
    /// Reads what the round's runs need, if the ranks do not.
    virtual void load(Round& /*round*/) {}
    /// Writes what came back for these `records` of a rank's run, if that rank did not.
    virtual void store(Round& /*round*/, size_t /*rank*/, std::span<ChunkRecord> /*records*/) {}

    // Every rank.

    /// Takes memory before the first round, since a rank that has no memory for a message could not
    /// go on.
    virtual void reserve(uint64_t /*chunks*/) {}
    virtual void send_inputs(Round& round) = 0;
    /// Uses inputs that have come early.
    virtual void poll() {}
    /// Runs once the inputs have come.
    virtual void receive_inputs(Round& round) = 0;
    /// Gives the bytes that it did.
    virtual uint64_t process(Round& round) = 0;
    void send_results(Round& round);
    /// Runs on rank 0, once the results have come.
    void receive_results(Round& round);

protected:
    /// Sealing, opening and posting messages count as MPI's time, but are no waiting.
    void timed(const std::function<void()>& step);

    const World& world_;
    const Work& work_;
    Worker& worker_;
    Cargo inputs_{.has_notes = true};
    Cargo results_;
};

/// The arguments outlive it. Collective.
std::unique_ptr<Transport> transport_for(World& world, const Work& work, Worker& worker);

}  // namespace simeck
