#pragma once

#include <functional>
#include <string>
#include <vector>

#include "container/codec.hpp"
#include "core/keys/key.hpp"
#include "jobs/job.hpp"
#include "trees/scan.hpp"

namespace simeck {

struct StoredInput;

struct EncryptRequest {
    /// One file, pipe or directory, or several to be joined in a tree.
    std::vector<std::string> inputs;
    /// `inputs` are instead a program and its arguments. Only for a job of one rank.
    bool from_command = false;
    /// If set, the one input is that container, and this is what to take from it.
    StoredInput* stored = nullptr;
    std::string output;
    std::vector<Credential> keys;
    const Cipher* cipher = ciphers().data();
    uint64_t chunk_size = default_chunk_size;
    Selection selection;
    /// Zstandard's level, or 0 for none.
    int compression = 0;
    bool verify = false;
    bool timing = true;
    /// Called on rank 0 once the data is written, for more to store in the container. `scratch` is
    /// a free path beside the output, which is removed with the work folder.
    std::function<Results(const Summary& summary, const std::string& scratch)> more_results;
};

/// Makes a container from a file, a pipe, a program or a tree. Collective.
Summary encrypt(const Job& job, const EncryptRequest& request);

/// What encrypt() would take, by the same checks and the same scan. A single file is the one entry
/// of its tree, and a pipe or a program, which stays untouched, has no scan. For a job of one rank.
std::optional<Scan> rehearse_encrypt(const Job& job, const EncryptRequest& request);

/// The pipeline's transform for sealing the data. The arguments must outlive it.
std::function<Transform()> sealing(const Header& header, ByteView file_key,
                                   const std::optional<Engine>& engine,
                                   int level = default_compression_level);

}  // namespace simeck
