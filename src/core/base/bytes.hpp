#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace simeck {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;
using ByteSpan = std::span<uint8_t>;

/// The bytes that a step reads, and where it writes its result. They start at the same address, or
/// do not overlap.
struct InOut {
    ByteView in;
    ByteSpan out;

    InOut() = default;
    InOut(ByteView input, ByteSpan output) : in(input), out(output) {}
    /// In place.
    template <std::convertible_to<ByteSpan> Memory>
    // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the concept keeps an InOut out.
    InOut(Memory&& both) : in(ByteSpan(both)), out(both) {}

    [[nodiscard]] InOut part(size_t first, size_t count) const {
        return {in.subspan(first, count), out.subspan(first, count)};
    }
    [[nodiscard]] InOut from(size_t first) const { return part(first, in.size() - first); }
};

inline constexpr uint64_t KiB = 1024;
inline constexpr uint64_t MiB = 1024 * KiB;
inline constexpr uint64_t GiB = 1024 * MiB;

inline ByteView bytes_of(std::string_view text) {
    return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(ByteView bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The bytes of a plain value, such as a struct that mirrors a format or an MPI message.
template <class T>
requires std::is_trivially_copyable_v<T> ByteView raw_bytes(const T& value) {
    return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

template <class T>
requires std::is_trivially_copyable_v<T> ByteSpan writable_bytes(T& value) {
    return {reinterpret_cast<uint8_t*>(&value), sizeof value};
}

template <class T>
requires std::is_trivially_copyable_v<T> ByteSpan bytes_of_all(std::vector<T>& values) {
    return {reinterpret_cast<uint8_t*>(values.data()), values.size() * sizeof(T)};
}

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
    return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr uint64_t round_up(uint64_t value, uint64_t step) {
    return divide_up(value, step) * step;
}

}  // namespace simeck
