#include "options/signature_options.hpp"

#include "core/base/text.hpp"
#include "options/user_files.hpp"
#include "system/output.hpp"

namespace simeck {

void SignOption::declare(std::vector<Option>& options) {
    add_options(
        options, Topic::keys,
        {{"--sign", "FILE",
          "Sign the output with this SSH key; given a public key, ssh-agent signs", &path_}});
}

void SignOption::apply(Session& session, KeyFileReader& reader, EncryptRequest& request) {
    request.packaging.is_signed = !path_.empty();
    if (path_.empty() || !session.world.is_root()) return;
    if (!request.output.empty()) refuse_overwriting(request.output, path_, "key file");
    const Secret file = read_secret_file(path_, session.console);
    is_private_ = has_private_key(text_of(decode_text(file)));
    request.signer.emplace(file, path_, reader.aids_for(session, path_));
}

void SignOption::add_secret_to(std::vector<std::string>& paths) const {
    if (is_private_) paths.push_back(path_ == "-" ? "/dev/stdin" : path_);
}

void SignedByOption::declare(std::vector<Option>& options) {
    add_options(
        options, Topic::keys,
        {{"--signed-by", "FILE",
          "Exit 4 unless one of these SSH public keys, or allowed_signers, signed all that is read",
          &path_}});
}

SignatureCheck SignedByOption::load(Session& session, const std::string& container,
                                    const std::string& output) {
    if (!is_given() || !session.world.is_root()) return {};
    if (!output.empty()) refuse_overwriting(output, path_, "key file");
    const AllowedSigners allowed(read_secret_file(path_, session.console), path_,
                                 tools_of(session));
    return [this, allowed, container](const std::string& message, const std::string& signature) {
        const auto signer = allowed.signer_of(message, signature);
        if (!signer) {
            throw Error(ErrorKind::damaged,
                        quote(container) + " was not signed by a key in " + quote(path_) +
                            ", or was changed since",
                        "do not trust it; 'simeck-mpi info' shows which key it claims");
        }
        signer_ = *signer;
    };
}

void SignedByOption::confirm(Console& console) const {
    if (!signer_.empty()) console.note("signed by " + signer_);
}

}  // namespace simeck
