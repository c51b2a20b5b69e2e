#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/secret.hpp"

namespace simeck {

std::string to_hex(ByteView bytes);
std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// The lines without their ends, which are LF or CRLF, or CR in a text that has no LF.
std::vector<std::string_view> text_lines(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

bool is_utf8(std::string_view text);

/// Text that is safe on a terminal: controls, direction marks and bytes that are not UTF-8
/// become \xNN, and a backslash is doubled.
std::string escape(std::string_view text);

/// The bytes that escape() was given. A backslash that starts no escape stays as it is.
std::string unescape(std::string_view text);

/// A user's name or value inside a message: escaped, in single quotes.
std::string quote(std::string_view text);

/// One word that a POSIX shell, or bash if it holds controls, reads back as `text`.
std::string shell_word(std::string_view text);

/// A text file's bytes as UTF-8: drops a BOM, and converts UTF-16 that has one.
Secret decode_text(ByteView file);

}  // namespace simeck
