#pragma once

#include "command.hpp"
#include "container/signature.hpp"
#include "jobs/encrypt_request.hpp"
#include "options/key_options.hpp"

namespace simeck {

/// --sign
class SignOption {
public:
    void declare(std::vector<Option>& options);
    /// Only rank 0 reads the key. Call it before the reader is finished.
    void apply(Session& session, KeyFileReader& reader, EncryptRequest& request);
    /// Adds the key's file, if that holds a secret which no container may take in.
    void add_secret_to(std::vector<std::string>& paths) const;

private:
    std::string path_;
    bool is_private_ = false;
};

/// --signed-by
class SignedByOption {
public:
    void declare(std::vector<Option>& options);
    [[nodiscard]] bool is_given() const { return !path_.empty(); }
    /// It is empty unless the option was given, and on all ranks but 0. It refuses an `output` that
    /// is the option's file.
    SignatureCheck load(Session& session, const std::string& container,
                        const std::string& output = {});
    /// Says who signed, once all that was read has proved to be theirs.
    void confirm(Console& console) const;

private:
    std::string path_;
    std::string signer_;
};

}  // namespace simeck
