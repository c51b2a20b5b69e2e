// Known answers. A miscompiled kernel would still decrypt its own output, and no other machine
// could.
#include <array>
#include <atomic>

#include "core/base/error.hpp"
#include "core/ciphers/table.hpp"
#include "core/engine/engine.hpp"
#include "core/kernels/kernel.hpp"

namespace simeck {
namespace {

constexpr auto answers =
    std::apply([](const auto&... row) { return std::array{row.answer...}; }, cipher_table);

Bytes answer_bytes(std::string_view hex) {
    const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    Bytes bytes(hex.size() / 2);
    for (size_t i = 0; i < bytes.size(); ++i) {
        bytes[i] = digit(hex[2 * i]) << 4 | digit(hex[2 * i + 1]);
    }
    return bytes;
}

/// The blocks all differ, so that a mix-up of lanes or a bad counter step shows.
bool agrees(const kernels::Routines& kernel, const kernels::Routines& scalar,
            const Schedule& schedule, size_t block_bytes) {
    constexpr size_t batches = kernels::telling_batches;
    constexpr kernels::Counter first{0x9e3779b97f4a1c00, 0xbf58476d1ce4e5b9};
    const size_t blocks = batches * kernel.batch_blocks;
    Bytes plaintext(blocks * block_bytes);
    for (size_t i = 0; i < plaintext.size(); ++i) plaintext[i] = i % 251;

    Bytes wanted = plaintext;
    Bytes got = plaintext;
    scalar.encrypt(schedule, wanted.data(), blocks);
    kernel.encrypt(schedule, got.data(), batches);
    if (got != wanted) return false;
    kernel.decrypt(schedule, got.data(), batches);
    if (got != plaintext) return false;

    wanted = plaintext;
    scalar.ctr(schedule, first, wanted.data(), blocks);
    kernel.ctr(schedule, first, got.data(), batches);
    return got == wanted;
}

}  // namespace

bool Engine::passes_known_answers() const {
    const KnownAnswer& answer = answers[row_];
    const RoundKeys keys = expand(answer_bytes(answer.key));
    const kernels::Routines& scalar = routines(Kernel::scalar);

    Bytes block = answer_bytes(answer.plaintext);
    scalar.encrypt(keys.schedule_, block.data(), 1);
    if (block != answer_bytes(answer.ciphertext)) return false;

    for (const Kernel kernel : {Kernel::scalar, Kernel::lanes1, Kernel::lanes2, Kernel::lanes3,
                                Kernel::lanes4, Kernel::sliced}) {
        const bool used = kernel_ == kernel || kernel_ == Kernel::automatic || is_witness_ ||
                          (kernel_ == Kernel::lanes && kernel != Kernel::sliced);
        if (!used || routines(kernel).batch_blocks == 0) continue;
        if (!agrees(routines(kernel), scalar, keys.schedule_, cipher_->block_bytes)) return false;
    }
    return true;
}

void Engine::check_before_first_use() const {
    // A bit for each ISA. Threads that race here only repeat the check.
    static std::array<std::atomic<unsigned>, block_cipher_count> passed;
    const unsigned bit = 1U << static_cast<unsigned>(isa_);
    if ((passed[row_] & bit) != 0) return;
    if (!passes_known_answers()) {
        throw Error(ErrorKind::defect,
                    "the " + std::string(name_of(isa_)) + " kernels of " +
                        std::string(cipher_->name) + " give wrong answers on this machine",
                    Cure::run_selftest);
    }
    passed[row_] |= bit;
}

}  // namespace simeck
