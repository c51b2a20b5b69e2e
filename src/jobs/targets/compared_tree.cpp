#include <algorithm>

#include "jobs/targets/target.hpp"
#include "trees/changes.hpp"
#include "trees/content_comparer.hpp"

namespace simeck {
namespace {

/// A tree on disk that should be the plan's.
class ComparedTree : public Target {
public:
    ComparedTree(const ReadPlan& plan, Plaintext plaintext)
        : Target(plan),
          disk_(std::move(plaintext)),
          roots_{disk_.paths, disk_.selection.dereference} {}

    Sink* open(bool /*is_resumed*/) override {
        job_.on_file_ranks(plan_.path, [&](Team team) {
            Reporter silent;
            found_ = scan_tree(team, disk_.paths, selection(),
                               disk_.is_restored ? silent : job_.reporter);
            const Tree* stored = nullptr;
            Counterparts counterparts;
            const auto [ranges, copies] = found_.decide(team.ranks, [&](const Scan& found) {
                const Subtree& part = *plan_.part.get();
                narrowed_ = without_excluded(part.tree, found, roots_, job_.reporter);
                stored = narrowed_ ? &narrowed_->tree : &part.tree;
                counterparts = compare_structure(*stored, part.left_out, found, disk_, comparison_,
                                                 job_.reporter);
                return std::pair(
                    narrowed_ ? narrowed_->ranges : RangeMap({0, plan_.ranges.bytes()}),
                    counterparts.copies);
            });
            compared_ = ranges;
            // It reads holes too, since the job may have been misled about them.
            source_.emplace(stored, roots_, team.threads, job_.caching(plan_.ranges.bytes()),
                            std::move(counterparts.lacks_own));
            sink_.emplace(compared_, contents_.emplace(*source_, team.threads, copies));
        });
        return sink_ ? &*sink_ : nullptr;
    }

    void finish(Findings& findings) override {
        std::vector<Difference>& differences = comparison_.differences;
        job_.on_file_ranks(plan_.path, [&](Team team) {
            for (const std::string& file : contents_->gather(team.ranks))
                differences.push_back({file, "differs", "its content is not the same"});
            for (const Newcomer& each : recheck_tree(team, found_, roots_))
                differences.push_back({tree_of(found_)->child_path(each.folder, each.name), "extra",
                                       "it appeared during the check"});
        });
        std::stable_sort(differences.begin(), differences.end(),
                         [](const Difference& a, const Difference& b) { return a.path < b.path; });
        findings.comparison = std::move(comparison_);
        found_.visit([&](const Scan& found) { findings.summary.skipped = found.skipped; });
    }

private:
    [[nodiscard]] Selection selection() const {
        Selection selection = disk_.selection;
        plan_.part.visit([&](const Subtree& stored) {
            // Sets of one kind are equal byte for byte, which is the quick way to compare them.
            if (selection.keeping != Keeping::group)
                selection.keeping = std::max(Keeping::attributes, stored.tree.keeping());
            // What could not be read then may be no better now.
            if (!stored.left_out.empty()) selection.on_failure = OnFailure::leave_out;
        });
        // A pattern that misses can only add a difference.
        selection.on_near_miss = OnNearMiss::warn;
        return selection;
    }

    Plaintext disk_;
    TreeRoots roots_;
    OnRoot<Scan> found_;
    std::optional<Subtree> narrowed_;
    Comparison comparison_;
    /// The parts of the plan's bytes that have a file to be compared with.
    RangeMap compared_;
    std::optional<TreeSource> source_;
    std::optional<ContentComparer> contents_;
    std::optional<RangeSink> sink_;
};

}  // namespace

std::unique_ptr<Target> compared_tree(const ReadPlan& plan, Plaintext plaintext) {
    return std::make_unique<ComparedTree>(plan, std::move(plaintext));
}

}  // namespace simeck
