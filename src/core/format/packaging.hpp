#pragma once

#include <tuple>

#include "core/base/bytes.hpp"

namespace simeck {

/// What was asked for beyond the content: parity, volumes, the format's page and a signature.
struct Packaging {
    static constexpr uint32_t archive_permille = 50;
    static constexpr uint32_t most_permille = 500;
    static constexpr uint32_t most_parity_volumes = 64;
    static constexpr uint64_t least_volume_bytes = 64 * KiB;

    /// In tenths of a percent.
    uint32_t parity_permille = 0;
    uint32_t parity_volumes = 0;
    /// 0 for one file.
    uint64_t volume_bytes = 0;
    bool has_format_page = false;
    bool is_signed = false;

    /// Whether the container is a set of volumes.
    [[nodiscard]] bool has_volumes() const { return volume_bytes > 0; }
    [[nodiscard]] bool has_parity() const { return parity_permille > 0 || parity_volumes > 0; }
    auto fields() {
        return std::tie(parity_permille, parity_volumes, volume_bytes, has_format_page, is_signed);
    }
    bool operator==(const Packaging&) const = default;
};

}  // namespace simeck
