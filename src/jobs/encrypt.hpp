#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/keys/key.hpp"
#include "jobs/job.hpp"
#include "jobs/trees/selection.hpp"

namespace simeck {

struct EncryptRequest {
    std::string input;
    std::string output;
    std::vector<Credential> keys;
    const Cipher* cipher = ciphers().data();
    uint64_t chunk_size = default_chunk_size;
    Selection selection;
    bool verify = false;
    bool timing = true;
    /// Called on rank 0 once the data is written, for more to store in the container. `scratch` is
    /// a free path beside the output, which is removed with the work folder.
    std::function<Results(const Summary& summary, const std::string& scratch)> more_results;
};

/// Makes a container from a file, a pipe or a directory. Collective.
Summary encrypt(const Job& job, const EncryptRequest& request);

/// The pipeline's transform for sealing one stream. The arguments must outlive it.
std::function<Transform()> sealing(const Header& header, Stream stream, ByteView file_key,
                                   const std::optional<Engine>& engine);

}  // namespace simeck
