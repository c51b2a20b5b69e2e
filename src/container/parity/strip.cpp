#include "container/parity/strip.hpp"

#include <isa-l/erasure_code.h>

#include <algorithm>
#include <deque>

#include "container/checksum/checksum.hpp"
#include "system/bulk_file.hpp"

namespace simeck {
namespace {

constexpr size_t reads_in_flight = 4;
constexpr uint64_t strip_memory = 48 * MiB;

uint64_t memory_for_row(const ParityPlan& plan) {
    return (plan.parity_columns + reads_in_flight) * plan.cell_bytes();
}

/// ISA-L's tables for so many rows of coefficients.
Bytes tables_for(Bytes& coefficients, size_t rows) {
    Bytes tables(32 * coefficients.size());
    ec_init_tables(static_cast<int>(coefficients.size() / rows), static_cast<int>(rows),
                   coefficients.data(), tables.data());
    return tables;
}

}  // namespace

Strip::Strip(const Descriptor& descriptor, bool reads_ahead)
    : descriptor_(descriptor), columns_(reads_ahead ? reads_in_flight : 1) {
    const size_t k = plan_.data_columns;
    Bytes whole((k + plan_.parity_columns) * k);
    // A Vandermonde matrix has square parts that cannot be inverted, and this one has none.
    gf_gen_cauchy1_matrix(whole.data(), static_cast<int>(k + plan_.parity_columns),
                          static_cast<int>(k));
    matrix_.assign(whole.begin() + static_cast<long>(k * k), whole.end());
    tables_ = tables_for(matrix_, plan_.parity_columns);
}

uint64_t Strip::rows_at_once(const ParityPlan& plan, unsigned threads) {
    const uint64_t wanted =
        std::min(MiB / plan.block_bytes, strip_memory / threads / memory_for_row(plan));
    return std::max(row_grain, wanted / row_grain * row_grain);
}

unsigned Strip::threads_that_fit(const ParityPlan& plan, uint64_t rows) {
    return static_cast<unsigned>(
        std::max<uint64_t>(1, strip_memory / (rows * memory_for_row(plan))));
}

void Strip::begin(Range rows) {
    rows_ = rows;
    states_.assign(rows.count, {std::vector<uint64_t>(plan_.data_columns)});
    cells_ = cell_memory_.first(plan_.parity_columns *
                                round_up(rows.count * plan_.cell_bytes(), 4 * KiB));
}

ByteSpan Strip::cell(uint64_t row, uint32_t column) const {
    return cells_.subspan(
        column * (cells_.size() / plan_.parity_columns) + row * plan_.cell_bytes(),
        plan_.cell_bytes());
}

uint64_t Strip::seed_of(uint64_t row, uint32_t column) const {
    return descriptor_.salt() ^ ((rows_.first + row) * plan_.parity_columns + column);
}

Range Strip::addresses_of(Range rows, uint32_t column) const {
    const Range blocks = plan_.blocks(rows, column);
    return {descriptor_.body_address + blocks.first, blocks.count};
}

void Strip::give_cells(Range cells, ByteView bytes, const Patch& patch) const {
    for (const Extent& extent : parity_.part(cells).extents)
        patch(extent.offset, bytes.subspan(extent.position, extent.size));
}

void Strip::read_cells(const Sources& sources, const Patch& patch) {
    for (uint32_t column = 0; column < plan_.parity_columns; ++column) {
        const Range all = plan_.cells(rows_, column);
        read_what_is_there(*sources[0], parity_, all.first, {cell(0, column).data(), all.count});
        for (uint64_t row = 0; row < rows_.count; ++row) {
            const ByteSpan bytes = cell(row, column);
            const Range place = plan_.cells({rows_.first + row, 1}, column);
            bool is_right = ends_in_checksum(bytes, seed_of(row, column));
            for (size_t other = 1; other < sources.size() && !is_right; ++other) {
                read_what_is_there(*sources[other], parity_, place.first, bytes);
                is_right = ends_in_checksum(bytes, seed_of(row, column));
                if (is_right) give_cells(place, bytes, patch);
            }
            Row& state = states_[row];
            if (!is_right) {
                state.wrong_cells.push_back(column);
                std::ranges::fill(bytes, 0);
            } else if (!std::exchange(state.has_cell, true)) {
                WireReader wire(bytes.subspan(plan_.block_bytes));
                for (uint64_t& checksum : state.checksums) checksum = wire.take<uint64_t>();
            }
        }
    }
}

/// The last block is padded with zeros.
void Strip::read_column(const Readable& stored, Range rows, uint32_t column, ByteSpan into,
                        bool must_read) const {
    const Range addresses = addresses_of(rows, column);
    if (must_read) {
        read_whole(stored, addresses.first, into.first(addresses.count));
    } else {
        read_what_is_there(stored, addresses.first, into.first(addresses.count));
    }
    std::ranges::fill(into.subspan(addresses.count), 0);
}

/// Where it `must_read`, a bad sector is an error, since parity must never be made of its zeros.
void Strip::add_blocks(const Sources& sources, const Patch& patch, bool must_read) {
    const auto memory_of = [&](uint32_t column) {
        return columns_[column % columns_.size()].first(rows_.count * plan_.block_bytes);
    };
    const auto read = [this, &stored = *sources[0], must_read](uint32_t column, ByteSpan into) {
        read_column(stored, rows_, column, into, must_read);
    };
    uint32_t end = 0;
    while (end < plan_.data_columns && plan_.blocks(rows_, end).count > 0) ++end;

    std::deque<std::future<void>> ahead;
    try {
        for (uint32_t column = 0, next = 0; column < end; ++column) {
            for (; next < end && ahead.size() < columns_.size(); ++next) {
                const auto task = std::bind_front(read, next, memory_of(next));
                ahead.push_back(columns_.size() > 1 ? readers_.run(task)
                                                    : std::async(std::launch::deferred, task));
            }
            std::future<void> done = std::move(ahead.front());
            ahead.pop_front();
            done.get();
            const ByteSpan blocks = memory_of(column);
            for (uint64_t row = 0; row * plan_.block_bytes < plan_.blocks(rows_, column).count;
                 ++row)
                take_block(sources, row, column,
                           blocks.subspan(row * plan_.block_bytes, plan_.block_bytes), patch);
        }
    } catch (...) {
        // The sources may not outlive this call.
        for (const std::future<void>& each : ahead) each.wait();
        throw;
    }
}

void Strip::take_block(const Sources& sources, uint64_t row, uint32_t column, ByteSpan block,
                       const Patch& patch) {
    Row& state = states_[row];
    const uint64_t checksum = checksum_of(block);
    if (!state.has_cell) state.checksums[column] = checksum;
    bool is_right = checksum == state.checksums[column];
    for (size_t other = 1; other < sources.size() && !is_right; ++other) {
        const Range addresses = addresses_of({rows_.first + row, 1}, column);
        read_column(*sources[other], {rows_.first + row, 1}, column, block);
        is_right = checksum_of(block) == state.checksums[column];
        if (is_right) patch(addresses.first, block.first(addresses.count));
    }
    is_right ? add(row, column, block) : state.wrong_blocks.push_back(column);
}

void Strip::add(uint64_t row, uint32_t column, ByteSpan block) {
    std::array<uint8_t*, ParityPlan::most_columns> cells{};
    for (uint32_t each = 0; each < plan_.parity_columns; ++each)
        cells[each] = cell(row, each).data();
    ec_encode_data_update(static_cast<int>(block.size()), static_cast<int>(plan_.data_columns),
                          static_cast<int>(plan_.parity_columns), static_cast<int>(column),
                          tables_.data(), block.data(), cells.data());
}

bool Strip::solve(uint64_t row, const Patch& patch) {
    const Row& state = states_[row];
    const size_t count = state.wrong_blocks.size();
    if (!state.has_cell || count + state.wrong_cells.size() > plan_.parity_columns) return false;
    if (count == 0) return true;

    Bytes square;
    std::vector<uint8_t*> rests;
    for (uint32_t column = 0; rests.size() < count; ++column) {
        if (std::ranges::count(state.wrong_cells, column) > 0) continue;
        rests.push_back(cell(row, column).data());
        for (const uint32_t block : state.wrong_blocks)
            square.push_back(matrix_[column * plan_.data_columns + block]);
    }
    Bytes inverse(square.size());
    if (gf_invert_matrix(square.data(), inverse.data(), static_cast<int>(count)) != 0) return false;
    const ByteSpan rebuilt = rebuilt_.first(count * plan_.block_bytes);
    const auto block = [&](size_t i) {
        return rebuilt.subspan(i * plan_.block_bytes, plan_.block_bytes);
    };
    std::vector<uint8_t*> outputs;
    for (size_t i = 0; i < count; ++i) outputs.push_back(block(i).data());
    ec_encode_data(static_cast<int>(plan_.block_bytes), static_cast<int>(count),
                   static_cast<int>(count), tables_for(inverse, count).data(), rests.data(),
                   outputs.data());

    for (size_t i = 0; i < count; ++i) {
        if (checksum_of(block(i)) != state.checksums[state.wrong_blocks[i]]) return false;
    }
    for (size_t i = 0; i < count; ++i) {
        const Range addresses = addresses_of({rows_.first + row, 1}, state.wrong_blocks[i]);
        patch(addresses.first, block(i).first(addresses.count));
        if (!state.wrong_cells.empty()) add(row, state.wrong_blocks[i], block(i));
    }
    return true;
}

void Strip::seal_cell(uint64_t row, uint32_t column) {
    WireWriter wire;
    for (const uint64_t checksum : states_[row].checksums) wire.put(checksum);
    std::ranges::copy(wire.bytes, &cell(row, column)[plan_.block_bytes]);
    end_in_checksum(cell(row, column), seed_of(row, column));
}

void Strip::encode(const Readable& stored, Range rows, const Patch& write) {
    begin(rows);
    std::ranges::fill(cells_, 0);
    add_blocks({&stored}, write, /*must_read=*/true);
    for (uint32_t column = 0; column < plan_.parity_columns; ++column) {
        for (uint64_t row = 0; row < rows.count; ++row) seal_cell(row, column);
        const Range cells = plan_.cells(rows, column);
        give_cells(cells, {cell(0, column).data(), cells.count}, write);
    }
}

std::vector<Range> Strip::mend(const Sources& sources, Range rows, const Patch& patch) {
    begin(rows);
    read_cells(sources, patch);
    if (std::ranges::any_of(states_, &Row::has_cell))
        add_blocks(sources, patch, /*must_read=*/false);
    std::vector<Range> open_rows;
    for (uint64_t row = 0; row < rows.count; ++row) {
        const Range one{rows.first + row, 1};
        if (!solve(row, patch)) {
            append_range(open_rows, one);
            continue;
        }
        for (const uint32_t column : states_[row].wrong_cells) {
            seal_cell(row, column);
            give_cells(plan_.cells(one, column), cell(row, column), patch);
        }
    }
    return open_rows;
}

ByteView Strip::right_block(const Sources& sources, uint64_t position) {
    const ByteSpan block = block_.first(plan_.block_bytes);
    if (std::exchange(block_position_, {}) != position) {
        const Range row{plan_.row_at(position), 1};
        const uint32_t column = plan_.column_at(position);
        const Patch keep = [&](uint64_t address, ByteView bytes) {
            if (address == descriptor_.body_address + position)
                std::ranges::copy(bytes, block.begin());
        };
        begin(row);
        read_cells(sources, keep);
        read_column(*sources[0], row, column, block);
        // The rest of the row may lie in many volumes, so it is read only where it can help.
        if (states_[0].has_cell && checksum_of(block) != states_[0].checksums[column]) {
            add_blocks(sources, keep, /*must_read=*/false);
            solve(0, keep);
        }
    }
    block_position_ = position;
    return block;
}

std::vector<Range> Strip::wrong_cells(const Readable& stored, Range rows) {
    begin(rows);
    read_cells({&stored}, {});
    std::vector<Range> wrong;
    for (uint64_t row = 0; row < rows.count; ++row) {
        for (const uint32_t column : states_[row].wrong_cells) {
            for (const Extent& extent :
                 parity_.part(plan_.cells({rows.first + row, 1}, column)).extents)
                wrong.push_back({extent.offset, extent.size});
        }
    }
    return wrong;
}

}  // namespace simeck
