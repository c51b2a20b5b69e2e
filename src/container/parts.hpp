#pragma once

// Checks, with no key, all of a container that is not its data or its parity.

#include "container/layout.hpp"

namespace simeck {

struct PartsReport {
    std::vector<Flaw> flaws;
    /// The parts whose right bytes were found nowhere, such as "key slots".
    std::set<std::string> lost;
    /// A set had lost every key, and got those that it was made with.
    bool took_first_keys = false;

    auto fields() { return std::tie(lost, took_first_keys); }
};

struct PartsCheck {
    const ContainerLayout& layout;
    Sources sources;
    /// If it is set, it gets the right bytes for each flaw that has them.
    Patch patch;
    /// This keeps a volume from being recalled from tape for its spare.
    bool keeps_to_main_file = false;
};
/// It takes only format 3.
PartsReport check_parts(const PartsCheck& check);

/// The damage in every copy, for any format that has a spare.
std::vector<Flaw> find_flaws(const StoredFiles& files, const ContainerLayout& layout,
                             bool keeps_to_main_file = false);

/// The addresses that lie in no section and no cell, and so hold zeros.
std::vector<Range> padding_of(const Descriptor& descriptor);

/// What a volume's two descriptors should be, and where. Its first page is its HDF5 `structure`.
std::array<std::pair<uint64_t, Bytes>, 2> volume_labels(const Descriptor& descriptor, FileId file,
                                                        ByteView structure);
/// Whether all of a volume but its payload is right.
bool has_right_frame(const Readable& volume, const Descriptor& descriptor, FileId file);

}  // namespace simeck
