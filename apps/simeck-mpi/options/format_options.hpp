#pragma once

#include "command.hpp"
#include "jobs/encrypt.hpp"

namespace simeck {

/// The options that say what kind of container to write.
class FormatOptions {
public:
    /// For `reencrypt`, the defaults are `inherited` from the old container.
    explicit FormatOptions(bool inherited) : inherited_(inherited) {}

    void declare(std::vector<Option>& options);
    /// Throws a usage error.
    void apply(EncryptRequest& request) const;

    [[nodiscard]] bool allows_weak() const { return allow_weak_; }
    [[nodiscard]] bool drops_compression() const { return no_compress_; }
    [[nodiscard]] bool names_parity() const { return !parity_.empty() || !parity_volumes_.empty(); }
    [[nodiscard]] bool makes_set() const { return !volume_size_.empty(); }

private:
    [[nodiscard]] Packaging chosen_packaging() const;
    [[nodiscard]] const Cipher& chosen_cipher() const;

    bool inherited_;
    std::string cipher_;
    std::string chunk_size_;
    std::string level_;
    std::string parity_;
    std::string parity_volumes_;
    std::string volume_size_;
    bool allow_weak_ = false;
    bool compress_ = false;
    bool no_compress_ = false;
    bool archive_ = false;
    bool no_attributes_ = false;
    bool verify_ = false;
    bool no_timing_ = false;
};

}  // namespace simeck
