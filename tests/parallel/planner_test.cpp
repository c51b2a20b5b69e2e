#include "parallel/planner.hpp"

#include <algorithm>
#include <array>
#include <random>

#include "support/catch.hpp"

using namespace simeck;

TEST_CASE("rounds cover a job once and in order and within their limits") {
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 300; ++trial) {
        const uint64_t chunk_size = 4 * KiB << random() % 15;
        const int ranks = std::array{1, 2, 3, 7, 1000}[random() % 5];
        const DataPath path = random() % 2 == 0 ? DataPath::shared : DataPath::root;
        std::vector<Range> left = {{random() % 300, 1 + random() % 900}, {2000, 1 + random() % 3}};
        Planner planner(left, chunk_size, ranks, 1 + random() % 64, path);
        const Planner::Limits limits = planner.limits();

        std::vector<Range> done;
        while (planner.chunks_left() > 0) {
            std::vector<Range> runs = planner.next_round();
            uint64_t total = 0;
            for (const Range run : runs) total += run.count;
            REQUIRE((total > 0 && total <= limits.round_chunks));
            std::erase_if(runs, [](Range run) { return run.count == 0; });
            std::sort(runs.begin(), runs.end(), [](Range a, Range b) { return a.first < b.first; });
            for (const Range run : runs) {
                const bool ends_range = run.end() == left[0].end() || run.end() == left[1].end();
                const bool aligned =
                    path == DataPath::root || ends_range || run.end() * chunk_size % MiB == 0;
                const bool is_next = done.empty() || run.first >= done.back().end();
                if (!aligned || !is_next || run.count > limits.run_chunks) FAIL("trial " << trial);
                append_range(done, run);
            }
            planner.note_effort(random() % ranks, 1 + random() % 99,
                                static_cast<double>(1 + random() % 300) / 1000);
        }
        REQUIRE(done == left);
    }
}

TEST_CASE("ranks of uneven speed are busy for equally long, to the end") {
    const std::vector<double> speeds = {8000, 2000, 8000, 500};  // chunks a second
    const uint64_t chunks = 100'000;
    Planner planner({{0, chunks}}, 256 * KiB, 4, 1, DataPath::shared);
    double elapsed_s = 0;
    double last_s = 0;
    while (planner.chunks_left() > 0) {
        const std::vector<Range> runs = planner.next_round();
        last_s = 0;
        for (size_t rank = 0; rank < runs.size(); ++rank) {
            const double busy_s = static_cast<double>(runs[rank].count) / speeds[rank];
            planner.note_effort(rank, runs[rank].count, busy_s);
            last_s = std::max(last_s, busy_s);
        }
        CHECK(last_s < 1.2 * Planner::round_s);
        elapsed_s += last_s;
    }
    CHECK(elapsed_s < 1.08 * chunks / 18'500);
    CHECK(last_s < Planner::round_s / 10);
}

TEST_CASE("slow storage still gets runs that are worth a large call") {
    Planner planner({{0, 1000}}, 256 * KiB, 1, 2, DataPath::shared);
    planner.note_effort(0, 1, 60);
    CHECK(planner.next_round() == std::vector<Range>{{0, 16}});
}

TEST_CASE("a run ends where its limit says, on a grain") {
    Planner planner({{0, 1000}}, 256 * KiB, 1, 1, DataPath::shared);
    CHECK(planner.next_round([](Range) { return 9; }) == std::vector<Range>{{0, 8}});
    CHECK(planner.next_round([](Range) { return 0; }) == std::vector<Range>{{8, 4}});
}

TEST_CASE("resuming skips a prefix across ranges") {
    Planner planner({{0, 3}, {10, 5}}, MiB, 1, 1, DataPath::shared);
    planner.skip(4);
    CHECK(planner.next_round() == std::vector<Range>{{11, 4}});
    CHECK(planner.chunks_left() == 0);
}

TEST_CASE("slow syncs bring checkpoints closer together, down to half the interval") {
    CHECK(checkpoint_interval(25, 0) == 25);
    CHECK(checkpoint_interval(25, 8) == 17);
    CHECK(checkpoint_interval(25, 60) == 12.5);
    CHECK(checkpoint_interval(0, 1) == 0);
}

TEST_CASE("a round stays small on 1000 ranks and 100 TB") {
    for (const uint64_t chunk_size : {4 * KiB, 256 * KiB}) {
        const std::vector<Range> job = {{0, 100'000'000'000'000 / chunk_size}};
        CHECK(Planner(job, chunk_size, 1000, 64, DataPath::shared).limits().round_chunks <=
              131'072);
        CHECK(Planner(job, chunk_size, 1000, 64, DataPath::root).limits().round_chunks *
                  chunk_size <=
              8 * MiB);
    }
}
