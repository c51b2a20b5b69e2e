#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "core/keys/key.hpp"
#include "core/keys/slots.hpp"

namespace simeck {

/// Files that hold keys. Only rank 0 reads them, so they may be pipes.
struct KeyFiles {
    std::vector<std::string> keys;
    std::vector<std::string> recipients;
    std::vector<std::string> passphrases;

    [[nodiscard]] bool empty() const {
        return keys.empty() && recipients.empty() && passphrases.empty();
    }
    /// A key that is given twice counts once.
    [[nodiscard]] std::vector<Credential> read(Reporter& reporter) const;
};

/// The options that name keys.
class KeyOptions {
public:
    enum class Purpose { encrypt, open };
    explicit KeyOptions(Purpose purpose) : purpose_(purpose) {}

    void declare(std::vector<Option>& options);

    /// The keys on rank 0, and none on the others.
    [[nodiscard]] std::vector<Credential> load(Session& session, const std::string& input = {},
                                               const std::string& output = {}) const;

private:
    Purpose purpose_;
    KeyFiles files_;
    bool prompts_ = false;
};

[[nodiscard]] bool is_public_key(ByteView file);

/// A secret's file, with a warning if others can read it.
Secret read_secret_file(const std::string& path, Reporter& reporter);

/// Refuses an `output` that is the key's file, and a key that shares standard input with `input`.
void refuse_key_in_the_way(const std::string& key, const std::string& input,
                           const std::string& output);

/// The used slots, as `info` and `rekey` show them.
Table slot_table(const SlotTable& slots);

}  // namespace simeck
