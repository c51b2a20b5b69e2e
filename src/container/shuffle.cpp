#include "container/shuffle.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace simeck {
namespace {

// Compilers vectorise loops of a fixed length and a stride of two at -O2, on any processor. So the
// work goes a tile at a time, and elements of 4 or 8 bytes take that step two or three times.
constexpr size_t tile_bytes = 512;
constexpr size_t half_tile = tile_bytes / 2;
using Tile = std::array<uint8_t, tile_bytes>;

void split_even_from_odd(const uint8_t* __restrict in, uint8_t* __restrict out) {
    for (size_t i = 0; i < half_tile; ++i) {
        out[i] = in[2 * i];
        out[half_tile + i] = in[2 * i + 1];
    }
}

void interleave_halves(const uint8_t* __restrict in, uint8_t* __restrict out) {
    for (size_t i = 0; i < half_tile; ++i) {
        out[2 * i] = in[i];
        out[2 * i + 1] = in[half_tile + i];
    }
}

template <size_t width>
void shuffle_elements(const uint8_t* in, uint8_t* out, size_t count) {
    constexpr size_t per_tile = tile_bytes / width;
    Tile a;
    Tile b;
    size_t i = 0;
    for (; i + per_tile <= count; i += per_tile) {
        split_even_from_odd(in + i * width, a.data());
        if constexpr (width >= 4) split_even_from_odd(a.data(), b.data());
        if constexpr (width == 8) split_even_from_odd(b.data(), a.data());
        const Tile& lanes = width == 4 ? b : a;
        for (size_t j = 0; j < width; ++j)
            std::memcpy(out + j * count + i, &lanes[j * per_tile], per_tile);
    }
    for (; i < count; ++i) {
        for (size_t j = 0; j < width; ++j) out[j * count + i] = in[i * width + j];
    }
}

template <size_t width>
void unshuffle_elements(const uint8_t* in, uint8_t* out, size_t count) {
    constexpr size_t per_tile = tile_bytes / width;
    Tile a;
    Tile b;
    size_t i = 0;
    for (; i + per_tile <= count; i += per_tile) {
        Tile& lanes = width == 4 ? b : a;
        for (size_t j = 0; j < width; ++j)
            std::memcpy(&lanes[j * per_tile], in + j * count + i, per_tile);
        if constexpr (width == 8) interleave_halves(a.data(), b.data());
        if constexpr (width >= 4) interleave_halves(b.data(), a.data());
        interleave_halves(a.data(), out + i * width);
    }
    for (; i < count; ++i) {
        for (size_t j = 0; j < width; ++j) out[i * width + j] = in[j * count + i];
    }
}

void copy_remainder(size_t width, ByteView in, ByteSpan out) {
    std::ranges::copy(in.last(in.size() % width), out.last(in.size() % width).begin());
}

}  // namespace

void shuffle(size_t width, ByteView in, ByteSpan out) {
    if (width == 2) shuffle_elements<2>(in.data(), out.data(), in.size() / 2);
    if (width == 4) shuffle_elements<4>(in.data(), out.data(), in.size() / 4);
    if (width == 8) shuffle_elements<8>(in.data(), out.data(), in.size() / 8);
    copy_remainder(width, in, out);
}

void unshuffle(size_t width, ByteView in, ByteSpan out) {
    if (width == 2) unshuffle_elements<2>(in.data(), out.data(), in.size() / 2);
    if (width == 4) unshuffle_elements<4>(in.data(), out.data(), in.size() / 4);
    if (width == 8) unshuffle_elements<8>(in.data(), out.data(), in.size() / 8);
    copy_remainder(width, in, out);
}

/// Neighbouring numbers tend to share their high bytes, so fewer bytes differ at the distance of
/// one element than at any shorter one. Text and noise have no such distance.
size_t guess_element_width(ByteView bytes) {
    constexpr size_t pieces = 128;
    constexpr size_t piece_bytes = 32;
    constexpr size_t widest = 8;
    if (bytes.size() < pieces * piece_bytes) return 1;
    const size_t step = (bytes.size() - piece_bytes - widest) / pieces;
    const auto differing_at = [&](size_t distance) {
        int sum = 0;
        for (size_t piece = 0; piece < pieces; ++piece) {
            const uint8_t* first = &bytes[piece * step];
            uint8_t count = 0;
            for (size_t i = 0; i < piece_bytes; ++i) count += first[i] != first[i + distance];
            sum += count;
        }
        return sum;
    };
    size_t guess = 1;
    int fewest = differing_at(1);
    int largest_drop = 0;
    for (size_t width = 2; width <= widest; width *= 2) {
        const int drop = fewest - differing_at(width);
        // Even random floats pass this bar, through their sign and exponent.
        if (drop > std::max(largest_drop, fewest / 32)) {
            guess = width;
            largest_drop = drop;
        }
        fewest -= std::max(drop, 0);
    }
    return guess;
}

}  // namespace simeck
