#pragma once

#include <cstddef>
#include <cstdint>

#include "core/ciphers/schedule.hpp"

// What a kernel offers. The Engine deals with tails and carries, so kernels see neither.
namespace simeck::kernels {

/// A counter block as its two words; `y` is the low one.
struct Counter {
    uint64_t y;
    uint64_t x;
};

/// Each function turns whole batches at `from` into the same at `to`, at any alignment. The two are
/// the same memory, or do not overlap.
struct Routines {
    /// Zero if the cipher has no such kernel.
    size_t batch_blocks;
    /// No block of the call carries from `y` into `x`, or the caller discards those that do.
    void (*ctr)(const Schedule&, Counter first, const uint8_t* from, uint8_t* to, size_t batches);
    void (*encrypt)(const Schedule&, const uint8_t* from, uint8_t* to, size_t batches);
    void (*decrypt)(const Schedule&, const uint8_t* from, uint8_t* to, size_t batches);
    /// Whether the first counter must be a multiple of the batch, which is then a power of two.
    bool aligned_counter = false;
};

inline constexpr unsigned max_width = 4;
inline constexpr size_t max_batch_bytes = 1024;
/// A CTR call of this many batches takes every path of a kernel.
inline constexpr size_t telling_batches = 20;
/// From this many blocks on, the best ISA no longer depends on the length.
inline constexpr size_t long_message_blocks = 64;

/// One cipher on one ISA.
struct KernelSet {
    Routines lanes[max_width];
    Routines sliced;
    /// From this many blocks on, `sliced` repays its set-up.
    size_t sliced_from_blocks;
    /// By the number of blocks: false if a narrower ISA is quicker. The last entry stands for all
    /// longer messages.
    bool suits[long_message_blocks + 1];
};

/// Each takes a row number of the table of ciphers.
const Routines& scalar_kernel(size_t row);
const KernelSet& portable_kernels(size_t row);
const KernelSet& sse2_kernels(size_t row);
const KernelSet& avx2_kernels(size_t row);
const KernelSet& avx512_kernels(size_t row);
const KernelSet& neon_kernels(size_t row);

}  // namespace simeck::kernels
