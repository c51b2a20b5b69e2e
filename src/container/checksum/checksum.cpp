#include "container/checksum/checksum.hpp"

#include <new>

#include <xxhash.h>

#include "core/base/wire.hpp"

namespace simeck {

uint64_t checksum_of(ByteView bytes, uint64_t seed) {
    if (bytes.size() <= KiB) {
        const uint8_t nothing = 0;
        return XXH3_64bits_withSeed(bytes.empty() ? &nothing : bytes.data(), bytes.size(), seed);
    }
    Checksum checksum(seed);
    checksum.add(bytes);
    return checksum.finish();
}

void end_in_checksum(ByteSpan bytes, uint64_t seed) {
    const size_t rest = bytes.size() - sizeof(uint64_t);
    std::ranges::copy(to_wire(checksum_of(bytes.first(rest), seed)), &bytes[rest]);
}

bool ends_in_checksum(ByteView bytes, uint64_t seed) {
    const size_t rest = bytes.size() - sizeof(uint64_t);
    return from_wire<uint64_t>(bytes.subspan(rest)) == checksum_of(bytes.first(rest), seed);
}

Checksum::Checksum(uint64_t seed) {
    static_assert(sizeof(XXH3_state_t) <= sizeof state_);
    XXH3_64bits_reset_withSeed(new (state_.data()) XXH3_state_t{}, seed);
}

void Checksum::add(ByteView bytes) {
    if (bytes.empty()) return;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return add_to_checksum_avx512(state_.data(), bytes.data(), bytes.size());
    if (__builtin_cpu_supports("avx2"))
        return add_to_checksum_avx2(state_.data(), bytes.data(), bytes.size());
#endif
    XXH3_64bits_update(reinterpret_cast<XXH3_state_t*>(state_.data()), bytes.data(), bytes.size());
}

uint64_t Checksum::finish() const {
    return XXH3_64bits_digest(reinterpret_cast<const XXH3_state_t*>(state_.data()));
}

}  // namespace simeck
