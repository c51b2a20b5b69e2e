#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <variant>

#include "core/base/bytes.hpp"
#include "core/base/error.hpp"

namespace simeck {

// A message is described once, by its type. These can be put and taken:
//
// - integers, enums and doubles, which are little-endian;
// - strings, standard containers, arrays, optionals, variants, pairs and tuples of such types;
// - a struct that lists its members, as in `auto fields() { return std::tie(a, b); }`. If it has
//   `void check(const WireReader&) const`, that judges each value that is taken;
// - a pointer into a table of things with a `name`, whose type has a static `named()`.
//
// A count never takes memory before its elements have been read, so a message may be hostile.

template <class T, template <class...> class Template>
inline constexpr bool is_instance_of = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance_of<Template<Arguments...>, Template> = true;

template <class T>
concept ListsFields = requires(T value) {
    value.fields();
};
template <class T>
concept TupleLike = is_instance_of<T, std::pair> || is_instance_of<T, std::tuple>;
template <class T>
concept ByteString = std::ranges::contiguous_range<T> && sizeof(std::ranges::range_value_t<T>) == 1;
template <class T>
concept FixedSize = requires {
    std::tuple_size<T>::value;
};

/// Builds a message.
class WireWriter {
public:
    template <class... Values>
    requires(sizeof...(Values) > 1) void put(const Values&... values) { (put(values), ...); }

    template <class T>
    void put(const T& value) {
        if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            for (size_t i = 0; i < sizeof value; ++i)
                bytes.push_back(static_cast<uint8_t>(static_cast<uint64_t>(value) >> (8 * i)));
        } else if constexpr (std::is_same_v<T, double>) {
            put(std::bit_cast<uint64_t>(value));
        } else if constexpr (std::is_pointer_v<T>) {
            put(value->name);
        } else if constexpr (ListsFields<T>) {
            put(const_cast<T&>(value).fields());
        } else if constexpr (TupleLike<T>) {
            std::apply([&](const auto&... parts) { (put(parts), ...); }, value);
        } else if constexpr (is_instance_of<T, std::optional>) {
            put(value.has_value());
            if (value) put(*value);
        } else if constexpr (is_instance_of<T, std::variant>) {
            put(static_cast<uint8_t>(value.index()));
            std::visit([&](const auto& held) { put(held); }, value);
        } else {
            if constexpr (!FixedSize<T>) put<uint64_t>(value.size());
            if constexpr (ByteString<T>) {
                put_raw({reinterpret_cast<const uint8_t*>(value.data()), value.size()});
            } else {
                for (const auto& each : value) put<typename T::value_type>(each);
            }
        }
    }
    void put_raw(ByteView raw) { bytes.insert(bytes.end(), raw.begin(), raw.end()); }

    Bytes bytes;
};

/// Reads what a WireWriter wrote. A message that ends early is a `damaged` error.
class WireReader {
public:
    /// `subject` names the message in errors, and outlives the reader.
    explicit WireReader(ByteView bytes, std::string_view subject = "an internal message")
        : rest_(bytes), subject_(subject) {}

    template <class T>
    T take() {
        T value{};
        fill(value);
        return value;
    }
    template <class... Values>
    void take_all(Values&... values) {
        (fill(values), ...);
    }
    ByteView take_raw(uint64_t size) {
        if (size > rest_.size()) fail("it ends too early");
        const ByteView raw = rest_.first(size);
        rest_ = rest_.subspan(size);
        return raw;
    }
    void take_into(ByteSpan out) {
        const ByteView raw = take_raw(out.size());
        std::copy(raw.begin(), raw.end(), out.begin());
    }

    [[nodiscard]] bool at_end() const { return rest_.empty(); }
    [[noreturn]] void fail(const std::string& reason) const {
        throw Error(ErrorKind::damaged, std::string(subject_) + " is malformed: " + reason);
    }

private:
    template <class T>
    void fill(T& value) {
        if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            uint64_t number = 0;
            const ByteView raw = take_raw(sizeof value);
            for (size_t i = 0; i < raw.size(); ++i) number |= uint64_t{raw[i]} << (8 * i);
            value = static_cast<T>(number);
        } else if constexpr (std::is_same_v<T, double>) {
            value = std::bit_cast<double>(take<uint64_t>());
        } else if constexpr (std::is_pointer_v<T>) {
            value = &std::remove_pointer_t<T>::named(take<std::string_view>());
        } else if constexpr (ListsFields<T>) {
            auto fields = value.fields();
            fill(fields);
            if constexpr (requires { value.check(*this); }) value.check(*this);
        } else if constexpr (TupleLike<T>) {
            std::apply([&](auto&... parts) { (fill(parts), ...); }, value);
        } else if constexpr (is_instance_of<T, std::optional>) {
            if (take<bool>()) fill(value.emplace());
        } else if constexpr (is_instance_of<T, std::variant>) {
            fill_variant(value, take<uint8_t>());
        } else if constexpr (FixedSize<T>) {
            for (auto& each : value) fill(each);
        } else if constexpr (ByteString<T>) {
            // A view points into the message.
            const ByteView raw = take_raw(take<uint64_t>());
            const auto* first = reinterpret_cast<const typename T::value_type*>(raw.data());
            value = T(first, first + raw.size());
        } else if constexpr (is_instance_of<T, std::map>) {
            for (auto left = take<uint64_t>(); left > 0; --left)
                fill(value[take<typename T::key_type>()]);
        } else {
            for (auto left = take<uint64_t>(); left > 0; --left)
                value.insert(value.end(), take<typename T::value_type>());
        }
    }

    template <size_t Index = 0, class Variant>
    void fill_variant(Variant& value, size_t index) {
        if constexpr (Index == std::variant_size_v<Variant>) {
            fail("a value is of an unknown kind");
        } else {
            index == Index ? fill(value.template emplace<Index>())
                           : fill_variant<Index + 1>(value, index);
        }
    }

    ByteView rest_;
    std::string_view subject_;
};

template <class... Values>
Bytes to_wire(const Values&... values) {
    WireWriter wire;
    wire.put(values...);
    return std::move(wire.bytes);
}

template <class T>
T from_wire(ByteView message) {
    return WireReader(message).take<T>();
}

}  // namespace simeck
