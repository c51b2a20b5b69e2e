#include "container/recovery.hpp"

#include <algorithm>
#include <bit>

#include "container/checksum/checksum.hpp"

namespace simeck {
namespace {

bool merge_rows(ByteSpan bytes, ByteView other, const Proof& proof) {
    for (uint64_t row = 0; row < bytes.size() / proof.row_bytes; ++row) {
        const ByteView theirs = other.subspan(row * proof.row_bytes, proof.row_bytes);
        const ByteSpan ours = bytes.subspan(row * proof.row_bytes, proof.row_bytes);
        if (!ends_in_checksum(ours, proof.first_row + row)) std::ranges::copy(theirs, ours.begin());
    }
    return proof.holds(bytes);
}

/// What is cut off, missing or unreadable comes as zeros, so two readings may lack different parts.
bool merge_gaps(ByteSpan bytes, ByteView other, const Proof& proof) {
    std::ranges::transform(bytes, other, bytes.begin(), std::bit_or<uint8_t>());
    return proof.holds(bytes);
}

/// Two readings that are each wrong in places of their own differ in just those places. If these
/// are few, this tries every way of choosing between the two.
bool merge_stretches(ByteSpan bytes, ByteSpan other, const Proof& proof) {
    // Inside a damaged stretch, a few bytes are right by chance.
    constexpr uint64_t least_gap = 16;
    const size_t most = std::min<size_t>(10, std::bit_width(256 * MiB / (bytes.size() + 1)));
    std::vector<Range> stretches;
    for (uint64_t at = 0; at < bytes.size() && stretches.size() <= most; ++at) {
        if (bytes[at] == other[at]) continue;
        if (stretches.empty() || at >= stretches.back().end() + least_gap)
            stretches.push_back({at});
        stretches.back().count = at + 1 - stretches.back().first;
    }
    // In this order, each choice differs from the last in one stretch.
    for (unsigned choice = 1; stretches.size() <= most && choice < 1U << stretches.size();
         ++choice) {
        const Range stretch = stretches[std::countr_zero(choice)];
        std::ranges::swap_ranges(bytes.subspan(stretch.first, stretch.count),
                                 other.subspan(stretch.first, stretch.count));
        if (proof.holds(bytes)) return true;
    }
    return false;
}

}  // namespace

Proof Proof::by_checksum(uint64_t checksum) {
    return {[checksum](ByteView bytes) { return checksum_of(bytes) == checksum; }};
}

bool Recovery::read_by_parity(uint64_t address, ByteSpan bytes) {
    if (descriptor_ == nullptr || !descriptor_->parity.exists() ||
        !descriptor_->body().holds({address, bytes.size()}))
        return false;
    if (!strip_) strip_.emplace(*descriptor_);
    const uint64_t block_bytes = descriptor_->parity.block_bytes;
    for (uint64_t position = address - descriptor_->body_address; !bytes.empty();) {
        const uint64_t inside = position % block_bytes;
        const uint64_t count = std::min<uint64_t>(bytes.size(), block_bytes - inside);
        std::ranges::copy(strip_->right_block(sources_, position - inside).subspan(inside, count),
                          bytes.begin());
        position += count;
        bytes = bytes.subspan(count);
    }
    return true;
}

Recovery::Found Recovery::read(const std::vector<uint64_t>& addresses, const Proof& proof,
                               ByteSpan bytes) {
    bad_sector = read_what_is_there(*sources_[0], addresses.at(0), bytes);
    if (proof.holds(bytes)) return Found::in_first_copy;

    Bytes other(bytes.size());
    const auto helps = [&] {
        if (proof.holds(other)) {
            std::ranges::copy(other, bytes.begin());
            return true;
        }
        if (proof.row_bytes > 0) return merge_rows(bytes, other, proof);
        Bytes mixture(bytes.begin(), bytes.end());
        if (!merge_gaps(mixture, other, proof)) {
            std::ranges::copy(bytes, mixture.begin());
            if (!merge_stretches(mixture, other, proof)) return false;
        }
        std::ranges::copy(mixture, bytes.begin());
        return true;
    };
    for (const uint64_t address : std::span(addresses).subspan(1)) {
        if (const auto failure = read_what_is_there(*sources_[0], address, other))
            bad_sector = failure;
        if (helps()) return Found::in_spare;
    }
    for (const Readable* source : std::span(sources_).subspan(1)) {
        for (const uint64_t address : addresses) {
            read_what_is_there(*source, address, other);
            if (helps()) return Found::elsewhere;
        }
    }
    for (const uint64_t address : addresses) {
        if (read_by_parity(address, other) && helps()) return Found::by_parity;
    }
    return Found::nowhere;
}

}  // namespace simeck
