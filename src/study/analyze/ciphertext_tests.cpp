#include <algorithm>
#include <numbers>

#include "study/analyze/analysis.hpp"

namespace simeck {
namespace {

constexpr size_t entropy_block = 256;
constexpr size_t plotted_blocks = 1024;
constexpr size_t sampled_blocks = 128;
constexpr uint64_t preview_side = 512;
// A whole number of entropy blocks, and of every cipher's blocks.
constexpr size_t piece_bytes = 192 * KiB;

/// Correlates each byte with the one that lies `down` rows and `across` bytes before it.
struct Neighbours {
    std::string test;
    uint64_t down = 0;
    uint64_t across = 0;
    Correlation correlation;
};

std::vector<Neighbours> neighbours_in(const std::optional<ImageShape>& image) {
    if (!image) return {{"correlation_adjacent", 0, 1}};
    return {{"correlation_horizontal", 0, image->pixel_bytes()},
            {"correlation_vertical", 1, 0},
            {"correlation_diagonal", 1, image->pixel_bytes()}};
}

/// Everything that is counted over one side, plain or encrypted, as it streams past.
class Tally {
public:
    explicit Tally(const std::optional<ImageShape>& image)
        : neighbours(neighbours_in(image)), image_(image) {}

    void add(ByteView piece) {
        for (size_t at = 0; at < piece.size(); at += entropy_block) {
            add_block(piece.subspan(at, std::min(entropy_block, piece.size() - at)));
        }
        for (size_t at = 0; at + 1 < piece.size(); at += 2) ++pairs[piece[at] << 8 | piece[at + 1]];
        add_neighbours(piece);
        if (image_) add_preview(*image_, piece);
        bytes += piece.size();
    }

    uint64_t bytes = 0;
    Histogram histogram{};
    /// Pairs of bytes that do not overlap, so that they are independent.
    std::vector<uint64_t> pairs = std::vector<uint64_t>(256 * 256);
    double block_entropy_sum = 0;
    std::vector<double> first_block_entropies;
    std::vector<Neighbours> neighbours;
    Image preview;

private:
    void add_block(ByteView block) {
        static const auto terms = [] {
            std::array<double, entropy_block + 1> table{};
            for (size_t count = 1; count < table.size(); ++count)
                table[count] = entropy_term(double(count) / entropy_block);
            return table;
        }();
        std::array<uint16_t, 256> counts{};
        for (const uint8_t byte : block) ++counts[byte];
        double entropy = 0;
        for (size_t value = 0; value < counts.size(); ++value) {
            histogram[value] += counts[value];
            entropy += terms[counts[value]];
        }
        if (block.size() < entropy_block) return;
        block_entropy_sum += entropy;
        if (first_block_entropies.size() < plotted_blocks) first_block_entropies.push_back(entropy);
    }

    void add_neighbours(ByteView piece) {
        const uint64_t row_bytes = image_ ? image_->row_bytes() : UINT64_MAX;
        const size_t kept = window_.size();
        window_.insert(window_.end(), piece.begin(), piece.end());
        size_t reach = 0;
        for (Neighbours& pair : neighbours) {
            const size_t distance = pair.down * row_bytes + pair.across;
            reach = std::max(reach, distance);
            for (size_t at = 0; at < piece.size();) {
                const uint64_t column = (bytes + at) % row_bytes;
                const size_t end = at + std::min<uint64_t>(piece.size() - at, row_bytes - column);
                at += pair.across - std::min(pair.across, column);
                if (at < end && bytes + at >= distance) {
                    pair.correlation.add(ByteView(window_).subspan(kept + at - distance, end - at),
                                         piece.subspan(at, end - at));
                }
                at = end;
            }
        }
        window_.erase(window_.begin(),
                      window_.end() - static_cast<ptrdiff_t>(std::min(reach, window_.size())));
    }

    /// Picks pixels. Averaging them would turn any ciphertext into flat grey.
    void add_preview(const ImageShape& image, ByteView piece) {
        const uint64_t step = divide_up(std::max(image.width, image.height), preview_side);
        preview.height = divide_up(image.height, step);
        preview.width = divide_up(image.width, step) * image.channels;
        while (preview.pixels.size() < preview.height * preview.width) {
            const uint64_t row = preview.pixels.size() / preview.width;
            const uint64_t column = preview.pixels.size() % preview.width;
            const uint64_t offset = row * step * image.row_bytes() +
                                    column / image.channels * step * image.pixel_bytes() +
                                    column % image.channels * image.sample_bytes;
            if (offset >= bytes + piece.size()) return;
            preview.pixels.push_back(piece[offset - bytes]);
        }
    }

    std::optional<ImageShape> image_;
    Bytes window_;
};

/// Reservoir sampling: every block of the message is equally likely to stay.
void add_to_sample(Sample& sample, ByteView piece, Chooser& chooser) {
    for (size_t at = 0; at + entropy_block <= piece.size(); at += entropy_block) {
        const ByteView block = piece.subspan(at, entropy_block);
        const uint64_t index = (sample.message_bytes + at) / entropy_block;
        if (index < sampled_blocks) {
            sample.bytes.insert(sample.bytes.end(), block.begin(), block.end());
        } else if (const uint64_t slot = chooser.below(index + 1); slot < sampled_blocks) {
            std::copy(block.begin(), block.end(), &sample.bytes[slot * entropy_block]);
        }
    }
    sample.message_bytes += piece.size();
}

/// Pairs by the top six bits of each byte, so that a short input still fills the cells.
double recurrence_statistic(const Tally& tally) {
    std::vector<uint64_t> cells(64 * 64);
    for (size_t pair = 0; pair < tally.pairs.size(); ++pair) {
        cells[(pair >> 10) * 64 + (pair >> 2 & 63)] += tally.pairs[pair];
    }
    return chi_squared_of(cells);
}

void judge_tallies(Analysis& analysis, const Tally& plain, const Tally& cipher) {
    const auto test = [&](const std::string& name, const std::string& measures,
                          uint64_t least_bytes, const Distribution& perfect,
                          const auto& statistic) {
        if (!analysis.has_enough(name, cipher.bytes, least_bytes, "bytes")) return;
        analysis.verdicts.push_back(judge(name, measures, statistic(cipher), perfect));
        analysis.verdicts.back().plaintext = statistic(plain);
    };
    test("histogram", "chi-squared of the byte counts", 8 * KiB, Distribution::chi_squared(255),
         [](const Tally& tally) { return chi_squared_of(tally.histogram); });
    test("recurrence", "chi-squared of pairs of bytes", 32 * KiB, Distribution::chi_squared(4095),
         recurrence_statistic);
    // What the entropy lacks of 8 bits is the likelihood-ratio statistic, scaled.
    const double scale = -1 / (2 * double(cipher.bytes) * std::numbers::ln2);
    test("entropy", "bits per byte", 8 * KiB, Distribution::chi_squared(255, scale, 8),
         [](const Tally& tally) { return entropy_of(tally.histogram); });
    const uint64_t blocks = cipher.bytes / entropy_block;
    test("block_entropy", "mean bits per byte in 256-byte blocks", 16 * KiB,
         random_block_entropy(blocks),
         [&](const Tally& tally) { return tally.block_entropy_sum / double(blocks); });

    for (size_t i = 0; i < cipher.neighbours.size(); ++i) {
        const Neighbours& pair = cipher.neighbours[i];
        const uint64_t pairs = pair.correlation.pairs();
        if (!analysis.has_enough(pair.test, pairs, 1000, "pairs of neighbours")) continue;
        analysis.verdicts.push_back(judge(pair.test, "correlation of neighbouring bytes",
                                          pair.correlation.coefficient(),
                                          Distribution::normal(0, 1 / std::sqrt(double(pairs)))));
        analysis.verdicts.back().plaintext = plain.neighbours[i].correlation.coefficient();
    }
}

/// Row: the first byte of a pair. Column: the second. Shade: the logarithm of its count.
Image recurrence_image(std::string name, const Tally& tally) {
    const uint64_t most = *std::max_element(tally.pairs.begin(), tally.pairs.end());
    const double scale = most == 0 ? 0 : 255 / std::log1p(double(most));
    Image image{std::move(name), 256, 256};
    for (const uint64_t count : tally.pairs) {
        image.pixels.push_back(
            static_cast<uint8_t>(std::lround(scale * std::log1p(double(count)))));
    }
    return image;
}

void keep_details(Results& details, const Tally& plain, const Tally& cipher) {
    Table histogram{"histogram"};
    for (size_t value = 0; value < plain.histogram.size(); ++value) {
        histogram.add(
            {{"value", value},
             {"plain", plain.histogram[value]},
             {"encrypted", cipher.histogram[value]},
             {"plain_density", double(plain.histogram[value]) / double(plain.bytes)},
             {"encrypted_density", double(cipher.histogram[value]) / double(plain.bytes)}});
    }
    details.tables.push_back(std::move(histogram));

    Table entropy{"block_entropy"};
    const double random = random_block_entropy(1).mean();
    for (size_t block = 0; block < plain.first_block_entropies.size(); ++block) {
        entropy.add({{"block", block},
                     {"plain", plain.first_block_entropies[block]},
                     {"encrypted", cipher.first_block_entropies[block]},
                     {"random", random}});
    }
    if (!entropy.rows.empty()) details.tables.push_back(std::move(entropy));

    details.images.push_back(recurrence_image("plain_recurrence", plain));
    details.images.push_back(recurrence_image("encrypted_recurrence", cipher));
}

void keep_previews(Results& details, const ImageShape& shape, Image plain, Image cipher) {
    // A preview holds each sample's high byte, which a dim image's header says not to fill.
    const uint64_t brightest = shape.brightest >> (8 * (shape.sample_bytes - 1));
    for (uint8_t& value : plain.pixels) {
        value = static_cast<uint8_t>(std::min<uint64_t>(255, value * 255 / brightest));
    }
    plain.name = "plain_image";
    cipher.name = "encrypted_image";
    details.images.push_back(std::move(plain));
    details.images.push_back(std::move(cipher));
    details.fields.insert(details.fields.end(), {{"image_width", shape.width},
                                                 {"image_height", shape.height},
                                                 {"image_channels", shape.channels}});
}

}  // namespace

Sample test_ciphertext(Analysis& analysis, Message& message) {
    analysis.choose_key();
    const Bytes iv = analysis.choose_iv();
    const std::optional<ImageShape>& image = message.image();
    Tally plain(image);
    Tally cipher(image);
    Sample sample;
    Bytes piece(piece_bytes);
    while (piece.size() == piece_bytes) {
        piece.resize(message.read(piece));
        add_to_sample(sample, piece, analysis.chooser);
        plain.add(piece);
        analysis.subject.ctr(iv, cipher.bytes / iv.size(), piece);
        cipher.add(piece);
        analysis.reporter.progress("analyzing", cipher.bytes, message.size());
    }
    judge_tallies(analysis, plain, cipher);
    keep_details(analysis.details, plain, cipher);
    if (image) keep_previews(analysis.details, *image, plain.preview, cipher.preview);
    return sample;
}

}  // namespace simeck
