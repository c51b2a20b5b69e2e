#pragma once

#include <span>

#include "core/engine/engine.hpp"
#include "core/kernels/kernel.hpp"

namespace simeck::kernels {

/// An ISA that this build holds.
struct BuiltIsa {
    Isa isa;
    bool (*cpu_has_it)();
    const KernelSet& (*kernels)(size_t row);
};

/// From the slowest to the fastest.
std::span<const BuiltIsa> built_isas();

}  // namespace simeck::kernels
