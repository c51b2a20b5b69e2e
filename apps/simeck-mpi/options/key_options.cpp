#include "options/key_options.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/keys/age_keys.hpp"
#include "core/keys/key_text.hpp"
#include "options/user_files.hpp"
#include "system/output.hpp"
#include "system/process/process.hpp"

namespace simeck {
namespace {

/// A post-quantum recipient has 2,000 characters.
std::string shortened_key(const std::string& typed) {
    constexpr size_t most = 70;
    return typed.size() <= most ? typed : typed.substr(0, most) + "...";
}

}  // namespace

bool is_typed_public_key(const std::string& argument) {
    // An SSH key counts, so that it is refused by name rather than as a missing file.
    const bool is_ssh = argument.starts_with("ssh-") && argument.find(" AAAA") != std::string::npos;
    const bool is_age = has_age_key(argument) && !has_age_identity(argument) &&
                        argument.find_first_of("./") >= argument.find('#');
    // No file is looked for: one planted under a recipient's name would take the data.
    return is_ssh || is_age;
}

void refuse_typed_secret(const std::string& argument) {
    if (!has_private_key(argument)) return;
    throw Error(ErrorKind::usage,
                "an argument holds a private key, which other users and your shell's history "
                "may now have",
                "a secret is never an argument: give the name of the file that holds it");
}

void refuse_weak_passphrases(std::span<const Credential> keys) {
    for (const Credential& key : keys) key->require_strong();
}

void KeyFileReader::declare(std::vector<Option>& options) {
    add_options(options, Topic::keys,
                {{"--key-passphrase-file", "FILE",
                  "The passphrase of a protected private key (default: ask on the terminal)",
                  &passphrase_path_}});
}

Secret KeyFileReader::passphrase_for(Session& session, const std::string& path) {
    if (passphrase_path_.empty()) return ask_for_key_passphrase(path);
    if (passphrase_.empty()) {
        passphrase_ =
            parse_passphrase(read_secret_file(passphrase_path_, session.console), passphrase_path_)
                ->material();
    }
    return passphrase_;
}

KeyFile KeyFileReader::read(Session& session, const std::string& path, bool all_must_count) {
    PassphraseSource source;
    if (!passphrase_path_.empty() || (!session.world.is_launched() && has_terminal())) {
        source = [&] { return passphrase_for(session, path); };
    }
    KeyFile file = is_typed_public_key(path)
                       ? parse_key_file(bytes_of(path), shortened_key(path))
                       : parse_key_file(read_secret_file(path, session.console), path, source);
    if (file.refusal && all_must_count) throw Error(*file.refusal);
    if (file.refusal) session.console.warn(file.refusal->what());
    if (file.stray_line != 0) {
        session.console.warn(
            fmt::format("line {} of {} is neither a whole key nor a # comment, and is not used",
                        file.stray_line, quote(path)));
    }
    return file;
}

void KeyFileReader::finish(Session& session) const {
    if (!passphrase_path_.empty() && passphrase_.empty()) {
        session.console.warn(
            "--key-passphrase-file was not used, since no key file is protected; a container's own "
            "passphrase goes in --passphrase-file");
    }
}

std::vector<Credential> KeyPaths::read(Session& session, KeyFileReader& reader,
                                       bool all_must_count) const {
    std::vector<Credential> all;
    for (const std::string& path : keys) {
        const KeyFile found = reader.read(session, path, all_must_count);
        if (!can_open(found.keys))
            throw Error(ErrorKind::usage, quote(path) + " is a public key",
                        "encrypt to it with --recipient; opening takes the private key");
        for (const Credential& key : found.keys) add_once(all, key);
    }
    for (const std::string& path : recipients) {
        const KeyFile found = reader.read(session, path, all_must_count);
        if (!found.has_public_key) {
            throw Error(ErrorKind::usage,
                        quote(path) + " holds a secret key, where X25519 public keys were expected",
                        found.has_age_keys
                            ? "give its recipient, which 'age-keygen -y' prints"
                            : "give the .pub file that 'simeck-mpi keygen --x25519' writes");
        }
        for (const Credential& key : found.keys) add_once(all, key);
    }
    for (const std::string& path : passphrases) {
        add_once(all, parse_passphrase(read_secret_file(path, session.console), path));
    }
    return all;
}

void KeyOptions::declare(std::vector<Option>& options) {
    add_options(
        options, Topic::keys,
        {{"-k,--key", "FILE", "Keys, X25519 private keys or age identities; may repeat",
          &paths_.keys},
         {"-r,--recipient", "FILE",
          purpose_ == Purpose::encrypt
              ? "Public keys whose owners may open the output, or age1... itself; may repeat"
              : "Only for encrypt: a public key opens nothing",
          &paths_.recipients},
         {"--passphrase-file", "FILE", "A passphrase, on one line; may repeat",
          &paths_.passphrases},
         {"-p,--passphrase", "", "Ask for a passphrase on the terminal", &prompts_}});
    reader_.declare(options);
}

std::vector<Credential> KeyOptions::load(Session& session, const std::string& output) {
    if (!session.world.is_root()) return {};
    if (purpose_ == Purpose::open && !paths_.recipients.empty()) {
        throw Error(ErrorKind::usage, "a recipient's public key opens nothing",
                    "give the private key with --key");
    }
    if (!are_given()) {
        throw Error(ErrorKind::usage, "no key was given",
                    purpose_ == Purpose::encrypt
                        ? "make one with 'simeck-mpi keygen -o my.key' and pass -k my.key, or use "
                          "--recipient or --passphrase-file"
                        : "pass --key, --passphrase-file or --passphrase");
    }
    for (const auto* paths : {&paths_.keys, &paths_.recipients, &paths_.passphrases}) {
        for (const std::string& path : *paths) {
            if (is_typed_public_key(path)) continue;
            if (!output.empty()) refuse_overwriting(output, path, "key file");
        }
    }
    if (!output.empty() && !reader_.passphrase_path().empty()) {
        refuse_overwriting(output, reader_.passphrase_path(), "passphrase file");
    }
    if (prompts_ && session.world.is_launched()) {
        throw Error(ErrorKind::usage, "--passphrase cannot ask under a launcher",
                    "use --passphrase-file");
    }
    std::vector<Credential> keys = paths_.read(session, reader_, purpose_ == Purpose::encrypt);
    reader_.finish(session);
    if (prompts_) add_once(keys, ask_for_passphrase(/*confirm=*/purpose_ == Purpose::encrypt));
    return keys;
}

std::vector<std::string> KeyOptions::secret_paths() const {
    std::vector<std::string> paths = paths_.keys;
    paths.insert(paths.end(), paths_.passphrases.begin(), paths_.passphrases.end());
    if (!reader_.passphrase_path().empty()) paths.push_back(reader_.passphrase_path());
    std::replace(paths.begin(), paths.end(), std::string("-"), std::string("/dev/stdin"));
    return paths;
}

Table slot_table(const SlotTable& slots) {
    Table table{"keys"};
    for (size_t i = 0; i < slots.size(); ++i) {
        if (!slots[i].is_used()) continue;
        table.add({{"slot", i}, {"kind", kind_of(slots[i]).name}, {"id", to_hex(slots[i].id)}});
    }
    return table;
}

}  // namespace simeck
