#pragma once

#include <random>

#include "core/base/bytes.hpp"

inline simeck::Bytes random_bytes(size_t size, unsigned seed) {
    std::minstd_rand generator(seed);
    simeck::Bytes bytes(size);
    for (uint8_t& byte : bytes) byte = generator() >> 8;
    return bytes;
}
