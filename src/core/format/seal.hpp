#pragma once

#include <array>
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
};
static_assert(sizeof(Seal) == 32);

/// Seals as the container stores them.
inline ByteView bytes_of_seals(std::span<const Seal> seals) {
    return {reinterpret_cast<const uint8_t*>(seals.data()), seals.size_bytes()};
}
inline ByteSpan bytes_of_seals(std::span<Seal> seals) {
    return {reinterpret_cast<uint8_t*>(seals.data()), seals.size_bytes()};
}

/// The engine for a container's cipher, or nothing for OpenSSL's AES-GCM.
std::optional<Engine> container_engine(const Cipher& cipher, KernelChoice choice);

/// Seals and opens the chunks of one stream, in place. Each thread needs its own.
class ChunkSealer {
public:
    ChunkSealer(const Header& header, Stream stream, ByteView file_key,
                const std::optional<Engine>& engine);

    /// Draws a new salt each time, so sealing a chunk again never repeats a keystream.
    Seal seal(uint64_t number, ByteSpan chunk, Phases& phases);

    /// False if the tag is wrong: the chunk is then zeroed, never decrypted.
    [[nodiscard]] bool open(uint64_t number, const Seal& seal, ByteSpan chunk, Phases& phases);

    /// The same check, which may leave the chunk as it is.
    [[nodiscard]] bool check(uint64_t number, const Seal& seal, ByteSpan chunk, Phases& phases);

private:
    Secret secrets_for(uint64_t number, const Seal& seal);
    bool has_tag(ByteView secrets, const Seal& seal, ByteView chunk);
    void apply_keystream(ByteView secrets, ByteSpan chunk) const;

    Secret file_key_;
    std::string label_;
    std::optional<Engine> engine_;
    Hkdf hkdf_;
    std::optional<Poly1305> poly1305_;
    std::optional<Aes256Gcm> gcm_;
};

}  // namespace simeck
