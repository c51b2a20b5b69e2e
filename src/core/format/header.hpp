#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "core/base/range.hpp"
#include "core/base/wire.hpp"
#include "core/ciphers/cipher.hpp"
#include "core/crypto/crypto.hpp"

namespace simeck {

inline constexpr std::string_view container_format = "simeck-mpi";
inline constexpr uint32_t newest_container_version = 3;
inline constexpr uint64_t default_chunk_size = 256 * KiB;

inline constexpr uint64_t longest_stream = uint64_t{1} << 62;
inline constexpr uint64_t most_chunks = uint64_t{1} << 32;

enum class Stream { data, index };

inline const char* name_of(Stream stream) {
    return stream == Stream::data ? "data" : "index";
}

/// What a container says about itself. Trust it only after its MAC has been checked.
struct Header {
    const Cipher* cipher = ciphers().data();
    uint64_t chunk_size = default_chunk_size;
    bool is_tree = false;
    uint64_t data_bytes = 0;
    uint64_t index_bytes = 0;
    uint32_t version = newest_container_version;
    bool is_compressed = false;
    /// The hashes of the data's directory and the index's, once those are written.
    std::array<Digest, 2> directories{};

    [[nodiscard]] std::string_view content() const { return is_tree ? "tree" : "file"; }
    [[nodiscard]] std::string_view compression() const { return is_compressed ? "zstd" : "none"; }
    /// A container made from a pipe has no index, nor has one file that an older release stored.
    [[nodiscard]] bool has_index() const { return is_tree || index_bytes > 0; }
    /// The prefix of the header's text, and of the HKDF labels of its MAC key and chunk keys.
    [[nodiscard]] std::string label() const { return "simeck-mpi/" + std::to_string(version); }
    [[nodiscard]] uint64_t bytes(Stream stream) const {
        return stream == Stream::data ? data_bytes : index_bytes;
    }
    [[nodiscard]] const Digest& directory(Stream stream) const {
        return directories.at(static_cast<size_t>(stream));
    }
    [[nodiscard]] uint64_t chunks(Stream stream) const {
        return divide_up(bytes(stream), chunk_size);
    }
    /// The bytes of a stream that a run of its chunks holds.
    [[nodiscard]] Range bytes_of_chunks(Stream stream, Range run) const {
        const uint64_t first = run.first * chunk_size;
        return {first, std::min(run.end() * chunk_size, bytes(stream)) - first};
    }
    /// What its MAC covers.
    [[nodiscard]] std::string text() const;
    [[nodiscard]] Digest mac(ByteView file_key) const;
    auto fields() {
        return std::tie(cipher, chunk_size, is_tree, data_bytes, index_bytes, version,
                        is_compressed, directories);
    }
    void check(const WireReader& wire) const;
    bool operator==(const Header&) const = default;
};

/// A power of two from 4 KiB to 64 MiB.
bool is_chunk_size(uint64_t size);

}  // namespace simeck
