#pragma once

#include "jobs/inputs/input.hpp"

namespace simeck {

/// Makes a container from an input. Collective.
Summary encrypt(const Job& job, const EncryptRequest& request, Input& input);

/// Finds what encrypt() would take, by the same checks and the same scan. A single file is the one
/// entry of its tree, and a pipe or a program, which stays untouched, has no scan. The job must
/// have one rank.
std::optional<Scan> rehearse_encrypt(const Job& job, const EncryptRequest& request);

/// How a job that was stopped can go on.
enum class Resuming : uint8_t { never, with_holders_keys, with_job_key };

/// What an encryption will do, as far as that is known before its input is opened.
struct EncryptPlan {
    /// The new container's header, whose lengths are still 0.
    Header header;
    std::optional<Engine> engine;
    Resuming resuming = Resuming::never;
};

/// Throws unless the input, the output and the options fit together. It writes nothing. Collective.
EncryptPlan plan_encryption(const Job& job, const EncryptRequest& request,
                            const InputOutline& input);

/// Throws if what a scan found may not be encrypted as was asked, and warns of what it lacks.
void judge_scan(const EncryptRequest& request, const Scan& scan, Reporter& reporter);

}  // namespace simeck
