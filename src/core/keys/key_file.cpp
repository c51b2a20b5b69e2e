#include "core/keys/key_file.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/age_keys.hpp"
#include "core/keys/key_text.hpp"

namespace simeck {
namespace {

constexpr std::string_view pem_begin = "-----BEGIN ";
constexpr std::string_view pem_end = "-----END ";
constexpr std::string_view pem_dashes = "-----";

bool contains(std::string_view text, std::string_view word) {
    return text.find(word) != std::string_view::npos;
}

/// Mail indents PEM, which OpenSSL then refuses, and joined files have byte order marks inside.
Secret clean_lines(ByteView file) {
    const Secret text = decode_text(file);
    Secret clean;
    for (std::string_view line : text_lines(text_of(text))) {
        if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
        line = trim(line);
        clean.insert(clean.end(), line.begin(), line.end());
        clean.push_back('\n');
    }
    return clean;
}

/// The length of the PEM block that starts the text. The next may follow with no line break.
size_t block_length(std::string_view text) {
    const size_t end = std::min(text.find(pem_end), text.size());
    const size_t dashes = text.find(pem_dashes, end + pem_end.size());
    return std::min(dashes == std::string_view::npos ? text.size() : dashes + pem_dashes.size(),
                    text.find(pem_begin, 1));
}

/// Reads PEM blocks, and between them age's keys and runs of hex lines, which a comment ends.
class KeyFileParser {
public:
    KeyFileParser(const std::string& name, const PassphraseSource& passphrase)
        : name_(name), passphrase_(passphrase) {}

    KeyFile run(std::string_view text) {
        while (!text.empty()) {
            size_t length =
                std::min({text.find('\n'), text.size() - 1, text.find(pem_begin) - 1}) + 1;
            if (text.starts_with(pem_begin)) {
                length = block_length(text);
                end_hex();
                take_block(text.substr(0, length));
            } else {
                take_line(text.substr(0, length));
            }
            line_ += std::count(text.begin(), text.begin() + length, '\n');
            text.remove_prefix(length);
        }
        end_hex();
        return std::move(found_);
    }

private:
    [[nodiscard]] std::string place() const {
        return "line " + std::to_string(line_) + " of " + quote(name_);
    }

    void refuse(const std::string& what, Cure cure = Cure::make_key_pair, const char* advice = "") {
        if (!found_.refusal)
            found_.refusal.emplace(ErrorKind::usage, place() + " " + what, advice, cure);
    }

    bool refuse_foreign(std::string_view text) {
        if (is_age_file(text)) {
            refuse("starts a file that age encrypted, which this program cannot open", Cure::none,
                   "if it is a protected identity, pipe in what 'age -d' makes of it");
            return true;
        }
        const std::string_view format = foreign_key_format(bytes_of(text));
        if (!format.empty())
            refuse("holds " + std::string(format) + ", which this program cannot use");
        return !format.empty();
    }

    void take_line(std::string_view line) {
        const std::string_view digits = line.substr(0, line.find('#'));
        if (line.starts_with('#')) {
            end_hex();
        } else if (digits.find_first_not_of("0123456789abcdefABCDEFxX: \t\n") ==
                   std::string::npos) {
            if (hex_.empty() && trim(digits).empty()) return;
            if (hex_.empty()) hex_line_ = line_;
            hex_.insert(hex_.end(), line.begin(), line.end());
        } else {
            end_hex();
            if (has_age_key(line)) return take_age_line(line);
            if (!refuse_foreign(line)) note_stray(line_);
        }
    }

    void take_age_line(std::string_view line) {
        found_.has_age_keys = true;
        try {
            for (Credential& key : parse_age_line(line, place())) take_x25519(std::move(key));
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::usage) throw;
            if (!found_.refusal) found_.refusal = error;
        }
    }

    void take_x25519(Credential key) {
        if (!key->can_open() && !x25519_shared_secret(random_secret(32), key->material()))
            return refuse("holds a public key that anyone could open");
        found_.has_public_key |= !key->can_open();
        add_once(found_.keys, std::move(key));
    }

    void note_stray(size_t line) {
        if (found_.stray_line == 0) found_.stray_line = line;
    }

    void end_hex() {
        if (hex_.empty()) return;
        try {
            add_once(found_.keys, shared_key(parse_hex(text_of(hex_), key_file_bytes, name_)));
        } catch (const Error&) {
            note_stray(hex_line_);
        }
        hex_.clear();
    }

    void take_block(std::string_view block) {
        if (refuse_foreign(block.substr(0, block.find('\n')))) return;
        const bool is_protected = contains(block, "ENCRYPTED");
        if (is_protected && !passphrase_)
            return refuse("holds a protected key", Cure::unlock_key_file);
        const PemKey key =
            contains(block, "PRIVATE KEY")
                ? parse_private_pem(bytes_of(block), is_protected ? passphrase_() : Secret())
                : parse_public_pem(bytes_of(block));
        if (key.algorithm.empty() && is_protected) {
            refuse("holds a protected key, which that passphrase does not open",
                   Cure::unlock_key_file);
        } else if (key.algorithm.empty()) {
            refuse("starts a PEM block that is damaged, or is no X25519 key");
        } else if (key.algorithm != "X25519") {
            refuse("holds a key for " + escape(key.algorithm) + ", not X25519");
        } else {
            take_x25519(key.private_key.empty() ? x25519_recipient(key.public_key)
                                                : x25519_identity(key.private_key));
        }
    }

    const std::string& name_;
    const PassphraseSource& passphrase_;
    KeyFile found_;
    size_t line_ = 1;
    Secret hex_;
    size_t hex_line_ = 0;
};

}  // namespace

KeyFile parse_key_file(ByteView file, const std::string& name, const PassphraseSource& passphrase) {
    const Secret text = clean_lines(file);
    const bool names_its_keys = contains(text_of(text), pem_begin) || has_age_key(text_of(text)) ||
                                is_age_file(text_of(text));
    if (file.size() == key_file_bytes || !names_its_keys) {
        try {
            return {{shared_key(parse_key_bytes(file, key_file_bytes, name))}};
        } catch (const Error&) {
            // Only a file of several whole keys, and nothing else, is read in parts.
            KeyFile parts = KeyFileParser(name, passphrase).run(text_of(text));
            if (parts.keys.empty() || parts.refusal || parts.stray_line != 0) throw;
            return parts;
        }
    }
    KeyFile found = KeyFileParser(name, passphrase).run(text_of(text));
    if (!found.keys.empty()) return found;
    throw found.refusal.value_or(
        Error(ErrorKind::usage, quote(name) + " holds no key", Cure::make_key_pair));
}

}  // namespace simeck
