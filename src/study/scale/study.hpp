#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/encrypt_request.hpp"
#include "study/scale/tables.hpp"

namespace simeck {

/// Every combination of the lists is measured. A list of numbers that is empty gets a default.
struct ScaleRequest {
    std::vector<const Cipher*> ciphers;
    std::vector<KernelChoice> kernels;
    /// Nothing means `auto`.
    std::vector<std::optional<DataPath>> paths;
    std::vector<DirectIo> direct_io;
    std::vector<uint64_t> sizes;
    std::vector<uint64_t> ranks;
    std::vector<uint64_t> threads;
    /// A size is then each worker's, not the total.
    bool weak = false;
    bool bare = false;
    uint64_t chunk_size = default_chunk_size;
    unsigned repeats = 5;
    bool keep_binding = false;

    /// In memory if empty.
    std::string input;
    /// Where a file's ciphertext goes. Beside the output if empty.
    std::string scratch_folder;
    bool cold = false;
    bool sync = true;

    std::string output;
    bool force = false;
    std::string command;
};

/// Checks the whole request, then measures it, and saves the output after each configuration. On
/// rank 0, `saved` holds what was last saved, after an error too. Collective.
void run_scale_study(World& world, ScaleRequest request, Reporter& reporter, Results& saved);

/// Makes `request` also time one rank and one thread, and store /speedup in its container. The
/// time that this adds goes to `extra_s`. The arguments must stay in place until the job ends.
void measure_speedup(const Job& job, EncryptRequest& request, double& extra_s);

}  // namespace simeck
