// The session key, and what a job does with a message that fails its tag.

#include <set>
#include <tuple>

#include <fmt/core.h>

#include "core/base/units.hpp"
#include "core/keys/slots.hpp"
#include "parallel/round.hpp"
#include "support/sandbox.hpp"

using namespace simeck;

TEST_CASE("no two messages of a session share a nonce, and any rank opens each") {
    const Secret key = random_secret(session_key_bytes);
    const SessionKey reader(key, 2);
    Aes256Gcm cipher;
    const Bytes text(40, 'x');
    std::set<std::array<uint8_t, Aes256Gcm::iv_bytes>> nonces;
    std::set<Bytes> ciphertexts;
    for (const uint32_t rank : {0, 1, 256}) {
        SessionKey sender(key, rank);
        for (int turn = 0; turn < 300; ++turn) {
            Bytes message = text;
            const Stamp stamp = sender.seal(message, cipher);
            nonces.insert(stamp.nonce);
            ciphertexts.insert(message);
            Bytes changed = message;
            changed[turn % changed.size()] ^= 1;
            REQUIRE(!reader.open(changed, stamp, cipher));
            REQUIRE(reader.open(message, stamp, cipher));
            REQUIRE(message == text);
        }
    }
    CHECK(nonces.size() == 900);
    CHECK(ciphertexts.size() == 900);
}

TEST_CASE("a message that was changed on its way ends the job, with no output") {
    const Sandbox box;
    box.write_random("in", 3 * MiB);
    const auto sealed = [](size_t bytes) {
        return fmt::format("{} exactly", bytes + sizeof(Stamp));
    };
    const std::vector<std::tuple<std::string, int, std::string>> faults = {
        {"a public key", 1, fmt::format("Igather {} exactly", sizeof(PublicKey))},
        {"the session key", 0, fmt::format("Iscatter {} exactly", sizeof(Wrap))},
        {"the file key", 0, "Ibcast " + sealed(file_key_bytes)},
        {"a rank's place", 1, "Iallgatherv 1"},
        {"an order", 0, "Iscatter " + sealed(sizeof(Order))},
        {"a report", 1, "Igather " + sealed(sizeof(RoundReport))},
        {"chunks going out", 0, "Iscatterv 200000"},
        {"chunks coming back", 1, "Igatherv 200000"},
    };
    const std::string job = " simeck-mpi encrypt in -o out -k k -t 2 --io root";
    for (const auto& [what, sender, rule] : faults) {
        INFO(what);
        const std::string faulty =
            fmt::format(" env LD_PRELOAD='{}' GARBLE='{}'{}", SIMECK_GARBLE, rule, job);
        // Each rank that gets the message reports it.
        const Ran ran =
            box.run(fmt::format("\"$MPIRUN\" -np 1{} : -np 1{}", sender == 0 ? faulty : job,
                                sender == 1 ? faulty : job));
        CHECK(ran.says("changed on its way").code == 5);
        CHECK(!box.exists("out"));
    }
}

// A benchmark, which runs only by its name: mpirun -np N parallel_tests 'agreeing on a session key'
TEST_CASE("agreeing on a session key", "[.mpi-bench]") {
    World world = World::start([](const Error&) { return 1; });
    REQUIRE(world.size() > 1);
    std::vector<double> seconds;
    for (int turn = 0; turn < 21; ++turn) {
        world.barrier();
        const Stopwatch watch;
        const Channel channel([](const Error&) { return 1; });
        world.barrier();
        seconds.push_back(watch.seconds());
    }
    std::sort(seconds.begin(), seconds.end());
    if (world.is_root())
        fmt::print("median {} on {} ranks\n", format_duration(seconds[10]), world.size());
}

// The part of that which grows with the ranks. Its first line includes starting OpenSSL.
TEST_CASE("rank 0's own work for a session key", "[.bench]") {
    for (const int ranks : {2, 2, 10, 100, 1000, 10'000}) {
        const Stopwatch watch;
        const PublicKey taker = x25519_public_key(random_secret(32));
        const Secret key = random_secret(session_key_bytes);
        for (int rank = 1; rank < ranks; ++rank)
            REQUIRE(x25519_recipient(taker)->wrap(key).is_used());
        fmt::print("{} for {} ranks\n", format_duration(watch.seconds()), ranks);
    }
}
