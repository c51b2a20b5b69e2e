#include "study/analyze/analyze.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "support/catch.hpp"

using namespace simeck;

namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr uint64_t swept_seeds = 1;
#else
constexpr uint64_t swept_seeds = 20;
#endif

Results run(Subject& subject, Message message = Message::test_image(), uint64_t seed = 1) {
    Reporter silence;
    return analyze(subject, message, seed, silence);
}

CipherSubject whole(std::string_view name) {
    return {parse_cipher(name), parse_cipher(name).rounds};
}

std::string failures(const Results& results) {
    const Table& tests = *results.table("tests");
    std::vector<std::string> names;
    for (size_t row = 0; row < tests.rows.size(); ++row) {
        if (tests.number(row, "passed") == 0) names.push_back(tests.text(row, "name"));
    }
    return join(names, " ");
}

/// A sound cipher with one flaw planted in it.
class Flawed : public CipherSubject {
public:
    Flawed() : CipherSubject(whole("speck128/128")) {}

    std::function<void(Bytes&)> spoil_key = [](Bytes&) {};
    std::function<void(Bytes&)> spoil_iv = [](Bytes&) {};
    std::function<void(ByteSpan)> spoil_counters = [](ByteSpan) {};
    std::function<void(Bytes&)> spoil_keystream = [](Bytes&) {};

    void set_key(ByteView key) override {
        Bytes spoiled(key.begin(), key.end());
        spoil_key(spoiled);
        CipherSubject::set_key(spoiled);
    }
    void encrypt_blocks(ByteSpan blocks) const override {
        spoil_counters(blocks);
        CipherSubject::encrypt_blocks(blocks);
    }
    void ctr(ByteView iv, uint64_t first_block, ByteSpan data) const override {
        Bytes spoiled(iv.begin(), iv.end());
        spoil_iv(spoiled);
        Bytes stream(data.size());
        CipherSubject::ctr(spoiled, first_block, stream);
        spoil_keystream(stream);
        const uint8_t* from = stream.data();
        for (uint8_t *to = data.data(), *end = to + data.size(); to != end;) *to++ ^= *from++;
    }
};

/// What one group of tests rejects.
template <class Tests>
std::string rejected_by(Subject& subject, Tests tests) {
    Reporter silence;
    Analysis analysis{subject, Chooser(1), silence};
    tests(analysis);
    std::vector<std::string> names;
    for (const Verdict& verdict : analysis.verdicts) {
        if (!verdict.passed) names.push_back(verdict.name);
    }
    return join(names, " ");
}

/// Its ciphertext is the keystream itself.
void test_black_image(Analysis& analysis) {
    const std::string file = "P5 256 256 255\n" + std::string(256 * 256, '\0');
    Message message = Message::from_bytes("black", Bytes(file.begin(), file.end()));
    test_ciphertext(analysis, message);
}

void test_ramp(Analysis& analysis) {
    Sample sample{Bytes(16 * KiB), 16 * KiB};
    for (size_t i = 0; i < sample.bytes.size(); ++i) sample.bytes[i] = static_cast<uint8_t>(i);
    test_sample(analysis, sample);
}

}  // namespace

TEST_CASE("statistics match published values") {
    // The usual table's chi-squared quantiles for 100 degrees of freedom, at 0.001 and 0.999.
    const Distribution chi = Distribution::chi_squared(100);
    CHECK(chi.statistic_at(-3.0902) == Approx(61.918).epsilon(0.001));
    CHECK(chi.z_of(149.449) == Approx(3.0902).epsilon(0.002));

    const Verdict verdict = judge("", "", 10 + 2 * 1.959964, Distribution::normal(10, 2));
    CHECK(verdict.p_value == Approx(0.05));
    CHECK(verdict.high == Approx(10 + 2 * 4.891638));
    CHECK(verdict.passed);
    CHECK_FALSE(judge("", "", -4.9, Distribution::normal(0, 1)).passed);
    CHECK_FALSE(judge("", "", std::nan(""), Distribution::normal(0, 1)).passed);

    // The image-encryption literature's mean and deviation for 256 random bytes.
    CHECK(random_block_entropy(1).mean() == Approx(7.174966353));
    CHECK(random_block_entropy(1).statistic_at(1) - 7.174966353 ==
          Approx(0.052437999).epsilon(1e-4));

    CHECK(correlation_of(Bytes{1, 2, 3, 4}, Bytes{1, 3, 2, 4}) == Approx(0.8));
    CHECK(std::isnan(correlation_of(Bytes(99'999, 255), Bytes(99'999, 7))));
}

TEST_CASE("full ciphers pass on every seed, with even p-values") {
    std::vector<double> p_values;
    for (const char* name : {"simeck64/128", "simon64/128", "speck128/128"}) {
        CipherSubject subject = whole(name);
        for (uint64_t seed = 1; seed <= swept_seeds; ++seed) {
            CAPTURE(name, seed);
            const Results results = run(subject, Message::test_image(), seed);
            CHECK(failures(results).empty());
            const Table& tests = *results.table("tests");
            REQUIRE(tests.rows.size() == 14);
            // The last four judge a worst case, so their p-values are only bounds.
            for (size_t row = 0; row < 10; ++row) p_values.push_back(tests.number(row, "p_value"));
        }
    }
    // A wrong mean or variance in any expected distribution would crowd the p-values to one end.
    for (size_t test = 0; test < 10; ++test) {
        double sum = 0;
        for (size_t i = test; i < p_values.size(); i += 10) sum += p_values[i];
        const double runs = 3 * swept_seeds;
        CAPTURE(test);
        CHECK(sum / runs == Approx(0.5).margin(3.5 / std::sqrt(12 * runs)));
    }
}

TEST_CASE("the five-round Speck fails on every seed") {
    CipherSubject subject = whole("speck128/128-5r");
    for (uint64_t seed = 1; seed <= swept_seeds; ++seed) {
        CAPTURE(seed);
        const Results results = run(subject, Message::test_image(), seed);
        CHECK(failures(results).ends_with("block_difference"));
        CHECK(*results.field("passed") == Cell(false));
    }
}

TEST_CASE("each ciphertext test rejects its control") {
    Flawed subject;
    CHECK(rejected_by(subject, test_black_image).empty());
    const auto with = [&](size_t stride, void (*spoil)(uint8_t*), size_t start = 0) {
        subject.spoil_keystream = [&](Bytes& stream) {
            for (size_t at = start; at < stream.size(); at += stride) spoil(&stream[at]);
        };
        return rejected_by(subject, test_black_image);
    };
    // One byte in 199 is stuck.
    CHECK(with(199, [](uint8_t* byte) { *byte = 128; }) == "histogram entropy");
    // Pairs that are related, but neither biased nor correlated.
    CHECK(with(2, [](uint8_t* byte) { byte[1] = (byte[1] & ~4) | (byte[0] & 4); }) == "recurrence");
    // A byte that comes back within its block.
    CHECK(with(32, [](uint8_t* byte) { byte[7] = byte[0]; }) == "block_entropy");
    // Each neighbour lends its top bit to one pixel in 15.
    CHECK(with(
              15, [](uint8_t* byte) { *byte = (*byte & 127) | (byte[-1] & 128); }, 300) ==
          "correlation_horizontal");
    CHECK(with(
              15, [](uint8_t* byte) { *byte = (*byte & 127) | (byte[-256] & 128); }, 300) ==
          "correlation_vertical");
    CHECK(with(
              15, [](uint8_t* byte) { *byte = (*byte & 127) | (byte[-257] & 128); }, 300) ==
          "correlation_diagonal");
}

TEST_CASE("each test of plaintext against ciphertext rejects its control") {
    Flawed subject;
    SECTION("one byte in 63 keeps its top bit, or has it flipped, as the key says") {
        subject.spoil_keystream = [](Bytes& stream) {
            const int top = stream[1] & 128;
            for (size_t at = 0; at < stream.size(); at += 63) stream[at] = (stream[at] & 127) | top;
        };
        CHECK(rejected_by(subject, test_ramp) == "key_correlation");
    }
    SECTION("the lowest bit often passes through") {
        subject.spoil_keystream = [](Bytes& stream) {
            for (size_t at = 0; at < stream.size(); at += 3) stream[at] &= 254;
        };
        CHECK(rejected_by(subject, test_ramp) == "linear");
    }
    SECTION("the counter starts at zero every time") {
        subject.spoil_iv = [](Bytes& iv) { std::fill(iv.begin(), iv.end(), 0); };
        CHECK(rejected_by(subject, test_ramp) == "differential");
    }
}

TEST_CASE("each keystream test rejects its control") {
    Flawed subject;
    SECTION("one key bit is ignored") {
        subject.spoil_key = [](Bytes& key) { key[9] &= 0xef; };
        CHECK(rejected_by(subject, test_keystream) == "key_avalanche");
    }
    SECTION("the counter's top bit is ignored") {
        subject.spoil_counters = [](ByteSpan blocks) {
            for (size_t at = 15; at < blocks.size(); at += 16) blocks[at] &= 127;
        };
        CHECK(rejected_by(subject, test_keystream) == "counter_avalanche");
    }
    SECTION("one position is zero twice as often as it should be, as in RC4") {
        subject.spoil_keystream = [](Bytes& stream) {
            for (size_t at = 1; at < stream.size(); at += 16 * 256) stream[at] = 0;
        };
        CHECK(rejected_by(subject, test_keystream) == "position_bias");
    }
    SECTION("a byte sometimes repeats in the next block") {
        subject.spoil_keystream = [](Bytes& stream) {
            for (size_t at = 21; at < stream.size(); at += 16 * 200) stream[at] = stream[at - 16];
        };
        CHECK(rejected_by(subject, test_keystream) == "block_difference");
    }
}
