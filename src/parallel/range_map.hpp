#pragma once

#include <algorithm>
#include <vector>

#include "core/base/range.hpp"
#include "core/crypto/crypto.hpp"
#include "parallel/endpoints.hpp"

namespace simeck {

/// The parts of a stream that a job wants, laid end to end in the order they were added.
class RangeMap {
public:
    RangeMap() = default;
    explicit RangeMap(Range only) { add(only); }

    /// The ranges do not overlap. Call sort() once all are added.
    void add(Range bytes);
    void sort();

    [[nodiscard]] uint64_t bytes() const { return bytes_; }
    [[nodiscard]] std::vector<Range> chunks(uint64_t chunk_size) const;
    /// Where the wanted parts of these sorted ranges of the stream end up, sorted too.
    [[nodiscard]] std::vector<Range> map(const std::vector<Range>& ranges) const;
    void add_to(Sha256& hash) const;

    /// How many wanted bytes from this one on stay together.
    [[nodiscard]] uint64_t run_from(uint64_t offset) const;
    /// Whether the parts keep the order that they have in the stream.
    [[nodiscard]] bool keeps_order() const;
    /// From where the bytes end up to where they came from.
    [[nodiscard]] RangeMap inverse() const;

    /// Calls `visit(part of bytes, where it goes)` for each wanted part.
    template <class Visit>
    void for_each_part(Range bytes, Visit visit) const {
        auto range = std::partition_point(ranges_.begin(), ranges_.end(), [&](const Mapping& each) {
            return each.from.end() <= bytes.first;
        });
        for (; range != ranges_.end() && range->from.first < bytes.end(); ++range) {
            const uint64_t first = std::max(bytes.first, range->from.first);
            visit(Range{first, std::min(bytes.end(), range->from.end()) - first},
                  range->to + first - range->from.first);
        }
    }

    auto fields() { return std::tie(ranges_, bytes_); }

private:
    struct Mapping {
        Range from;
        uint64_t to;

        auto fields() { return std::tie(from, to); }
    };

    std::vector<Mapping> ranges_;
    uint64_t bytes_ = 0;
};

/// Passes on only what the map takes, at its new place.
class RangeSink : public Sink {
public:
    RangeSink(const RangeMap& ranges, Sink& inner) : ranges_(ranges), inner_(inner) {}

    ByteSpan room_for(Range bytes) override;
    void write(uint64_t offset, ByteView bytes, unsigned thread) override;
    void write_zeros(Range bytes, unsigned thread) override;
    [[nodiscard]] uint64_t zeros_held(Range bytes) const override;
    [[nodiscard]] bool is_ordered() const override { return inner_.is_ordered(); }
    [[nodiscard]] uint64_t run_length(Range bytes) const override;
    void describe(Range bytes, WireWriter& note) const override;
    void expect(Range bytes, WireReader* note, const Buffer& memory) override;
    void release(Range bytes) override;
    void prepare_to_sync() override { inner_.prepare_to_sync(); }
    void sync() override { inner_.sync(); }
    void close() override { inner_.close(); }

private:
    const RangeMap& ranges_;
    Sink& inner_;
};

}  // namespace simeck
