#include "core/base/text.hpp"

#include <algorithm>
#include <charconv>
#include <locale>

namespace simeck {
namespace {

struct CodePoint {
    uint32_t value = 0;
    size_t length = 0;  // 0 where the bytes are not UTF-8
};

/// Unlike iconv, this converter needs no module at run time, and keeps no copy of a passphrase.
template <class Unit>
const auto& utf8_of() {
    return std::use_facet<std::codecvt<Unit, char8_t, std::mbstate_t>>(std::locale::classic());
}

CodePoint first_code_point(std::string_view text) {
    const auto* first = reinterpret_cast<const char8_t*>(text.data());
    const char8_t* next = first;
    std::mbstate_t state{};
    char32_t value = 0;
    char32_t* end = nullptr;
    utf8_of<char32_t>().in(state, first, first + text.size(), next, &value, &value + 1, end);
    // Before GCC 13, the library lets a surrogate pass.
    if (value >= 0xd800 && value <= 0xdfff) return {};
    return {value, static_cast<size_t>(next - first)};
}

bool steers_terminal(uint32_t c) {
    const bool control = c < 0x20 || (c >= 0x7f && c <= 0x9f);
    const bool direction = c == 0x61c || c == 0x200e || c == 0x200f ||
                           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return control || direction;
}

/// An invalid code unit becomes the byte 0xff, which is not UTF-8, so the caller can notice it.
Secret from_utf16(ByteView bytes, size_t high_byte) {
    std::vector<char16_t, WipingAllocator<char16_t>> units(bytes.size() / 2);
    for (size_t i = 0; i < units.size(); ++i)
        units[i] =
            static_cast<char16_t>(bytes[2 * i + high_byte] << 8 | bytes[2 * i + 1 - high_byte]);
    Secret text(3 * units.size() + 1, 0xff);
    auto* const first = reinterpret_cast<char8_t*>(text.data());
    char8_t* out = first;
    for (const char16_t* in = units.data(), *end = in + units.size(); in != end; ++in, ++out) {
        std::mbstate_t state{};
        utf8_of<char16_t>().out(state, in, end, in, out, first + text.size(), out);
        if (in == end) break;
    }
    text.resize(out - first + bytes.size() % 2);
    return text;
}

}  // namespace

std::string to_hex(ByteView bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string hex;
    hex.reserve(2 * bytes.size());
    for (const uint8_t byte : bytes) {
        hex += digits[byte >> 4];
        hex += digits[byte & 15];
    }
    return hex;
}

std::string to_lower(std::string_view text) {
    std::string lower(text);
    for (char& c : lower) {
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    return lower;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n\v\f";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (size_t end = text.find(separator); end != std::string_view::npos;
         end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::vector<std::string_view> text_lines(std::string_view text) {
    std::vector<std::string_view> lines =
        split(text, text.find('\n') != std::string_view::npos ? '\n' : '\r');
    for (std::string_view& line : lines) {
        if (line.ends_with('\r')) line.remove_suffix(1);
    }
    return lines;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string joined;
    for (const std::string& part : parts) {
        if (&part != parts.data()) joined += separator;
        joined += part;
    }
    return joined;
}

bool is_utf8(std::string_view text) {
    while (!text.empty()) {
        const size_t length = first_code_point(text).length;
        if (length == 0) return false;
        text.remove_prefix(length);
    }
    return true;
}

std::string escape(std::string_view text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '\\'; };
    if (std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
    std::string safe;
    while (!text.empty()) {
        const CodePoint point = first_code_point(text);
        const std::string_view piece = text.substr(0, std::max<size_t>(point.length, 1));
        if (point.length == 0 || steers_terminal(point.value)) {
            for (const uint8_t byte : bytes_of(piece)) safe += "\\x" + to_hex({&byte, 1});
        } else {
            safe += piece == "\\" ? "\\\\" : piece;
        }
        text.remove_prefix(piece.size());
    }
    return safe;
}

std::string unescape(std::string_view text) {
    std::string bytes;
    while (!text.empty()) {
        uint8_t byte = text[0];
        size_t length = text.starts_with("\\\\") ? 2 : 1;
        if (text.starts_with("\\x") && text.size() >= 4) {
            uint8_t value = 0;
            if (std::from_chars(text.data() + 2, text.data() + 4, value, 16).ptr ==
                text.data() + 4) {
                byte = value;
                length = 4;
            }
        }
        bytes += static_cast<char>(byte);
        text.remove_prefix(length);
    }
    return bytes;
}

std::string quote(std::string_view text) {
    std::string quoted = "'";
    return quoted.append(escape(text)).append("'");
}

std::string shell_word(std::string_view text) {
    constexpr std::string_view plain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) {
        return std::string(text);
    }
    const std::string escaped = escape(text);
    const bool has_escapes = escaped != text;
    std::string word = has_escapes ? "$'" : "'";
    for (const char c : escaped) {
        if (c == '\'') {
            word += has_escapes ? "\\'" : "'\\''";
        } else {
            word += c;
        }
    }
    return word + "'";
}

Secret decode_text(ByteView file) {
    const std::string_view text = text_of(file);
    if (text.starts_with("\xff\xfe")) return from_utf16(file.subspan(2), 1);
    if (text.starts_with("\xfe\xff")) return from_utf16(file.subspan(2), 0);
    if (text.starts_with("\xef\xbb\xbf")) file = file.subspan(3);
    return {file.begin(), file.end()};
}

}  // namespace simeck
