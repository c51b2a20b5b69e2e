#pragma once

// HDF5 writes only a file's structure, at its start. That names the bytes which the ranks have put
// after it.
//
// These functions are built in two ways. The program calls HDF5 itself, in hdf5/structure.cpp. The
// public library must not load HDF5, so library/structure.cpp has simeck-parse call it.

#include <string>

#include "container/descriptor.hpp"
#include "container/results.hpp"

namespace simeck {

/// Every dataset that may hold a part of a container.
inline constexpr std::array area_names = {"descriptor", "keys",   "format", "tables",      "data",
                                          "spare",      "parity", "middle", "more_parity", "end"};

/// The headers of the root and of every area take less than this.
inline constexpr uint64_t bare_structure_bytes = 5 * KiB;

/// A dataset that reaches from `offset` to the next one, or to the file's end.
struct Area {
    std::string name;
    uint64_t offset = 0;

    auto fields() { return std::tie(name, offset); }
};

/// Makes a new HDF5 file that says only that it is a container, and gives its bytes.
Bytes create_blank_structure(const std::string& path);

/// The room that a main file's structure needs, with these tables. The library stores none.
uint64_t structure_bytes(const Results& tables);

struct FileOutline {
    const Descriptor& descriptor;
    FileId file;
    /// The structure ends where the first of them starts.
    std::vector<Area> areas;
    Results tables;
};
/// Gives a file its structure and its length, and leaves the areas' bytes as they are. HDF5 cannot
/// make a file without emptying it, so this starts from a `blank` structure. Gives the new one.
Bytes write_structure(const std::string& path, ByteView blank, const FileOutline& outline);

/// Whether HDF5 reads a main file that we wrote as its descriptor says.
bool reads_back(const std::string& path, const Descriptor& descriptor);

/// Which of those calls simeck-parse is asked to make. Its arguments follow on the wire.
enum class StructureCall : uint8_t { create_blank, write, read_back };

}  // namespace simeck
