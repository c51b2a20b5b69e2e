#include "core/engine.hpp"

#include <openssl/sha.h>

#include <fstream>
#include <sstream>

#include "core/text.hpp"
#include "support/catch.hpp"

using namespace simeck;

namespace {

Bytes unhex(const std::string& hex) {
    Bytes bytes;
    for (size_t i = 0; i < hex.size(); i += 2) bytes.push_back(std::stoi(hex.substr(i, 2), {}, 16));
    return bytes;
}

std::vector<std::vector<std::string>> read_vectors(const std::string& name) {
    std::ifstream file(SIMECK_SOURCE_DIR "/tests/data/" + name);
    std::vector<std::vector<std::string>> rows;
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with('#')) continue;
        const auto fields = split(line, ' ');
        rows.emplace_back(fields.begin(), fields.end());
    }
    REQUIRE(rows.size() >= 8);
    return rows;
}

}  // namespace

TEST_CASE("every kernel gives the designers' vectors") {
    for (const auto& row : read_vectors("blocks.txt")) {
        const Cipher& cipher = parse_cipher(row[0]);
        for (const KernelChoice choice : runnable_kernels(cipher)) {
            CAPTURE(cipher.name, name_of(choice.kernel), name_of(choice.isa));
            const Engine engine(cipher, choice);
            const RoundKeys keys = engine.expand(unhex(row[1]));
            Bytes block = unhex(row[2]);
            engine.encrypt_blocks(keys, block);
            CHECK(to_hex(block) == row[3]);
            engine.decrypt_blocks(keys, block);
            CHECK(to_hex(block) == row[2]);
        }
    }
}

TEST_CASE("every kernel gives the CTR vectors") {
    for (const auto& row : read_vectors("ctr.txt")) {
        const Cipher& cipher = parse_cipher(row[0]);
        Bytes plaintext(std::stoul(row[3]));
        for (size_t i = 0; i < plaintext.size(); ++i) plaintext[i] = i % 251;
        for (const KernelChoice choice : runnable_kernels(cipher)) {
            CAPTURE(cipher.name, name_of(choice.kernel), name_of(choice.isa), row[2]);
            const Engine engine(cipher, choice);
            Bytes data = plaintext;
            engine.ctr(engine.expand(unhex(row[1])), unhex(row[2]), 0, data);
            Bytes digest(SHA256_DIGEST_LENGTH);
            SHA256(data.data(), data.size(), digest.data());
            CHECK(to_hex(digest) == row[4]);
            CHECK(engine.passes_known_answers());
        }
    }
}
