#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "container/chunk_cache.hpp"
#include "support/scratch.hpp"

using namespace simeck;

namespace {

constexpr uint64_t cached_chunk = 4 * KiB;
constexpr uint64_t kept_chunks = 32;

/// A stream in memory, behind a cache.
struct CachedStream {
    explicit CachedStream(uint64_t size)
        : plain(seeded_bytes(random, size)),
          cache(size, cached_chunk, kept_chunks),
          load([this](uint64_t offset, ByteSpan bytes) {
              loaded += bytes.size();
              std::copy_n(&plain.at(offset), bytes.size(), bytes.begin());
              after_load(offset, bytes);
          }) {}

    bool reads_rightly(uint64_t offset, size_t count) {
        Bytes found(count);
        cache.read(offset, found, load);
        return std::equal(found.begin(), found.end(), plain.data() + offset);
    }

    std::mt19937_64 random{1};
    Bytes plain;
    std::atomic<uint64_t> loaded{0};
    ChunkCache::Load after_load = [](uint64_t, ByteSpan) {};
    ChunkCache cache;
    ChunkCache::Load load;
};

}  // namespace

TEST_CASE("the cache loads each chunk once for small reads, and keeps only the latest") {
    CachedStream stream(40 * cached_chunk + 7);
    for (uint64_t at = 0; at < stream.plain.size(); at += 100)
        REQUIRE(stream.reads_rightly(at, std::min<uint64_t>(100, stream.plain.size() - at)));
    CHECK(stream.loaded == stream.plain.size());
    CHECK(stream.reads_rightly((41 - kept_chunks) * cached_chunk, 1));
    CHECK(stream.loaded == stream.plain.size());
    CHECK(stream.reads_rightly((40 - kept_chunks) * cached_chunk, 1));
    CHECK(stream.loaded == stream.plain.size() + cached_chunk);
}

TEST_CASE("whole chunks go straight to the caller") {
    CachedStream stream(9 * cached_chunk);
    Bytes found(5 * cached_chunk);
    uint64_t direct = 0;
    stream.after_load = [&](uint64_t offset, ByteSpan bytes) {
        if (offset > 0 && bytes.data() == found.data() + offset - 1) direct += bytes.size();
    };
    stream.cache.read(1, found, stream.load);
    CHECK(direct == 4 * cached_chunk);
}

TEST_CASE("a load that fails releases nothing, and is not kept") {
    CachedStream stream(3 * cached_chunk);
    stream.after_load = [](uint64_t offset, ByteSpan bytes) {
        if (offset != 2 * cached_chunk) return;
        bytes[0] ^= 1;
        throw Error(ErrorKind::damaged, "spoiled");
    };
    Bytes found(2 * cached_chunk, 1);
    CHECK(failure_of([&] { stream.cache.read(1, found, stream.load); }) == ErrorKind::damaged);
    CHECK((found == Bytes(found.size())));
    stream.after_load = [](uint64_t, ByteSpan) {};
    CHECK(stream.reads_rightly(1, found.size()));
}

TEST_CASE("threads that fight over the cache's places all get their own bytes") {
    CachedStream stream(70 * cached_chunk);
    std::vector<std::future<bool>> readers(40);
    for (size_t i = 0; i < readers.size(); ++i) {
        readers[i] = std::async(std::launch::async, [&stream, i] {
            std::mt19937_64 random(i);
            bool is_right = true;
            for (int turn = 0; turn < 500; ++turn)
                is_right &= stream.reads_rightly(random() % (67 * cached_chunk), random() % 9000);
            return is_right;
        });
    }
    for (auto& reader : readers) CHECK(reader.get());
}

TEST_CASE("a child reads the chunk that a thread was loading at the fork") {
    CachedStream stream(2 * cached_chunk);
    std::promise<void> loading;
    std::promise<void> forked;
    const pid_t parent = getpid();
    stream.after_load = [&, go_on = forked.get_future().share()](uint64_t, ByteSpan bytes) {
        if (getpid() != parent) return;
        bytes[0] ^= 1;
        loading.set_value();
        go_on.wait();
        bytes[0] ^= 1;
    };
    auto reader = std::async(std::launch::async, [&] { return stream.reads_rightly(0, 9); });
    loading.get_future().wait();
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(stream.reads_rightly(0, 9) ? 0 : 1);
    }
    forked.set_value();
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
    CHECK(reader.get());
}
