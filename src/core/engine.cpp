#include "core/engine.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/ciphers/table.hpp"
#include "core/error.hpp"
#include "core/kernels/dispatch.hpp"
#include "core/secret.hpp"
#include "core/text.hpp"

namespace simeck {
namespace {

using kernels::Counter;
using kernels::Routines;

constexpr std::array<std::string_view, 8> kernel_names{"auto",   "scalar", "lanes",  "lanes1",
                                                       "lanes2", "lanes3", "lanes4", "sliced"};
constexpr std::array<std::string_view, 6> isa_names{"auto", "portable", "sse2",
                                                    "avx2", "avx512",   "neon"};

constexpr auto expanders = std::apply(
    []<class... Rows>(const Rows&...) { return std::array{&Rows::expand...}; }, cipher_table);
constexpr auto answers =
    std::apply([](const auto&... row) { return std::array{row.answer...}; }, cipher_table);

size_t parse_name(std::span<const std::string_view> names, std::string_view name,
                  const std::string& what) {
    const auto found = std::find(names.begin(), names.end(), to_lower(trim(name)));
    if (found != names.end()) return found - names.begin();
    throw Error(Exit::usage, "unknown " + what + " " + quote(name),
                "choose from " + join({names.begin(), names.end()}, ", "));
}

Bytes from_hex(std::string_view hex) {
    const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    Bytes bytes;
    for (size_t i = 0; i < hex.size(); i += 2)
        bytes.push_back(digit(hex[i]) << 4 | digit(hex[i + 1]));
    return bytes;
}

Counter advance(Counter counter, uint64_t blocks, unsigned word_bits) {
    if (word_bits == 64) {
        counter.y += blocks;
        counter.x += counter.y < blocks ? 1 : 0;
        return counter;
    }
    const uint64_t mask = (uint64_t{1} << word_bits) - 1;
    const uint64_t whole = (counter.x << word_bits | counter.y) + blocks;
    return {whole & mask, whole >> word_bits & mask};
}

}  // namespace

std::string_view name_of(Kernel kernel) {
    return kernel_names.at(static_cast<size_t>(kernel));
}
std::string_view name_of(Isa isa) {
    return isa_names.at(static_cast<size_t>(isa));
}
Kernel parse_kernel(std::string_view name) {
    return static_cast<Kernel>(parse_name(kernel_names, name, "kernel"));
}
Isa parse_isa(std::string_view name) {
    return static_cast<Isa>(parse_name(isa_names, name, "instruction set"));
}

std::vector<KernelChoice> runnable_kernels(const Cipher& cipher) {
    if (cipher.is_aead()) return {};
    return {{Kernel::scalar, Isa::portable}};
}

void require_isa(Isa isa) {
    if (isa == Isa::automatic || isa == Isa::portable) return;
    throw Error(Exit::usage, "this build has no " + std::string(name_of(isa)) + " kernels",
                "use --isa auto");
}

RoundKeys::~RoundKeys() {
    wipe(&schedule_, sizeof schedule_);
}

Engine::Engine(const Cipher& cipher, KernelChoice choice)
    : cipher_(&parse_cipher(cipher.name)),
      row_(cipher_ - ciphers().data()),
      choice_{Kernel::scalar, Isa::portable} {
    if (cipher.is_aead())
        throw Error(Exit::usage, std::string(cipher.name) + " works only in containers",
                    "choose another --cipher");
    require_isa(choice.isa);
    if (choice.kernel != Kernel::automatic && choice.kernel != Kernel::scalar) {
        throw Error(Exit::usage,
                    "this build has no " + std::string(name_of(choice.kernel)) + " kernel",
                    "use --kernel auto");
    }
}

const Cipher& Engine::cipher() const {
    return *cipher_;
}
KernelChoice Engine::choice_for(size_t /*bytes*/) const {
    return choice_;
}
Engine Engine::witness() const {
    return *this;
}

RoundKeys Engine::expand(ByteView key) const {
    return expand_reduced(key, cipher_->rounds);
}

RoundKeys Engine::expand_reduced(ByteView key, unsigned rounds) const {
    if (key.size() != cipher_->key_bytes || rounds < 1 || rounds > cipher_->rounds) {
        throw Error(Exit::usage, "wrong key length or number of rounds");
    }
    RoundKeys keys;
    keys.schedule_.rounds = rounds;
    expanders[row_](key.data(), keys.schedule_);
    return keys;
}

void Engine::ctr(const RoundKeys& keys, ByteView iv, uint64_t first_block, ByteSpan data) const {
    const size_t size = cipher_->block_bytes;
    if (iv.size() != size) throw Error(Exit::usage, "wrong IV length");
    Counter counter{};
    std::memcpy(&counter.y, iv.data(), size / 2);
    std::memcpy(&counter.x, iv.data() + size / 2, size / 2);
    counter = advance(counter, first_block, 4 * size);
    for (size_t at = 0; at < data.size(); at += size) {
        uint8_t block[16]{};
        kernels::scalar_kernel(row_).ctr(keys.schedule_, counter, block, 1);
        for (size_t i = 0; i < size && at + i < data.size(); ++i) data[at + i] ^= block[i];
        counter = advance(counter, 1, 4 * size);
    }
}

void Engine::encrypt_blocks(const RoundKeys& keys, ByteSpan blocks) const {
    kernels::scalar_kernel(row_).encrypt(keys.schedule_, blocks.data(),
                                         blocks.size() / cipher_->block_bytes);
}

void Engine::decrypt_blocks(const RoundKeys& keys, ByteSpan blocks) const {
    kernels::scalar_kernel(row_).decrypt(keys.schedule_, blocks.data(),
                                         blocks.size() / cipher_->block_bytes);
}

bool Engine::passes_known_answers() const {
    Bytes block = from_hex(answers[row_].plaintext);
    encrypt_blocks(expand(from_hex(answers[row_].key)), block);
    return block == from_hex(answers[row_].ciphertext);
}

}  // namespace simeck
