#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/bytes.hpp"
#include "core/base/error.hpp"

namespace simeck {

/// Builds a message of little-endian integers and byte strings.
class WireWriter {
public:
    template <std::integral Integer>
    void put(Integer value) {
        for (size_t i = 0; i < sizeof value; ++i) {
            bytes.push_back(static_cast<uint8_t>(static_cast<uint64_t>(value) >> (8 * i)));
        }
    }
    void put_raw(ByteView raw) { bytes.insert(bytes.end(), raw.begin(), raw.end()); }
    /// A 64-bit length, then the bytes.
    void put_sized(ByteView raw) {
        put<uint64_t>(raw.size());
        put_raw(raw);
    }
    void put_text(std::string_view text) { put_sized(bytes_of(text)); }
    void put_texts(const std::vector<std::string>& texts) {
        put<uint64_t>(texts.size());
        for (const std::string& text : texts) put_text(text);
    }

    Bytes bytes;
};

/// Reads what a WireWriter wrote. A message that ends early is a `damaged` error.
class WireReader {
public:
    /// `subject` names the message in errors, and outlives the reader.
    explicit WireReader(ByteView bytes, std::string_view subject = "an internal message")
        : rest_(bytes), subject_(subject) {}

    template <std::integral Integer>
    Integer take() {
        uint64_t value = 0;
        const ByteView raw = take_raw(sizeof(Integer));
        for (size_t i = 0; i < raw.size(); ++i) value |= uint64_t{raw[i]} << (8 * i);
        return static_cast<Integer>(value);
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
    ByteView take_sized() { return take_raw(take<uint64_t>()); }
    std::string take_text() { return std::string(text_of(take_sized())); }
    std::vector<std::string> take_texts() {
        std::vector<std::string> texts;
        for (auto left = take<uint64_t>(); left > 0; --left) texts.push_back(take_text());
        return texts;
    }

    [[nodiscard]] bool at_end() const { return rest_.empty(); }
    [[noreturn]] void fail(const std::string& reason) const {
        throw Error(ErrorKind::damaged, std::string(subject_) + " is malformed: " + reason);
    }

private:
    ByteView rest_;
    std::string_view subject_;
};

void put(WireWriter& wire, const Error& error);
Error take_error(WireReader& wire);

}  // namespace simeck
