#pragma once

// Private to this layer. A failed MPI call aborts the job, which is MPI's default: no rank could
// be told, and the work folder keeps its last checkpoint.

#include <mpi.h>

#include <vector>

#include "parallel/channel.hpp"
#include "parallel/world.hpp"
#include "system/process/signals.hpp"

namespace simeck {

struct World::Link {
    /// MPI_COMM_NULL for a launcher's only task, which starts no MPI.
    MPI_Comm comm = MPI_COMM_NULL;
    /// Null where no other rank was launched.
    std::shared_ptr<Channel> channel;
    // One rank that left at once would make the launcher kill the rest.
    DeferredStop deferred_stop;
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

/// Non-blocking collectives that finish together.
class Requests {
public:
    MPI_Request* add() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

    /// Moves them along, which MPI does only inside its own calls. True once all are done.
    bool test();
    /// Spins briefly and then sleeps, where MPI_Wait would keep a core busy.
    void wait();

private:
    std::vector<MPI_Request> requests_;
};

}  // namespace simeck
