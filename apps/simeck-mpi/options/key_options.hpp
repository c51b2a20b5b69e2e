#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/key_text.hpp"
#include "core/keys/slots.hpp"

namespace simeck {

/// Throws a usage error, which does not show the argument, if it holds a private key.
void refuse_typed_secret(const std::string& argument);

/// Programs such as age may ask on the terminal only where there is no launcher.
RunTool tools_of(const Session& session);

/// Reads files of keys, with --key-passphrase-file for those that are protected.
class KeyFileReader {
public:
    void declare(std::vector<Option>& options);

    /// Every key in a file, or typed in place of its name. A part that cannot be used is an error
    /// where `all_must_count`, and otherwise gets a warning.
    KeyFile read(Session& session, const std::string& path, bool all_must_count);
    /// The passphrase and the tools that this file's keys may need. The reader must outlive them.
    KeyAids aids_for(Session& session, const std::string& path);
    /// What --remove was given, with each file of keys replaced by their ids.
    std::vector<std::string> slot_names_for(Session& session,
                                            const std::vector<std::string>& given);
    /// Warns if the passphrase was given for nothing.
    void finish(Session& session) const;

    [[nodiscard]] const std::string& passphrase_path() const { return passphrase_path_; }

private:
    Secret passphrase_for(Session& session, const std::string& path);

    std::string passphrase_path_;
    Secret passphrase_;
};

/// Files that hold keys. Only rank 0 reads them, so they may be pipes.
struct KeyPaths {
    std::vector<std::string> keys;
    std::vector<std::string> recipients;
    std::vector<std::string> passphrases;

    [[nodiscard]] bool empty() const {
        return keys.empty() && recipients.empty() && passphrases.empty();
    }
    /// Throws a usage error if the output would replace one of them.
    void refuse_as_output(const std::string& output) const;
    /// A key that is given twice counts once.
    [[nodiscard]] std::vector<Credential> read(Session& session, KeyFileReader& reader,
                                               bool all_must_count) const;
};

/// The options that name keys.
class KeyOptions {
public:
    enum class Purpose { encrypt, open };
    explicit KeyOptions(Purpose purpose) : purpose_(purpose) {}

    void declare(std::vector<Option>& options);

    /// The keys on rank 0, and none on the others. It refuses an `output` that is a key's file.
    [[nodiscard]] std::vector<Credential> load(Session& session, const std::string& output = {});
    /// The files that hold the secrets among them.
    [[nodiscard]] std::vector<std::string> secret_paths() const;

    [[nodiscard]] bool are_given() const { return !paths_.empty() || prompts_; }
    KeyFileReader& reader() { return reader_; }

private:
    Purpose purpose_;
    KeyPaths paths_;
    KeyFileReader reader_;
    bool prompts_ = false;
};

/// The used slots, as `info` and `rekey` show them. With the file key it has the holders' names.
Table slot_table(const SlotTable& slots, ByteView file_key);

}  // namespace simeck
