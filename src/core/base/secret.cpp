#include "core/base/secret.hpp"

#include <openssl/crypto.h>

namespace simeck {

void wipe(void* data, size_t size) {
    OPENSSL_cleanse(data, size);
}

}  // namespace simeck
