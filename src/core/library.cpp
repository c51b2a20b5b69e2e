// The public header, in terms of Engine.
#include <algorithm>
#include <stdexcept>

#include "core/base/error.hpp"
#include "core/base/secret.hpp"
#include "core/base/text.hpp"
#include "core/engine/engine.hpp"
#include "core/include/simeck/simeck.hpp"

namespace simeck {
namespace {

/// Error is internal, so callers get a standard exception.
template <class Call>
auto translated(Call call) {
    try {
        return call();
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::usage) throw std::runtime_error(error.what());
        throw std::invalid_argument(error.what());
    }
}

const Cipher& block_cipher(std::string_view name) {
    try {
        if (const Cipher& cipher = parse_cipher(name); !cipher.is_aead()) return cipher;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its list of names has AES-GCM too
    }
    throw std::invalid_argument(quote(name) + " is not one of " + join(BlockCipher::names(), ", "));
}

/// The length at which the keystream would repeat, as far as an offset can count.
uint64_t longest_message(const Cipher& cipher) {
    const uint64_t size = cipher.block_bytes;
    return size < sizeof(uint64_t) ? size << 8 * size : UINT64_MAX;
}

}  // namespace

struct BlockCipher::State {
    State(const Cipher& cipher, ByteView key) : engine(cipher), keys(engine.expand(key)) {}
    Engine engine;
    RoundKeys keys;
};

std::vector<std::string> BlockCipher::names() {
    std::vector<std::string> names;
    for (const Cipher& cipher : ciphers()) {
        if (!cipher.is_aead()) names.emplace_back(cipher.name);
    }
    return names;
}

size_t BlockCipher::key_size(std::string_view name) {
    return block_cipher(name).key_bytes;
}

size_t BlockCipher::block_size(std::string_view name) {
    return block_cipher(name).block_bytes;
}

bool BlockCipher::is_weak(std::string_view name) {
    return block_cipher(name).is_weak();
}

BlockCipher::BlockCipher(std::string_view name, ByteView key)
    : state_(translated([&] { return std::make_shared<const State>(block_cipher(name), key); })) {}

BlockCipher::BlockCipher(const BlockCipher& other) = default;
BlockCipher& BlockCipher::operator=(const BlockCipher& other) = default;
BlockCipher::~BlockCipher() = default;

void BlockCipher::ctr(ByteView iv, uint64_t offset, ByteSpan data) const {
    const Cipher& cipher = state_->engine.cipher();
    if (const uint64_t limit = longest_message(cipher);
        offset > limit || data.size() > limit - offset) {
        throw std::invalid_argument("a message under " + std::string(cipher.name) +
                                    " has at most " + std::to_string(limit) + " bytes");
    }
    translated([&] {
        uint64_t block = offset / cipher.block_bytes;
        if (const size_t skipped = offset % cipher.block_bytes; skipped != 0) {
            Secret keystream(cipher.block_bytes);
            state_->engine.ctr(state_->keys, iv, block++, keystream);
            const size_t size = std::min(data.size(), cipher.block_bytes - skipped);
            for (size_t i = 0; i < size; ++i) data[i] ^= keystream[skipped + i];
            data = data.subspan(size);
        }
        state_->engine.ctr(state_->keys, iv, block, data);
    });
}

void BlockCipher::encrypt_blocks(ByteSpan blocks) const {
    translated([&] { state_->engine.encrypt_blocks(state_->keys, blocks); });
}

void BlockCipher::decrypt_blocks(ByteSpan blocks) const {
    translated([&] { state_->engine.decrypt_blocks(state_->keys, blocks); });
}

}  // namespace simeck
