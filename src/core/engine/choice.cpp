// Which kernel runs: names, what this CPU offers, and how a message is cut among kernels.
#include <algorithm>
#include <array>
#include <bit>

#include "core/base/error.hpp"
#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "core/engine/engine.hpp"
#include "core/kernels/dispatch.hpp"

namespace simeck {
namespace {

using kernels::BuiltIsa;
using kernels::KernelSet;

constexpr std::array<std::string_view, 8> kernel_names{"auto",   "scalar", "lanes",  "lanes1",
                                                       "lanes2", "lanes3", "lanes4", "sliced"};
constexpr std::array<std::string_view, 6> isa_names{"auto", "portable", "sse2",
                                                    "avx2", "avx512",   "neon"};

const BuiltIsa& find_target(Isa isa) {
    const BuiltIsa* found = nullptr;
    bool is_built = false;
    for (const BuiltIsa& target : kernels::built_isas()) {
        if (isa != Isa::automatic && isa != target.isa) continue;
        is_built = true;
        if (target.cpu_has_it()) found = &target;
    }
    if (found != nullptr) return *found;

    std::vector<std::string> names{"auto"};
    for (const BuiltIsa& target : kernels::built_isas()) {
        if (target.cpu_has_it()) names.emplace_back(name_of(target.isa));
    }
    throw Error(
        ErrorKind::usage,
        std::string(is_built ? "this CPU" : "this build") + " has no " + std::string(name_of(isa)),
        "it has " + join(names, ", "), Cure::other_isa);
}

size_t row_of(const Cipher& cipher) {
    const auto all = ciphers();
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const Cipher& row) { return row.name == cipher.name; });
    if (found == all.end() || found->is_aead()) {
        throw Error(ErrorKind::usage,
                    std::string(cipher.name) + " works only in containers, and has no kernels",
                    Cure::other_cipher);
    }
    return found - all.begin();
}

bool has_sliced(const KernelSet& set) {
    return set.sliced.batch_blocks != 0;
}

Kernel lanes_of_width(size_t width) {
    return static_cast<Kernel>(static_cast<size_t>(Kernel::lanes1) + width - 1);
}

/// The witness's kernel. It differs from `kernel`, and uses the other method if the cipher has two.
Kernel other_than(Kernel kernel, const KernelSet& set) {
    if (kernel == Kernel::sliced) return Kernel::lanes4;
    if (has_sliced(set)) return Kernel::sliced;
    return kernel == Kernel::lanes4 ? Kernel::lanes3 : Kernel::lanes4;
}

}  // namespace

std::string_view name_of(Kernel kernel) {
    return kernel_names.at(static_cast<size_t>(kernel));
}

std::string_view name_of(Isa isa) {
    return isa_names.at(static_cast<size_t>(isa));
}

Kernel parse_kernel(std::string_view name, std::string_view what) {
    return static_cast<Kernel>(
        parse_choice(name, what, {kernel_names.begin(), kernel_names.end()}));
}

Isa parse_isa(std::string_view name, std::string_view what) {
    return static_cast<Isa>(parse_choice(name, what, {isa_names.begin(), isa_names.end()}));
}

void require_isa(Isa isa) {
    find_target(isa);
}

std::vector<KernelChoice> runnable_kernels(const Cipher& cipher) {
    if (cipher.is_aead()) return {};
    std::vector<KernelChoice> choices{{Kernel::scalar, Isa::portable}};
    for (const BuiltIsa& target : kernels::built_isas()) {
        if (!target.cpu_has_it()) continue;
        for (size_t width = 1; width <= kernels::max_width; ++width) {
            choices.push_back({lanes_of_width(width), target.isa});
        }
        choices.push_back({Kernel::lanes, target.isa});
        if (has_sliced(target.kernels(row_of(cipher)))) {
            choices.push_back({Kernel::sliced, target.isa});
        }
    }
    return choices;
}

Engine::Engine(const Cipher& cipher, KernelChoice choice)
    : row_(row_of(cipher)), kernel_(choice.kernel), isa_(choice.isa) {
    cipher_ = &ciphers()[row_];
    const Isa widest = find_target(isa_).isa;
    for (const BuiltIsa& target : kernels::built_isas()) {
        if (!target.cpu_has_it()) continue;
        levels_.at(top_) = {target.isa, &target.kernels(row_)};
        if (target.isa == widest) break;
        ++top_;
    }
    if (kernel_ == Kernel::sliced && !has_sliced(*levels_[top_].set)) {
        throw Error(ErrorKind::usage, std::string(cipher.name) + " has no sliced kernel",
                    Cure::other_kernel);
    }
    static_assert(tabled_lengths == kernels::long_message_blocks + 1);
    for (size_t blocks = 0; blocks < tabled_lengths; ++blocks) {
        uint8_t& level = level_for_[blocks] = static_cast<uint8_t>(top_);
        while (chooses_isa() && level > 0 && !levels_[level].set->suits[blocks]) --level;
    }
    if (kernel_ == Kernel::automatic) check_before_first_use();
}

Engine Engine::witness() const {
    Engine other = *this;
    other.is_witness_ = !is_witness_;
    return other;
}

KernelChoice Engine::choice_for(size_t bytes) const {
    const Step step = next_step(std::max<size_t>(1, divide_up(bytes, cipher_->block_bytes)), 0);
    const Kernel kernel = kernel_ == Kernel::lanes && !is_witness_ ? kernel_ : step.kernel;
    return {kernel, kernel == Kernel::scalar ? Isa::portable : levels_[step.level].isa};
}

size_t Engine::batch_blocks() const {
    const Step step = next_step(MiB, 0);
    return routines(step.kernel, step.level).batch_blocks;
}

/// Two widths of one method share much code, so another ISA makes them differ more.
unsigned Engine::witness_level(unsigned level) const {
    const bool same_method = !has_sliced(*levels_[level].set) && kernel_ != Kernel::scalar;
    return same_method && level > 0 ? level - 1 : level;
}

Engine::Step Engine::plan(unsigned level, size_t blocks, uint64_t counter) const {
    if (kernel_ != Kernel::automatic && kernel_ != Kernel::lanes) return {kernel_, level, blocks};
    // A lone block has nothing to share a register with.
    if (blocks == 1 && chooses_isa()) return {Kernel::scalar, level, blocks};

    const KernelSet& set = *levels_[level].set;
    // Both of these batches are powers of two.
    const size_t narrow = set.lanes[0].batch_blocks;
    const size_t sliced = set.sliced.batch_blocks;
    const size_t wide = kernels::max_width * narrow;

    if (kernel_ == Kernel::automatic && sliced != 0) {
        const size_t head = (0 - counter) & (sliced - 1);
        if (blocks >= head + set.sliced_from_blocks) {
            const size_t whole = blocks & ~(sliced - 1);
            if (head == 0) return {Kernel::sliced, level, whole != 0 ? whole : blocks};
            blocks = head;
        }
    }

    const auto shift = static_cast<unsigned>(std::countr_zero(narrow));
    const size_t pairs = (blocks + narrow - 1) >> shift;
    // A batch of one or two pairs is bound by latency, so batches of three replace it if possible.
    if (kernel_ == Kernel::automatic && pairs > 4 && pairs < 16 &&
        (pairs % 4 == 1 || pairs % 4 == 2)) {
        const size_t threes = std::min(4 - pairs % 4, pairs / 3);
        return {Kernel::lanes3, level, std::min(blocks, threes * 3 * narrow)};
    }
    if (kernel_ == Kernel::automatic && pairs % 4 == 0) return {Kernel::lanes4, level, blocks};
    if (blocks >= wide) return {Kernel::lanes4, level, blocks & ~(wide - 1)};

    // The AVX2 paper's Algorithm 1 fills the widest batch it can, and pads a last narrow one.
    // One padded batch is quicker than those two calls, and `auto` takes that.
    if (kernel_ == Kernel::lanes && blocks >= narrow) {
        return {lanes_of_width(blocks >> shift), level, blocks & ~(narrow - 1)};
    }
    return {lanes_of_width(pairs), level, blocks};
}

Engine::Step Engine::next_step(size_t blocks, uint64_t counter) const {
    const unsigned level = level_for_[std::min(blocks, kernels::long_message_blocks)];
    const Step step = plan(level, blocks, counter);
    if (!is_witness_) return step;
    return {other_than(step.kernel, *levels_[level].set), witness_level(level), step.blocks};
}

const kernels::Routines& Engine::routines(Kernel kernel, unsigned level) const {
    if (kernel == Kernel::scalar) return kernels::scalar_kernel(row_);
    const KernelSet& set = *levels_[level].set;
    if (kernel == Kernel::sliced) return set.sliced;
    return set.lanes[static_cast<size_t>(kernel) - static_cast<size_t>(Kernel::lanes1)];
}

}  // namespace simeck
