#include "core/engine/peers.hpp"

#include <openssl/evp.h>

#include <array>

#include "core/crypto/openssl.hpp"

namespace simeck {

std::vector<Peer> openssl_peers() {
    static constexpr std::array<uint8_t, EVP_MAX_KEY_LENGTH> zeros{};
    std::vector<Peer> peers;
    for (const char* name : {"chacha20", "aes-256-ctr", "aes-256-gcm"}) {
        const Owned<EVP_CIPHER, EVP_CIPHER_free> cipher(EVP_CIPHER_fetch(nullptr, name, nullptr));
        if (!cipher) {
            ERR_clear_error();
            continue;
        }
        const std::shared_ptr<EVP_CIPHER_CTX> context(checked(EVP_CIPHER_CTX_new(), name),
                                                      EVP_CIPHER_CTX_free);
        check_openssl(EVP_EncryptInit_ex2(context.get(), cipher.get(), zeros.data(), zeros.data(),
                                          nullptr) == 1,
                      name);

        const auto encrypt = [context, name](ByteSpan data) {
            int written = 0;
            EVP_CIPHER_CTX* raw = context.get();
            check_openssl(EVP_EncryptInit_ex2(raw, nullptr, nullptr, zeros.data(), nullptr) == 1 &&
                              EVP_EncryptUpdate(raw, data.data(), &written, data.data(),
                                                static_cast<int>(data.size())) == 1 &&
                              EVP_EncryptFinal_ex(raw, data.data() + written, &written) == 1,
                          name);
        };
        peers.push_back({name, encrypt});
    }
    return peers;
}

}  // namespace simeck
