#pragma once

#include "container/signature.hpp"
#include "core/keys/slots.hpp"
#include "jobs/encrypt.hpp"
#include "trees/subtree.hpp"

namespace simeck {

struct ReencryptRequest {
    std::string input;
    std::vector<Credential> keys;
    Choice choice;
    /// The request for the new container, whose `inputs` are not used. A null cipher and a chunk
    /// size of 0 stand for the old container's.
    EncryptRequest output;
    /// Without this, a compressed source gives a compressed output.
    bool drops_compression = false;
    /// Without this, a source that has parity, or is an archive, gives an output that has some.
    bool names_parity = false;
    SignatureCheck signature_check;
    /// Admits the source's holders too, but for the `removed`, which are as `rekey` takes them.
    bool keeps_holders = false;
    std::vector<std::string> removed;
    RunTool run_tool;
    /// Throws unless the output may have these holders.
    std::function<void(std::span<const Credential>)> judge_holders;
};

struct Reencrypted {
    Summary summary;
    /// On rank 0: the source's slots whose holders cannot open the output.
    std::vector<Slot> dropped_holders;
};

/// Makes a container, under a new file key, from all or part of another. Collective.
Reencrypted reencrypt(const Job& job, const ReencryptRequest& request);

}  // namespace simeck
