// Runs messages through the kernels, which see only whole batches and no carries.
#include "core/engine/engine.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/error.hpp"
#include "core/ciphers/table.hpp"
#include "core/kernels/compiler.hpp"
#include "core/kernels/kernel.hpp"

namespace simeck {
namespace {

using kernels::Counter;
using kernels::Routines;

constexpr auto expanders = std::apply(
    []<class... Rows>(const Rows&...) { return std::array{&Rows::expand...}; }, cipher_table);

static_assert(std::apply(
    [](const auto&... row) { return ((row.cipher.rounds <= Schedule::max_rounds) && ...); },
    cipher_table));

uint64_t largest_word(const Cipher& cipher) {
    return ~uint64_t{0} >> (64 - 4 * cipher.block_bytes);
}

Counter read_counter(ByteView iv) {
    Counter counter{};
    const size_t half = iv.size() / 2;
    for (size_t i = 0; i < half; ++i) {
        counter.y |= uint64_t{iv[i]} << 8 * i;
        counter.x |= uint64_t{iv[half + i]} << 8 * i;
    }
    return counter;
}

Counter advance(Counter counter, uint64_t blocks, const Cipher& cipher) {
    const size_t bits = 4 * cipher.block_bytes;
    if (bits == 64) {
        counter.y += blocks;
        counter.x += counter.y < blocks ? 1 : 0;
        return counter;
    }
    const uint64_t whole = (counter.x << bits | counter.y) + blocks;
    return {whole & largest_word(cipher), whole >> bits & largest_word(cipher)};
}

/// Runs a part of one batch, which starts `skipped` bytes in, through a zero-padded copy.
template <class Call>
void run_padded(InOut part, size_t skipped, size_t batch_bytes, Call call) {
    alignas(64) std::array<uint8_t, kernels::max_batch_bytes> batch;
    std::memset(batch.data(), 0, batch_bytes);
    std::memcpy(batch.data() + skipped, part.in.data(), part.in.size());
    call(batch.data());
    std::memcpy(part.out.data(), batch.data() + skipped, part.in.size());
    kernels::forget(batch.data(), batch_bytes);
}

void run_ctr(const Routines& kernel, const Schedule& schedule, Counter counter, size_t block_bytes,
             InOut data) {
    const size_t batch_bytes = kernel.batch_blocks * block_bytes;
    const auto one_batch = [&](uint8_t* batch) { kernel.ctr(schedule, counter, batch, batch, 1); };

    const size_t skipped = kernel.aligned_counter ? counter.y & (kernel.batch_blocks - 1) : 0;
    if (skipped != 0) {
        const size_t size = std::min(data.in.size(), batch_bytes - skipped * block_bytes);
        counter.y -= skipped;
        run_padded(data.part(0, size), skipped * block_bytes, batch_bytes, one_batch);
        counter.y += kernel.batch_blocks;
        data = data.from(size);
    }
    if (const size_t batches = data.in.size() / batch_bytes; batches != 0) {
        kernel.ctr(schedule, counter, data.in.data(), data.out.data(), batches);
        counter.y += batches * kernel.batch_blocks;
        data = data.from(batches * batch_bytes);
    }
    if (!data.in.empty()) run_padded(data, 0, batch_bytes, one_batch);
}

[[noreturn]] void refuse_length(const Cipher& cipher, const char* what, size_t wanted,
                                size_t given) {
    throw Error(ErrorKind::usage, std::string(cipher.name) + " takes " + what + " of " +
                                      std::to_string(wanted) + " bytes, not " +
                                      std::to_string(given));
}

}  // namespace

RoundKeys::~RoundKeys() {
    kernels::forget(&schedule_, sizeof schedule_);
}

const Cipher& Engine::cipher() const {
    return *cipher_;
}

RoundKeys Engine::expand(ByteView key) const {
    return expand_reduced(key, cipher_->rounds);
}

RoundKeys Engine::expand_reduced(ByteView key, unsigned rounds) const {
    if (key.size() != cipher_->key_bytes) {
        refuse_length(*cipher_, "a key", cipher_->key_bytes, key.size());
    }
    if (rounds < 1 || rounds > cipher_->rounds) {
        throw Error(
            ErrorKind::usage,
            std::string(cipher_->name) + " cannot run " + std::to_string(rounds) + " rounds",
            "choose from 1 to " + std::to_string(cipher_->rounds));
    }
    RoundKeys keys;
    keys.schedule_.rounds = rounds;
    expanders[row_](key.data(), keys.schedule_);
    return keys;
}

void Engine::ctr(const RoundKeys& keys, ByteView iv, uint64_t first_block,
                 const InOut& data) const {
    const size_t block_bytes = cipher_->block_bytes;
    if (iv.size() != block_bytes) refuse_length(*cipher_, "an IV", block_bytes, iv.size());

    Counter counter = advance(read_counter(iv), first_block, *cipher_);
    for (size_t done = 0, blocks = divide_up(data.in.size(), block_bytes); blocks != 0;) {
        const uint64_t before_carry =
            std::min<uint64_t>(blocks - 1, largest_word(*cipher_) - counter.y) + 1;
        const Step step = next_step(before_carry, counter.y);
        const size_t size = std::min(data.in.size() - done, step.blocks * block_bytes);
        run_ctr(routines(step.kernel, step.level), keys.schedule_, counter, block_bytes,
                data.part(done, size));
        done += size;
        blocks -= step.blocks;
        counter = advance(counter, step.blocks, *cipher_);
    }
}

void Engine::encrypt_blocks(const RoundKeys& keys, const InOut& blocks) const {
    transform_blocks(keys, blocks, true);
}

void Engine::decrypt_blocks(const RoundKeys& keys, const InOut& blocks) const {
    transform_blocks(keys, blocks, false);
}

void Engine::transform_blocks(const RoundKeys& keys, const InOut& blocks, bool forward) const {
    const size_t block_bytes = cipher_->block_bytes;
    if (blocks.in.size() % block_bytes != 0) {
        refuse_length(*cipher_, "blocks", block_bytes, blocks.in.size() % block_bytes);
    }
    for (size_t done = 0; done < blocks.in.size();) {
        const Step step = next_step((blocks.in.size() - done) / block_bytes, 0);
        const InOut part = blocks.part(done, step.blocks * block_bytes);
        const Routines& kernel = routines(step.kernel, step.level);
        const auto transform = forward ? kernel.encrypt : kernel.decrypt;
        const size_t batch_bytes = kernel.batch_blocks * block_bytes;
        const size_t batches = step.blocks / kernel.batch_blocks;

        if (batches != 0) transform(keys.schedule_, part.in.data(), part.out.data(), batches);
        const InOut tail = part.from(batches * batch_bytes);
        if (!tail.in.empty()) {
            run_padded(tail, 0, batch_bytes,
                       [&](uint8_t* batch) { transform(keys.schedule_, batch, batch, 1); });
        }
        done += part.in.size();
    }
}

}  // namespace simeck
