#pragma once

#include <mutex>
#include <vector>

#include "parallel/endpoints.hpp"

namespace simeck {

/// Lays chunks of any length end to end in a sink, in the order that they come.
///
/// A rank that writes alone knows each one's place at once. Among others, it holds a run's chunks
/// until the ranks have added up their lengths. Runs then start on a page, which no two share.
class Packer {
public:
    Packer(Sink& sink, uint64_t start, bool is_alone, uint64_t chunk_size);

    /// Gives the chunk's offset in the sink, or else in its run. Any thread may call it.
    uint64_t add(ByteView bytes, unsigned thread);

    struct Run {
        /// Each with its offset in the run.
        std::vector<std::pair<uint64_t, Room>> parts;
        /// In whole pages.
        uint64_t bytes = 0;
    };
    /// What was added since the last call.
    Run take_run();
    /// Writes a run after `before` bytes of other ranks, in a round of `total`. Gives its offset.
    uint64_t place(const Run& run, uint64_t before, uint64_t total);

    /// Hands the sink all that has a place.
    void flush();

private:
    Sink& sink_;
    bool is_alone_;
    std::mutex mutex_;
    /// In the sink.
    uint64_t end_;
    uint64_t expected_end_;

    uint64_t room_bytes_;
    RoomPool rooms_;
    Run run_;
};

}  // namespace simeck
