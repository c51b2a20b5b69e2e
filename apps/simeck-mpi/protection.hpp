#pragma once

// What a container can survive, and where damage lies, in words.

#include "container/layout.hpp"
#include "container/results.hpp"

namespace simeck {

void add_protection(Record& fields, const ContainerLayout& layout);
std::string protection_lines(const ContainerLayout& layout);

/// Some bytes of one of a container's files.
struct FilePlace {
    /// Empty for a container of one file.
    std::string file;
    Range bytes;

    /// Such as "bytes 0 to 511 of the file".
    [[nodiscard]] std::string text() const;
};
/// Splits `addresses` among the files of a set. Only format 3 has a `descriptor`.
std::vector<FilePlace> places_of(Range addresses, const std::optional<Descriptor>& descriptor);

}  // namespace simeck
