#pragma once

// The two ends of the pipeline. Threads call them at once, each with its own number, unless the
// end is ordered: its calls then come one at a time, at rising offsets.

#include <optional>

#include "core/base/bytes.hpp"

namespace simeck {

class Source {
public:
    virtual ~Source() = default;

    /// Fills `buffer`. Only an ordered source may give less, at its end.
    virtual size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) = 0;
    [[nodiscard]] virtual bool is_ordered() const { return false; }
};

class Sink {
public:
    virtual ~Sink() = default;

    virtual void write(uint64_t offset, ByteView bytes, unsigned thread) = 0;
    [[nodiscard]] virtual bool is_ordered() const { return false; }
    /// Comes before each sync(), while no write is under way.
    virtual void prepare_to_sync() {}
    /// Makes what this rank has written durable. Later writes may go on beside it.
    virtual void sync() {}
    virtual void close() {}
};

}  // namespace simeck
