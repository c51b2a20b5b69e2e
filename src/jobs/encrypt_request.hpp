#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/format/header.hpp"
#include "core/format/packaging.hpp"
#include "core/keys/key.hpp"
#include "core/keys/ssh_signing.hpp"
#include "jobs/job.hpp"

namespace simeck {

struct EncryptRequest {
    /// One file, pipe or directory, or several to be joined in a tree.
    std::vector<std::string> inputs;
    /// `inputs` are instead a program and its arguments. The job must then have one rank.
    bool from_command = false;
    std::string output;
    std::vector<Credential> keys;
    const Cipher* cipher = ciphers().data();
    uint64_t chunk_size = default_chunk_size;
    Selection selection;
    /// Zstandard's level, or 0 for none.
    int compression = 0;
    Packaging packaging;
    /// Rank 0 has it if the packaging is signed.
    std::optional<Signer> signer;
    bool verify = false;
    bool timing = true;
    /// Called on rank 0 once the data is written, for more to store in the container. `scratch` is
    /// a free path beside the output, which is removed with the work folder.
    std::function<Results(const Summary& summary, const std::string& scratch)> more_results;

    /// The selection, less the output and its work folder.
    [[nodiscard]] Selection without_own_output() const {
        Selection rest = selection;
        rest.omit_container(output);
        return rest;
    }
};

}  // namespace simeck
