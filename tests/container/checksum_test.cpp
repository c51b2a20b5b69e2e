#include "container/checksum/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/scratch.hpp"

using namespace simeck;

TEST_CASE("a checksum is xxHash's own, whole or in parts") {
    std::mt19937_64 random(3);
    const Bytes noise = seeded_bytes(random, 70'000);
    for (int turn = 0; turn < 400; ++turn) {
        const ByteView bytes = ByteView(noise).subspan(turn, random() % (1U << turn % 17));
        const uint64_t seed = turn % 2 == 0 ? 0 : random();
        const uint64_t expected = XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
        CAPTURE(bytes.size(), seed);
        REQUIRE(checksum_of(bytes, seed) == expected);
        Checksum checksum(seed);
        for (ByteView rest = bytes; !rest.empty();) {
            const size_t count = random() % (rest.size() + 1);
            checksum.add(rest.first(count));
            rest = rest.subspan(count);
        }
        REQUIRE(checksum.finish() == expected);
    }
}
