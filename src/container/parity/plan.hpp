#pragma once

#include "core/base/range.hpp"
#include "core/format/packaging.hpp"

namespace simeck {

/// How a body is cut into blocks, and where their parity lies. docs/reference/format.md has the
/// terms. Rows are numbered through all the groups.
struct ParityPlan {
    /// GF(2^8) has room for no more columns in a group.
    static constexpr uint32_t most_columns = 255;

    uint64_t body_bytes = 0;
    uint32_t data_columns = 0;
    uint32_t parity_columns = 0;
    uint64_t block_bytes = 0;
    /// The number of rows in each group.
    uint64_t rows = 0;

    [[nodiscard]] bool exists() const { return parity_columns > 0; }
    [[nodiscard]] uint64_t column_bytes() const { return rows * block_bytes; }
    [[nodiscard]] uint64_t groups() const {
        return exists() ? divide_up(divide_up(body_bytes, column_bytes()), data_columns) : 0;
    }
    [[nodiscard]] uint64_t all_rows() const { return groups() * rows; }
    [[nodiscard]] uint64_t cell_bytes() const {
        return block_bytes + round_up(sizeof(uint64_t) * (data_columns + 1), 512);
    }
    [[nodiscard]] uint64_t parity_column_bytes() const {
        return round_up(rows * cell_bytes(), 4 * KiB);
    }
    [[nodiscard]] uint64_t bytes() const {
        return groups() * parity_columns * parity_column_bytes();
    }

    /// About how much of the body so many rows cover.
    [[nodiscard]] uint64_t bytes_in(uint64_t row_count) const {
        return std::min(body_bytes, row_count * data_columns * block_bytes);
    }
    /// Where one column of some rows of a group lies in the body. The body's end cuts it short.
    [[nodiscard]] Range blocks(Range run, uint32_t column) const {
        const uint64_t first = (run.first / rows * data_columns + column) * column_bytes();
        return Range{first + run.first % rows * block_bytes, run.count * block_bytes}.overlap(
            {0, body_bytes});
    }
    /// The same in the parity.
    [[nodiscard]] Range cells(Range run, uint32_t column) const {
        const uint64_t first = (run.first / rows * parity_columns + column) * parity_column_bytes();
        return {first + run.first % rows * cell_bytes(), run.count * cell_bytes()};
    }
    [[nodiscard]] uint32_t column_at(uint64_t position) const {
        return static_cast<uint32_t>(position / column_bytes() % data_columns);
    }
    [[nodiscard]] uint64_t row_at(uint64_t position) const {
        return position / column_bytes() / data_columns * rows +
               position % column_bytes() / block_bytes;
    }

    auto fields() { return std::tie(body_bytes, data_columns, parity_columns, block_bytes, rows); }
    bool operator==(const ParityPlan&) const = default;
};

/// How the volumes of a set are filled. All zeros for one file.
struct VolumePlan {
    static constexpr uint64_t most_volumes = 99'999;

    uint64_t payload_offset = 0;
    uint64_t data_capacity = 0;
    uint64_t parity_capacity = 0;

    [[nodiscard]] bool exists() const { return data_capacity > 0; }
    auto fields() { return std::tie(payload_offset, data_capacity, parity_capacity); }
    bool operator==(const VolumePlan&) const = default;
};

/// The data of a large container starts on a multiple of this, the usual stripe of a parallel file
/// system.
inline constexpr uint64_t stripe_bytes = MiB;

/// Plans all but the parity's capacity, which waits for the body's length.
VolumePlan plan_volumes(const Packaging& packaging);
/// It also sets the parity's capacity in `volumes`.
ParityPlan plan_parity(const Packaging& packaging, uint64_t body_bytes, VolumePlan& volumes);

}  // namespace simeck
