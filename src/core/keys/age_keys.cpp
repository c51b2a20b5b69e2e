#include "core/keys/age_keys.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/wire.hpp"
#include "core/keys/bech32.hpp"

namespace simeck {
namespace {

constexpr std::string_view recipient_label = "age";
constexpr std::string_view recipient_start = "age1";
constexpr std::string_view identity_label = "age-secret-key-";
constexpr std::string_view plugin_label = "age-plugin-";
constexpr std::string_view letters_and_digits = "abcdefghijklmnopqrstuvwxyz0123456789";

/// As to_lower, in memory that is wiped.
Secret lowered(std::string_view text) {
    Secret lower(text.begin(), text.end());
    for (uint8_t& c : lower) c += c >= 'A' && c <= 'Z' ? 'a' - 'A' : 0;
    return lower;
}

/// Whether the text starts with more digits than a word has, or a name such as
/// "age-secret-key-1.txt".
bool starts_with_key_digits(std::string_view lower) {
    constexpr size_t least = 20;
    return lower.size() >= least &&
           lower.substr(0, least).find_first_not_of(letters_and_digits) == std::string_view::npos;
}

bool has_recipient(std::string_view lower) {
    for (size_t at = 0; (at = lower.find(recipient_start, at)) != std::string_view::npos; ++at) {
        const bool starts_word =
            at == 0 || letters_and_digits.find(lower[at - 1]) == std::string_view::npos;
        if (starts_word && starts_with_key_digits(lower.substr(at))) return true;
    }
    return false;
}

/// `label` may go on, as with a plugin's name, up to the "-1" before the digits.
bool has_identity(std::string_view lower, std::string_view label) {
    constexpr size_t longest_label = 64;
    for (size_t at = 0; (at = lower.find(label, at)) != std::string_view::npos; ++at) {
        const size_t end = lower.substr(at, longest_label).find("-1");
        if (end != std::string_view::npos && starts_with_key_digits(lower.substr(at + end + 1)))
            return true;
    }
    return false;
}

Credential parse_age_word(std::string_view word, const std::string& subject) {
    const auto refusal = [&](const char* fault, const char* advice, Cure cure = Cure::none) {
        return Error(ErrorKind::usage, subject + " " + fault, advice, cure);
    };
    if (!word.starts_with(recipient_start) && !word.starts_with(identity_label) &&
        !word.starts_with(plugin_label)) {
        throw refusal("has other text beside an age key",
                      "keep each key whole on one line, and start a comment with #");
    }
    std::optional<Bech32> key = decode_bech32(word);
    if (!key) {
        throw refusal("holds an age key that is mistyped or cut short, since its checksum is wrong",
                      "copy it again from its source");
    }
    if (key->label == "age1pq" || key->label == "age-secret-key-pq-") {
        throw refusal("holds a post-quantum age key, which this program cannot use",
                      "use an X25519 key, as from 'age-keygen' without -pq", Cure::make_key_pair);
    }
    if (key->label != recipient_label && key->label != identity_label) {
        throw refusal("holds a key for an age plugin, which this program cannot use",
                      "use an X25519 key, as from 'age-keygen'", Cure::make_key_pair);
    }
    if (key->data.size() != sizeof(PublicKey)) {
        throw refusal("holds an age key of the wrong length", "copy it again from its source");
    }
    if (key->label == identity_label) return x25519_identity(key->data);
    return x25519_recipient(from_wire<PublicKey>(key->data));
}

}  // namespace

bool has_age_key(std::string_view text) {
    const Secret lower = lowered(text);
    const std::vector<std::string_view> lines = text_lines(text_of(lower));
    return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
        line = line.substr(0, line.find('#'));
        return has_recipient(line) || has_age_identity(line);
    });
}

bool has_age_identity(std::string_view text) {
    const Secret lower = lowered(text);
    return has_identity(text_of(lower), identity_label) ||
           has_identity(text_of(lower), plugin_label);
}

bool is_age_file(std::string_view text) {
    return text.starts_with("age-encryption.org/") || text.starts_with("-----BEGIN AGE ENCRYPTED");
}

std::vector<Credential> parse_age_line(std::string_view line, const std::string& subject) {
    Secret lower = lowered(trim(line.substr(0, line.find('#'))));
    std::replace_if(
        lower.begin(), lower.end(), [](uint8_t c) { return c == ',' || c == '\t'; }, ' ');
    std::string_view words = text_of(lower);
    // People save what age-keygen prints.
    constexpr std::string_view announcement = "public key:";
    if (words.starts_with(announcement)) words.remove_prefix(announcement.size());
    std::vector<Credential> keys;
    for (const std::string_view word : split(words, ' ')) {
        if (!word.empty()) keys.push_back(parse_age_word(word, subject));
    }
    return keys;
}

}  // namespace simeck
