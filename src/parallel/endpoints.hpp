#pragma once

// The two ends of the pipeline. Threads call them at once, each with its own number, unless the
// end is ordered: its calls then come one at a time, at rising offsets.

#include <algorithm>
#include <functional>

#include "core/base/range.hpp"
#include "core/base/wire.hpp"
#include "system/buffer.hpp"

namespace simeck {

class Endpoint {
public:
    virtual ~Endpoint() = default;
    [[nodiscard]] virtual bool is_ordered() const { return false; }

    // The main thread tells an end of the runs, while other threads may be reading or writing.

    /// On rank 0: how many of these bytes make a run, where few of them may be much work.
    [[nodiscard]] virtual uint64_t run_length(Range bytes) const { return bytes.count; }
    /// On rank 0: adds what another rank must know to handle these bytes.
    virtual void describe(Range /*bytes*/, WireWriter& /*note*/) const {}
    /// These bytes are coming. `note` is what describe() wrote, and is null on rank 0.
    /// `memory`, unless it is empty, is where they will be read to and written from.
    virtual void expect(Range /*bytes*/, WireReader* /*note*/, const Buffer& /*memory*/) {}
    /// All that will come of them has come.
    virtual void release(Range /*bytes*/) {}
};

class Source : public Endpoint {
public:
    /// Fills `buffer`. Only an ordered source may give less, at its end.
    virtual size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) = 0;
    using Use = std::function<void(ByteView)>;
    /// Stands in for a read where it has the bytes in memory already: it calls `use`, and is true.
    virtual bool lend(Range /*bytes*/, const Use& /*use*/) { return false; }
    /// Shows the bytes to `use`, and reads them into `buffer` only if it cannot lend them.
    void show(uint64_t offset, ByteSpan buffer, unsigned thread, const Use& use) {
        if (!lend({offset, buffer.size()}, use)) use(buffer.first(read(offset, buffer, thread)));
    }
    /// From now on, expect() looks for holes.
    virtual void look_for_holes() {}
    /// Whether these expected bytes are known to be zeros, and so need no read.
    [[nodiscard]] virtual bool is_hole(Range /*bytes*/) { return false; }
    /// On rank 0: how many of these bytes, from the first on, are known to be zeros. It may say
    /// less, and is asked of bytes that were not expected.
    [[nodiscard]] virtual uint64_t hole_length(Range /*bytes*/) { return 0; }
    /// For one that goes on past failures: a message about those since the last call, if any.
    virtual Bytes take_failures() { return {}; }
};

class Sink : public Endpoint {
public:
    /// Memory of its own in which to make these bytes, so that write() need not copy them. Empty
    /// if it has none. What lies there counts for nothing until it is given to write().
    virtual ByteSpan room_for(Range /*bytes*/) { return {}; }
    /// The bytes may reach their file later, and an error may come from a later call.
    virtual void write(uint64_t offset, ByteView bytes, unsigned thread) = 0;
    virtual void write_zeros(Range bytes, unsigned thread) {
        static const Bytes zeros(256 * KiB);
        for (uint64_t done = 0; done < bytes.count; done += zeros.size()) {
            write(bytes.first + done,
                  ByteView(zeros).first(std::min<uint64_t>(zeros.size(), bytes.count - done)),
                  thread);
        }
    }
    /// On rank 0: how many of these bytes, from the first on, it need not be told of if they are
    /// zeros.
    [[nodiscard]] virtual uint64_t zeros_held(Range /*bytes*/) const { return 0; }
    /// Comes before each sync(), while no write is under way.
    virtual void prepare_to_sync() {}
    /// Makes durable what this rank has written and released. Later writes may go on beside it.
    virtual void sync() {}
    virtual void close() {}
};

/// An end that stands in front of another, with the same offsets.
template <class End>
class Relay : public End {
public:
    explicit Relay(Endpoint* inner) : relayed_(inner != nullptr ? *inner : nothing_) {}

    [[nodiscard]] bool is_ordered() const override { return relayed_.is_ordered(); }
    [[nodiscard]] uint64_t run_length(Range bytes) const override {
        return relayed_.run_length(bytes);
    }
    void describe(Range bytes, WireWriter& note) const override { relayed_.describe(bytes, note); }
    void expect(Range bytes, WireReader* note, const Buffer& /*memory*/) override {
        relayed_.expect(bytes, note, {});
    }
    void release(Range bytes) override { relayed_.release(bytes); }

private:
    Endpoint nothing_;
    Endpoint& relayed_;
};

}  // namespace simeck
