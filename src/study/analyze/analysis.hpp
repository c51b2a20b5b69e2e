#pragma once

#include <random>
#include <string>
#include <vector>

#include "container/results.hpp"
#include "core/ciphers/cipher.hpp"
#include "study/analyze/message.hpp"
#include "study/analyze/statistics.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// The block cipher under test. The tests' controls put flawed ones in its place.
class Subject {
public:
    virtual ~Subject() = default;

    [[nodiscard]] virtual const Cipher& cipher() const = 0;
    virtual void set_key(ByteView key) = 0;
    virtual void encrypt_blocks(ByteSpan blocks) const = 0;
    virtual void ctr(ByteView iv, uint64_t first_block, ByteSpan data) const = 0;
};

/// Seeded choices. The standard fixes this generator's output, so a seed means the same anywhere.
class Chooser {
public:
    explicit Chooser(uint64_t seed) : generator_(seed) {}

    uint64_t below(uint64_t limit) { return generator_() % limit; }
    Bytes bytes(size_t count) {
        Bytes chosen(count);
        for (uint8_t& byte : chosen) byte = static_cast<uint8_t>(generator_());
        return chosen;
    }

private:
    std::mt19937_64 generator_;
};

/// What the tests of one run share, and what they have found so far.
struct Analysis {
    Subject& subject;
    Chooser chooser;
    Reporter& reporter;

    std::vector<Verdict> verdicts;
    Table skipped{"skipped"};
    /// The data behind the figures.
    Results details;

    void choose_key() { subject.set_key(chooser.bytes(subject.cipher().key_bytes)); }
    Bytes choose_iv() { return chooser.bytes(subject.cipher().block_bytes); }

    void skip(const std::string& test, const std::string& reason) {
        skipped.add({{"name", test}, {"reason", reason}});
    }
    /// Whether the input is long enough for `test`. If not, the test is skipped.
    bool has_enough(const std::string& test, uint64_t have, uint64_t need,
                    const std::string& unit) {
        if (have < need) {
            skip(test, "the input is too short: it needs " + std::to_string(need) + " " + unit +
                           " and has " + std::to_string(have));
        }
        return have >= need;
    }
};

/// Up to 32 KiB of a message, in 256-byte blocks drawn evenly from all of it.
struct Sample {
    Bytes bytes;
    uint64_t message_bytes = 0;
};

/// Encrypts the message once: histogram, recurrence, entropy and neighbours' correlation.
Sample test_ciphertext(Analysis& analysis, Message& message);

/// Compares plaintext with ciphertext: correlation over many keys, linear and differential.
void test_sample(Analysis& analysis, const Sample& sample);

/// Needs no message: avalanche, bias by position, and the differences of neighbouring blocks.
void test_keystream(Analysis& analysis);

}  // namespace simeck
