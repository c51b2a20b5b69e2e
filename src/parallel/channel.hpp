#pragma once

// Private to this layer.

#include <mpi.h>

#include <functional>
#include <optional>
#include <span>

#include "core/crypto/session_key.hpp"
#include "parallel/world.hpp"

namespace simeck {

/// Seals what this process sends to other ranks, and opens what it gets. All its worlds share one.
///
/// A rank that cannot read a message no longer knows which calls the others will make. So a failure
/// here is not thrown: it is reported, and aborts the job. Only the main thread may call.
class Channel {
public:
    /// Rank 0 makes the session key, and wraps it for each other rank. Collective, over the launch.
    explicit Channel(World::ReportFailure report);

    /// A copy of the bytes, with its stamp at the end.
    Secret seal(ByteView bytes);
    /// Opens such a copy in place, and gives the bytes in it.
    ByteView open(ByteSpan message);

    /// The same in place, for pieces whose stamps travel apart.
    void seal(std::span<const ByteSpan> pieces, std::span<Stamp> stamps, unsigned threads);
    void open(std::span<const ByteSpan> pieces, std::span<const Stamp> stamps, unsigned threads);

    /// Runs a step without which this rank could not go on passing messages.
    void or_abort(const std::function<void()>& step) const;

private:
    [[nodiscard]] Secret agree_on_key() const;
    void for_each(size_t pieces, unsigned threads,
                  const std::function<void(size_t, Aes256Gcm&)>& step) const;

    World::ReportFailure report_;
    int rank_ = 0;
    std::optional<SessionKey> key_;
    std::optional<Aes256Gcm> cipher_;
};

/// An error of the machine, with the rank and the host that met it.
Error on_this_rank(const Error& error, int rank);

}  // namespace simeck
