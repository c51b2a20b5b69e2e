#include "system/overlap.hpp"

#include <atomic>
#include <cstring>
#include <thread>

#include "support/catch.hpp"

using namespace simeck;

namespace {

Bytes patterned(size_t size) {
    Bytes bytes(size);
    for (size_t at = 0; at + sizeof at <= size; at += 509) std::memcpy(&bytes[at], &at, sizeof at);
    return bytes;
}

}  // namespace

TEST_CASE("threads copy a stream through more blocks than there are buffers") {
    const Bytes input = patterned(41 * MiB + 3);
    Bytes output(input.size());
    constexpr uint64_t shift = 12'345;  // of the stream in its file
    std::atomic<int> misaligned{0};
    const auto note_address = [&](uint64_t at, const uint8_t* data) {
        misaligned += (reinterpret_cast<uintptr_t>(data) - at - shift) % (64 * KiB) != 0 ? 1 : 0;
    };
    const auto load = [&](uint64_t at, ByteSpan part) {
        std::memcpy(part.data(), &input[at], part.size());
    };
    const auto store = [&](uint64_t at, ByteView part) {
        std::memcpy(&output[at], part.data(), part.size());
    };

    Prefetcher ahead;
    WriteBehind behind;
    int number = 0;
    for (Range block; block.end() < input.size();) {
        block = {block.end(), std::min(input.size() - block.end(), 3 * MiB)};
        if (++number % 4 != 0)
            ahead.expect(block, block.first + shift, [&](uint64_t at, ByteSpan part) {
                note_address(at, part.data());
                load(at, part);
            });
        if (number % 5 != 0)
            behind.expect(block, block.first + shift, [&](uint64_t at, ByteSpan part) {
                note_address(at, part.data());
                store(at, part);
            });
    }
    const uint64_t piece = GENERATE(300 * KiB + 1, 9 * MiB);
    std::atomic<uint64_t> next{0};
    std::vector<std::thread> threads(4);
    for (std::thread& thread : threads) {
        thread = std::thread([&] {
            for (uint64_t at = 0; (at = next.fetch_add(piece)) < input.size();) {
                Bytes bytes(std::min(piece, input.size() - at));
                ahead.read(at, bytes, load);
                behind.write(at, bytes, store);
            }
        });
    }
    for (std::thread& thread : threads) thread.join();
    behind.wait();
    CHECK((output == input));
    CHECK(misaligned == 0);
}

TEST_CASE("a block with gaps is written around them, and a failed write is never forgotten") {
    WriteBehind behind;
    std::vector<Range> written;
    behind.expect({0, 100}, 0, [&](uint64_t at, ByteSpan part) {
        written.push_back({at, part.size()});
    });
    behind.expect({100, 10}, 100,
                  [](uint64_t, ByteSpan) { throw Error(ErrorKind::system, "full"); });
    for (const uint64_t at : {60, 10, 20}) behind.write(at, Bytes(10), {});
    behind.release({0, 100});
    behind.wait();
    CHECK(written == std::vector<Range>{{10, 20}, {60, 10}});

    behind.write(100, Bytes(10), {});
    for (int turn = 0; turn < 2; ++turn)
        CHECK(failure_of([&] { behind.wait(); }) == ErrorKind::system);
}

TEST_CASE("a lent room is read to and written from in place, and stays out until it is written") {
    BufferPool pool(8 * MiB);
    Buffer room = pool.take({0, 4 * MiB});
    const ByteSpan memory = room.bytes;
    std::promise<void> may_finish;
    std::vector<const uint8_t*> addresses;
    Prefetcher ahead;
    WriteBehind behind;
    ahead.expect(
        {0, 4 * MiB}, 0, [&](uint64_t, ByteSpan part) { addresses.push_back(part.data()); }, room);
    const auto write = [&](uint64_t, ByteSpan part) {
        may_finish.get_future().wait();
        addresses.push_back(part.data());
    };
    behind.expect({0, 4 * MiB}, 0, write, room);
    ahead.read(0, memory, {});
    behind.skip({MiB, 3 * MiB});
    behind.write(0, memory.first(MiB), {});

    room = {};
    CHECK(pool.take({0, 1}).bytes.data() != memory.data());
    may_finish.set_value();
    behind.wait();
    CHECK(addresses == std::vector<const uint8_t*>(2, memory.data()));
    CHECK(pool.take({0, 1}).bytes.data() == memory.data());
}

TEST_CASE("bytes that lie in one block go from the read's memory to the write's") {
    const Bytes input = patterned(8 * MiB);
    std::vector<const uint8_t*> read_to(2);
    std::vector<const uint8_t*> written_from(2);
    Bytes output(input.size());
    Prefetcher ahead;
    WriteBehind behind;
    for (const uint64_t first : {0 * MiB, 4 * MiB}) {
        ahead.expect({first, 4 * MiB}, first, [&](uint64_t at, ByteSpan part) {
            read_to[at / (4 * MiB)] = part.data();
            std::memcpy(part.data(), &input[at], part.size());
        });
    }
    behind.expect({0, input.size()}, 0, [&](uint64_t at, ByteSpan part) {
        written_from[at / (4 * MiB)] = part.data();
        std::memcpy(&output[at], part.data(), part.size());
    });

    const Range astride{3 * MiB, 2 * MiB};
    CHECK_FALSE(ahead.lend(astride, [](ByteView) { FAIL(); }));
    CHECK(behind.room_for(astride).empty());
    std::vector<std::pair<const uint8_t*, const uint8_t*>> used;
    for (Range piece{0, 2 * MiB}; piece.first < input.size(); piece.first += piece.count) {
        const ByteSpan room = behind.room_for(piece);
        REQUIRE(ahead.lend(piece, [&](ByteView lent) {
            used.emplace_back(lent.data(), room.data());
            std::ranges::copy(lent, room.begin());
        }));
        behind.write(piece.first, room, {});
    }
    behind.wait();
    CHECK((output == input));
    CHECK((used[0] == std::pair(read_to[0], written_from[0])));
    CHECK((used[2] == std::pair(read_to[1], written_from[1])));
}
