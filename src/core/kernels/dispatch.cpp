#include "core/kernels/dispatch.hpp"

namespace simeck::kernels {

std::span<const Target> targets() {
    return {};
}

}  // namespace simeck::kernels
