#pragma once

#include "container/chunk_store.hpp"

namespace simeck {

/// A container's structure, with a clear error for one that was cut short or never finished.
ContainerLayout inspect_container(const File& file, Reporter& reporter,
                                  OnDamage on_damage = OnDamage::stop);

/// The file key, once a key has opened a slot and the header's MAC has been checked.
Secret unlock_container(const ContainerLayout& layout, std::span<const Credential> keys,
                        const std::string& path);

/// The same, and it notes and warns of what a reader with these keys should know.
Secret unlock_for_reading(const File& file, ContainerLayout& layout,
                          std::span<const Credential> keys, Reporter& reporter);

/// Throws a usage error unless the container can be checked with no key.
void require_checksums(const ContainerLayout& layout, const std::string& path);

/// All of those steps, for a process that reads alone.
ChunkStore open_container(const std::string& path, std::span<const Credential> keys,
                          Reporter& reporter);

/// Opens a regular file, with a helpful error for an unfinished output, a directory or a pipe.
File open_hdf5_input(const std::string& path, int flags = O_RDONLY);

/// For a container that has no MAC yet.
Error unfinished_container_error(const std::string& path);

}  // namespace simeck
