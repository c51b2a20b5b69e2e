#pragma once

#include <memory>

#include "jobs/decrypt.hpp"
#include "jobs/destination.hpp"
#include "jobs/read_plan.hpp"

namespace simeck {

/// Where a job that reads starts, and how it saves its progress.
struct Progress {
    std::optional<uint64_t> chunks_done;
    CoordinatorHooks hooks;
};

/// Where a container's plaintext goes: to be kept, or to be compared. Each kind is one file in this
/// folder, and this base class drops it. Every call is collective.
class Target {
public:
    /// The plan outlives it.
    explicit Target(const ReadPlan& plan) : plan_(plan) {}
    virtual ~Target() = default;

    /// Opens the target, and gives it the plan's bytes.
    Findings fill(std::string_view stage, bool sync = false, const Progress& progress = {});
    /// Runs once all of the data has come. A tree syncs its data here, and not in fill().
    virtual void finish(Findings& /*findings*/) {}
    /// Runs once the output has its name, from this run or an earlier one.
    virtual void conclude(Findings& /*findings*/) {}

protected:
    /// Makes what will take the data, or checks what an earlier run made. Gives this rank's sink
    /// for the plan's bytes, if it has one.
    virtual Sink* open(bool /*is_resumed*/) { return nullptr; }

    const ReadPlan& plan_;
    const Job& job_ = plan_.job;
    /// fill() sets it.
    Progress progress_;
};

/// A target that keeps the plaintext. This base class writes it to a pipe.
class OutputTarget : public Target {
public:
    /// The destination and the request outlive it.
    OutputTarget(const ReadPlan& plan, Destination& destination, const DecryptRequest& request)
        : Target(plan), destination_(destination), request_(request) {}

protected:
    Sink* open(bool /*is_resumed*/) override {
        sink_ = destination_.open_sink(plan_.ranges.bytes());
        return sink_.get();
    }

    Destination& destination_;
    const DecryptRequest& request_;
    std::unique_ptr<Sink> sink_;
};

std::unique_ptr<Target> file_target(const ReadPlan& plan, Destination& destination,
                                    const DecryptRequest& request);
std::unique_ptr<Target> tree_target(const ReadPlan& plan, Destination& destination,
                                    const DecryptRequest& request);
/// These write nothing, and add what differs to the findings.
std::unique_ptr<Target> compared_file(const ReadPlan& plan, Plaintext plaintext);
std::unique_ptr<Target> compared_tree(const ReadPlan& plan, Plaintext plaintext);

}  // namespace simeck
