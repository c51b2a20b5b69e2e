#include "container/parity/strips.hpp"

namespace simeck {

void for_each_strip(Crew& crew, const Descriptor& descriptor, uint64_t first_row,
                    const std::function<void(Strip& strip, Range rows)>& task,
                    const std::function<void(uint64_t rows_done)>& after_batch, bool is_stepwise) {
    const ParityPlan& plan = descriptor.parity;
    // The members may differ in their threads, and must cut the rows alike.
    const uint64_t rows = crew.decide([&] {
        const uint64_t share =
            is_stepwise ? 1 : divide_up(plan.all_rows(), crew.members() * crew.threads());
        return std::min(round_up(share, Strip::row_grain),
                        Strip::rows_at_once(plan, crew.threads()));
    });
    const unsigned threads = std::min(crew.threads(), Strip::threads_that_fit(plan, rows));
    const uint64_t in_group = divide_up(plan.rows, rows);
    const auto rows_of = [&](uint64_t item) {
        const Range group{item / in_group * plan.rows, plan.rows};
        return group.overlap({group.first + item % in_group * rows, rows})
            .overlap({first_row, plan.all_rows()});
    };
    const uint64_t first = first_row / plan.rows * in_group + first_row % plan.rows / rows;
    // At most about a second's work, so that a signal and a checkpoint never wait long.
    const uint64_t strip_bytes = rows * plan.block_bytes * plan.data_columns;
    const uint64_t each = is_stepwise ? 1 : std::max<uint64_t>(1, 512 * MiB / strip_bytes);

    std::vector<std::optional<Strip>> strips(threads);
    crew.work_in_batches(
        {first, plan.groups() * in_group - first}, each, threads,
        [&](uint64_t item, unsigned thread) {
            if (!strips[thread]) strips[thread].emplace(descriptor, /*reads_ahead=*/true);
            task(*strips[thread], rows_of(item));
        },
        [&](uint64_t end) { after_batch(rows_of(end - 1).end()); });
}

}  // namespace simeck
