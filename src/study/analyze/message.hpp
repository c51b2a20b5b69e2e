#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/base/bytes.hpp"

namespace simeck {

struct ImageShape {
    uint64_t width = 0;
    uint64_t height = 0;
    uint64_t channels = 1;
    uint64_t sample_bytes = 1;
    uint64_t brightest = 255;

    [[nodiscard]] uint64_t pixel_bytes() const { return channels * sample_bytes; }
    [[nodiscard]] uint64_t row_bytes() const { return width * pixel_bytes(); }
    [[nodiscard]] uint64_t bytes() const { return height * row_bytes(); }
};

/// The plaintext to analyze, read once from start to end. For an image, its pixels alone.
class Message {
public:
    /// Fills its argument, and falls short only at the end of the input.
    using Read = std::function<size_t(ByteSpan)>;

    /// A binary PGM or PPM is known by its first bytes. Throws a usage error for a broken one.
    Message(std::string name, Read read, std::optional<uint64_t> size = std::nullopt);

    static Message from_bytes(std::string name, Bytes bytes);
    /// A generated 512 x 512 grey landscape.
    static Message test_image();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const std::optional<ImageShape>& image() const { return image_; }
    /// Unknown for a pipe.
    [[nodiscard]] std::optional<uint64_t> size() const { return size_; }

    /// Fills `piece`, and falls short only at the end. Throws if an image ends early.
    size_t read(ByteSpan piece);

private:
    void read_image_header(uint64_t channels);
    uint64_t read_header_number(const std::string& what, uint64_t most);
    char read_header_character();
    [[noreturn]] void refuse_image(const std::string& fault) const;

    std::string name_;
    Read read_;
    std::optional<uint64_t> size_;
    std::optional<ImageShape> image_;
    Bytes peeked_;
    uint64_t done_ = 0;
};

}  // namespace simeck
