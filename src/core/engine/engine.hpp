#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/ciphers/cipher.hpp"
#include "core/ciphers/schedule.hpp"

namespace simeck {

enum class Kernel { automatic, scalar, lanes, lanes1, lanes2, lanes3, lanes4, sliced };
enum class Isa { automatic, portable, sse2, avx2, avx512, neon };

std::string_view name_of(Kernel kernel);
std::string_view name_of(Isa isa);
/// `what` names the setting in an error.
Kernel parse_kernel(std::string_view name, std::string_view what);
Isa parse_isa(std::string_view name, std::string_view what);

struct KernelChoice {
    Kernel kernel = Kernel::automatic;
    Isa isa = Isa::automatic;
};

/// Every fixed kernel and ISA that this build and this CPU can run for `cipher`.
std::vector<KernelChoice> runnable_kernels(const Cipher& cipher);

/// Throws a usage error if this build or this CPU lacks `isa`.
void require_isa(Isa isa);

/// An expanded key. It wipes itself.
class RoundKeys {
public:
    RoundKeys() = default;
    RoundKeys(const RoundKeys&) = default;
    RoundKeys& operator=(const RoundKeys&) = default;
    ~RoundKeys();

private:
    friend class Engine;
    Schedule schedule_{};
};

namespace kernels {
struct KernelSet;
struct Routines;
}  // namespace kernels

/// A cipher bound to its kernels. Cheap to copy, and safe to share between threads.
class Engine {
public:
    /// Throws a usage error for a kernel or ISA that the cipher, the build or the CPU lacks.
    explicit Engine(const Cipher& cipher, KernelChoice choice = {});

    [[nodiscard]] const Cipher& cipher() const;
    /// Whether the ISA follows the cipher and the length. A named kernel gets the widest.
    [[nodiscard]] bool chooses_isa() const {
        return kernel_ == Kernel::automatic && isa_ == Isa::automatic;
    }
    /// The kernel and ISA that do the bulk of a CTR message of this length.
    [[nodiscard]] KernelChoice choice_for(size_t bytes) const;
    /// The blocks that a long message's kernel works on at once.
    [[nodiscard]] size_t batch_blocks() const;
    /// An engine that makes each CTR byte with another kernel than this one does in a call of the
    /// same counter and length.
    [[nodiscard]] Engine witness() const;

    [[nodiscard]] RoundKeys expand(ByteView key) const;
    /// Expands a key for fewer rounds than the cipher's own, for analysis only.
    [[nodiscard]] RoundKeys expand_reduced(ByteView key, unsigned rounds) const;

    // These never copy an InOut whole. A wide load of what was just stored in halves waits for
    // the call before, which slows a short message by a quarter.

    /// XORs `data` with the keystream that starts at counter `iv + first_block`.
    void ctr(const RoundKeys& keys, ByteView iv, uint64_t first_block, const InOut& data) const;
    /// `blocks` is a whole number of blocks.
    void encrypt_blocks(const RoundKeys& keys, const InOut& blocks) const;
    void decrypt_blocks(const RoundKeys& keys, const InOut& blocks) const;

    /// Whether the kernels give the known answers.
    [[nodiscard]] bool passes_known_answers() const;

private:
    static constexpr size_t max_levels = 4;
    static constexpr size_t tabled_lengths = 65;

    /// The cipher's kernels on one ISA.
    struct Level {
        Isa isa;
        const kernels::KernelSet* set;
    };

    /// The kernel and the level that take the next `blocks` blocks of a message.
    struct Step {
        Kernel kernel;
        unsigned level;
        size_t blocks;
    };

    [[nodiscard]] unsigned witness_level(unsigned level) const;
    [[nodiscard]] Step plan(unsigned level, size_t blocks, uint64_t counter) const;
    [[nodiscard]] Step next_step(size_t blocks, uint64_t counter) const;
    [[nodiscard]] const kernels::Routines& routines(Kernel kernel, unsigned level) const;
    [[nodiscard]] std::optional<Isa> first_wrong_isa() const;
    void transform_blocks(const RoundKeys& keys, const InOut& blocks, bool forward) const;
    void check_before_first_use() const;

    const Cipher* cipher_;
    size_t row_;
    Kernel kernel_;
    Isa isa_;
    /// What the CPU has, from the narrowest to the one asked for, which is `top_`.
    std::array<Level, max_levels> levels_{};
    unsigned top_ = 0;
    /// The level for each number of blocks. A search in each call would slow short messages.
    std::array<uint8_t, tabled_lengths> level_for_{};
    bool is_witness_ = false;
};

}  // namespace simeck
