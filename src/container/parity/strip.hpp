#pragma once

// Reed-Solomon over some rows of one group. Making parity and mending with it are the same pass:
// each right block is added to the cells, and what then remains in them is the wrong blocks' sum.

#include <span>

#include "container/descriptor.hpp"
#include "core/base/page_buffer.hpp"
#include "system/background_threads.hpp"

namespace simeck {

/// Copies of one container, which have the same addresses. Its own files come first.
using Sources = std::vector<const Readable*>;

/// Gets the right bytes for addresses at which the first source has wrong ones.
using Patch = std::function<void(uint64_t address, ByteView bytes)>;

/// Each thread needs its own.
class Strip {
public:
    /// The descriptor outlives it. With `reads_ahead`, it reads on threads of its own.
    explicit Strip(const Descriptor& descriptor, bool reads_ahead = false);

    /// Makes the cells of these rows from the body as it is, and gives each column's to `write`.
    void encode(const Readable& stored, Range rows, const Patch& write);

    /// Checks every block and cell of these rows, and gives `patch` each that it can put right.
    /// Gives the rows that have a lost block, or no cell left to tell. Their cells stay as they
    /// are.
    std::vector<Range> mend(const Sources& sources, Range rows, const Patch& patch);

    /// One block of the body, rebuilt if it is wrong. It lasts until the next call, and is as it
    /// was read where that fails.
    ByteView right_block(const Sources& sources, uint64_t position);

    /// The addresses of the cells of these rows that are wrong. It reads no block.
    std::vector<Range> wrong_cells(const Readable& stored, Range rows);

    /// The cells of this many rows fill whole pages, so no two ranks write to the same page.
    static constexpr uint64_t row_grain = 8;
    // These two keep a process's strips within its memory.
    static uint64_t rows_at_once(const ParityPlan& plan, unsigned threads);
    static unsigned threads_that_fit(const ParityPlan& plan, uint64_t rows);

private:
    struct Row {
        /// The checksums of its blocks. They come from a right cell, if it `has_cell`.
        std::vector<uint64_t> checksums;
        bool has_cell = false;
        std::vector<uint32_t> wrong_blocks;
        std::vector<uint32_t> wrong_cells;
    };

    void begin(Range rows);
    [[nodiscard]] ByteSpan cell(uint64_t row, uint32_t column) const;
    [[nodiscard]] uint64_t seed_of(uint64_t row, uint32_t column) const;
    [[nodiscard]] Range addresses_of(Range rows, uint32_t column) const;
    void read_cells(const Sources& sources, const Patch& patch);
    void read_column(const Readable& stored, Range rows, uint32_t column, ByteSpan into,
                     bool must_read = false) const;
    void add_blocks(const Sources& sources, const Patch& patch, bool must_read);
    void take_block(const Sources& sources, uint64_t row, uint32_t column, ByteSpan block,
                    const Patch& patch);
    void add(uint64_t row, uint32_t column, ByteSpan block);
    bool solve(uint64_t row, const Patch& patch);
    void seal_cell(uint64_t row, uint32_t column);
    void give_cells(Range cells, ByteView bytes, const Patch& patch) const;

    const Descriptor& descriptor_;
    const ParityPlan& plan_ = descriptor_.parity;
    Storage parity_ = descriptor_.parity_storage();
    /// The parity's rows of the Cauchy matrix, and ISA-L's tables for them.
    Bytes matrix_;
    Bytes tables_;

    Range rows_;
    std::vector<Row> states_;
    /// Each parity column's cells in turn, from a page's start.
    PageBuffer cell_memory_;
    ByteSpan cells_;
    std::vector<PageBuffer> columns_;
    PageBuffer rebuilt_;
    PageBuffer block_;
    std::optional<uint64_t> block_position_;
    /// It is last, so that its reads end before their buffers do.
    BackgroundThreads readers_;
};

}  // namespace simeck
