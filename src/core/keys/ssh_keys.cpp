#include "core/keys/ssh_keys.hpp"

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/through_age.hpp"

namespace simeck {
namespace {

/// Takes a word and the blanks after it. A blank inside quotes belongs to the word.
std::string_view take_word(std::string_view& text) {
    bool is_quoted = false;
    size_t end = 0;
    for (; end < text.size() && (is_quoted || (text[end] != ' ' && text[end] != '\t')); ++end) {
        if (text[end] == '"' && (end == 0 || text[end - 1] != '\\')) is_quoted = !is_quoted;
    }
    const std::string_view word = text.substr(0, end);
    text = trim(text.substr(end));
    return word;
}

bool is_key_type(std::string_view word) {
    return word.starts_with("ssh-") || word.starts_with("ecdsa-sha2-") || word.starts_with("sk-");
}

/// Adds the final line break that ssh-keygen insists on.
Secret as_file(std::string_view block) {
    Secret file(block.begin(), block.end());
    file.push_back('\n');
    return file;
}

/// ssh-keygen writes the key back in OpenSSH's own form.
ToolResult remove_passphrase(ByteView key, ByteView passphrase, const RunTool& run) {
    return run({{"ssh-keygen", "-p", "-N", "", "-f", tool_files[0]},
                passphrase,
                {key},
                ToolCall::Asking::input});
}

Error unreadable_key(const KeySource& source, const ToolResult& result) {
    return source.refusal("starts a private key that ssh-keygen cannot read: " + result.complaint,
                          copy_again_advice);
}

Credential key_of_line(const SshLine& line, const Secret& identity, const KeySource& source) {
    if (!line.is_whole())
        throw source.refusal("holds an SSH key that is mistyped or cut short",
                             "copy it again from its source, whole on one line");
    if (line.before.find("cert-authority") != std::string_view::npos)
        throw source.refusal("holds an authority's key, which stands for no one holder",
                             "leave that line out, and give each holder's own key");
    if (line.type != "ssh-ed25519" && line.type != "ssh-rsa") {
        throw source.refusal(
            "holds an SSH key of the type " + quote(line.type) + ", which can only sign",
            "use an Ed25519 or an RSA key, as from 'ssh-keygen -t ed25519'");
    }
    return key_through_age({ssh_kind, line.key(), identity, source.name_with(line.comment)},
                           source.aids.run);
}

}  // namespace

bool SshLine::is_whole() const {
    const Secret blob = from_base64(base64);
    ByteView rest = blob;
    if (to_base64(blob) != base64 || text_of(take_field(rest, 4).value_or(ByteView())) != type)
        return false;
    if (type == "ssh-rsa") return take_field(rest, 4) && take_field(rest, 4) && rest.empty();
    return type != "ssh-ed25519" || (rest.size() == 36 && take_field(rest, 4) && rest.empty());
}

std::optional<SshLine> split_ssh_line(std::string_view line) {
    line = trim(line);
    std::string_view rest = line;
    for (int words = 0; words < 3 && !line.starts_with('#'); ++words) {
        const std::string_view before = line.substr(0, line.size() - rest.size());
        const std::string_view type = take_word(rest);
        if (!is_key_type(type) || !rest.starts_with("AAAA")) continue;
        const std::string_view base64 = take_word(rest);
        return SshLine{trim(before), type, base64, rest};
    }
    return {};
}

Secret unlock_ssh_key(std::string_view block, const KeySource& source) {
    const Secret key = as_file(block);
    ToolResult result = remove_passphrase(key, {}, source.aids.run);
    if (result.complains_of("passphrase")) {
        result = remove_passphrase(key, as_file(text_of(source.passphrase())), source.aids.run);
        if (!result.succeeded()) throw source.wrong_passphrase();
    }
    if (result.succeeded()) return std::move(result.file);
    throw unreadable_key(source, result);
}

Credential parse_ssh_line(const SshLine& line, const KeySource& source) {
    return key_of_line(line, {}, source);
}

Credential parse_ssh_block(std::string_view block, const KeySource& source) {
    const Secret key = unlock_ssh_key(block, source);
    const ToolResult shown = source.aids.run(
        {{"ssh-keygen", "-y", "-f", tool_files[0]}, {}, {key}, ToolCall::Asking::input});
    const auto line = split_ssh_line(text_of(shown.output));
    if (line) return key_of_line(*line, key, source);
    throw unreadable_key(source, shown);
}

}  // namespace simeck
