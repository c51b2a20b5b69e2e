#include "core/keys/key_text.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/keys/age_keys.hpp"
#include "core/keys/ssh_keys.hpp"

namespace simeck {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bool is_typed_text(ByteView bytes) {
    return std::all_of(bytes.begin(), bytes.end(), [](uint8_t byte) {
        return (byte >= 0x20 && byte < 0x7f) || is_blank(static_cast<char>(byte));
    });
}

}  // namespace

Secret parse_hex(std::string_view text, size_t size, const std::string& subject) {
    const std::string advice = "it needs exactly " + std::to_string(2 * size) + " hex digits";
    Secret bytes(size);
    size_t digits = 0;
    size_t line = 1;
    bool starts_word = true;
    for (size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        const bool started_word = std::exchange(starts_word, is_blank(c) || c == ':');
        if (c == '\n') ++line;
        if (starts_word) continue;
        if (c == '#' && started_word) {
            at = std::min(text.find_first_of("\r\n", at), text.size()) - 1;
        } else if (started_word && (text.substr(at, 2) == "0x" || text.substr(at, 2) == "0X")) {
            ++at;
        } else {
            const size_t value = hex_digits.find(c >= 'A' && c <= 'F' ? char(c + 32) : c);
            if (value == std::string_view::npos) {
                throw Error(ErrorKind::usage,
                            std::string(subject).append(" has something other than hex on line ") +
                                std::to_string(line),
                            advice);
            }
            if (digits < 2 * size) bytes[digits / 2] |= value << (digits % 2 == 0 ? 4 : 0);
            ++digits;
        }
    }
    if (digits != 2 * size) {
        throw Error(ErrorKind::usage, subject + " has " + std::to_string(digits) + " hex digits",
                    advice);
    }
    return bytes;
}

Secret parse_key_bytes(ByteView file, size_t size, const std::string& name) {
    const std::string subject = "key file " + quote(name);
    const std::string advice = "a key is " + std::to_string(2 * size) + " hex digits or exactly " +
                               std::to_string(size) + " binary bytes";
    const Cure cure = size == key_file_bytes ? Cure::make_key : Cure::none;
    if (file.empty()) throw Error(ErrorKind::usage, subject + " is empty", advice, cure);
    if (file.size() == size) {
        if (!is_typed_text(file)) return {file.begin(), file.end()};
        throw Error(ErrorKind::usage, subject + " looks like a short key or a password", advice,
                    cure);
    }
    if (const std::string_view format = foreign_key_format(file); !format.empty()) {
        throw Error(ErrorKind::usage, subject + " holds " + std::string(format), advice, cure);
    }
    try {
        return parse_hex(text_of(decode_text(file)), size, subject);
    } catch (const Error& error) {
        throw Error(ErrorKind::usage, error.what(), advice, cure);
    }
}

Credential parse_passphrase(ByteView file, const std::string& name, const std::string& holder) {
    const Secret decoded = decode_text(file);
    const std::string_view text = text_of(decoded);
    const size_t line_end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = text.substr(0, line_end);
    const auto refuse = [&](const std::string& fault) {
        throw Error(ErrorKind::usage, "the passphrase from " + quote(name) + " " + fault,
                    "give one line of UTF-8 text");
    };
    if (line.empty()) refuse("is empty");
    if (!is_utf8(line) || line.find('\0') != std::string_view::npos) refuse("is not UTF-8 text");
    if (!trim(text.substr(line_end)).empty()) refuse("has a second line");
    return passphrase_key(bytes_of(line), holder);
}

Secret format_key_file(const Credential& key) {
    const std::string comment = "# simeck-mpi key, id " + to_hex(key->id()) + "\n";
    Secret text(comment.begin(), comment.end());
    for (const uint8_t byte : key->material()) {
        text.push_back(hex_digits[byte >> 4]);
        text.push_back(hex_digits[byte & 15]);
    }
    text.push_back('\n');
    return text;
}

bool is_typed_public_key(const std::string& argument) {
    const auto ssh = split_ssh_line(argument);
    const bool is_age = has_age_key(argument) && !has_age_identity(argument) &&
                        argument.find_first_of("./") >= argument.find('#');
    // No file is looked for: one planted under a recipient's name would take the data.
    return (ssh && ssh->before.empty()) || is_age;
}

std::string shortened_key(const std::string& typed) {
    constexpr size_t most = 70;
    return typed.size() <= most ? typed : typed.substr(0, most) + "...";
}

bool has_private_key(std::string_view text) {
    return text.find("PRIVATE KEY-----") != std::string_view::npos || has_age_identity(text);
}

bool looks_like_secret(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
        const std::string_view word = trim(line);
        if (word.size() >= 16 && word.find_first_not_of("0123456789abcdefABCDEFx") == word.npos)
            return true;
    }
    return has_private_key(text);
}

std::string_view foreign_key_format(ByteView bytes) {
    struct Format {
        std::string_view start;
        std::string_view name;
    };
    static constexpr std::array<Format, 11> formats = {
        {{"-----BEGIN OPENSSH", "an SSH key"},
         {"---- BEGIN SSH2", "an SSH key"},
         {"ssh-", "an SSH key"},
         {"sk-ssh-", "an SSH key"},
         {"ecdsa-sha2-", "an SSH key"},
         {"PuTTY-User-Key", "an SSH key"},
         {"-----BEGIN PGP", "a GnuPG key"},
         {"-----BEGIN CRYPT4GH", "a Crypt4GH key"},
         {"-----BEGIN ENCRYPTED CRYPT4GH", "a Crypt4GH key"},
         {"c4gh-v1", "a Crypt4GH key"},
         {"-----BEGIN CERTIFICATE", "a certificate"}}};
    const Secret text = decode_text(bytes);
    for (const std::string_view line : split(text_of(text), '\n')) {
        for (const Format& format : formats) {
            if (trim(line).starts_with(format.start)) return format.name;
        }
        if (split_ssh_line(line)) return "an SSH key";
    }
    if (is_age_file(text_of(text))) return "a file that age encrypted";
    if (has_age_key(text_of(text))) return "an age key";
    // An exported OpenPGP key starts with a key packet's tag and length, and then version 4 to 6.
    constexpr std::string_view key_tags = "\x94\x95\x98\x99\xc5\xc6";
    const auto is_version = [&](size_t at) { return bytes[at] >= 4 && bytes[at] <= 6; };
    if (bytes.size() > 40 && key_tags.find(text_of(bytes)[0]) != std::string_view::npos &&
        (is_version(2) || is_version(3))) {
        return "a GnuPG key";
    }
    return {};
}

}  // namespace simeck
