#pragma once

#include <span>
#include <string_view>

#include "core/base/bytes.hpp"

namespace simeck {

enum class Grade { standard, usable, weak, broken };

/// One row of the table of ciphers.
struct Cipher {
    std::string_view name;
    size_t block_bytes;
    size_t key_bytes;
    unsigned rounds;
    Grade grade;

    /// OpenSSL's AES-GCM seals a chunk by itself: it has no Engine.
    [[nodiscard]] bool is_aead() const { return grade == Grade::standard; }
    [[nodiscard]] bool is_weak() const { return grade == Grade::weak || grade == Grade::broken; }
    /// Throws a usage error if it is weak.
    void require_strong() const;
    /// WireReader finds a cipher through this. It is the same as parse_cipher().
    static const Cipher& named(std::string_view name);
};

/// Every cipher. The first is the default.
std::span<const Cipher> ciphers();

/// The cipher with exactly this name, as a container stores it, or null.
const Cipher* find_cipher(std::string_view name);

/// Ignores case, and takes '/', '-' or '_'. Throws a usage error that lists the names.
const Cipher& parse_cipher(std::string_view name);

}  // namespace simeck
