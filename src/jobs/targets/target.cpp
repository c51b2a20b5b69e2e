#include "jobs/targets/target.hpp"

namespace simeck {
namespace {

class PipeTarget : public Target {
public:
    explicit PipeTarget(std::unique_ptr<Sink> sink) : sink_(std::move(sink)) {}
    Sink* open(bool /*is_resumed*/) override { return sink_.get(); }

private:
    std::unique_ptr<Sink> sink_;
};

}  // namespace

std::unique_ptr<Target> pipe_target(const ReadPlan& plan, Destination& destination) {
    return std::make_unique<PipeTarget>(destination.open_sink(plan.ranges.bytes()));
}

Findings fill(Target& target, const ReadPlan& plan, std::string_view stage, bool sync,
              const Progress& progress) {
    Findings findings;
    findings.summary =
        plan.container.read_data({.stage = stage,
                                  .path = plan.path,
                                  .ranges = plan.ranges,
                                  .sink = target.open(progress.chunks_done.has_value()),
                                  .sync = sync,
                                  .chunks_done = progress.chunks_done.value_or(0),
                                  .hooks = progress.hooks});
    plan.part.visit([&](const Subtree& part) {
        findings.summary.left_out = part.left_out;
        if (plan.is_tree) findings.summary.entries = part.tree.size() - 1;
        if (part.tree.size() > 0) findings.keeping = part.tree.keeping();
    });
    return findings;
}

}  // namespace simeck
