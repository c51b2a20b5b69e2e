#include <cryptopp/modes.h>
#include <cryptopp/simon.h>
#include <cryptopp/speck.h>

#include "core/engine/engine.hpp"
#include "random_bytes.hpp"
#include "support/catch.hpp"

using namespace simeck;

namespace {

/// Through a mode, since Crypto++ 8.7's bare SPECK128::Encryption fails the designers' vector.
template <class Mode>
Bytes process(const Bytes& key, const Bytes& input) {
    Bytes output(input.size());
    Mode(key.data(), key.size()).ProcessData(output.data(), input.data(), input.size());
    return output;
}

/// Crypto++ counts big-endian in its own CTR mode, so the counters are made here.
template <class Theirs>
void compare(std::string_view name) {
    const Cipher& cipher = parse_cipher(name);
    const size_t block = cipher.block_bytes;
    for (unsigned seed = 1; seed <= 8; ++seed) {
        const Bytes key = random_bytes(cipher.key_bytes, seed);
        const Bytes iv = random_bytes(block, seed + 100);
        const Bytes plaintext = random_bytes(601 * block, seed + 200);

        Bytes counters;
        for (Bytes counter = iv; counters.size() < plaintext.size();) {
            counters.insert(counters.end(), counter.begin(), counter.end());
            for (uint8_t& byte : counter) {
                if (++byte != 0) break;
            }
        }
        using Ecb = CryptoPP::ECB_Mode<Theirs>;
        const Bytes encrypted = process<typename Ecb::Encryption>(key, plaintext);
        const Bytes decrypted = process<typename Ecb::Decryption>(key, plaintext);
        Bytes streamed = process<typename Ecb::Encryption>(key, counters);
        for (size_t i = 0; i < streamed.size(); ++i) streamed[i] ^= plaintext[i];

        for (const KernelChoice choice : runnable_kernels(cipher)) {
            CAPTURE(name, seed, name_of(choice.kernel), name_of(choice.isa));
            const Engine engine(cipher, choice);
            const RoundKeys keys = engine.expand(key);
            Bytes data = plaintext;
            engine.encrypt_blocks(keys, data);
            CHECK((data == encrypted));
            data = plaintext;
            engine.decrypt_blocks(keys, data);
            CHECK((data == decrypted));
            data = plaintext;
            engine.ctr(keys, iv, 0, data);
            CHECK((data == streamed));
        }
    }
}

}  // namespace

TEST_CASE("SIMON and Speck agree with Crypto++") {
    compare<CryptoPP::SIMON64>("simon64/128");
    compare<CryptoPP::SPECK128>("speck128/128");
    compare<CryptoPP::SPECK128>("speck128/192");
    compare<CryptoPP::SPECK128>("speck128/256");
}
