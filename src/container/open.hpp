#pragma once

#include "container/chunk_store.hpp"

namespace simeck {

struct StoredContainer {
    std::shared_ptr<StoredFiles> files;
    ContainerLayout layout;
};

/// Opens a file or a set with open()'s `flags`, and reads its layout, however damaged the rest is.
StoredContainer read_container(const std::string& path, Reporter& reporter, int flags = O_RDONLY);

/// The same, with warnings of damage, and a clear error for one that cannot be read.
StoredContainer inspect_container(const std::string& path, Reporter& reporter,
                                  OnDamage on_damage = OnDamage::stop, int flags = O_RDONLY);

/// The file key, once a key has opened a slot and the header's MAC has been checked.
Secret unlock_container(const ContainerLayout& layout, std::span<const Credential> keys,
                        const std::string& path);

/// The same, and it notes and warns of what a reader with these keys should know.
Secret unlock_for_reading(StoredContainer& container, std::span<const Credential> keys,
                          Reporter& reporter);

/// Sets the layout's accepted signature. Throws a `damaged` error if it has none, or none that is
/// whole.
void accept_signature(StoredContainer& container, const SignatureCheck& check);

/// Throws a usage error unless the container can be checked with no key.
void require_checksums(const ContainerLayout& layout, const std::string& path);

/// All of those steps, for a process that reads alone.
ChunkStore open_container(const std::string& path, std::span<const Credential> keys,
                          Reporter& reporter, const SignatureCheck& check = {});
/// The same, for one that has been read.
ChunkStore open_container(StoredContainer& container, std::span<const Credential> keys,
                          Reporter& reporter, const SignatureCheck& check = {});

/// Opens a regular file, or a set's catalogue, with a helpful error for an unfinished output,
/// another directory or a pipe.
File open_hdf5_input(const std::string& path, int flags = O_RDONLY);

/// A name without its ".h5" or ".set", if that leaves one.
std::string without_container_suffix(const std::string& name);

/// Whether a directory has a file that is named as a set's are.
bool looks_like_set(const std::string& path);

/// Throws a usage error if writing `output` would destroy a container, or a file of it.
void refuse_overwriting_container(const std::string& output, const std::string& container);

/// The error for a container that has no MAC yet.
Error unfinished_container_error(const std::string& path);

}  // namespace simeck
