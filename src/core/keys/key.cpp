#include "core/keys/key.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"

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

bool contains(const Secret& text, std::string_view word) {
    return text_of(text).find(word) != std::string_view::npos;
}

/// Mail and documents indent PEM, which OpenSSL then refuses.
Secret unindented_text(ByteView file) {
    const Secret text = decode_text(file);
    Secret lines;
    for (const std::string_view line : split(text_of(text), '\n')) {
        const std::string_view trimmed = trim(line);
        if (trimmed.empty()) continue;
        lines.insert(lines.end(), trimmed.begin(), trimmed.end());
        lines.push_back('\n');
    }
    return lines;
}

}  // namespace

Credential Credential::from_private_key(Secret private_key) {
    const PublicKey public_key = x25519_public_key(private_key);
    return {KeyKind::x25519, std::move(private_key), public_key};
}

KeyId Credential::id() const {
    KeyId id{};
    if (kind == KeyKind::passphrase) return id;
    const ByteView material = kind == KeyKind::x25519 ? ByteView(public_key) : ByteView(secret);
    const Secret derived = Hkdf().derive(material, {}, "simeck-mpi/1 key id", id.size());
    std::copy(derived.begin(), derived.end(), id.begin());
    return id;
}

Secret parse_hex(std::string_view text, size_t size, const std::string& subject) {
    const std::string cure = "it needs exactly " + std::to_string(2 * size) + " hex digits";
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
                            cure);
            }
            if (digits < 2 * size) bytes[digits / 2] |= value << (digits % 2 == 0 ? 4 : 0);
            ++digits;
        }
    }
    if (digits != 2 * size) {
        throw Error(ErrorKind::usage, subject + " has " + std::to_string(digits) + " hex digits",
                    cure);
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
    try {
        return parse_hex(text_of(decode_text(file)), size, subject);
    } catch (const Error& error) {
        throw Error(ErrorKind::usage, error.what(), advice, cure);
    }
}

Credential parse_key(ByteView file, const std::string& name) {
    const Secret text = unindented_text(file);
    if (file.size() == key_file_bytes || !contains(text, "-----BEGIN ")) {
        return {KeyKind::key_file, parse_key_bytes(file, key_file_bytes, name)};
    }
    if (auto private_key = parse_x25519_private_pem(text)) {
        return Credential::from_private_key(std::move(*private_key));
    }
    if (parse_x25519_public_pem(text)) {
        throw Error(ErrorKind::usage, quote(name) + " is a public key", Cure::give_private_key);
    }
    throw Error(ErrorKind::usage, quote(name) + " is not an unencrypted X25519 private key",
                contains(text, "ENCRYPTED") ? Cure::unlock_key_file : Cure::make_key_pair);
}

Credential parse_recipient(ByteView file, const std::string& name) {
    const Secret text = unindented_text(file);
    const auto public_key = parse_x25519_public_pem(text);
    if (!public_key) {
        throw Error(ErrorKind::usage, quote(name) + " is not an X25519 public key",
                    contains(text, "PRIVATE KEY") ? "this is a private key" : "",
                    Cure::give_public_key);
    }
    if (!x25519_shared_secret(random_secret(32), *public_key)) {
        throw Error(ErrorKind::usage, quote(name) + " is a public key that anyone could open",
                    "ask for a new one", Cure::make_key_pair);
    }
    return {KeyKind::x25519, {}, *public_key};
}

Credential parse_passphrase(ByteView file, const std::string& name) {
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
    return {KeyKind::passphrase, Secret(line.begin(), line.end())};
}

Secret format_key_file(const Credential& key) {
    const std::string comment = "# simeck-mpi key, id " + to_hex(key.id()) + "\n";
    Secret text(comment.begin(), comment.end());
    for (const uint8_t byte : key.secret) {
        text.push_back(hex_digits[byte >> 4]);
        text.push_back(hex_digits[byte & 15]);
    }
    text.push_back('\n');
    return text;
}

}  // namespace simeck
