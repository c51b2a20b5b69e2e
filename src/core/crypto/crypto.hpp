#pragma once

// OpenSSL's primitives. The classes keep a context, so each thread makes its own.

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/bytes.hpp"
#include "core/base/secret.hpp"

namespace simeck {

using Digest = std::array<uint8_t, 32>;
using Tag = std::array<uint8_t, 16>;

void random_bytes(ByteSpan out);
Secret random_secret(size_t size);
[[nodiscard]] bool equal_in_constant_time(ByteView a, ByteView b);

Digest hmac_sha256(ByteView key, ByteView message);
Secret scrypt(ByteView passphrase, ByteView salt, unsigned log2_n);

class Sha256 {
public:
    Sha256();
    ~Sha256();
    void add(ByteView bytes);
    Digest finish();

private:
    struct Context;
    std::unique_ptr<Context> context_;
};

Digest sha256(ByteView bytes);

std::string to_base64(ByteView bytes);

class Hkdf {
public:
    Hkdf();
    ~Hkdf();
    Secret derive(ByteView key, ByteView salt, std::string_view info, size_t size);

private:
    struct Context;
    std::unique_ptr<Context> context_;
};

/// HMAC-SHA256 for many short messages under one key. Each thread needs its own.
class Hmac {
public:
    explicit Hmac(Secret key);
    ~Hmac();
    Digest of(ByteView message);

private:
    struct Context;
    std::unique_ptr<Context> context_;
};

class Poly1305 {
public:
    Poly1305();
    ~Poly1305();
    Tag tag(ByteView key, ByteView message);

private:
    struct Context;
    std::unique_ptr<Context> context_;
};

class Aes256Gcm {
public:
    static constexpr size_t iv_bytes = 12;

    Aes256Gcm();
    ~Aes256Gcm();
    Tag encrypt(ByteView key, ByteView iv, ByteView associated, ByteSpan data);
    /// On failure `data` is zeroed.
    [[nodiscard]] bool decrypt(ByteView key, ByteView iv, ByteView associated, ByteSpan data,
                               Tag tag);

private:
    struct Context;
    std::unique_ptr<Context> context_;
};

}  // namespace simeck
