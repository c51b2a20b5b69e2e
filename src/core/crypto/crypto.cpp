#include "core/crypto/crypto.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

#include "core/crypto/openssl.hpp"

namespace simeck {
namespace {

OSSL_PARAM octets(const char* name, ByteView bytes) {
    return OSSL_PARAM_construct_octet_string(name, const_cast<uint8_t*>(bytes.data()),
                                             bytes.size());
}

}  // namespace

void random_bytes(ByteSpan out) {
    check_openssl(RAND_bytes(out.data(), static_cast<int>(out.size())) == 1, "random bytes");
}

Secret random_secret(size_t size) {
    Secret secret(size);
    check_openssl(RAND_priv_bytes(secret.data(), static_cast<int>(size)) == 1, "random bytes");
    return secret;
}

bool equal_in_constant_time(ByteView a, ByteView b) {
    return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

Digest hmac_sha256(ByteView key, ByteView message) {
    return Hmac({key.begin(), key.end()}).of(message);
}

Secret scrypt(ByteView passphrase, ByteView salt, unsigned log2_n) {
    Secret key(32);
    check_openssl(
        EVP_PBE_scrypt(text_of(passphrase).data(), passphrase.size(), salt.data(), salt.size(),
                       uint64_t{1} << log2_n, 8, 1, /*maxmem=*/GiB, key.data(), key.size()) == 1,
        "scrypt");
    return key;
}

struct Sha256::Context {
    Owned<EVP_MD_CTX, EVP_MD_CTX_free> digest{checked(EVP_MD_CTX_new(), "SHA-256")};
};

Sha256::Sha256() : context_(std::make_unique<Context>()) {
    check_openssl(EVP_DigestInit(context_->digest.get(), EVP_sha256()) == 1, "SHA-256");
}
Sha256::~Sha256() = default;

void Sha256::add(ByteView bytes) {
    check_openssl(EVP_DigestUpdate(context_->digest.get(), bytes.data(), bytes.size()) == 1,
                  "SHA-256");
}

Digest Sha256::finish() {
    Digest digest{};
    check_openssl(EVP_DigestFinal(context_->digest.get(), digest.data(), nullptr) == 1, "SHA-256");
    return digest;
}

std::string to_base64(ByteView bytes) {
    Bytes text(4 * divide_up(bytes.size(), 3) + 1);
    const int size = EVP_EncodeBlock(text.data(), bytes.data(), static_cast<int>(bytes.size()));
    return {text.begin(), text.begin() + size};
}

Digest sha256(ByteView bytes) {
    Sha256 hash;
    hash.add(bytes);
    return hash.finish();
}

struct Hkdf::Context {
    Owned<EVP_KDF, EVP_KDF_free> method{checked(EVP_KDF_fetch(nullptr, "HKDF", nullptr), "HKDF")};
    Owned<EVP_KDF_CTX, EVP_KDF_CTX_free> kdf{checked(EVP_KDF_CTX_new(method.get()), "HKDF")};
};

Hkdf::Hkdf() : context_(std::make_unique<Context>()) {}
Hkdf::~Hkdf() = default;

Secret Hkdf::derive(ByteView key, ByteView salt, std::string_view info, size_t size) {
    // RFC 5869 reads a missing salt as zeros, and some OpenSSL releases mishandle an empty one.
    static constexpr Digest zeros{};
    const std::array parameters = {
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, const_cast<char*>("SHA256"), 0),
        octets(OSSL_KDF_PARAM_KEY, key),
        octets(OSSL_KDF_PARAM_SALT, salt.empty() ? ByteView(zeros) : salt),
        octets(OSSL_KDF_PARAM_INFO, bytes_of(info)), OSSL_PARAM_construct_end()};
    Secret out(size);
    const int status = EVP_KDF_derive(context_->kdf.get(), out.data(), size, parameters.data());
    // Some releases append to the last call's info unless the context is reset.
    EVP_KDF_CTX_reset(context_->kdf.get());
    check_openssl(status == 1, "HKDF");
    return out;
}

struct Hmac::Context {
    Secret key;
    Owned<EVP_MAC, EVP_MAC_free> method{checked(EVP_MAC_fetch(nullptr, "HMAC", nullptr), "HMAC")};
    Owned<EVP_MAC_CTX, EVP_MAC_CTX_free> mac{checked(EVP_MAC_CTX_new(method.get()), "HMAC")};
};

Hmac::Hmac(Secret key) : context_(new Context{std::move(key)}) {
    const std::array parameters = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, const_cast<char*>("SHA256"), 0),
        OSSL_PARAM_construct_end()};
    check_openssl(EVP_MAC_CTX_set_params(context_->mac.get(), parameters.data()) == 1, "HMAC");
}
Hmac::~Hmac() = default;

Digest Hmac::of(ByteView message) {
    EVP_MAC_CTX* mac = context_->mac.get();
    Digest digest{};
    // With the key each time: before 3.0.3, OpenSSL did not start afresh without one.
    check_openssl(EVP_MAC_init(mac, context_->key.data(), context_->key.size(), nullptr) == 1 &&
                      EVP_MAC_update(mac, message.data(), message.size()) == 1 &&
                      EVP_MAC_final(mac, digest.data(), nullptr, digest.size()) == 1,
                  "HMAC");
    return digest;
}

struct Poly1305::Context {
    Owned<EVP_MAC, EVP_MAC_free> method{
        checked(EVP_MAC_fetch(nullptr, "POLY1305", nullptr), "Poly1305")};
    Owned<EVP_MAC_CTX, EVP_MAC_CTX_free> mac{checked(EVP_MAC_CTX_new(method.get()), "Poly1305")};
};

Poly1305::Poly1305() : context_(std::make_unique<Context>()) {}
Poly1305::~Poly1305() = default;

Tag Poly1305::tag(ByteView key, ByteView message) {
    EVP_MAC_CTX* mac = context_->mac.get();
    Tag tag{};
    size_t size = 0;
    check_openssl(EVP_MAC_init(mac, key.data(), key.size(), nullptr) == 1 &&
                      EVP_MAC_update(mac, message.data(), message.size()) == 1 &&
                      EVP_MAC_final(mac, tag.data(), &size, tag.size()) == 1,
                  "Poly1305");
    return tag;
}

struct Aes256Gcm::Context {
    Owned<EVP_CIPHER, EVP_CIPHER_free> method{
        checked(EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr), "AES-GCM")};
    Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> cipher{checked(EVP_CIPHER_CTX_new(), "AES-GCM")};

    void run(bool encrypting, ByteView key, ByteView iv, ByteView associated, ByteSpan data) const {
        int size = 0;
        const auto update = [&](uint8_t* out, ByteView in) {
            return in.empty() || EVP_CipherUpdate(cipher.get(), out, &size, in.data(),
                                                  static_cast<int>(in.size())) == 1;
        };
        check_openssl(EVP_CipherInit_ex2(cipher.get(), method.get(), key.data(), iv.data(),
                                         encrypting ? 1 : 0, nullptr) == 1 &&
                          update(nullptr, associated) && update(data.data(), data),
                      "AES-GCM");
    }
    [[nodiscard]] bool finish() const {
        Tag unused{};
        int size = 0;
        return EVP_CipherFinal_ex(cipher.get(), unused.data(), &size) == 1;
    }
    void exchange_tag(int direction, Tag& tag) const {
        check_openssl(EVP_CIPHER_CTX_ctrl(cipher.get(), direction, sizeof tag, tag.data()) == 1,
                      "AES-GCM");
    }
};

Aes256Gcm::Aes256Gcm() : context_(std::make_unique<Context>()) {}
Aes256Gcm::~Aes256Gcm() = default;

Tag Aes256Gcm::encrypt(ByteView key, ByteView iv, ByteView associated, ByteSpan data) {
    context_->run(true, key, iv, associated, data);
    check_openssl(context_->finish(), "AES-GCM");
    Tag tag{};
    context_->exchange_tag(EVP_CTRL_AEAD_GET_TAG, tag);
    return tag;
}

bool Aes256Gcm::decrypt(ByteView key, ByteView iv, ByteView associated, ByteSpan data, Tag tag) {
    context_->run(false, key, iv, associated, data);
    context_->exchange_tag(EVP_CTRL_AEAD_SET_TAG, tag);
    if (context_->finish()) return true;
    ERR_clear_error();
    wipe(data.data(), data.size());
    return false;
}

}  // namespace simeck
