#include <bit>

#include "study/analyze/analysis.hpp"

namespace simeck {
namespace {

// The 2024 paper's sizes.
constexpr size_t tested_keys = 1000;
constexpr size_t tested_blocks = 1000;
constexpr size_t block_bytes = 16;

Bytes encrypted(const Analysis& analysis, ByteView iv, Bytes message) {
    analysis.subject.ctr(iv, 0, message);
    return message;
}

ByteView block_of(const Bytes& message, size_t block) {
    return ByteView(message).subspan(block * block_bytes, block_bytes);
}

void test_key_correlation(Analysis& analysis, const Sample& sample) {
    const std::string name = "key_correlation";
    if (!analysis.has_enough(name, sample.message_bytes, KiB, "bytes")) return;
    if (std::isnan(correlation_of(sample.bytes, sample.bytes))) {
        analysis.skip(name, "the sampled bytes are all equal, so nothing can correlate with them");
        return;
    }
    Table table{name};
    double squares = 0;
    for (size_t key = 0; key < tested_keys; ++key) {
        analysis.choose_key();
        const double correlation =
            correlation_of(sample.bytes, encrypted(analysis, analysis.choose_iv(), sample.bytes));
        squares += correlation * correlation;
        table.add({{"key", key}, {"correlation", correlation}});
    }
    // The mean would hide correlations whose sign depends on the key.
    analysis.verdicts.push_back(judge(name, "chi-squared of plaintext-ciphertext correlations",
                                      squares * double(sample.bytes.size() - 1),
                                      Distribution::chi_squared(tested_keys)));
    analysis.details.tables.push_back(std::move(table));
    analysis.details.fields.emplace_back("sample_bytes", sample.bytes.size());
}

void test_linear(Analysis& analysis, const Sample& sample) {
    const std::string name = "linear";
    if (!analysis.has_enough(name, sample.message_bytes, 16 * KiB, "bytes")) return;
    analysis.choose_key();
    const Bytes cipher = encrypted(analysis, analysis.choose_iv(), sample.bytes);
    Table table{name};
    double sum = 0;
    for (size_t block = 0; block < tested_blocks; ++block) {
        int equal_bits = 0;
        for (size_t at = block * block_bytes; at < (block + 1) * block_bytes; ++at) {
            equal_bits += 8 - std::popcount(static_cast<uint8_t>(sample.bytes[at] ^ cipher[at]));
        }
        const double probability = double(equal_bits) / (8 * block_bytes);
        sum += probability;
        table.add({{"block", block}, {"probability", probability}});
    }
    analysis.verdicts.push_back(
        judge(name, "share of ciphertext bits that equal the plaintext's", sum / tested_blocks,
              Distribution::normal(0.5, 0.5 / std::sqrt(8 * block_bytes * tested_blocks))));
    analysis.details.tables.push_back(std::move(table));
}

void test_differential(Analysis& analysis, const Sample& sample) {
    const std::string name = "differential";
    if (!analysis.has_enough(name, sample.message_bytes, 16 * KiB, "bytes")) return;
    Bytes changed = sample.bytes;
    for (size_t block = 0; block < tested_blocks; ++block) {
        const uint64_t bit = analysis.chooser.below(8 * block_bytes);
        changed[block * block_bytes + bit / 8] ^= 1U << bit % 8;
    }
    analysis.choose_key();
    const Bytes iv = analysis.choose_iv();
    const Bytes first = encrypted(analysis, iv, sample.bytes);
    const Bytes second = encrypted(analysis, analysis.choose_iv(), changed);
    // This reuses the counter, to show that a fresh one, not the cipher, hides the likeness.
    const Bytes careless = encrypted(analysis, iv, changed);

    Table table{name};
    double sum = 0;
    for (size_t block = 0; block < tested_blocks; ++block) {
        const ByteView original = block_of(first, block);
        const double correlation = correlation_of(original, block_of(second, block));
        sum += correlation;
        table.add({{"block", block},
                   {"correlation", correlation},
                   {"same_counter", correlation_of(original, block_of(careless, block))}});
    }
    analysis.verdicts.push_back(
        judge(name, "mean correlation of two similar messages' ciphertexts", sum / tested_blocks,
              Distribution::normal(0, 1 / std::sqrt((block_bytes - 1) * tested_blocks))));
    analysis.details.tables.push_back(std::move(table));
}

}  // namespace

void test_sample(Analysis& analysis, const Sample& sample) {
    test_key_correlation(analysis, sample);
    test_linear(analysis, sample);
    test_differential(analysis, sample);
}

}  // namespace simeck
