#include "core/keys/ssh_signing.hpp"

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/ssh_keys.hpp"

namespace simeck {
namespace {

constexpr const char* our_namespace = "simeck-mpi";
constexpr const char* needs_newer = "signatures need OpenSSH 8.2 or newer";
/// ssh-keygen exits with this after its usage, and with 255 for a signature that fails.
constexpr int usage_code = 1;

/// The public key in a signature, where it follows the magic and the version.
Bytes key_in(std::string_view signature) {
    constexpr size_t key_at = 10;
    const Secret blob = body_of_block(signature);
    if (!text_of(blob).starts_with("SSHSIG") || blob.size() < key_at) return {};
    ByteView rest = ByteView(blob).subspan(key_at);
    const ByteView key = take_field(rest, 4).value_or(ByteView());
    return {key.begin(), key.end()};
}

/// A principal is one word, and some characters would make it a pattern or a list.
std::string principal_for(std::string_view comment) {
    std::string principal(comment.empty() ? "unnamed" : comment.substr(0, 255));
    for (char& c : principal) {
        if (static_cast<uint8_t>(c) <= ' ' ||
            std::string_view("\",*?!#").find(c) != std::string::npos)
            c = '_';
    }
    return principal;
}

}  // namespace

AllowedSigners::AllowedSigners(ByteView file, const std::string& name, RunTool run)
    : run_(std::move(run)) {
    const Secret text = clean_lines(file);
    size_t number = 0;
    for (const std::string_view line : text_lines(text_of(text))) {
        ++number;
        if (line.empty() || line.starts_with('#')) continue;
        const auto ssh = split_ssh_line(line);
        if (!ssh || !ssh->is_whole()) {
            throw Error(ErrorKind::usage,
                        "line " + std::to_string(number) + " of " + quote(name) +
                            " is no whole SSH public key",
                        "give the signer's .pub file, or a file in the form of allowed_signers");
        }
        lines_ += (ssh->before.empty() ? principal_for(ssh->comment) : std::string(ssh->before)) +
                  " " + ssh->key() + "\n";
    }
    if (lines_.empty())
        throw Error(ErrorKind::usage, quote(name) + " holds no key", "give the signer's .pub file");
}

std::optional<std::string> AllowedSigners::signer_of(std::string_view message,
                                                     std::string_view signature) const {
    const auto ask = [&](std::vector<std::string> words) {
        words.insert(words.begin(), {"ssh-keygen", "-f", tool_files[0], "-s", tool_files[1], "-Y"});
        ToolResult result = run_({words,
                                  bytes_of(message),
                                  {bytes_of(lines_), bytes_of(signature)},
                                  ToolCall::Asking::input});
        if (result.exit_code == usage_code)
            throw Error(ErrorKind::system,
                        "ssh-keygen could not check a signature: " + result.complaint, needs_newer);
        return result;
    };
    const ToolResult found = ask({"find-principals"});
    for (const std::string_view principal : text_lines(text_of(found.output))) {
        if (principal.empty()) continue;
        const ToolResult checked =
            ask({"verify", "-n", our_namespace, "-I", std::string(principal)});
        const std::string_view answer = trim(text_of(checked.output));
        if (checked.succeeded() && answer.starts_with("Good "))
            return escape(principal) + ", with the key " +
                   escape(answer.substr(answer.rfind(' ') + 1));
    }
    return {};
}

Signer::Signer(ByteView file, std::string name, const KeyAids& aids)
    : name_(std::move(name)), run_(aids.run), key_(clean_lines(file)) {
    const std::string_view text = trim(text_of(key_));
    if (text.starts_with("-----BEGIN ") && text.find("PRIVATE KEY") != std::string_view::npos) {
        key_ = unlock_ssh_key(text, {quote(name_), {}, aids});
    } else if (!split_ssh_line(text) || text_lines(text).size() != 1) {
        throw Error(ErrorKind::usage, quote(name_) + " is not one SSH key, so it cannot sign",
                    "give an SSH private key, or the .pub file of one that your agent has");
    }
    public_key_ = key_in(sign_in_namespace("simeck-mpi-trial", "trial"));
}

std::string Signer::sign_in_namespace(const char* space, std::string_view message) const {
    const ToolResult result = run_({{"ssh-keygen", "-Y", "sign", "-n", space, "-f", tool_files[0]},
                                    bytes_of(message),
                                    {key_}});
    if (result.succeeded() && result.output.size() <= longest_signature)
        return std::string(text_of(result.output));
    throw Error(ErrorKind::system,
                "ssh-keygen could not sign with " + quote(name_) + ": " +
                    (result.succeeded() ? "its signature is longer than 8 KiB" : result.complaint),
                result.exit_code == usage_code ? needs_newer
                : split_ssh_line(text_of(key_))
                    ? "a public key signs through the agent: add its private key with ssh-add, or "
                      "give that file"
                    : "check that the key's device is there");
}

std::string Signer::sign(std::string_view message) const {
    std::string signature = sign_in_namespace(our_namespace, message);
    // Unchecked, a wrong signature would show only when somebody relies on it.
    if (has_signed(message, signature)) return signature;
    throw Error(ErrorKind::system, "the signature that " + quote(name_) + " made does not verify",
                "check the agent or the device");
}

bool Signer::has_signed(std::string_view message, std::string_view signature) const {
    return key_in(signature) == public_key_ &&
           run_({{"ssh-keygen", "-Y", "check-novalidate", "-n", our_namespace, "-s", tool_files[0]},
                 bytes_of(message),
                 {bytes_of(signature)},
                 ToolCall::Asking::input})
               .succeeded();
}

std::string claimed_fingerprint(std::string_view signature) {
    const Bytes key = key_in(signature);
    if (key.empty()) return {};
    const std::string digits = to_base64(sha256(key));
    return "SHA256:" + digits.substr(0, digits.find('='));
}

}  // namespace simeck
