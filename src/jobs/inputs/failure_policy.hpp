#pragma once

#include "jobs/inputs/input.hpp"
#include "trees/tree_streams.hpp"

namespace simeck {

/// What a job does about an entry of a tree that fails after the scan: one that cannot be read,
/// vanishes, changes or appears. Its calls are those of Input.
class FailurePolicy {
public:
    virtual ~FailurePolicy() = default;

    /// Only the ranks that touch files call these two.
    virtual void watch(TreeSource& /*source*/, Work& /*work*/) {}
    virtual void settle(Team team, TreeSource& source) = 0;
    virtual void save(const Scan& /*scan*/, ResumeRecord& /*record*/, Checkpoint /*checkpoint*/) {}
    virtual void restore(Scan& /*scan*/, const ResumeRecord& /*saved*/, Checkpoint /*checkpoint*/) {
    }
};

/// The arguments outlive it.
std::unique_ptr<FailurePolicy> failure_policy(OnFailure on_failure, const OnRoot<Scan>& scan,
                                              const TreeRoots& roots, Reporter& reporter);

}  // namespace simeck
