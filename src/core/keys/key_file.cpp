#include "core/keys/key_file.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/age_keys.hpp"
#include "core/keys/crypt4gh_keys.hpp"
#include "core/keys/key_text.hpp"
#include "core/keys/ssh_keys.hpp"

namespace simeck {
namespace {

constexpr std::string_view pem_begin = "-----BEGIN ";
constexpr std::string_view pem_end = "-----END ";
constexpr std::string_view pem_dashes = "-----";

bool contains(std::string_view text, std::string_view word) {
    return text.find(word) != std::string_view::npos;
}

/// The length of the PEM block that starts the text. The next may follow with no line break.
size_t block_length(std::string_view text) {
    const size_t end = std::min(text.find(pem_end), text.size());
    const size_t dashes = text.find(pem_dashes, end + pem_end.size());
    return std::min(dashes == std::string_view::npos ? text.size() : dashes + pem_dashes.size(),
                    text.find(pem_begin, 1));
}

/// Reads PEM blocks, and between them age's and SSH's keys, and runs of hex lines, which a comment
/// ends.
class KeyFileParser {
public:
    KeyFileParser(const std::string& name, const KeyAids& aids, const std::string& holder)
        : name_(name), aids_(aids), holder_(holder) {}

    KeyFile run(std::string_view text) {
        while (!text.empty()) {
            const std::string_view line =
                text.substr(0, std::min(text.find('\n'), text.size()) + 1);
            size_t length = std::min(line.size(), line.find(pem_begin));
            if (text.starts_with(pem_begin)) {
                length = block_length(text);
                end_hex();
                noting_refusal([&] { take_block(text.substr(0, length)); });
            } else {
                noting_refusal([&] { take_line(text.substr(0, length)); });
            }
            line_ += std::count(text.begin(), text.begin() + length, '\n');
            text.remove_prefix(length);
        }
        end_hex();
        return std::move(found_);
    }

private:
    [[nodiscard]] KeySource source() const {
        return {"line " + std::to_string(line_) + " of " + quote(name_), holder_, aids_};
    }

    void noting_refusal(const std::function<void()>& step) {
        try {
            step();
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::usage) throw;
            if (!found_.refusal) found_.refusal = error;
        }
    }

    void refuse_foreign(std::string_view text) const {
        if (is_age_file(text)) {
            throw source().refusal("starts a file that age encrypted, among other keys",
                                   "give it as a file of its own");
        }
        if (text.starts_with("---- BEGIN SSH2") || text.starts_with("PuTTY")) {
            throw source().refusal("holds an SSH key that is not in OpenSSH's form",
                                   "convert it with 'ssh-keygen -i' or puttygen");
        }
        if (const std::string_view format = foreign_key_format(bytes_of(text)); !format.empty()) {
            throw source().refusal(
                "holds " + std::string(format) + ", which this program cannot use", "",
                Cure::make_key_pair);
        }
    }

    void take_line(std::string_view line) {
        const std::string_view heading = std::exchange(heading_, {});
        const std::string_view digits = line.substr(0, line.find('#'));
        if (digits.find_first_not_of("0123456789abcdefABCDEFxX: \t\n") == std::string::npos &&
            !line.starts_with('#')) {
            if (hex_.empty() && trim(digits).empty()) return;
            if (hex_.empty()) hex_line_ = line_;
            hex_.insert(hex_.end(), line.begin(), line.end());
            return;
        }
        end_hex();
        if (line.starts_with('#')) {
            heading_ = line.substr(1);
        } else if (const auto ssh = split_ssh_line(line)) {
            take(parse_ssh_line(*ssh, source()));
        } else if (has_age_key(line)) {
            take_age_line(line,
                          digits.size() < line.size() ? line.substr(digits.size() + 1) : heading);
        } else {
            refuse_foreign(line);
            note_stray(line_);
        }
    }

    void take_age_line(std::string_view line, std::string_view comment) {
        found_.has_age_keys = true;
        KeySource named = source();
        named.holder = named.name_with(comment);
        for (Credential& key : parse_age_line(line, named)) take(std::move(key));
    }

    void take(Credential key) {
        if (&key->kind() == &x25519_kind && !key->can_open() &&
            !x25519_shared_secret(random_secret(32), key->material()))
            throw source().refusal("holds a public key that anyone could open", "",
                                   Cure::make_key_pair);
        found_.has_public_key |= !key->can_open();
        add_once(found_.keys, std::move(key));
    }

    void note_stray(size_t line) {
        if (found_.stray_line == 0) found_.stray_line = line;
    }

    void end_hex() {
        if (hex_.empty()) return;
        try {
            add_once(found_.keys,
                     shared_key(parse_hex(text_of(hex_), key_file_bytes, name_), holder_));
        } catch (const Error&) {
            note_stray(hex_line_);
        }
        hex_.clear();
    }

    void take_block(std::string_view block) {
        const KeySource here = source();
        if (is_crypt4gh_block(block)) return take(parse_crypt4gh_block(block, here));
        if (block.starts_with("-----BEGIN OPENSSH") || block.starts_with("-----BEGIN RSA PRIVATE"))
            return take(parse_ssh_block(block, here));
        refuse_foreign(block.substr(0, block.find('\n')));
        const bool is_protected = contains(block, "ENCRYPTED");
        const Secret passphrase = is_protected ? here.passphrase() : Secret();
        const PemKey key = contains(block, "PRIVATE KEY")
                               ? parse_private_pem(bytes_of(block), passphrase)
                               : parse_public_pem(bytes_of(block));
        if (key.algorithm.empty() && is_protected) throw here.wrong_passphrase();
        if (key.algorithm == "RSA" && contains(block, "PRIVATE KEY")) {
            const KeyAids answered{[&] { return Secret(passphrase); }, aids_.run};
            return take(parse_ssh_block(block, {here.place, here.holder, answered}));
        }
        if (key.algorithm != "X25519") {
            throw here.refusal(key.algorithm.empty()
                                   ? "starts a PEM block that is damaged, or is no X25519 key"
                                   : "holds a key for " + escape(key.algorithm) + ", not X25519",
                               "", Cure::make_key_pair);
        }
        take(key.private_key.empty() ? x25519_recipient(key.public_key, here.holder)
                                     : x25519_identity(key.private_key, here.holder));
    }

    const std::string& name_;
    const KeyAids& aids_;
    const std::string& holder_;
    KeyFile found_;
    size_t line_ = 1;
    /// The last line, if that was a comment.
    std::string_view heading_;
    Secret hex_;
    size_t hex_line_ = 0;
};

KeyFile parse_unlocked(ByteView file, const std::string& name, const KeyAids& aids,
                       const std::string& holder) {
    const Secret text = clean_lines(file);
    const bool names_its_keys = contains(text_of(text), pem_begin) || has_age_key(text_of(text)) ||
                                foreign_key_format(text) == "an SSH key";
    if (file.size() == key_file_bytes || !names_its_keys) {
        try {
            return {{shared_key(parse_key_bytes(file, key_file_bytes, name), holder)}};
        } catch (const Error&) {
            // Only a file of several whole keys, and nothing else, is read in parts.
            KeyFile parts = KeyFileParser(name, aids, holder).run(text_of(text));
            if (parts.keys.empty() || parts.refusal || parts.stray_line != 0) throw;
            return parts;
        }
    }
    KeyFile found = KeyFileParser(name, aids, holder).run(text_of(text));
    if (!found.keys.empty()) return found;
    throw found.refusal.value_or(
        Error(ErrorKind::usage, quote(name) + " holds no key", Cure::make_key_pair));
}

}  // namespace

// Mail indents PEM, which OpenSSL then refuses, and joined files have byte order marks inside.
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

void KeyFile::require_public_key(const std::string& name) const {
    if (has_public_key) return;
    throw Error(ErrorKind::usage,
                quote(name) + " holds a secret key, where public keys were expected",
                has_age_keys ? "give its recipient, which 'age-keygen -y' prints"
                             : "give the .pub file of a key pair");
}

std::string KeyFile::stray_line_warning(const std::string& name) const {
    return "line " + std::to_string(stray_line) + " of " + quote(name) +
           " is neither a whole key nor a # comment, and is not used";
}

KeyFile parse_key_file(ByteView file, const std::string& name, const KeyAids& aids,
                       const std::string& holder) {
    const Secret text = clean_lines(file);
    if (!is_age_file(trim(text_of(text)))) return parse_unlocked(file, name, aids, holder);
    const bool is_armored = trim(text_of(text)).starts_with(pem_begin);
    const Secret unlocked =
        unlock_age_file(is_armored ? bytes_of(trim(text_of(text))) : file, {quote(name), {}, aids});
    return parse_unlocked(unlocked, name, aids, holder);
}

}  // namespace simeck
