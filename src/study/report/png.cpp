#include "study/report/png.hpp"

#include <zlib.h>

#include <new>

namespace simeck {
namespace {

std::string base64(ByteView bytes) {
    constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    for (size_t at = 0; at < bytes.size(); at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; ++i) group = group << 8 | (i < bytes.size() ? bytes[i] : 0);
        for (size_t i = 0; i < 4; ++i) {
            text += at + i <= bytes.size() ? digits[group >> (18 - 6 * i) & 63] : '=';
        }
    }
    return text;
}

std::string big_endian(uint64_t value) {
    return {char(value >> 24), char(value >> 16), char(value >> 8), char(value)};
}

std::string png_chunk(const std::string& type, std::string_view content) {
    const std::string body = type + std::string(content);
    return big_endian(content.size()) + body +
           big_endian(crc32_z(0, bytes_of(body).data(), body.size()));
}

}  // namespace

std::string png_url(const Image& image, bool colour) {
    Bytes rows;
    for (size_t at = 0; at < image.pixels.size(); ++at) {
        if (at % image.width == 0) rows.push_back(0);  // the row has no filter
        rows.push_back(image.pixels[at]);
    }
    uLongf size = compressBound(rows.size());
    Bytes packed(size);
    if (compress(packed.data(), &size, rows.data(), rows.size()) != Z_OK) throw std::bad_alloc();
    const std::string header = big_endian(image.width / (colour ? 3 : 1)) +
                               big_endian(image.height) +
                               std::string{8, char(colour ? 2 : 0), 0, 0, 0};
    const std::string png = "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", header) +
                            png_chunk("IDAT", text_of(packed).substr(0, size)) +
                            png_chunk("IEND", "");
    return "data:image/png;base64," + base64(bytes_of(png));
}

}  // namespace simeck
