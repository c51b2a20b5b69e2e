#pragma once

#include <memory>

#include "jobs/destination.hpp"
#include "jobs/findings.hpp"
#include "jobs/read_plan.hpp"

namespace simeck {

/// Where a container's plaintext goes: to be kept, or to be compared. Each kind is one file in this
/// folder, and this base class drops it. Every call is collective.
class Target {
public:
    virtual ~Target() = default;

    /// Makes what will take the data, or checks what an earlier run made. Gives this rank's sink
    /// for the plan's bytes, if it has one.
    virtual Sink* open(bool /*is_resumed*/) { return nullptr; }
    /// Once all of the data has come.
    virtual void finish(Findings& /*findings*/) {}
    /// Once the output has its name, from this run or an earlier one.
    virtual void conclude(Findings& /*findings*/) {}
};

/// Where a job that reads starts, and how it saves its progress.
struct Progress {
    std::optional<uint64_t> chunks_done;
    CoordinatorHooks hooks;
};

/// Opens a target, and gives it the plan's bytes. The caller then finishes it. Collective.
Findings fill(Target& target, const ReadPlan& plan, std::string_view stage, bool sync = false,
              const Progress& progress = {});

/// How an output is restored.
struct RestoreOptions {
    bool salvage = false;
    bool gives_attributes = true;
    /// Of the one file, in the data stream, where only a part of it is wanted.
    std::optional<Range> range;
};

// The job, the plan and the destination outlive the target.

std::unique_ptr<Target> file_target(const Job& job, const ReadPlan& plan, Destination& destination,
                                    RestoreOptions options);
std::unique_ptr<Target> tree_target(const Job& job, const ReadPlan& plan, Destination& destination,
                                    RestoreOptions options);
std::unique_ptr<Target> pipe_target(const ReadPlan& plan, Destination& destination);
/// These write nothing, and add what differs to the findings.
std::unique_ptr<Target> compared_file(const Job& job, const ReadPlan& plan, Plaintext plaintext);
std::unique_ptr<Target> compared_tree(const Job& job, const ReadPlan& plan, Plaintext plaintext);

}  // namespace simeck
