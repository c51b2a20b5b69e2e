#include "core/crypto/x25519.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>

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
PemKey from_pem(ByteView pem, ByteView passphrase, Read read) {
    const Bio bio(checked(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), "PEM"));
    // Without a callback, OpenSSL would ask the terminal for an encrypted key's password.
    const auto supply = [](char* out, int room, int /*writing*/, void* given) {
        const ByteView phrase = *static_cast<ByteView*>(given);
        if (phrase.empty() || phrase.size() > static_cast<size_t>(room)) return -1;
        std::copy(phrase.begin(), phrase.end(), out);
        return static_cast<int>(phrase.size());
    };
    const Pkey pkey(read(bio.get(), nullptr, supply, &passphrase));
    PemKey key;
    if (pkey) {
        const char* name = EVP_PKEY_get0_type_name(pkey.get());
        key.algorithm = name != nullptr ? name : "unknown";
    }
    if (key.algorithm == "X25519") {
        key.public_key = public_half(pkey);
        key.private_key.resize(32);
        size_t size = key.private_key.size();
        if (EVP_PKEY_get_raw_private_key(pkey.get(), key.private_key.data(), &size) != 1) {
            key.private_key.clear();
        }
    }
    ERR_clear_error();
    return key;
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

PemKey parse_private_pem(ByteView pem, ByteView passphrase) {
    return from_pem(pem, passphrase, PEM_read_bio_PrivateKey);
}

PemKey parse_public_pem(ByteView pem) {
    return from_pem(pem, {}, PEM_read_bio_PUBKEY);
}

}  // namespace simeck
