#include "core/base/text.hpp"

#include <algorithm>
#include <charconv>

namespace simeck {
namespace {

struct CodePoint {
    uint32_t value = 0;
    size_t length = 0;  // 0 where the bytes are not UTF-8
};

CodePoint first_code_point(std::string_view text) {
    const auto lead = static_cast<uint8_t>(text[0]);
    if (lead < 0x80) return {lead, 1};
    const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return {};
    uint32_t value = lead & (0xffU >> (length + 1));
    for (const uint8_t byte : bytes_of(text.substr(1, length - 1))) {
        if ((byte & 0xc0) != 0x80) return {};
        value = value << 6 | (byte & 0x3f);
    }
    const bool overlong = (length == 3 && value < 0x800) || (length == 4 && value < 0x10000);
    if (overlong || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff)) return {};
    return {value, length};
}

bool steers_terminal(uint32_t c) {
    const bool control = c < 0x20 || (c >= 0x7f && c <= 0x9f);
    const bool direction = c == 0x61c || c == 0x200e || c == 0x200f ||
                           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return control || direction;
}

void append_utf8(Secret& out, uint32_t c) {
    const int tail = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    const uint32_t lead = tail == 0 ? 0 : 0xff80U >> tail;
    out.push_back(static_cast<uint8_t>(lead | c >> (6 * tail)));
    for (int i = tail - 1; i >= 0; --i) {
        out.push_back(static_cast<uint8_t>(0x80 | (c >> (6 * i) & 0x3f)));
    }
}

// Written out because iconv would leave copies of a passphrase in memory that we cannot wipe.
Secret from_utf16(ByteView bytes, bool big_endian) {
    const auto unit = [&](size_t at) -> uint32_t {
        return big_endian ? bytes[at] << 8 | bytes[at + 1] : bytes[at + 1] << 8 | bytes[at];
    };
    Secret out;
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
        uint32_t c = unit(at);
        if ((c & 0xfc00) == 0xd800 && at + 3 < bytes.size() && (unit(at + 2) & 0xfc00) == 0xdc00) {
            at += 2;
            c = 0x10000 + ((c & 0x3ff) << 10 | (unit(at) & 0x3ff));
        }
        append_utf8(out, c);
    }
    if (bytes.size() % 2 != 0) out.push_back(0xff);  // never valid, so the caller refuses it
    return out;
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
    if (text.starts_with("\xff\xfe")) return from_utf16(file.subspan(2), false);
    if (text.starts_with("\xfe\xff")) return from_utf16(file.subspan(2), true);
    if (text.starts_with("\xef\xbb\xbf")) file = file.subspan(3);
    return {file.begin(), file.end()};
}

}  // namespace simeck
