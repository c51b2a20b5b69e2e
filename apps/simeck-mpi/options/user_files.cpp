#include "options/user_files.hpp"

#include <unistd.h>

#include <utility>

#include "core/base/text.hpp"
#include "core/keys/age_keys.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/key_text.hpp"
#include "system/file.hpp"

namespace simeck {
namespace {

bool holds_only_public_keys(ByteView file) {
    const Secret text = decode_text(file);
    const auto has = [&](std::string_view word) {
        return text_of(text).find(word) != std::string_view::npos;
    };
    return (has("PUBLIC KEY") || has(" AAAA") || has_age_key(text_of(text))) &&
           !has("PRIVATE KEY") && !has_age_identity(text_of(text));
}

}  // namespace

void reserve_standard_input(const std::string& path, const std::string& role) {
    static std::string holder;
    if (path != "-" && path != "/dev/stdin" && path != "/dev/fd/0") return;
    if (const std::string other = std::exchange(holder, role); !other.empty()) {
        throw Error(ErrorKind::usage,
                    role + " and " + other + " cannot both come from standard input",
                    "give one as a file, or as <(command)");
    }
}

void refuse_key_as_name(const std::string& path) {
    // access() is used because the error of any other look-up would quote the name.
    if (!looks_like_secret(path) || access(path.c_str(), F_OK) == 0) return;
    throw Error(ErrorKind::system,
                "no file has the name that was given, which looks like a key itself",
                "a secret is never an argument: put it in a file, and give that file's name");
}

Secret read_secret_file(const std::string& path, Reporter& reporter) {
    reserve_standard_input(path, "a key");
    refuse_key_as_name(path);
    const auto status = path == "-" ? std::nullopt : status_of(path);
    Secret content = read_small_file(path, largest_key_file);
    if (status && status->is_file() && (status->mode & 0044) != 0 &&
        !holds_only_public_keys(content)) {
        reporter.warn("others can read " + quote(path) + "; run: chmod 600 " + shell_word(path));
    }
    return content;
}

}  // namespace simeck
