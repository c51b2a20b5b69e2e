#include "core/crypto/x25519.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include "core/crypto/openssl.hpp"

namespace simeck {
namespace {

using Pkey = Owned<EVP_PKEY, EVP_PKEY_free>;
using Bio = Owned<BIO, BIO_free>;

Pkey private_pkey(ByteView key) {
    return Pkey(checked(
        EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, key.data(), key.size()), "X25519"));
}

PublicKey public_half(const Pkey& pkey) {
    PublicKey key{};
    size_t size = key.size();
    check_openssl(EVP_PKEY_get_raw_public_key(pkey.get(), key.data(), &size) == 1, "X25519");
    return key;
}

template <class Write>
Secret to_pem(Write write) {
    const Bio bio(checked(BIO_new(BIO_s_secmem()), "PEM"));
    check_openssl(write(bio.get()) == 1, "PEM");
    char* text = nullptr;
    const long size = BIO_get_mem_data(bio.get(), &text);
    return {text, text + size};
}

template <class Read>
Pkey from_pem(ByteView pem, Read read) {
    if (pem.empty()) return nullptr;
    const Bio bio(checked(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), "PEM"));
    // Without a callback, OpenSSL would ask the terminal for an encrypted key's password.
    const auto no_password = [](char*, int, int, void*) { return -1; };
    Pkey pkey(read(bio.get(), nullptr, no_password, nullptr));
    ERR_clear_error();
    if (pkey && EVP_PKEY_is_a(pkey.get(), "X25519") != 1) return nullptr;
    return pkey;
}

}  // namespace

PublicKey x25519_public_key(ByteView private_key) {
    return public_half(private_pkey(private_key));
}

std::optional<Secret> x25519_shared_secret(ByteView private_key, ByteView peer) {
    const Pkey ours = private_pkey(private_key);
    const Pkey theirs(checked(
        EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, peer.data(), peer.size()), "X25519"));
    const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(
        checked(EVP_PKEY_CTX_new(ours.get(), nullptr), "X25519"));
    check_openssl(EVP_PKEY_derive_init(context.get()) == 1, "X25519");
    Secret shared(32);
    size_t size = shared.size();
    // OpenSSL itself refuses an all-zero result.
    if (EVP_PKEY_derive_set_peer(context.get(), theirs.get()) == 1 &&
        EVP_PKEY_derive(context.get(), shared.data(), &size) == 1) {
        return shared;
    }
    ERR_clear_error();
    return {};
}

Secret x25519_private_pem(ByteView private_key) {
    const Pkey pkey = private_pkey(private_key);
    return to_pem([&](BIO* bio) {
        return PEM_write_bio_PrivateKey(bio, pkey.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
}

Secret x25519_public_pem(ByteView private_key) {
    const Pkey pkey = private_pkey(private_key);
    return to_pem([&](BIO* bio) { return PEM_write_bio_PUBKEY(bio, pkey.get()); });
}

std::optional<Secret> parse_x25519_private_pem(ByteView pem) {
    const Pkey pkey = from_pem(pem, PEM_read_bio_PrivateKey);
    if (!pkey) return {};
    Secret key(32);
    size_t size = key.size();
    check_openssl(EVP_PKEY_get_raw_private_key(pkey.get(), key.data(), &size) == 1, "X25519");
    return key;
}

std::optional<PublicKey> parse_x25519_public_pem(ByteView pem) {
    const Pkey pkey = from_pem(pem, PEM_read_bio_PUBKEY);
    if (!pkey) return {};
    return public_half(pkey);
}

}  // namespace simeck
