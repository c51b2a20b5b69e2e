#pragma once

#include "container/hdf5/handle.hpp"
#include "container/results.hpp"

namespace simeck::hdf5 {

/// Adds fields, tables and images to a file's root. A table with no rows is left out.
void write_results(hid_t file, const Results& results);

/// The room that their values take in the file, without HDF5's own headers.
uint64_t dataset_bytes(const Results& results);

/// Whatever the root holds in those three shapes.
Results read_results(hid_t file);

}  // namespace simeck::hdf5
