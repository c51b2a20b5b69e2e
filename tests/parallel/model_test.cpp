// 100 TB on 1,000 ranks, of which one in a hundred runs at a quarter of the speed.

#include <fstream>
#include <sstream>

#include <fmt/core.h>

#include "core/base/units.hpp"
#include "parallel/coordinator.hpp"
#include "support/scratch.hpp"

using namespace simeck;

namespace {

constexpr int model_ranks = 1000;
constexpr uint64_t model_bytes = 100'000'000'000'000;
constexpr double thread_chunks_per_s = 1e9 / default_chunk_size;

double speed_of(size_t rank, unsigned threads) {
    return thread_chunks_per_s * threads / (rank % 100 == 7 ? 4 : 1);
}

/// A round of the real planner, once it knows every rank's speed.
struct Model {
    Model(DataPath path, unsigned threads) {
        const uint64_t chunks = divide_up(model_bytes, default_chunk_size);
        Planner planner({{0, chunks}}, default_chunk_size, model_ranks, threads, path);
        uint64_t round_chunks = 0;
        double busy_speed = 0;
        for (int round = 0; round < 100; ++round) {
            round_chunks = busy_ranks = 0;
            round_s = busy_speed = 0;
            const std::vector<Range> runs = planner.next_round();
            for (size_t rank = 0; rank < runs.size(); ++rank) {
                if (runs[rank].count == 0) continue;
                const double seconds =
                    static_cast<double>(runs[rank].count) / speed_of(rank, threads);
                planner.note_effort(rank, runs[rank].count, seconds);
                round_s = std::max(round_s, seconds);
                round_chunks += runs[rank].count;
                busy_speed += speed_of(rank, threads);
                ++busy_ranks;
            }
        }
        rounds = divide_up(chunks, round_chunks);
        round_bytes = round_chunks * default_chunk_size;
        busy_share = static_cast<double>(round_chunks) / busy_speed / round_s;

        // The pipeline keeps five rounds of records, and up to eight of payload.
        const Planner::Limits limits = planner.limits();
        const uint64_t records = limits.round_chunks * sizeof(ChunkRecord);
        const uint64_t payload =
            path == DataPath::root ? limits.round_chunks * default_chunk_size : 0;
        largest_collective = std::max(records, payload);
        root_memory = 5 * records + 8 * payload + threads * default_chunk_size;
    }

    uint64_t rounds = 0;
    uint64_t round_bytes = 0;
    uint64_t busy_ranks = 0;
    double round_s = 0;
    double busy_share = 0;
    uint64_t largest_collective = 0;
    uint64_t root_memory = 0;
};

}  // namespace

TEST_CASE("the manual's model of 1,000 ranks and 100 TB is the planner's") {
    std::ostringstream page;
    page << std::ifstream(SIMECK_SOURCE_DIR "/docs/reference/architecture.md").rdbuf();
    for (const auto& [path, threads] :
         {std::pair(DataPath::shared, 1), {DataPath::shared, 32}, {DataPath::root, 1}}) {
        const Model model(path, threads);
        CHECK(model.root_memory < 72 * MiB);
        CHECK(model.largest_collective <= 8 * MiB);
        if (path == DataPath::shared)
            CHECK((model.busy_ranks == model_ranks && model.busy_share > 0.95));
        const std::string row =
            fmt::format("| `{}` | {} | {} | {} | {} | {:.0f}% | {:.2g} ms | {} | {} |",
                        name_of(path), threads, model.rounds, format_size(model.round_bytes),
                        model.busy_ranks, 100 * model.busy_share, 1000 * model.round_s,
                        format_size(model.largest_collective), format_size(model.root_memory));
        INFO("docs/reference/architecture.md should hold: " << row);
        CHECK(page.str().find(row) != std::string::npos);
    }
}

TEST_CASE("the manual's model of that job's end is the writer's") {
    std::ostringstream page;
    page << std::ifstream(SIMECK_SOURCE_DIR "/docs/reference/architecture.md").rdbuf();
    const Header header{.data_bytes = model_bytes};
    const uint64_t table = header.chunks(Stream::data) * table_row_bytes;
    const PartSizes sizes{header, {.parity_permille = 50}, 8 * KiB, 8 * KiB, table};
    const Descriptor descriptor = arrange(sizes, {front_bytes(sizes), model_bytes}).descriptor;
    const uint64_t directory = descriptor.first(SectionKind::data_directory).addresses.count;
    const auto row_for = [](const char* step, uint64_t bytes, uint64_t on_root) {
        return fmt::format("| {} | {} | {} |", step, format_size(bytes), format_size(on_root));
    };
    for (const std::string& row :
         {row_for("Both copies of the table", 2 * table, 2 * table / model_ranks),
          row_for("Both copies of its directory", 2 * directory, 2 * directory),
          row_for("5% of parity", descriptor.parity.bytes(),
                  descriptor.parity.bytes() / model_ranks)}) {
        INFO("docs/reference/architecture.md should hold: " << row);
        CHECK(page.str().find(row) != std::string::npos);
    }
}

// A benchmark, which runs only by its tag.
TEST_CASE("rank 0's own work for a round of that model", "[.bench]") {
    const Scratch scratch;
    const Header header{.data_bytes = model_bytes};
    RecordSpool spool(File(scratch.path("records"), O_RDWR | O_CREAT), {header},
                      Bytes(file_key_bytes));
    Work work{.chunk_size = default_chunk_size, .bytes = model_bytes};
    work.hooks.store_records = std::bind_front(&RecordSpool::add, &spool);
    Worker own(work, model_ranks, [] {});
    World alone;
    const auto transport = transport_for(alone, work, own);
    Coordinator coordinator(work, model_ranks, own, *transport);
    Round round;
    std::vector<double> seconds;
    for (int turn = 0; turn < 101; ++turn) {
        const Stopwatch watch;
        coordinator.plan(round);
        round.records.resize(round.record_parts.total / sizeof(ChunkRecord));
        coordinator.load(round);
        for (size_t rank = 0; rank < model_ranks; ++rank) {
            const Range run = round.orders[rank].run;
            round.reports[rank] = {.round_bytes = work.bytes_in(run),
                                   .busy_s = static_cast<double>(run.count) / speed_of(rank, 1)};
        }
        coordinator.collect(round);
        seconds.push_back(watch.seconds());
    }
    REQUIRE(!own.has_failed());
    std::sort(seconds.begin(), seconds.end());
    fmt::print("median {} for a round of {} chunks\n", format_duration(seconds[50]),
               round.records.size());
}
