#pragma once

#include "container/repair/mend.hpp"
#include "jobs/job.hpp"

namespace simeck {

struct RepairRequest {
    std::string container;
    /// Other copies of it, which may be damaged too.
    std::vector<std::string> copies;
    /// Empty for a repair in place.
    std::string output;
    bool is_dry_run = false;
};

/// What a repair did, or would do, on rank 0.
struct Repaired {
    MendReport report;
    /// A container of format 2 has none.
    std::optional<Descriptor> descriptor;
    /// The files of a set that were missing, and the volumes that had other names.
    std::set<FileId> missing;
    std::map<FileId, std::string> misnamed;
    uint64_t bytes = 0;
};

/// Mends a container with no key. What stays lost is in the report, and is no error. Collective.
Repaired repair(const Job& job, const RepairRequest& request);

/// Whether a repair with no other copy would leave the container whole. It writes nothing.
/// Collective.
bool would_repair_succeed(const Job& job, const std::string& container, DataPath path);

}  // namespace simeck
