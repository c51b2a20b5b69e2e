// Encrypts a message in counter mode, and then decrypts a part of it alone.
#include <array>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include <simeck/simeck.hpp>

int main() {
    // Fixed, so that the output can be checked. A real key is random and secret, and a real IV
    // keeps each message's counters apart from those of every other.
    const std::array<std::uint8_t, 16> key = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const std::array<std::uint8_t, 8> iv = {};
    const simeck::BlockCipher cipher("simeck64/128", key);

    const std::string message = "sensor 7 reads 21.5 C";
    std::vector<std::uint8_t> data(message.begin(), message.end());
    cipher.ctr(iv, 0, data);
    for (const std::uint8_t byte : data) std::printf("%02x", byte);

    const std::size_t offset = message.find("21.5");
    const std::span<std::uint8_t> part = std::span(data).subspan(offset);
    cipher.ctr(iv, offset, part);
    std::printf("\n%s\n", std::string(part.begin(), part.end()).c_str());
}
