#include <cstring>

#include "jobs/streams/container_sources.hpp"
#include "jobs/streams/files.hpp"
#include "parallel/pipeline.hpp"
#include "study/scale/trial.hpp"
#include "support/scratch.hpp"

using namespace simeck;

TEST_CASE("the pipeline takes a container as its source, and lets chunks shrink and grow again") {
    const Scratch scratch;
    std::mt19937_64 random(2);
    const Bytes plain = seeded_bytes(random, 600 * KiB + 5);
    const auto container = write_container(scratch.path("c"), {.chunk_size = 64 * KiB}, plain);
    constexpr uint64_t chunk_size = 4 * KiB;
    const auto kept_of = [](uint64_t number) { return static_cast<uint32_t>(number % 5 + 1); };
    World alone;

    ContainerSource source(container, RangeMap({0, plain.size()}), 3, Caching::usual);
    Bytes shrunk(plain.size());
    MemorySink sink(shrunk);
    std::vector<ChunkRecord> records(divide_up(plain.size(), chunk_size));
    Work work{.chunk_size = chunk_size,
              .bytes = plain.size(),
              .threads = 3,
              .source = &source,
              .sink = &sink};
    work.make_transform = [&]() -> Transform {
        return [&](Chunk chunk, Phases&) {
            chunk.record.size = kept_of(chunk.number);
            std::memmove(chunk.bytes.out.data(), chunk.bytes.in.data(), chunk.record.size);
        };
    };
    work.hooks.store_records = [&](uint64_t first, std::span<const ChunkRecord> done) {
        std::copy(done.begin(), done.end(), &records[first]);
    };
    run_pipeline(alone, work);
    Bytes expected(plain.size());
    for (uint64_t i = 0; i < records.size(); ++i)
        std::copy_n(&plain[i * chunk_size], kept_of(i), &expected[i * chunk_size]);
    CHECK((shrunk == expected));

    MemorySource stored(expected);
    work.source = &stored;
    work.hooks = {.load_records = [&](uint64_t first, std::span<ChunkRecord> next) {
        std::copy_n(&records[first], next.size(), next.begin());
    }};
    work.make_transform = []() -> Transform {
        return [](Chunk chunk, Phases&) {
            std::ranges::fill(chunk.bytes.out, chunk.bytes.in.size());
            chunk.record.size = static_cast<uint32_t>(chunk.bytes.out.size());
        };
    };
    run_pipeline(alone, work);
    for (uint64_t i = 0; i < expected.size(); ++i) expected[i] = kept_of(i / chunk_size);
    CHECK((shrunk == expected));
}
