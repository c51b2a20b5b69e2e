#pragma once

#include <tuple>

#include "core/ciphers/table.hpp"
#include "core/kernels/lanes.hpp"
#include "core/kernels/sliced.hpp"

namespace simeck::kernels {

template <class Isa, class Round>
consteval KernelSet make_kernel_set() {
    KernelSet set{{Lanes<Isa, Round, 1>::routines, Lanes<Isa, Round, 2>::routines,
                   Lanes<Isa, Round, 3>::routines, Lanes<Isa, Round, 4>::routines}};
    const size_t pair_blocks = set.lanes[0].batch_blocks;
    for (size_t blocks = 1; blocks <= long_message_blocks; ++blocks) {
        set.suits[blocks] = Isa::template suits<Round>(blocks, pair_blocks);
    }
    if constexpr (Sliceable<Round>) {
        set.sliced = Sliced<Isa, Round>::routines;
        set.sliced_from_blocks = Isa::template sliced_from<Round>(pair_blocks);
    }
    return set;
}

template <class Isa, class... Rows>
const KernelSet& kernel_set(size_t row, const std::tuple<Rows...>* /*table*/) {
    static_assert(16 * Isa::bytes <= max_batch_bytes);
    static constexpr KernelSet sets[]{make_kernel_set<Isa, typename Rows::Round>()...};
    return sets[row];
}

/// Instantiates every kernel of every cipher for one ISA.
template <class Isa>
const KernelSet& kernel_set(size_t row) {
    return kernel_set<Isa>(row, static_cast<decltype(&cipher_table)>(nullptr));
}

}  // namespace simeck::kernels
