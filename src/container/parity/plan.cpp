#include "container/parity/plan.hpp"

#include <bit>

#include "container/descriptor.hpp"

namespace simeck {
namespace {

// A smaller block would be mostly sums, and a larger one makes each mended read dearer.
constexpr uint64_t least_block = 4 * KiB;
constexpr uint64_t largest_block = 64 * KiB;

uint64_t block_near(uint64_t bytes) {
    return std::bit_floor(std::clamp(bytes, least_block, largest_block));
}

/// A volume is a column, and so has room for as many rows as a parity volume has for cells.
uint64_t block_for_volumes(const Packaging& packaging) {
    return block_near(packaging.volume_bytes / 16);
}

ParityPlan plan_by_volumes(const Packaging& packaging, uint64_t body_bytes, uint64_t capacity) {
    const uint64_t volumes = divide_up(body_bytes, capacity);
    const uint64_t groups = divide_up(volumes, ParityPlan::most_columns - packaging.parity_volumes);
    const uint64_t block = block_for_volumes(packaging);
    return {body_bytes, static_cast<uint32_t>(divide_up(volumes, groups)), packaging.parity_volumes,
            block, divide_up(std::min(body_bytes, capacity), block)};
}

ParityPlan plan_by_share(uint32_t permille, uint64_t body_bytes) {
    // A stretch of damage may cost one column more than it covers, so little parity needs more.
    const uint64_t columns = permille % 10 == 0 && permille >= 50 ? 100
                             : permille <= 275                    ? 200
                                                                  : 160;
    // With this many rows, 40 bad sectors overwhelm 5 parity columns once in 30,000 times.
    constexpr uint64_t least_rows = 160;
    const uint64_t block = block_near(body_bytes / columns / least_rows);
    const uint64_t rows = divide_up(body_bytes, columns * block);
    return {body_bytes, static_cast<uint32_t>(divide_up(body_bytes, rows * block)),
            static_cast<uint32_t>(divide_up(columns * permille, 1000)), block, rows};
}

}  // namespace

VolumePlan plan_volumes(const Packaging& packaging) {
    if (!packaging.has_volumes()) return {};
    const bool is_striped = packaging.volume_bytes >= 256 * stripe_bytes;
    const uint64_t offset = is_striped ? stripe_bytes : 2 * descriptor_bytes;
    const uint64_t step = is_striped ? stripe_bytes : 4 * KiB;
    uint64_t room =
        (std::min(packaging.volume_bytes, longest_space) - offset - descriptor_bytes) / step * step;
    if (packaging.parity_volumes > 0) {
        const ParityPlan widest{.data_columns = ParityPlan::most_columns - 1,
                                .block_bytes = block_for_volumes(packaging)};
        room = room / widest.cell_bytes() * widest.block_bytes / step * step;
    }
    return {offset, room};
}

ParityPlan plan_parity(const Packaging& packaging, uint64_t body_bytes, VolumePlan& volumes) {
    if (packaging.parity_volumes > 0) {
        const ParityPlan plan = plan_by_volumes(packaging, body_bytes, volumes.data_capacity);
        volumes.parity_capacity = plan.parity_column_bytes();
        return plan;
    }
    volumes.parity_capacity = volumes.data_capacity;
    if (packaging.parity_permille == 0) return {body_bytes};
    return plan_by_share(packaging.parity_permille, body_bytes);
}

}  // namespace simeck
