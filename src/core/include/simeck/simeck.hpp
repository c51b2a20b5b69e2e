#pragma once

// The public interface of simeck::core. It may grow, and nothing in it changes.
// It includes no other header of the project, and shows the layout of no internal type.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace simeck {
inline namespace v1 {

/// A block cipher under one key, run by the fastest kernels that this CPU has.
///
/// It authenticates nothing. A wrong argument throws std::invalid_argument and leaves the data as
/// it was. Threads may share one object. Copies share the expanded key, and the last one wipes it.
class BlockCipher {
public:
    /// Every cipher, the weak ones too.
    static std::vector<std::string> names();
    /// In bytes. A name ignores case, and takes '/', '-' or '_'.
    static std::size_t key_size(std::string_view name);
    static std::size_t block_size(std::string_view name);
    /// Whether the cipher is unfit to protect data.
    static bool is_weak(std::string_view name);

    BlockCipher(std::string_view name, std::span<const std::uint8_t> key);
    // No move, so that no object is ever left without a key.
    BlockCipher(const BlockCipher& other);
    BlockCipher& operator=(const BlockCipher& other);
    ~BlockCipher();

    /// Encrypts or decrypts, in counter mode, the part of a message that starts `offset` bytes in.
    /// `iv` is the first counter block. No two messages under one key may share a counter value.
    void ctr(std::span<const std::uint8_t> iv, std::uint64_t offset,
             std::span<std::uint8_t> data) const;

    /// The bare cipher on a whole number of blocks, for building other modes.
    void encrypt_blocks(std::span<std::uint8_t> blocks) const;
    void decrypt_blocks(std::span<std::uint8_t> blocks) const;

private:
    struct State;
    std::shared_ptr<const State> state_;
};

}  // namespace v1
}  // namespace simeck
