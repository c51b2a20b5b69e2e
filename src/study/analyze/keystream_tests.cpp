#include <algorithm>
#include <numeric>

#include "study/analyze/analysis.hpp"

namespace simeck {
namespace {

constexpr size_t avalanche_keys = 16;
constexpr size_t avalanche_blocks = 64;
constexpr double avalanche_trials = avalanche_keys * avalanche_blocks;

void flip(Bytes& bytes, size_t bit) {
    bytes[bit / 8] ^= 1U << bit % 8;
}

/// Adds to each output bit's count the blocks in which it differs.
void count_flips(const Bytes& before, const Bytes& after, std::span<double> flips) {
    const size_t block_bytes = flips.size() / 8;
    for (size_t position = 0; position < block_bytes; ++position) {
        // Eight one-byte counters in a word: the multiplication sends bit 7 - i to byte i.
        static_assert(avalanche_blocks < 256);
        uint64_t counters = 0;
        for (size_t at = position; at < before.size(); at += block_bytes) {
            const uint64_t difference = before[at] ^ after[at];
            counters += (difference * 0x8040201008040201 >> 7) & 0x0101010101010101;
        }
        for (size_t i = 0; i < 8; ++i) {
            flips[8 * position + 7 - i] += double(counters >> 8 * i & 255);
        }
    }
}

enum class Flipped { key, counter };

/// The strict avalanche criterion: each input bit flips each output bit half of the time.
void test_avalanche(Analysis& analysis, Flipped flipped) {
    Subject& subject = analysis.subject;
    const size_t block_bits = 8 * subject.cipher().block_bytes;
    const size_t input_bits = flipped == Flipped::key ? 8 * subject.cipher().key_bytes : block_bits;
    std::vector<double> rates(input_bits * block_bits);
    const auto rates_of = [&](size_t bit) {
        return std::span(rates).subspan(bit * block_bits, block_bits);
    };
    for (size_t trial = 0; trial < avalanche_keys; ++trial) {
        const Bytes key = analysis.chooser.bytes(subject.cipher().key_bytes);
        const Bytes counters = analysis.chooser.bytes(avalanche_blocks * block_bits / 8);
        subject.set_key(key);
        Bytes before = counters;
        subject.encrypt_blocks(before);
        for (size_t bit = 0; bit < input_bits; ++bit) {
            Bytes after = counters;
            if (flipped == Flipped::key) {
                Bytes other_key = key;
                flip(other_key, bit);
                subject.set_key(other_key);
            } else {
                for (size_t at = bit; at < 8 * after.size(); at += block_bits) flip(after, at);
            }
            subject.encrypt_blocks(after);
            count_flips(before, after, rates_of(bit));
        }
    }
    for (double& rate : rates) rate /= avalanche_trials;

    Table table{flipped == Flipped::key ? "key_avalanche" : "counter_avalanche"};
    for (size_t bit = 0; bit < input_bits; ++bit) {
        const std::span<const double> row = rates_of(bit);
        table.add({{"bit", bit},
                   {"mean", std::accumulate(row.begin(), row.end(), 0.0) / double(block_bits)},
                   {"least", *std::min_element(row.begin(), row.end())},
                   {"most", *std::max_element(row.begin(), row.end())}});
    }
    analysis.verdicts.push_back(
        judge_worst(table.name, "flip rate of the worst pair of input and output bits", rates,
                    Distribution::normal(0.5, 0.5 / std::sqrt(avalanche_trials))));
    analysis.details.tables.push_back(std::move(table));
}

/// The chi-squared of the bytes at each position in a block.
std::vector<double> bias_by_position(ByteView blocks, size_t block_bytes) {
    std::vector<double> statistics;
    for (size_t position = 0; position < block_bytes; ++position) {
        Histogram counts{};
        for (size_t at = position; at < blocks.size(); at += block_bytes) ++counts[blocks[at]];
        statistics.push_back(chi_squared_of(counts));
    }
    return statistics;
}

void test_positions(Analysis& analysis) {
    analysis.choose_key();
    const Bytes iv = analysis.choose_iv();
    const size_t block_bytes = iv.size();
    Bytes stream(MiB);
    analysis.subject.ctr(iv, 0, stream);
    const std::vector<double> bytes = bias_by_position(stream, block_bytes);

    for (size_t at = 0; at + block_bytes < stream.size(); ++at) {
        stream[at] ^= stream[at + block_bytes];
    }
    stream.resize(stream.size() - block_bytes);
    const std::vector<double> differences = bias_by_position(stream, block_bytes);

    const Distribution perfect = Distribution::chi_squared(255);
    analysis.verdicts.push_back(
        judge_worst("position_bias", "chi-squared of the worst byte of a block", bytes, perfect));
    analysis.verdicts.push_back(
        judge_worst("block_difference", "chi-squared of the worst byte of block[j] ^ block[j+1]",
                    differences, perfect));
    Table table{"positions"};
    for (size_t position = 0; position < block_bytes; ++position) {
        table.add({{"position", position},
                   {"position_bias", bytes[position]},
                   {"block_difference", differences[position]}});
    }
    analysis.details.tables.push_back(std::move(table));
}

}  // namespace

void test_keystream(Analysis& analysis) {
    test_avalanche(analysis, Flipped::key);
    test_avalanche(analysis, Flipped::counter);
    test_positions(analysis);
}

}  // namespace simeck
