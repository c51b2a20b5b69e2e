#include "core/keys/age_keys.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/wire.hpp"
#include "core/keys/bech32.hpp"
#include "core/keys/through_age.hpp"

namespace simeck {
namespace {

constexpr std::string_view recipient_label = "age";
constexpr std::string_view recipient_start = "age1";
constexpr std::string_view identity_label = "age-secret-key-";
constexpr std::string_view post_quantum_label = "age-secret-key-pq-";
constexpr std::string_view plugin_label = "age-plugin-";
constexpr std::string_view letters_and_digits = "abcdefghijklmnopqrstuvwxyz0123456789";

/// As to_lower, in memory that is wiped.
Secret lowered(std::string_view text) {
    Secret lower(text.begin(), text.end());
    for (uint8_t& c : lower) c += c >= 'A' && c <= 'Z' ? 'a' - 'A' : 0;
    return lower;
}

/// Whether the text starts with a run of letters and digits too long for a word, or for a file's
/// name such as "age-secret-key-1.txt".
bool starts_with_key_digits(std::string_view lower) {
    constexpr size_t least = 20;
    return lower.size() >= least &&
           lower.substr(0, least).find_first_not_of(letters_and_digits) == std::string_view::npos;
}

bool has_recipient(std::string_view lower) {
    for (size_t at = 0; (at = lower.find(recipient_start, at)) != std::string_view::npos; ++at) {
        const bool starts_word =
            at == 0 || letters_and_digits.find(lower[at - 1]) == std::string_view::npos;
        if (!starts_word) continue;
        // A plugin's name may have hyphens, and ends at the "1" before the digits.
        const std::string_view rest = lower.substr(at + recipient_start.size());
        const size_t name_end = rest.substr(0, rest.find_first_of(" \t./")).find('1');
        if (starts_with_key_digits(lower.substr(at)) ||
            (name_end != std::string_view::npos && starts_with_key_digits(rest.substr(name_end))))
            return true;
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

/// age takes an identity only in capitals.
Secret identity_file(std::string_view word) {
    Secret file(word.begin(), word.end());
    for (uint8_t& c : file) c -= c >= 'a' && c <= 'z' ? 'a' - 'A' : 0;
    file.push_back('\n');
    return file;
}

std::string recipient_of(ByteView identity, const KeySource& source) {
    const ToolResult shown = source.aids.run({{"age-keygen", "-y"}, identity});
    if (shown.succeeded()) return std::string(trim(text_of(shown.output)));
    // Its complaint is not shown, since an old release may quote the key.
    throw Error(ErrorKind::system,
                source.place + " holds a post-quantum key that age-keygen cannot read",
                "it needs age 1.3 or newer, such as from 'conda install -c conda-forge age'");
}

Credential key_for_age(std::string_view word, std::string_view label, const KeySource& source) {
    // The label names a program to run.
    if (label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-._") != label.npos)
        throw source.refusal("names an age plugin that cannot exist", copy_again_advice);
    const RunTool& run = source.aids.run;
    if (label.starts_with(recipient_start)) {
        const bool is_post_quantum = label == "age1pq" || label == "age1tagpq";
        return key_through_age({is_post_quantum ? post_quantum_kind : plugin_kind,
                                std::string(word),
                                {},
                                source.holder},
                               run);
    }
    const Secret identity = identity_file(word);
    if (label.starts_with(plugin_label))
        return key_through_age({plugin_kind, {}, identity, source.holder}, run);
    if (label != post_quantum_label)
        throw source.refusal("holds an age identity of an unknown kind", "upgrade simeck-mpi");
    return key_through_age(
        {post_quantum_kind, recipient_of(identity, source), identity, source.holder}, run);
}

Credential parse_age_word(std::string_view word, const KeySource& source) {
    if (!word.starts_with(recipient_start) && !word.starts_with(identity_label) &&
        !word.starts_with(plugin_label)) {
        throw source.refusal("has other text beside an age key",
                             "keep each key whole on one line, and start a comment with #");
    }
    const std::optional<Bech32> key = decode_bech32(word);
    if (!key) {
        throw source.refusal(
            "holds an age key that is mistyped or cut short, since its checksum is wrong",
            copy_again_advice);
    }
    if (key->label != recipient_label && key->label != identity_label)
        return key_for_age(word, key->label, source);
    if (key->data.size() != sizeof(PublicKey))
        throw source.refusal("holds an age key of the wrong length", copy_again_advice);
    if (key->label == identity_label) return x25519_identity(key->data, source.holder);
    return x25519_recipient(from_wire<PublicKey>(key->data), source.holder);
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

std::vector<Credential> parse_age_line(std::string_view line, const KeySource& source) {
    Secret lower = lowered(trim(line.substr(0, line.find('#'))));
    std::replace_if(
        lower.begin(), lower.end(), [](uint8_t c) { return c == ',' || c == '\t'; }, ' ');
    std::string_view words = text_of(lower);
    // People save what age-keygen prints.
    constexpr std::string_view announcement = "public key:";
    if (words.starts_with(announcement)) words.remove_prefix(announcement.size());
    std::vector<Credential> keys;
    for (const std::string_view word : split(words, ' ')) {
        if (!word.empty()) keys.push_back(parse_age_word(word, source));
    }
    return keys;
}

Secret unlock_age_file(ByteView file, const KeySource& source) {
    const char* advice = "if it holds identities, pipe in what 'age -d' makes of it";
    const Secret binary = text_of(file).starts_with("-----") ? body_of_block(text_of(file))
                                                             : Secret(file.begin(), file.end());
    if (!text_of(binary).starts_with("age-encryption.org/v1\n-> scrypt "))
        throw source.refusal("is a file that age encrypted, and not with a passphrase", advice);
    // The passphrase is typed on a terminal, which would cut a longer line short.
    constexpr size_t longest_line = 4000;
    const Secret passphrase = source.passphrase();
    if (passphrase.size() > longest_line) throw source.wrong_passphrase();
    ToolResult opened = source.aids.run(
        {{"age", "-d", tool_files[0]}, passphrase, {binary}, ToolCall::Asking::typed});
    if (opened.succeeded()) return std::move(opened.output);
    if (opened.complains_of("incorrect passphrase")) throw source.wrong_passphrase();
    throw source.refusal("is a file that age encrypted, and cannot open: " + opened.complaint,
                         advice);
}

}  // namespace simeck
