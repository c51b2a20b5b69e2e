// Preloaded into the program, this adds a line to ./derivations for each use of scrypt.

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>

extern "C" int EVP_PBE_scrypt(const char* pass, size_t pass_size, const unsigned char* salt,
                              size_t salt_size, uint64_t n, uint64_t r, uint64_t p, uint64_t memory,
                              unsigned char* key, size_t key_size) {
    if (std::FILE* log = std::fopen("derivations", "a")) {
        std::fputs("scrypt\n", log);
        std::fclose(log);
    }
    const auto real =
        reinterpret_cast<decltype(&EVP_PBE_scrypt)>(dlsym(RTLD_NEXT, "EVP_PBE_scrypt"));
    return real(pass, pass_size, salt, salt_size, n, r, p, memory, key, key_size);
}
