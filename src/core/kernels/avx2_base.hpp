#pragma once

#include <immintrin.h>

#include "core/kernels/vector.hpp"

namespace simeck::kernels {

/// For the ISAs that include AVX2. A byte shuffle looks up a row of 16 entries, and gives zero for
/// an index with its top bit set, so 16 of them make up an S-box.
struct Avx2Base : IsaDefaults {
    static constexpr bool shuffles_bytes = true;
    static constexpr bool substitutes = true;

    template <class V>
    SIMECK_INLINE static V substitute(V bytes, const uint8_t* sbox) {
        for (size_t at = 0; at < sizeof bytes; at += sizeof(__m256i)) {
            auto* part = reinterpret_cast<__m256i*>(reinterpret_cast<uint8_t*>(&bytes) + at);
            __m256i index = _mm256_loadu_si256(part);
            __m256i found = _mm256_setzero_si256();
#pragma GCC unroll 4
            for (size_t row = 0; row < 256; row += 16) {
                const __m256i entries = _mm256_broadcastsi128_si256(
                    _mm_loadu_si128(reinterpret_cast<const __m128i*>(sbox + row)));
                found |=
                    _mm256_shuffle_epi8(entries, _mm256_adds_epu8(index, _mm256_set1_epi8(0x70)));
                index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
            }
            _mm256_storeu_si256(part, found);
        }
        return bytes;
    }
};

}  // namespace simeck::kernels
