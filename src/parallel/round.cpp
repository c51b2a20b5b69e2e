#include "parallel/round.hpp"

namespace simeck {
namespace {

void scatter(const World& world, void* buffer, size_t size, const Parts& parts,
             Requests& requests) {
    MPI_Iscatterv(world.is_root() ? buffer : nullptr, parts.counts.data(), parts.offsets.data(),
                  MPI_BYTE, world.is_root() ? MPI_IN_PLACE : buffer, static_cast<int>(size),
                  MPI_BYTE, 0, world.link()->comm, requests.add());
}

void gather(const World& world, void* buffer, size_t size, const Parts& parts, Requests& requests) {
    MPI_Igatherv(world.is_root() ? MPI_IN_PLACE : buffer, static_cast<int>(size), MPI_BYTE,
                 world.is_root() ? buffer : nullptr, parts.counts.data(), parts.offsets.data(),
                 MPI_BYTE, 0, world.link()->comm, requests.add());
}

}  // namespace

void Round::scatter_orders(const World& world) {
    if (world.size() == 1) {
        order = orders[0];
        return;
    }
    MPI_Iscatter(orders.data(), sizeof(Order), MPI_BYTE, &order, sizeof(Order), MPI_BYTE, 0,
                 world.link()->comm, orders_sent.add());
}

void Round::scatter_inputs(const World& world, bool with_payload) noexcept {
    if (world.size() == 1) return;
    scatter(world, records.data(), records.size() * sizeof(ChunkRecord), record_parts, inputs_sent);
    if (with_payload)
        return scatter(world, payload.bytes.data(), payload.bytes.size(), payload_parts,
                       inputs_sent);
    if (!world.is_root()) notes.resize(order.note_bytes);
    scatter(world, notes.data(), notes.size(), note_parts, inputs_sent);
}

void Round::add_up_lengths(const World& world) {
    MPI_Comm comm = world.link()->comm;
    // The scan gives rank 0 nothing.
    held_before = 0;
    MPI_Iexscan(&held.bytes, world.is_root() ? &unused_sum : &held_before, 1, MPI_UINT64_T, MPI_SUM,
                comm, lengths_sent.add());
    MPI_Iallreduce(&held.bytes, &held_total, 1, MPI_UINT64_T, MPI_SUM, comm, lengths_sent.add());
}

void Round::receive_remarks(const World& world) noexcept {
    for (int rank = 1; rank < world.size(); ++rank) {
        if (reports[rank].remark_bytes == 0) continue;
        Bytes& remark = remarks.emplace_back(reports[rank].remark_bytes);
        MPI_Recv(remark.data(), static_cast<int>(remark.size()), MPI_BYTE, rank, 0,
                 world.link()->comm, MPI_STATUS_IGNORE);
    }
}

void Round::gather_results(const World& world, bool with_payload) {
    if (world.size() == 1) {
        reports[0] = report;
        return;
    }
    MPI_Igather(&report, sizeof(RoundReport), MPI_BYTE, reports.data(), sizeof(RoundReport),
                MPI_BYTE, 0, world.link()->comm, results_sent.add());
    gather(world, records.data(), records.size() * sizeof(ChunkRecord), record_parts, results_sent);
    // Too rare to be worth a collective in every round.
    if (!world.is_root() && report.remark_bytes > 0) {
        MPI_Isend(remarks[0].data(), static_cast<int>(report.remark_bytes), MPI_BYTE, 0, 0,
                  world.link()->comm, results_sent.add());
    }
    if (with_payload)
        gather(world, payload.bytes.data(), payload.bytes.size(), payload_parts, results_sent);
}

}  // namespace simeck
