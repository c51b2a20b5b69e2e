#pragma once

#include "core/format/attributes.hpp"
#include "core/format/header.hpp"
#include "core/format/packaging.hpp"
#include "core/keys/slots.hpp"

namespace simeck {

/// What a stopped job needs to go on. It holds no unwrapped key.
struct ResumeRecord {
    bool encrypting = false;
    Header header;
    /// A digest of the input's identity and of the part that was asked for.
    Digest fingerprint{};
    /// How many of the job's chunks, in order, are on disk.
    uint64_t chunks_done = 0;
    SlotTable slots;
    /// Encrypting only: what the container's writer needs to go on.
    Bytes writer;
    Packaging packaging;
    Keeping keeping = Keeping::attributes;
    bool keeps_going = false;
    /// The entries that could not be read so far.
    Bytes omissions;

    auto fields() {
        return std::tie(encrypting, header, fingerprint, chunks_done, slots, writer, packaging,
                        keeping, keeps_going, omissions);
    }
    [[nodiscard]] Bytes encode(ByteView file_key) const;

    /// Parses without trusting: the slots lead to the key that is_authentic() needs.
    static ResumeRecord decode(ByteView file);
    [[nodiscard]] static bool is_authentic(ByteView file, ByteView file_key);
};

}  // namespace simeck
