#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "core/base/phases.hpp"
#include "core/crypto/crypto.hpp"
#include "core/engine/engine.hpp"
#include "core/format/header.hpp"

namespace simeck {

/// What the container keeps beside each chunk.
struct Seal {
    std::array<uint8_t, 16> salt{};
    Tag tag{};

    bool operator==(const Seal&) const = default;
};
static_assert(sizeof(Seal) == 32);

/// The values are those of the chunk table. Version 1 has only the first.
enum class Encoding : uint8_t { plain, zstd, zeros, shuffle2, shuffle4, shuffle8 };

/// Whether the stored bytes are a Zstandard frame, of the plaintext as it is or shuffled.
constexpr bool is_zstd_frame(Encoding encoding) {
    return encoding == Encoding::zstd ||
           (encoding >= Encoding::shuffle2 && encoding <= Encoding::shuffle8);
}

/// How one chunk is stored. It travels between the ranks as it is.
struct ChunkRecord {
    Seal seal;
    uint64_t offset = 0;
    uint64_t checksum = 0;
    uint32_t size = 0;
    Encoding encoding = Encoding::plain;
    bool damaged = false;
    /// The SHA-256 of its stored bytes, where a signature is made or checked and it has any.
    Digest hash{};
    bool operator==(const ChunkRecord&) const = default;
};

/// The engine for a container's cipher, or nothing for OpenSSL's AES-GCM.
std::optional<Engine> container_engine(const Cipher& cipher, KernelChoice choice);

/// Seals and opens the chunks of one stream. Each thread needs its own.
class ChunkSealer {
public:
    ChunkSealer(const Header& header, Stream stream, ByteView file_key,
                const std::optional<Engine>& engine);

    /// Draws a new salt each time, so sealing a chunk again never repeats a keystream. `on_strip`
    /// gets the ciphertext a strip at a time, while that is still in the cache.
    Seal seal(uint64_t number, InOut chunk, Phases& phases, Encoding encoding = Encoding::plain,
              const std::function<void(ByteView)>& on_strip = {});

    /// False if the tag is wrong: the output is then zeroed. Zeros with an empty seal are a hole
    /// that the table's directory has proved, and no stored row may have one.
    [[nodiscard]] bool open(uint64_t number, const Seal& seal, InOut chunk, Phases& phases,
                            Encoding encoding = Encoding::plain);

    /// Checks the tag as open() does, but may leave anything in the output.
    [[nodiscard]] bool check(uint64_t number, const Seal& seal, InOut chunk, Phases& phases,
                             Encoding encoding = Encoding::plain);

private:
    [[nodiscard]] std::string text_for(uint64_t number, Encoding encoding) const;
    Seal seal_of_zeros(uint64_t number);
    Secret secrets_for(uint64_t number, const Seal& seal, Encoding encoding);
    bool has_tag(ByteView secrets, const Seal& seal, ByteView chunk);

    Secret file_key_;
    std::string label_;
    bool names_encoding_;
    std::optional<Engine> engine_;
    Hkdf hkdf_;
    std::optional<Hmac> zeros_mac_;
    std::optional<Poly1305> poly1305_;
    std::optional<Aes256Gcm> gcm_;
};

}  // namespace simeck
