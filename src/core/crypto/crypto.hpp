#pragma once

// OpenSSL's primitives. The classes keep a context, so each thread makes its own.

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/bytes.hpp"
#include "core/base/secret.hpp"

// These are OpenSSL's own names, declared here so that callers need none of its headers.
struct evp_md_ctx_st;
struct evp_kdf_ctx_st;
struct evp_mac_ctx_st;
struct evp_cipher_ctx_st;

namespace simeck {

using Digest = std::array<uint8_t, 32>;
using Tag = std::array<uint8_t, 16>;
template <class Object>
using Context = std::unique_ptr<Object, void (*)(Object*)>;

void random_bytes(ByteSpan out);
Secret random_secret(size_t size);
[[nodiscard]] bool equal_in_constant_time(ByteView a, ByteView b);

Secret scrypt(ByteView passphrase, ByteView salt, unsigned log2_n);
/// Gives a key of 32 bytes. Only Crypt4GH's key files need this and the next function.
Secret pbkdf2_sha256(ByteView passphrase, ByteView salt, uint32_t rounds);
/// `sealed` is a nonce of 12 bytes, the ciphertext and the tag.
std::optional<Secret> open_chacha20_poly1305(ByteView key, ByteView sealed);

class Sha256 {
public:
    Sha256();
    void add(ByteView bytes);
    Digest finish();

private:
    Context<evp_md_ctx_st> context_;
};

Digest sha256(ByteView bytes);

std::string to_base64(ByteView bytes);
/// The text may have line breaks. The result is empty if the text is not Base64.
Secret from_base64(std::string_view text);

class Hkdf {
public:
    Hkdf();
    Secret derive(ByteView key, ByteView salt, std::string_view info, size_t size);

private:
    Context<evp_kdf_ctx_st> context_;
};

/// HMAC-SHA256 for many short messages under one key.
class Hmac {
public:
    explicit Hmac(Secret key);
    Digest of(ByteView message);

private:
    Secret key_;
    Context<evp_mac_ctx_st> context_;
};

class Poly1305 {
public:
    Poly1305();
    void start(ByteView key);
    void add(ByteView bytes);
    Tag finish();

private:
    Context<evp_mac_ctx_st> context_;
};

class Aes256Gcm {
public:
    static constexpr size_t iv_bytes = 12;

    Aes256Gcm();
    Tag encrypt(ByteView key, ByteView iv, ByteView associated, InOut data);
    /// On failure the output is zeroed.
    [[nodiscard]] bool decrypt(ByteView key, ByteView iv, ByteView associated, InOut data, Tag tag);

    // The steps of encrypt(), for a caller that has more to do with each part.
    void start(ByteView key, ByteView iv, bool encrypting = true);
    void add(InOut data);
    Tag finish();

private:
    Context<evp_cipher_ctx_st> context_;
};

}  // namespace simeck
