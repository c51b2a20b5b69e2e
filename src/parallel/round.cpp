#include "parallel/round.hpp"

#include <algorithm>

namespace simeck {
namespace {

/// What one thread seals at a time.
constexpr size_t piece_bytes = 256 * KiB;
constexpr size_t sealed_order_bytes = sizeof(Order) + sizeof(Stamp);
constexpr size_t sealed_report_bytes = sizeof(RoundReport) + sizeof(Stamp);

Channel& channel_of(const World& world) {
    return *world.link()->channel;
}

template <class Value>
void open_into(Value& value, ByteSpan message, const World& world) {
    std::ranges::copy(channel_of(world).open(message), writable_bytes(value).begin());
}

void scatter(const World& world, ByteSpan bytes, const Parts& parts, Requests& requests) {
    void* buffer = bytes.data();
    MPI_Iscatterv(world.is_root() ? buffer : nullptr, parts.counts.data(), parts.offsets.data(),
                  MPI_BYTE, world.is_root() ? MPI_IN_PLACE : buffer, static_cast<int>(bytes.size()),
                  MPI_BYTE, 0, world.link()->comm, requests.add());
}

void gather(const World& world, ByteSpan bytes, const Parts& parts, Requests& requests) {
    void* buffer = bytes.data();
    MPI_Igatherv(world.is_root() ? MPI_IN_PLACE : buffer, static_cast<int>(bytes.size()), MPI_BYTE,
                 world.is_root() ? buffer : nullptr, parts.counts.data(), parts.offsets.data(),
                 MPI_BYTE, 0, world.link()->comm, requests.add());
}

}  // namespace

/// What passes between this rank and others, in the order of its stamps, for which it makes room.
std::vector<ByteSpan> Round::cut_into_pieces(const World& world, Cargo cargo) {
    std::vector<ByteSpan> pieces;
    const auto add = [&](ByteSpan all, const Parts& parts, int rank) {
        ByteSpan rest =
            world.is_root() ? all.subspan(parts.offsets[rank], parts.counts[rank]) : all;
        for (; !rest.empty(); rest = rest.subspan(pieces.back().size()))
            pieces.push_back(rest.first(std::min(rest.size(), piece_bytes)));
    };
    stamp_parts_ = {};
    stamp_parts_.add(0);
    const int peers = world.is_root() ? world.size() - 1 : 1;
    for (int rank = 1; rank <= peers; ++rank) {
        add(bytes_of_all(records), record_parts, rank);
        if (cargo.has_notes) add(notes, note_parts, rank);
        if (cargo.has_payload) add(payload.bytes, payload_parts, rank);
        stamp_parts_.add(pieces.size() * sizeof(Stamp) - stamp_parts_.total);
    }
    stamps_.resize(pieces.size());
    return pieces;
}

void Round::scatter_orders(const World& world) {
    if (world.is_root()) order = orders[0];
    if (world.size() == 1) return;
    sealed_orders_.clear();
    for (const Order& each : orders) {
        const Secret sealed = channel_of(world).seal(raw_bytes(each));
        sealed_orders_.insert(sealed_orders_.end(), sealed.begin(), sealed.end());
    }
    sealed_order_.resize(sealed_order_bytes);
    MPI_Iscatter(sealed_orders_.data(), sealed_order_bytes, MPI_BYTE, sealed_order_.data(),
                 sealed_order_bytes, MPI_BYTE, 0, world.link()->comm, orders_sent.add());
}

void Round::open_order(const World& world) {
    if (!world.is_root()) open_into(order, sealed_order_, world);
}

void Round::scatter_inputs(const World& world, Cargo cargo) noexcept {
    if (world.size() == 1) return;
    if (!world.is_root()) notes.resize(order.note_bytes);
    const std::vector<ByteSpan> pieces = cut_into_pieces(world, cargo);
    if (world.is_root()) channel_of(world).seal(pieces, stamps_, cargo.threads);
    scatter(world, bytes_of_all(stamps_), stamp_parts_, inputs_sent);
    scatter(world, bytes_of_all(records), record_parts, inputs_sent);
    if (cargo.has_notes) scatter(world, notes, note_parts, inputs_sent);
    if (cargo.has_payload) scatter(world, payload.bytes, payload_parts, inputs_sent);
}

void Round::open_inputs(const World& world, Cargo cargo) {
    const std::vector<ByteSpan> pieces = cut_into_pieces(world, cargo);
    channel_of(world).open(pieces, stamps_, cargo.threads);
}

void Round::add_up_lengths(const World& world) {
    MPI_Comm comm = world.link()->comm;
    // The scan gives rank 0 nothing.
    MPI_Iexscan(&held.bytes, world.is_root() ? &unused_sum : &held.before, 1, MPI_UINT64_T, MPI_SUM,
                comm, lengths_sent.add());
    MPI_Iallreduce(&held.bytes, &held.total, 1, MPI_UINT64_T, MPI_SUM, comm, lengths_sent.add());
}

void Round::gather_results(const World& world, Cargo cargo) {
    if (world.is_root()) reports[0] = report;
    if (world.size() == 1) return;
    Channel& channel = channel_of(world);
    sealed_report_ = channel.seal(raw_bytes(report));
    sealed_reports_.resize(reports.size() * sealed_report_bytes);
    MPI_Igather(sealed_report_.data(), sealed_report_bytes, MPI_BYTE, sealed_reports_.data(),
                sealed_report_bytes, MPI_BYTE, 0, world.link()->comm, results_sent.add());
    const std::vector<ByteSpan> pieces = cut_into_pieces(world, cargo);
    if (!world.is_root()) channel.seal(pieces, stamps_, cargo.threads);
    gather(world, bytes_of_all(stamps_), stamp_parts_, results_sent);
    gather(world, bytes_of_all(records), record_parts, results_sent);
    if (cargo.has_payload) gather(world, payload.bytes, payload_parts, results_sent);
    // Failures are too rare to be worth a collective in every round.
    if (world.is_root() || report.failure_bytes == 0) return;
    sealed_failures_ = channel.seal(failures[0]);
    MPI_Isend(sealed_failures_.data(), static_cast<int>(sealed_failures_.size()), MPI_BYTE, 0, 0,
              world.link()->comm, results_sent.add());
}

void Round::open_results(const World& world, Cargo cargo) noexcept {
    if (world.size() == 1) return;
    const std::vector<ByteSpan> pieces = cut_into_pieces(world, cargo);
    channel_of(world).open(pieces, stamps_, cargo.threads);
    for (int rank = 1; rank < world.size(); ++rank) {
        open_into(
            reports[rank],
            ByteSpan(sealed_reports_).subspan(rank * sealed_report_bytes, sealed_report_bytes),
            world);
        if (reports[rank].failure_bytes == 0) continue;
        Secret sealed(reports[rank].failure_bytes + sizeof(Stamp));
        MPI_Recv(sealed.data(), static_cast<int>(sealed.size()), MPI_BYTE, rank, 0,
                 world.link()->comm, MPI_STATUS_IGNORE);
        const ByteView theirs = channel_of(world).open(sealed);
        failures.emplace_back(theirs.begin(), theirs.end());
    }
}

}  // namespace simeck
