#include <fstream>
#include <sstream>
#include <stdexcept>

#include <simeck/simeck.hpp>

#include "core/engine/engine.hpp"
#include "support/catch.hpp"

using simeck::BlockCipher;
using simeck::Bytes;

namespace {

Bytes from_hex(const std::string& hex) {
    Bytes bytes;
    for (size_t i = 0; i < hex.size(); i += 2) {
        bytes.push_back(static_cast<uint8_t>(std::stoi(hex.substr(i, 2), nullptr, 16)));
    }
    return bytes;
}

}  // namespace

TEST_CASE("the public interface gives the published vectors") {
    std::ifstream file(SIMECK_SOURCE_DIR "/tests/data/blocks.txt");
    size_t vectors = 0;
    for (std::string line; std::getline(file, line);) {
        if (line.empty() || line.starts_with('#')) continue;
        std::string name, key, plaintext, ciphertext;
        std::istringstream(line) >> name >> key >> plaintext >> ciphertext;
        INFO(name);
        Bytes block = from_hex(plaintext);
        CHECK(BlockCipher::block_size(name) == block.size());
        CHECK(BlockCipher::key_size(name) == from_hex(key).size());
        const BlockCipher cipher(name, from_hex(key));
        cipher.encrypt_blocks(block);
        CHECK(block == from_hex(ciphertext));
        cipher.decrypt_blocks(block);
        CHECK(block == from_hex(plaintext));
        ++vectors;
    }
    CHECK(vectors >= 8);
}

TEST_CASE("counter mode may start and stop at any byte") {
    REQUIRE(BlockCipher::names().size() == simeck::ciphers().size() - 1);
    for (const std::string& name : BlockCipher::names()) {
        INFO(name);
        const Bytes key(BlockCipher::key_size(name), 7);
        const Bytes iv(BlockCipher::block_size(name), 0xfd);
        const simeck::Engine engine(simeck::parse_cipher(name), {simeck::Kernel::scalar});
        Bytes whole(6000, 1);
        engine.ctr(engine.expand(key), iv, 0, whole);

        const BlockCipher cipher(name, key);
        Bytes pieces(whole.size(), 1);
        for (size_t offset = 0, size = 0; offset < pieces.size(); offset += size++) {
            size = std::min(size, pieces.size() - offset);
            cipher.ctr(iv, offset, std::span(pieces).subspan(offset, size));
        }
        CHECK(pieces == whole);
    }
}

TEST_CASE("the public interface refuses wrong arguments and leaves the data alone") {
    const Bytes key(8);
    const Bytes iv(4);
    CHECK_THROWS_AS(BlockCipher("des", key), std::invalid_argument);
    CHECK_THROWS_AS(BlockCipher("aes-256-gcm", Bytes(32)), std::invalid_argument);
    CHECK_THROWS_AS(BlockCipher("simeck64/128", key), std::invalid_argument);
    CHECK(BlockCipher::is_weak("SIMECK32_64"));
    CHECK_FALSE(BlockCipher::is_weak("simeck64/128"));

    const BlockCipher cipher("simeck32/64", key);
    const uint64_t period = uint64_t{4} << 32;
    Bytes data(6);
    CHECK_THROWS_AS(cipher.ctr(key, 1, data), std::invalid_argument);
    CHECK_THROWS_AS(cipher.encrypt_blocks(data), std::invalid_argument);
    CHECK_THROWS_AS(cipher.ctr(iv, period - 5, data), std::invalid_argument);
    CHECK_THROWS_AS(cipher.ctr(iv, UINT64_MAX, data), std::invalid_argument);
    CHECK(data == Bytes(6));
    CHECK_NOTHROW(cipher.ctr(iv, period - 6, data));
}
