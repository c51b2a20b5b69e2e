#include <unistd.h>

#include "container/library/boundary.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/key_text.hpp"
#include "system/file.hpp"
#include "system/paths.hpp"
#include "system/process/tools.hpp"

namespace simeck {
namespace {

Secret read_key_text(const std::filesystem::path& path) {
    if (looks_like_secret(path.native()) && access(path.c_str(), F_OK) != 0)
        throw Error(ErrorKind::usage, "a secret key was given in place of its file's name");
    return read_small_file(plain_path(path), largest_key_file);
}

KeyFile parse_keys(ByteView text, const std::string& name, const std::string& holder,
                   std::string_view passphrase = {}) {
    KeyAids aids{.run = tool_runner(/*may_ask=*/false)};
    if (!passphrase.empty())
        aids.passphrase = [&] { return Secret(passphrase.begin(), passphrase.end()); };
    KeyFile file = parse_key_file(text, name, aids, holder);
    // A key that is passed over could be a holder who is locked out.
    if (file.refusal) throw Error(*file.refusal);
    return file;
}

std::vector<std::string> warnings_about(const KeyFile& file, const std::string& name) {
    if (file.stray_line == 0) return {};
    return {file.stray_line_warning(name)};
}

}  // namespace

Key::Key(State state) : state_(std::make_shared<State>(std::move(state))) {}

Key Key::from_file(const std::filesystem::path& path, std::string_view passphrase) {
    return translated([&] {
        const KeyFile file =
            parse_keys(read_key_text(path), path, holder_of_file(path), passphrase);
        return Key({file.keys, absolute_path(path), warnings_about(file, path)});
    });
}

Key Key::from_recipient(const std::string& recipient) {
    return translated([&] {
        if (is_typed_public_key(recipient))
            return Key({parse_keys(bytes_of(recipient), shortened_key(recipient), {}).keys});
        const KeyFile file =
            parse_keys(read_key_text(recipient), recipient, holder_of_file(recipient));
        file.require_public_key(recipient);
        return Key({file.keys, absolute_path(recipient), warnings_about(file, recipient)});
    });
}

Key Key::from_passphrase(std::string_view passphrase) {
    return translated(
        [&] { return Key({{parse_passphrase(bytes_of(passphrase), "the caller")}}); });
}

Key Key::from_passphrase_file(const std::filesystem::path& path) {
    return translated([&] {
        return Key({{parse_passphrase(read_key_text(path), path, holder_of_file(path))},
                    absolute_path(path)});
    });
}

bool Key::can_open() const {
    return simeck::can_open(state_->keys);
}

}  // namespace simeck
