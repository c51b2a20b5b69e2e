#include "core/base/text.hpp"
#include "jobs/inputs/failure_policy.hpp"
#include "trees/content_comparer.hpp"

namespace simeck {
namespace {

/// A directory, or several inputs that are joined in one tree.
class TreeInput : public Input {
public:
    TreeInput(const Job& job, const EncryptRequest& request)
        : Input(job, request, {.paths = job.share_paths(request.inputs), .is_tree = true}),
          roots_{outline_.paths, request.selection.dereference},
          policy_(failure_policy(request.selection.on_failure, scan_, roots_, job.reporter)) {}

    void open() override {
        job_.on_file_ranks(path_, [&](Team team) {
            scan_ = scan_tree(team, roots_.paths, request_.without_own_output(), job_.reporter);
            const auto bytes = scan_.decide(team.ranks, [this](const Scan& scan) {
                scan.tree.require_index_fits();
                return size(scan);
            });
            source_.emplace(tree_of(scan_), roots_, team.threads, job_.caching(bytes));
        });
    }

    Source* source() override { return source_ ? &*source_ : nullptr; }

    void watch(Work& work) override {
        if (source_) policy_->watch(*source_, work);
    }

    void settle() override {
        job_.on_file_ranks(path_, [&](Team team) { policy_->settle(team, *source_); });
    }

    std::optional<std::string> find_mismatch(SharedContainer& container) override {
        std::optional<ContentComparer> comparer;
        if (source_) {
            source_->read_holes_too();
            comparer.emplace(*source_, job_.threads());
        }
        read_into(comparer ? &*comparer : nullptr, container);
        std::set<std::string> differing;
        job_.on_file_ranks(path_, [&](Team team) { differing = comparer->gather(team.ranks); });
        settle();
        for (const std::string& path : differing) {
            const Tree& tree = *tree_of(scan_);
            if (!tree[tree.find(path).value()].is_left_out()) return quote(path);
        }
        return {};
    }

    void save(const Scan& scan, ResumeRecord& record, Checkpoint checkpoint) override {
        policy_->save(scan, record, checkpoint);
    }

    void restore(Scan& scan, const ResumeRecord& saved, Checkpoint checkpoint) override {
        policy_->restore(scan, saved, checkpoint);
    }

private:
    TreeRoots roots_;
    std::unique_ptr<FailurePolicy> policy_;
    std::optional<TreeSource> source_;
};

}  // namespace

std::unique_ptr<Input> tree_input(const Job& job, const EncryptRequest& request) {
    return std::make_unique<TreeInput>(job, request);
}

}  // namespace simeck
