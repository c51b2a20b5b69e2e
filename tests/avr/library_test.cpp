#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "avr/variants.hpp"
#include "core/base/text.hpp"
#include "core/engine/engine.hpp"
#include "core/keys/key_text.hpp"
#include "support/catch.hpp"

using namespace simeck;
using namespace simeck::avr;

namespace {

Bytes from_hex(const std::string& hex) {
    const Secret bytes = parse_hex(hex, hex.size() / 2, "a vector");
    return {bytes.data(), bytes.data() + bytes.size()};
}

/// All zeros in trial 0, all ones in trial 1, and random after that.
Bytes trial_bytes(size_t length, int trial, std::mt19937& random) {
    Bytes bytes(length, trial == 0 ? 0 : 0xff);
    if (trial > 1) {
        std::generate(bytes.begin(), bytes.end(), std::ref(random));
    }
    return bytes;
}

Engine host_for(const Variant& variant) {
    return Engine(parse_cipher(variant.cipher()), {Kernel::scalar});
}

/// Every `Simulator::call` also checks the calling convention.
void for_each_variant(const std::function<void(Simulator&, const Variant&)>& check) {
    for (const std::string mcu : mcus) {
        Simulator chip(Firmware(mcu, "library"));
        for (const Variant& variant : variants()) {
            CAPTURE(mcu, variant.encrypt());
            check(chip, variant);
        }
    }
}

}  // namespace

TEST_CASE("every variant gives the published vectors") {
    for_each_variant([](Simulator& chip, const Variant& variant) {
        std::ifstream vectors(SIMECK_SOURCE_DIR "/tests/data/blocks.txt");
        std::string name, key, plaintext, ciphertext;
        for (std::string line; name != variant.cipher() && std::getline(vectors, line);) {
            std::istringstream(line) >> name >> key >> plaintext >> ciphertext;
        }
        REQUIRE(name == variant.cipher());

        Bytes block = from_hex(plaintext);
        chip.call(variant.encrypt(), {in(variant.keys_from(chip, from_hex(key))), in_out(block)});
        CHECK(to_hex(block) == ciphertext);
    });
}

TEST_CASE("every variant equals the host, in the same cycles for any key and block") {
    std::mt19937 random(2016);
    for_each_variant([&](Simulator& chip, const Variant& variant) {
        const Engine host = host_for(variant);
        std::set<uint64_t> cycles;
        for (int trial = 0; trial < 200; ++trial) {
            const Bytes key = trial_bytes(variant.key_bytes(), trial, random);
            Bytes block = trial_bytes(variant.block_bytes(), trial, random);
            Bytes expected = block;
            host.encrypt_blocks(host.expand(key), expected);

            const Bytes keys = variant.keys_from(chip, key);
            cycles.insert(chip.call(variant.encrypt(), {in(keys), in_out(block)}).cycles);
            REQUIRE(block == expected);
        }
        CHECK(cycles.size() == 1);
    });
}

TEST_CASE("key expansion takes the same cycles for any key") {
    std::mt19937 random(2015);
    for_each_variant([&](Simulator& chip, const Variant& variant) {
        std::set<uint64_t> cycles;
        for (int trial = 0; trial < 25; ++trial) {
            const Bytes key = trial_bytes(variant.key_bytes(), trial, random);
            Bytes round_keys(variant.round_key_bytes());
            cycles.insert(chip.call(variant.expand_key(), {in_out(round_keys), in(key)}).cycles);
        }
        CHECK(cycles.size() == 1);
    });
}

TEST_CASE("CTR equals the host, in the same cycles for any key, counter and data") {
    std::mt19937 random(38);
    for_each_variant([&](Simulator& chip, const Variant& variant) {
        const Engine host = host_for(variant);
        const size_t block = variant.block_bytes();
        for (const size_t length :
             std::vector<size_t>{0, 1, block - 1, block, block + 1, 2 * block, 255, 256, 261}) {
            std::set<uint64_t> cycles;
            for (int trial = 0; trial < 4; ++trial) {  // the counter of trial 1 wraps to zero
                CAPTURE(length, trial);
                const Bytes key = trial_bytes(variant.key_bytes(), trial, random);
                const Bytes iv = trial_bytes(block, trial, random);
                Bytes data = trial_bytes(length, trial, random);
                Bytes expected = data;
                host.ctr(host.expand(key), iv, 0, expected);

                const Bytes keys = variant.keys_from(chip, key);
                Bytes counter = iv;
                cycles.insert(chip.call(variant.ctr(),
                                        {in(keys), in_out(counter), in_out(data), number(length)})
                                  .cycles);
                REQUIRE(data == expected);

                // The next call must start at the first block that this one has not touched.
                Bytes next_keystream(block);
                host.ctr(host.expand(key), iv, divide_up(length, block), next_keystream);
                host.encrypt_blocks(host.expand(key), counter);
                REQUIRE(counter == next_keystream);
            }
            CHECK(cycles.size() == 1);
        }
    });
}

TEST_CASE("C code can call every function through the header") {
    std::mt19937 random(8);
    for_each_variant([&](Simulator& chip, const Variant& variant) {
        const Engine host = host_for(variant);
        const Bytes key = trial_bytes(variant.key_bytes(), 2, random);
        Bytes block = trial_bytes(variant.block_bytes(), 2, random);
        Bytes data = trial_bytes(24, 2, random);

        Bytes iv = block;
        Bytes expected = data;
        for (int i = 0; i < 4; ++i) {
            host.encrypt_blocks(host.expand(key), iv);
        }
        for (int i = 0; i < 4; ++i) {
            host.ctr(host.expand(key), iv, i * data.size() / block.size(), expected);
        }
        chip.call(variant.prefix() + "_chain",
                  {in(key), in_out(block), in_out(data), number(data.size())});
        CHECK(data == expected);
    });
}

TEST_CASE("the Arduino example links as C++ and passes") {
    Simulator chip(Firmware(GENERATE(from_range(mcus)), "sketch"));
    chip.run_until([&] { return chip.uart().ends_with('\n'); });
    CHECK(chip.uart() == "Simeck works\n");
}

TEST_CASE("the simulator notices a broken calling convention") {
    const auto [function, complaint] = GENERATE(table<std::string, std::string>({
        {"changes_r1", "changed r1"},
        {"changes_r17", "changed r17"},
        {"changes_r28", "changed r28"},
        {"flips_interrupts", "changed the interrupt flag"},
        {"moves_stack", "changed the stack pointer"},
        {"overruns", "changed RAM that is not its own"},
        {"writes_argument", "changed RAM that is not its own"},
    }));
    Simulator chip(Firmware("atmega328p", "library"));
    CHECK_THROWS_WITH(chip.call(function, {in(Bytes(1))}), function + " " + complaint);
}

// Simulated cycles are exact, so unlike times they can be held to a budget.
TEST_CASE("cycles and flash stay within their budgets") {
    const Firmware library(GENERATE(from_range(mcus)), "library");
    Simulator chip(library);
    const auto cycles_per_byte = [&](const Variant& variant) {
        const Bytes keys = variant.keys_from(chip, Bytes(variant.key_bytes()));
        Bytes block(variant.block_bytes());
        const Cost cost = chip.call(variant.encrypt(), {in(keys), in_out(block)});
        return static_cast<double>(cost.cycles) / static_cast<double>(block.size());
    };

    CHECK(cycles_per_byte({32, "fast"}) <= 210);
    CHECK(cycles_per_byte({64, "fast"}) <= 275);
    CHECK(cycles_per_byte({32, "otf_fast"}) <= 340);
    CHECK(cycles_per_byte({64, "otf_fast"}) <= 450);
    CHECK(cycles_per_byte({48, "fast"}) <= cycles_per_byte({64, "fast"}));
    CHECK(cycles_per_byte({48, "otf_fast"}) <= cycles_per_byte({64, "otf_fast"}));
    for (const size_t bits : {32, 48, 64}) {
        const Variant small{bits, "small"};
        CHECK(library.symbol(small.encrypt()).bytes <= 200);
        CHECK(cycles_per_byte(small) <= 1.3 * cycles_per_byte({bits, "fast"}));
    }
}
