#include "parallel/channel.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/keys/slots.hpp"
#include "parallel/mpi.hpp"
#include "parallel/threads.hpp"
#include "system/machine/host.hpp"

namespace simeck {
namespace {

void require_intact(bool is_intact) {
    if (is_intact) return;
    throw Error(ErrorKind::system, "a message from another rank was changed on its way",
                "check the network and the nodes' memory, then run the command again");
}

}  // namespace

Channel::Channel(World::ReportFailure report) : report_(std::move(report)) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    or_abort([&] {
        cipher_.emplace();
        key_.emplace(agree_on_key(), rank_);
    });
}

Secret Channel::agree_on_key() const {
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const Secret own = random_secret(32);
    const PublicKey own_public = x25519_public_key(own);
    std::vector<PublicKey> takers(rank_ == 0 ? ranks : 0);
    Requests requests;
    MPI_Igather(own_public.data(), sizeof(PublicKey), MPI_BYTE, takers.data(), sizeof(PublicKey),
                MPI_BYTE, 0, MPI_COMM_WORLD, requests.add());
    requests.wait();

    std::optional<Secret> key;
    if (rank_ == 0) key = random_secret(session_key_bytes);
    std::vector<Wrap> offers(takers.size());
    for (size_t rank = 1; rank < takers.size(); ++rank)
        offers[rank] = x25519_recipient(takers[rank])->wrap(*key).wrap();
    Wrap mine;
    MPI_Iscatter(offers.data(), sizeof mine, MPI_BYTE, &mine, sizeof mine, MPI_BYTE, 0,
                 MPI_COMM_WORLD, requests.add());
    requests.wait();
    if (rank_ != 0) key = unwrap_file_key(mine, x25519_identity(own));
    require_intact(key.has_value());
    return std::move(*key);
}

Secret Channel::seal(ByteView bytes) {
    Secret message;
    or_abort([&] {
        message.resize(bytes.size() + sizeof(Stamp));
        const auto end = std::ranges::copy(bytes, message.begin()).out;
        const Stamp stamp = key_->seal({message.begin(), end}, *cipher_);
        std::ranges::copy(raw_bytes(stamp), end);
    });
    return message;
}

ByteView Channel::open(ByteSpan message) {
    ByteSpan bytes;
    or_abort([&] {
        Stamp stamp;
        require_intact(message.size() >= sizeof stamp);
        bytes = message.first(message.size() - sizeof stamp);
        std::ranges::copy(message.last(sizeof stamp), writable_bytes(stamp).begin());
        require_intact(key_->open(bytes, stamp, *cipher_));
    });
    return bytes;
}

void Channel::seal(std::span<const ByteSpan> pieces, std::span<Stamp> stamps, unsigned threads) {
    for_each(pieces.size(), threads,
             [&](size_t i, Aes256Gcm& cipher) { stamps[i] = key_->seal(pieces[i], cipher); });
}

void Channel::open(std::span<const ByteSpan> pieces, std::span<const Stamp> stamps,
                   unsigned threads) {
    for_each(pieces.size(), threads, [&](size_t i, Aes256Gcm& cipher) {
        require_intact(key_->open(pieces[i], stamps[i], cipher));
    });
}

void Channel::for_each(size_t pieces, unsigned threads,
                       const std::function<void(size_t, Aes256Gcm&)>& step) const {
    or_abort([&] {
        std::vector<std::optional<Aes256Gcm>> ciphers(threads);
        parallel_for(threads, {0, pieces}, 1, [&](Range piece, unsigned thread) {
            std::optional<Aes256Gcm>& cipher = ciphers[thread];
            step(piece.first, cipher ? *cipher : cipher.emplace());
        });
    });
}

void Channel::or_abort(const std::function<void()>& step) const {
    try {
        step();
    } catch (const std::exception&) {
        const int code = report_(on_this_rank(current_error(), rank_));
        std::this_thread::sleep_for(std::chrono::milliseconds(200));  // for the message to arrive
        MPI_Abort(MPI_COMM_WORLD, code);
        std::_Exit(code);
    }
}

Error on_this_rank(const Error& error, int rank) {
    if (rank == 0 || !error.is_from_system()) return error;
    return error.with_cause(
        fmt::format("rank {} on {}: {}", rank, escape(host_name()), error.what()));
}

}  // namespace simeck
