#include "options/key_options.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/keys/holders.hpp"
#include "options/user_files.hpp"
#include "system/output.hpp"
#include "system/process/process.hpp"
#include "system/process/tools.hpp"

namespace simeck {
namespace {

bool can_ask(const Session& session) {
    return !session.world.is_launched() && has_terminal();
}

/// What could be a number or an id is never taken for a file.
bool stands_for_keys(const std::string& name) {
    if (to_lower(trim(name)).find_first_not_of("0123456789abcdef") == std::string::npos)
        return false;
    if (is_typed_public_key(name)) return true;
    const auto status = status_of(name);
    return status && !status->is_directory();
}

}  // namespace

void refuse_typed_secret(const std::string& argument) {
    if (!has_private_key(argument)) return;
    throw Error(ErrorKind::usage,
                "an argument holds a private key, which other users and your shell's history "
                "may now have",
                "a secret is never an argument: give the name of the file that holds it");
}

RunTool tools_of(const Session& session) {
    return tool_runner(can_ask(session));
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

KeyAids KeyFileReader::aids_for(Session& session, const std::string& path) {
    KeyAids aids{.run = tools_of(session)};
    if (!passphrase_path_.empty() || can_ask(session))
        aids.passphrase = [this, &session, path] { return passphrase_for(session, path); };
    return aids;
}

std::vector<std::string> KeyFileReader::slot_names_for(Session& session,
                                                       const std::vector<std::string>& given) {
    std::vector<std::string> names;
    for (const std::string& name : given) {
        if (trim(name).size() > 2 * sizeof(KeyId) && !is_typed_public_key(name))
            refuse_key_as_name(name);
        if (!stands_for_keys(name)) {
            names.push_back(name);
            continue;
        }
        for (const Credential& key : read(session, name, /*all_must_count=*/true).keys)
            names.push_back(to_hex(key->id()));
    }
    return names;
}

KeyFile KeyFileReader::read(Session& session, const std::string& path, bool all_must_count) {
    const KeyAids aids = aids_for(session, path);
    KeyFile file = is_typed_public_key(path)
                       ? parse_key_file(bytes_of(path), shortened_key(path), aids, {})
                       : parse_key_file(read_secret_file(path, session.console), path, aids,
                                        holder_of_file(path));
    if (file.refusal && all_must_count) throw Error(*file.refusal);
    if (file.refusal) session.console.warn(file.refusal->what());
    if (file.stray_line != 0) session.console.warn(file.stray_line_warning(path));
    return file;
}

void KeyFileReader::finish(Session& session) const {
    if (!passphrase_path_.empty() && passphrase_.empty()) {
        session.console.warn(
            "--key-passphrase-file was not used, since no key file is protected; a container's own "
            "passphrase goes in --passphrase-file");
    }
}

void KeyPaths::refuse_as_output(const std::string& output) const {
    for (const auto* paths : {&keys, &recipients, &passphrases}) {
        for (const std::string& path : *paths) {
            if (!is_typed_public_key(path)) refuse_overwriting(output, path, "key file");
        }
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
        found.require_public_key(path);
        for (const Credential& key : found.keys) add_once(all, key);
    }
    for (const std::string& path : passphrases) {
        add_once(all, parse_passphrase(read_secret_file(path, session.console), path,
                                       holder_of_file(path)));
    }
    return all;
}

void KeyOptions::declare(std::vector<Option>& options) {
    add_options(
        options, Topic::keys,
        {{"-k,--key", "FILE",
          "A key from 'keygen', or an SSH, age or Crypt4GH private key; may repeat", &paths_.keys},
         {"-r,--recipient", "FILE",
          purpose_ == Purpose::encrypt
              ? "Public keys whose owners may open the output, or such a key itself; may repeat"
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
    if (!output.empty()) paths_.refuse_as_output(output);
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

Table slot_table(const SlotTable& slots, ByteView file_key) {
    Table table{"keys"};
    for (size_t i = 0; i < slots.size(); ++i) {
        if (!slots[i].is_used()) continue;
        Record row = {{"slot", i}, {"kind", kind_of(slots[i]).name}, {"id", to_hex(slots[i].id)}};
        if (!file_key.empty()) row.emplace_back("name", holder_of(slots[i], file_key).name);
        table.add(row);
    }
    return table;
}

}  // namespace simeck
