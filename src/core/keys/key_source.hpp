#pragma once

#include "core/keys/tool.hpp"

namespace simeck {

inline constexpr const char* copy_again_advice = "copy it again from its source";

/// What reading a key may take, besides its text.
struct KeyAids {
    /// Gives the passphrase of a protected key. It is empty where none can be had.
    std::function<Secret()> passphrase;
    RunTool run = [](const ToolCall& call) -> ToolResult {
        throw Error(ErrorKind::usage, "a key that needs " + call.words[0] + " cannot be used here");
    };
};

/// One key's place in a file, for the parsers of each kind. They throw usage errors, and no error
/// shows a secret.
struct KeySource {
    /// Such as "line 3 of 'team.pub'".
    std::string place;
    /// The holder's name, unless the key has a comment.
    std::string holder;
    const KeyAids& aids;

    [[nodiscard]] Error refusal(const std::string& fault, const std::string& advice,
                                Cure cure = Cure::none) const {
        return {ErrorKind::usage, place + " " + fault, advice, cure};
    }
    [[nodiscard]] Secret passphrase() const {
        if (!aids.passphrase) throw refusal("holds a protected key", "", Cure::unlock_key_file);
        return aids.passphrase();
    }
    [[nodiscard]] Error wrong_passphrase() const {
        return refusal("holds a protected key, which that passphrase does not open", "",
                       Cure::unlock_key_file);
    }
    /// The holder's name for a key that has this comment.
    [[nodiscard]] std::string name_with(std::string_view comment) const;
};

/// The holder's name that a key file's path gives. It is empty for a pipe.
std::string holder_of_file(const std::string& path);

/// Takes a field that follows its length in so many big-endian bytes, as SSH and Crypt4GH write
/// them. Nothing if the bytes end first.
std::optional<ByteView> take_field(ByteView& bytes, size_t length_bytes);
uint64_t from_big_endian(ByteView bytes);

/// The bytes between the first and last lines of a PEM block.
Secret body_of_block(std::string_view block);

}  // namespace simeck
