#include "core/ciphers/cipher.hpp"

#include <algorithm>
#include <array>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/ciphers/table.hpp"

namespace simeck {
namespace {

constexpr Cipher aes_gcm{"aes-256-gcm", 16, 32, 14, Grade::standard};

constexpr auto all_ciphers = std::apply(
    [](const auto&... row) {
        return std::array{row.cipher..., aes_gcm};
    },
    cipher_table);

std::string canonical(std::string_view name) {
    std::string text = to_lower(trim(name));
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c == '/' || c == '_'; }, '-');
    return text;
}

}  // namespace

std::span<const Cipher> ciphers() {
    return all_ciphers;
}

const Cipher* find_cipher(std::string_view name) {
    for (const Cipher& cipher : ciphers()) {
        if (cipher.name == name) return &cipher;
    }
    return nullptr;
}

const Cipher& parse_cipher(std::string_view name) {
    std::vector<std::string> names;
    for (const Cipher& cipher : all_ciphers) {
        if (canonical(cipher.name) == canonical(name)) return cipher;
        names.emplace_back(cipher.name);
    }
    throw Error(ErrorKind::usage, "unknown cipher " + quote(name),
                "choose from " + join(names, ", "));
}

void Cipher::require_strong() const {
    if (!is_weak()) return;
    throw Error(ErrorKind::usage,
                std::string(name) +
                    (grade == Grade::broken ? " is broken" : " is too weak to protect data"),
                "choose another cipher, such as " + std::string(all_ciphers[0].name),
                Cure::allow_weak);
}

const Cipher& Cipher::named(std::string_view name) {
    return parse_cipher(name);
}

}  // namespace simeck
