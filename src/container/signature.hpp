#pragma once

// A holder can forge tags, so a signature rests on hashes alone. It covers the header, and through
// that the tables. It also covers a hash of each page of the chunks' hashes, and each index
// chunk's.

#include <functional>

#include "container/pages.hpp"

namespace simeck {

/// The length of the hashes for a table of this length. They lie in the order of their rows, so
/// this also turns a position in the table into one among the hashes.
constexpr uint64_t hash_bytes_for(uint64_t table_bytes) {
    return table_bytes / table_row_bytes * sizeof(Digest);
}

/// What a container's signature section holds.
struct Signature {
    /// As ssh-keygen wrote it.
    std::string text;
    /// The hash of the chunks' hashes, for each stored page of the data's table.
    std::vector<Digest> pages;
    std::vector<Digest> index_chunks;

    static uint64_t bytes_for(const Header& header, uint64_t data_table_bytes);
    /// Throws a usage error if a signature could not cover so many chunks.
    static void require_room(const Header& header);
    /// From whichever copy is whole, or the parity. Nothing if it has none, or that is lost.
    static std::optional<Signature> read(Recovery& recovery, const Descriptor& descriptor);

    /// What is signed.
    [[nodiscard]] std::string message(const Descriptor& descriptor) const;
    [[nodiscard]] Bytes encode() const;
    [[nodiscard]] Proof proof_of_hashes(size_t place) const;

    auto fields() { return std::tie(text, pages, index_chunks); }
    bool operator==(const Signature&) const = default;
};

/// Throws unless the signer is one who is trusted.
using SignatureCheck =
    std::function<void(const std::string& message, const std::string& signature)>;

}  // namespace simeck
