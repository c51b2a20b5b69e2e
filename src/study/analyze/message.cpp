#include "study/analyze/message.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

// Neighbours are found by keeping a row, so the width is what bounds memory.
constexpr uint64_t widest_image = 1'000'000;
constexpr uint64_t tallest_image = 1'000'000'000;
constexpr uint64_t longest_header = 64 * KiB;

bool is_blank(char c) {
    return trim({&c, 1}).empty();
}

bool has_image_suffix(std::string_view name) {
    const std::string lower = to_lower(name);
    return lower.ends_with(".pgm") || lower.ends_with(".ppm");
}

/// A wave that rises and falls between 0 and `height`, in integers so that every machine agrees.
int ridge(int x, int period, int height) {
    return std::abs(x % period * 2 - period) * height / period;
}

/// Sky, sun, two ranges of hills and a lake: smooth areas, edges and grain, as in a photograph.
uint8_t landscape(int x, int y) {
    const int grain = static_cast<int>(
        (unsigned(x * 7919 + y * 104729) * unsigned(x + 31 * y + 1) * 2654435761U) >> 29);
    const int far_hills = 170 + ridge(x + 60, 310, 100) + ridge(x, 74, 18);
    const int near_hills = 270 + ridge(x + 230, 420, 90) + ridge(x, 46, 9);
    const int from_sun = (x - 380) * (x - 380) + (y - 100) * (y - 100);
    int shade = from_sun < 45 * 45 ? 245 : 150 + y / 4;
    if (y > far_hills) shade = 135 - (y - far_hills) / 3;
    if (y > near_hills) shade = 70 - (y - near_hills) / 3;
    if (y > 400) shade = 90 + (y - 400) / 2 + ridge(y * 4 + ridge(x, 120, 30), 56, 24);
    return static_cast<uint8_t>(shade + grain);
}

}  // namespace

Message::Message(std::string name, Read read, std::optional<uint64_t> size)
    : name_(std::move(name)), read_(std::move(read)), size_(size), peeked_(3) {
    peeked_.resize(read_(peeked_));
    const std::string_view start = text_of(peeked_);
    if (start.empty()) {
        throw Error(ErrorKind::usage, quote(name_) + " is empty, which is too short for any test",
                    "leave out --input to analyze the built-in image");
    }
    if (start.size() == 3 && (start.starts_with("P5") || start.starts_with("P6")) &&
        (is_blank(start[2]) || start[2] == '#')) {
        const uint64_t channels = start[1] == '5' ? 1 : 3;
        peeked_.erase(peeked_.begin(), peeked_.begin() + 2);
        read_image_header(channels);
    } else if (has_image_suffix(name_)) {
        refuse_image("it does not start with P5 or P6, as a binary PGM or PPM does");
    }
}

Message Message::from_bytes(std::string name, Bytes bytes) {
    const uint64_t size = bytes.size();
    auto read = [all = std::move(bytes), done = size_t{0}](ByteSpan piece) mutable {
        const size_t count = std::min(piece.size(), all.size() - done);
        std::copy_n(all.data() + done, count, piece.data());
        done += count;
        return count;
    };
    return {std::move(name), std::move(read), size};
}

Message Message::test_image() {
    const ByteView header = bytes_of("P5 512 512 255\n");
    Bytes file(header.begin(), header.end());
    for (int y = 0; y < 512; ++y) {
        for (int x = 0; x < 512; ++x) file.push_back(landscape(x, y));
    }
    return from_bytes("built-in image", std::move(file));
}

size_t Message::read(ByteSpan piece) {
    if (image_) piece = piece.first(std::min<uint64_t>(piece.size(), image_->bytes() - done_));
    const size_t early = std::min(piece.size(), peeked_.size());
    std::copy_n(peeked_.begin(), early, piece.begin());
    peeked_.erase(peeked_.begin(), peeked_.begin() + static_cast<ptrdiff_t>(early));
    const size_t count = early + (early < piece.size() ? read_(piece.subspan(early)) : 0);
    done_ += count;
    if (image_ && count < piece.size()) {
        refuse_image(
            fmt::format("it ends after {} of its {} bytes of pixels", done_, image_->bytes()));
    }
    return count;
}

void Message::read_image_header(uint64_t channels) {
    ImageShape shape{.channels = channels};
    shape.width = read_header_number("width", widest_image);
    shape.height = read_header_number("height", tallest_image);
    shape.brightest = read_header_number("largest value", 65535);
    shape.sample_bytes = shape.brightest > 255 ? 2 : 1;
    image_ = shape;
    size_ = shape.bytes();
    done_ = 0;
}

uint64_t Message::read_header_number(const std::string& what, uint64_t most) {
    char c = read_header_character();
    while (is_blank(c)) c = read_header_character();
    uint64_t value = 0;
    for (; c >= '0' && c <= '9' && value <= most; c = read_header_character()) {
        value = value * 10 + static_cast<uint64_t>(c - '0');
    }
    if (value == 0 || value > most || !is_blank(c)) {
        refuse_image(fmt::format("its {} is not a number from 1 to {}", what, most));
    }
    return value;
}

/// A comment reads as the line break that ends it.
char Message::read_header_character() {
    for (bool in_comment = false;;) {
        uint8_t c = 0;
        if (read({&c, 1}) == 0) refuse_image("it ends inside its header");
        if (done_ > longest_header) refuse_image("its header is longer than 64 KiB");
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment) return static_cast<char>(c);
    }
}

void Message::refuse_image(const std::string& fault) const {
    throw Error(ErrorKind::usage, quote(name_) + " is a broken image: " + fault,
                "save it again as a binary PGM or PPM");
}

}  // namespace simeck
