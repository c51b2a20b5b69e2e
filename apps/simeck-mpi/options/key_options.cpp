#include "options/key_options.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "options/prompt.hpp"
#include "system/output.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

constexpr uint64_t largest_key_file = 64 * KiB;

void add_once(std::vector<Credential>& keys, Credential key) {
    const auto is_same = [&](const Credential& other) {
        return other.kind == key.kind && other.public_key == key.public_key &&
               (key.kind == KeyKind::x25519 || other.secret == key.secret);
    };
    if (std::none_of(keys.begin(), keys.end(), is_same)) keys.push_back(std::move(key));
}

}  // namespace

bool is_public_key(ByteView file) {
    return text_of(decode_text(file)).find("PUBLIC KEY") != std::string_view::npos;
}

Secret read_secret_file(const std::string& path, Reporter& reporter) {
    // A key typed in place of its file's name must not reach a log through the error.
    const bool looks_like_key =
        path.size() >= 16 && path.find_first_not_of("0123456789abcdefABCDEFx") == std::string::npos;
    const auto status = path == "-" ? std::nullopt : status_of(path);
    if (!status && looks_like_key) {
        throw Error(ErrorKind::system,
                    "no file has the name that was given for a key, which looks like a key itself",
                    "a secret is never an argument: put it in a file, and give that file's name");
    }
    Secret content = read_small_file(path, largest_key_file);
    if (status && status->is_file() && (status->mode & 0044) != 0 && !is_public_key(content)) {
        reporter.warn("others can read " + quote(path) + "; run: chmod 600 " + shell_word(path));
    }
    return content;
}

void refuse_key_in_the_way(const std::string& key, const std::string& input,
                           const std::string& output) {
    if (!output.empty()) refuse_overwriting(output, key, "key file");
    const auto is_stdin = [](const std::string& name) {
        return name == "-" || name == "/dev/stdin";
    };
    if (is_stdin(key) && is_stdin(input)) {
        throw Error(ErrorKind::usage, "the key and the data cannot both come from standard input",
                    "give the key as a file, or as <(command)");
    }
}

std::vector<Credential> KeyFiles::read(Reporter& reporter) const {
    std::vector<Credential> all;
    for (const std::string& path : keys) {
        add_once(all, parse_key(read_secret_file(path, reporter), path));
    }
    for (const std::string& path : recipients) {
        add_once(all, parse_recipient(read_small_file(path, largest_key_file), path));
    }
    for (const std::string& path : passphrases) {
        add_once(all, parse_passphrase(read_secret_file(path, reporter), path));
    }
    return all;
}

void KeyOptions::declare(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {{"-k,--key", "FILE", "A key, or an X25519 private key; may repeat", &files_.keys},
         {"-r,--recipient", "FILE",
          purpose_ == Purpose::encrypt ? "An X25519 public key that may open the output; may repeat"
                                       : "Only for encrypt: a public key opens nothing",
          &files_.recipients},
         {"--passphrase-file", "FILE", "A passphrase, on one line; may repeat",
          &files_.passphrases},
         {"-p,--passphrase", "", "Ask for a passphrase on the terminal", &prompts_}});
}

std::vector<Credential> KeyOptions::load(Session& session, const std::string& input,
                                         const std::string& output) const {
    if (!session.world.is_root()) return {};
    if (purpose_ == Purpose::open && !files_.recipients.empty()) {
        throw Error(ErrorKind::usage, "a recipient's public key opens nothing",
                    "give the private key with --key");
    }
    if (files_.empty() && !prompts_) {
        throw Error(ErrorKind::usage, "no key was given",
                    purpose_ == Purpose::encrypt
                        ? "make one with 'simeck-mpi keygen -o my.key' and pass -k my.key, or use "
                          "--recipient or --passphrase-file"
                        : "pass --key, --passphrase-file or --passphrase");
    }
    for (const auto* paths : {&files_.keys, &files_.recipients, &files_.passphrases}) {
        for (const std::string& path : *paths) {
            refuse_key_in_the_way(path, input, output);
            if (purpose_ == Purpose::encrypt && paths != &files_.recipients &&
                path_within(input, path)) {
                session.console.warn(
                    quote(path) +
                    " lies inside the input; keep a copy outside before you delete that");
            }
        }
    }
    if (prompts_ && session.world.is_launched()) {
        throw Error(ErrorKind::usage, "--passphrase cannot ask under a launcher",
                    "use --passphrase-file");
    }
    std::vector<Credential> keys = files_.read(session.console);
    if (prompts_) add_once(keys, ask_for_passphrase(/*confirm=*/purpose_ == Purpose::encrypt));
    return keys;
}

Table slot_table(const SlotTable& slots) {
    Table table{"keys"};
    for (size_t i = 0; i < slots.size(); ++i) {
        if (!slots[i].is_used()) continue;
        table.add({{"slot", i}, {"kind", slots[i].kind_name()}, {"id", to_hex(slots[i].id)}});
    }
    return table;
}

}  // namespace simeck
