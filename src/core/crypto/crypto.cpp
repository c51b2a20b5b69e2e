#include "core/crypto/crypto.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

#include <algorithm>

#include "core/crypto/openssl.hpp"

namespace simeck {
namespace {

OSSL_PARAM octets(const char* name, ByteView bytes) {
    return OSSL_PARAM_construct_octet_string(name, const_cast<uint8_t*>(bytes.data()),
                                             bytes.size());
}

/// A context keeps its own reference to its method.
Context<EVP_MAC_CTX> new_mac(const char* name) {
    const Owned<EVP_MAC, EVP_MAC_free> method(checked(EVP_MAC_fetch(nullptr, name, nullptr), name));
    return {checked(EVP_MAC_CTX_new(method.get()), name), EVP_MAC_CTX_free};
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

Secret scrypt(ByteView passphrase, ByteView salt, unsigned log2_n) {
    Secret key(32);
    check_openssl(
        EVP_PBE_scrypt(text_of(passphrase).data(), passphrase.size(), salt.data(), salt.size(),
                       uint64_t{1} << log2_n, 8, 1, /*maxmem=*/GiB, key.data(), key.size()) == 1,
        "scrypt");
    return key;
}

Secret pbkdf2_sha256(ByteView passphrase, ByteView salt, uint32_t rounds) {
    Secret key(32);
    check_openssl(PKCS5_PBKDF2_HMAC(text_of(passphrase).data(), static_cast<int>(passphrase.size()),
                                    salt.data(), static_cast<int>(salt.size()),
                                    static_cast<int>(rounds), EVP_sha256(), 32, key.data()) == 1,
                  "PBKDF2");
    return key;
}

std::optional<Secret> open_chacha20_poly1305(ByteView key, ByteView sealed) {
    constexpr size_t nonce_bytes = 12;
    if (sealed.size() <= nonce_bytes + sizeof(Tag)) return {};
    Tag tag{};
    std::ranges::copy(sealed.last(sizeof tag), tag.begin());
    Secret text(sealed.size() - nonce_bytes - sizeof tag);
    const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context(
        checked(EVP_CIPHER_CTX_new(), "ChaCha20"));
    int size = static_cast<int>(text.size());
    check_openssl(
        EVP_DecryptInit(context.get(), EVP_chacha20_poly1305(), key.data(), sealed.data()) == 1 &&
            EVP_DecryptUpdate(context.get(), text.data(), &size, &sealed[nonce_bytes], size) == 1 &&
            EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_AEAD_SET_TAG, sizeof tag, tag.data()) == 1,
        "ChaCha20");
    if (EVP_DecryptFinal(context.get(), tag.data(), &size) == 1) return text;
    ERR_clear_error();
    return {};
}

Sha256::Sha256() : context_(checked(EVP_MD_CTX_new(), "SHA-256"), EVP_MD_CTX_free) {
    check_openssl(EVP_DigestInit(context_.get(), EVP_sha256()) == 1, "SHA-256");
}

void Sha256::add(ByteView bytes) {
    check_openssl(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1, "SHA-256");
}

Digest Sha256::finish() {
    Digest digest{};
    check_openssl(EVP_DigestFinal(context_.get(), digest.data(), nullptr) == 1, "SHA-256");
    return digest;
}

std::string to_base64(ByteView bytes) {
    Bytes text(4 * divide_up(bytes.size(), 3) + 1);
    const int size = EVP_EncodeBlock(text.data(), bytes.data(), static_cast<int>(bytes.size()));
    return {text.begin(), text.begin() + size};
}

Secret from_base64(std::string_view text) {
    const Owned<EVP_ENCODE_CTX, EVP_ENCODE_CTX_free> context(
        checked(EVP_ENCODE_CTX_new(), "Base64"));
    Secret bytes(text.size() + 3);
    int body = 0;
    int tail = 0;
    EVP_DecodeInit(context.get());
    if (EVP_DecodeUpdate(context.get(), bytes.data(), &body, bytes_of(text).data(),
                         static_cast<int>(text.size())) < 0 ||
        EVP_DecodeFinal(context.get(), &bytes[body], &tail) < 0)
        return {};
    bytes.resize(static_cast<size_t>(body) + tail);
    return bytes;
}

Digest sha256(ByteView bytes) {
    Sha256 hash;
    hash.add(bytes);
    return hash.finish();
}

Hkdf::Hkdf() : context_(nullptr, EVP_KDF_CTX_free) {
    const Owned<EVP_KDF, EVP_KDF_free> method(
        checked(EVP_KDF_fetch(nullptr, "HKDF", nullptr), "HKDF"));
    context_.reset(checked(EVP_KDF_CTX_new(method.get()), "HKDF"));
}

Secret Hkdf::derive(ByteView key, ByteView salt, std::string_view info, size_t size) {
    // RFC 5869 reads a missing salt as zeros, and some OpenSSL releases mishandle an empty one.
    static constexpr Digest zeros{};
    const std::array parameters = {
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, const_cast<char*>("SHA256"), 0),
        octets(OSSL_KDF_PARAM_KEY, key),
        octets(OSSL_KDF_PARAM_SALT, salt.empty() ? ByteView(zeros) : salt),
        octets(OSSL_KDF_PARAM_INFO, bytes_of(info)), OSSL_PARAM_construct_end()};
    Secret out(size);
    const int status = EVP_KDF_derive(context_.get(), out.data(), size, parameters.data());
    // Some releases append to the last call's info unless the context is reset.
    EVP_KDF_CTX_reset(context_.get());
    check_openssl(status == 1, "HKDF");
    return out;
}

Hmac::Hmac(Secret key) : key_(std::move(key)), context_(new_mac("HMAC")) {
    const std::array parameters = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, const_cast<char*>("SHA256"), 0),
        OSSL_PARAM_construct_end()};
    check_openssl(EVP_MAC_CTX_set_params(context_.get(), parameters.data()) == 1, "HMAC");
}

/// The key is passed each time, since OpenSSL before 3.0.3 does not start afresh without one.
Digest Hmac::of(ByteView message) {
    Digest digest{};
    check_openssl(EVP_MAC_init(context_.get(), key_.data(), key_.size(), nullptr) == 1 &&
                      EVP_MAC_update(context_.get(), message.data(), message.size()) == 1 &&
                      EVP_MAC_final(context_.get(), digest.data(), nullptr, digest.size()) == 1,
                  "HMAC");
    return digest;
}

Poly1305::Poly1305() : context_(new_mac("Poly1305")) {}

void Poly1305::start(ByteView key) {
    check_openssl(EVP_MAC_init(context_.get(), key.data(), key.size(), nullptr) == 1, "Poly1305");
}

void Poly1305::add(ByteView bytes) {
    check_openssl(EVP_MAC_update(context_.get(), bytes.data(), bytes.size()) == 1, "Poly1305");
}

Tag Poly1305::finish() {
    Tag tag{};
    check_openssl(EVP_MAC_final(context_.get(), tag.data(), nullptr, tag.size()) == 1, "Poly1305");
    return tag;
}

Aes256Gcm::Aes256Gcm() : context_(checked(EVP_CIPHER_CTX_new(), "AES-GCM"), EVP_CIPHER_CTX_free) {
    const Owned<EVP_CIPHER, EVP_CIPHER_free> method(
        checked(EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr), "AES-GCM"));
    check_openssl(
        EVP_CipherInit_ex2(context_.get(), method.get(), nullptr, nullptr, 1, nullptr) == 1,
        "AES-GCM");
}

void Aes256Gcm::start(ByteView key, ByteView iv, bool encrypting) {
    check_openssl(EVP_CipherInit_ex2(context_.get(), nullptr, key.data(), iv.data(),
                                     encrypting ? 1 : 0, nullptr) == 1,
                  "AES-GCM");
}

/// With no output, OpenSSL takes the input for associated data.
void Aes256Gcm::add(InOut data) {
    int size = 0;
    check_openssl(
        data.in.empty() || EVP_CipherUpdate(context_.get(), data.out.data(), &size, data.in.data(),
                                            static_cast<int>(data.in.size())) == 1,
        "AES-GCM");
}

Tag Aes256Gcm::encrypt(ByteView key, ByteView iv, ByteView associated, InOut data) {
    start(key, iv);
    add({associated, {}});
    add(data);
    return finish();
}

Tag Aes256Gcm::finish() {
    Tag tag{};
    int size = 0;
    check_openssl(
        EVP_CipherFinal_ex(context_.get(), tag.data(), &size) == 1 &&
            EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_GET_TAG, sizeof tag, tag.data()) == 1,
        "AES-GCM");
    return tag;
}

bool Aes256Gcm::decrypt(ByteView key, ByteView iv, ByteView associated, InOut data, Tag tag) {
    start(key, iv, /*encrypting=*/false);
    add({associated, {}});
    add(data);
    check_openssl(
        EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_SET_TAG, sizeof tag, tag.data()) == 1,
        "AES-GCM");
    int size = 0;
    if (EVP_CipherFinal_ex(context_.get(), tag.data(), &size) == 1) return true;
    ERR_clear_error();
    wipe(data.out.data(), data.out.size());
    return false;
}

void wipe(void* data, size_t size) {
    OPENSSL_cleanse(data, size);
}

}  // namespace simeck
