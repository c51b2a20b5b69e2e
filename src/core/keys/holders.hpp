#pragma once

// A slot's note says who its holder is. Only whoever has the file key can read or write one.

#include "core/keys/key.hpp"
#include "core/keys/tool.hpp"

namespace simeck {

struct Holder {
    std::string name;
    /// It is empty for a key file, a passphrase or a plugin's identity.
    Bytes public_key;
};

/// A slot with its note.
Slot make_slot(const Recipient& key, ByteView file_key);

/// It is empty for a slot with no note, or with one that is not authentic.
Holder holder_of(const Slot& slot, ByteView file_key);

/// The public key with which this slot's holder can get a slot in another container. It is null
/// unless the note holds the key that the slot names.
Credential recipient_in(const Slot& slot, ByteView file_key, const RunTool& run);

}  // namespace simeck
