// Kernels are checked against known answers, because a miscompiled one would still decrypt its own
// output, while no other machine could.
#include <algorithm>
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

/// What the scalar kernel makes of a message. Its blocks all differ, so that a mix-up of lanes or a
/// bad counter step shows.
class ScalarAnswers {
public:
    ScalarAnswers(const kernels::Routines& scalar, const Schedule& schedule, size_t block_bytes,
                  size_t widest_batch)
        : schedule_(schedule),
          block_bytes_(block_bytes),
          plaintext_(batches * widest_batch * block_bytes) {
        for (size_t i = 0; i < plaintext_.size(); ++i) plaintext_[i] = i % 251;
        ecb_ = ctr_ = plaintext_;
        scalar.encrypt(schedule, plaintext_.data(), ecb_.data(), batches * widest_batch);
        scalar.ctr(schedule, first, plaintext_.data(), ctr_.data(), batches * widest_batch);
    }

    [[nodiscard]] bool agree_with(const kernels::Routines& kernel) const {
        Bytes got(batches * kernel.batch_blocks * block_bytes_);
        const auto begins = [&](const Bytes& wanted) {
            return std::equal(got.begin(), got.end(), wanted.begin());
        };
        kernel.encrypt(schedule_, plaintext_.data(), got.data(), batches);
        if (!begins(ecb_)) return false;
        kernel.decrypt(schedule_, got.data(), got.data(), batches);
        if (!begins(plaintext_)) return false;
        kernel.ctr(schedule_, first, plaintext_.data(), got.data(), batches);
        return begins(ctr_);
    }

private:
    static constexpr size_t batches = kernels::telling_batches;
    static constexpr kernels::Counter first{0x9e3779b97f4a1c00, 0xbf58476d1ce4e5b9};

    const Schedule& schedule_;
    size_t block_bytes_;
    Bytes plaintext_;
    Bytes ecb_;
    Bytes ctr_;
};

}  // namespace

std::optional<Isa> Engine::first_wrong_isa() const {
    const KnownAnswer& answer = answers[row_];
    const RoundKeys keys = expand(answer_bytes(answer.key));
    const kernels::Routines& scalar = routines(Kernel::scalar, 0);

    Bytes block = answer_bytes(answer.plaintext);
    scalar.encrypt(keys.schedule_, block.data(), block.data(), 1);
    if (block != answer_bytes(answer.ciphertext)) return Isa::portable;

    const kernels::KernelSet& top = *levels_[top_].set;
    const ScalarAnswers wanted(
        scalar, keys.schedule_, cipher_->block_bytes,
        std::max(top.sliced.batch_blocks, top.lanes[kernels::max_width - 1].batch_blocks));
    for (unsigned planned = chooses_isa() ? 0 : top_; planned <= top_; ++planned) {
        const unsigned level = is_witness_ ? witness_level(planned) : planned;
        for (const Kernel kernel : {Kernel::scalar, Kernel::lanes1, Kernel::lanes2, Kernel::lanes3,
                                    Kernel::lanes4, Kernel::sliced}) {
            const bool used = kernel_ == kernel || kernel_ == Kernel::automatic || is_witness_ ||
                              (kernel_ == Kernel::lanes && kernel != Kernel::sliced);
            if (!used || routines(kernel, level).batch_blocks == 0) continue;
            if (!wanted.agree_with(routines(kernel, level))) return levels_[level].isa;
        }
    }
    return std::nullopt;
}

bool Engine::passes_known_answers() const {
    return !first_wrong_isa();
}

void Engine::check_before_first_use() const {
    // Each ISA has a bit, and so has `auto`. Threads that race here only repeat the check.
    static std::array<std::atomic<unsigned>, block_cipher_count> passed;
    const unsigned bit = 1U << static_cast<unsigned>(isa_);
    if ((passed[row_] & bit) != 0) return;
    if (const auto wrong = first_wrong_isa()) {
        throw Error(ErrorKind::defect,
                    "the " + std::string(name_of(*wrong)) + " kernels of " +
                        std::string(cipher_->name) + " give wrong answers on this machine",
                    Cure::run_selftest);
    }
    passed[row_] |= bit;
}

}  // namespace simeck
