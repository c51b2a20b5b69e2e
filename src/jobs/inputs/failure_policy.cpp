#include "jobs/inputs/failure_policy.hpp"

#include <map>
#include <mutex>

#include "core/base/text.hpp"
#include "jobs/resume/saved_scan.hpp"
#include "trees/failures.hpp"

namespace simeck {
namespace {

class StopAtFailure : public FailurePolicy {
public:
    StopAtFailure(const OnRoot<Scan>& scan, const TreeRoots& roots, Reporter& reporter)
        : scan_(scan), roots_(roots), reporter_(reporter) {}

    void settle(Team team, TreeSource& /*source*/) override {
        const TreeFiles files(tree_of(scan_), roots_, 1);
        std::vector<Error> errors;
        for (const Newcomer& each : recheck_tree(team, scan_, roots_)) {
            const std::string path = files.path(files.tree().child_path(each.folder, each.name));
            errors.push_back(input_changed_error(path).with_cause(
                quote(path) + " appeared while the input was being read"));
        }
        throw_all(errors, "are new", reporter_);
    }

private:
    const OnRoot<Scan>& scan_;
    const TreeRoots& roots_;
    Reporter& reporter_;
};

/// The tree stays as it is until the reading is over, since the pipeline and the checkpoints use
/// it.
class LeaveOutFailures : public FailurePolicy {
public:
    LeaveOutFailures(const OnRoot<Scan>& scan, const TreeRoots& roots)
        : scan_(scan), roots_(roots) {}

    void watch(TreeSource& source, Work& work) override {
        source.keep_going();
        work.hooks.note_failures = [this](ByteView failures) { add_failed_reads(failures); };
    }

    void settle(Team team, TreeSource& source) override {
        for (const Bytes& failures : team.ranks.gather(source.take_failures()))
            add_failed_reads(failures);
        std::vector<Newcomer> newcomers =
            recheck_tree(team, scan_, roots_, std::bind_front(&LeaveOutFailures::add, this));
        scan_.visit([&](Scan& scan) {
            for (const auto& [id, why] : std::exchange(failed_, {})) scan.tree.leave_out(id, why);
            scan.tree.spread_omissions();
            if (!newcomers.empty()) scan.tree = with_newcomers(scan.tree, std::move(newcomers));
        });
    }

    /// The zeros that stand for a failed read must never pass for a file, not even after a kill.
    void save(const Scan& scan, ResumeRecord& record, Checkpoint checkpoint) override {
        if (!std::exchange(has_saved_scan_, true))
            save_scan(checkpoint.folder, scan.tree, record.header, checkpoint.file_key);
        const std::lock_guard lock(mutex_);
        record.omissions = to_wire(failed_);
    }

    void restore(Scan& scan, const ResumeRecord& saved, Checkpoint checkpoint) override {
        has_saved_scan_ = true;
        failed_ = from_wire<decltype(failed_)>(saved.omissions);
        if (saved.fingerprint == tree_fingerprint(scan.tree) &&
            saved.header.index_bytes == scan.tree.index_bytes())
            return;
        Tree first = load_scan(checkpoint.folder, saved.header, checkpoint.file_key);
        require_nothing_excluded(first, scan.tree, roots_);
        scan.tree = std::move(first);
    }

private:
    void add(EntryId id, Omission why) {
        const std::lock_guard lock(mutex_);
        failed_.try_emplace(id, why);
    }

    void add_failed_reads(ByteView failures) {
        for (WireReader wire(failures); !wire.at_end();) {
            const auto [offset, why] = wire.take<std::pair<uint64_t, Omission>>();
            add(tree_of(scan_)->file_at(offset), why);
        }
    }

    const OnRoot<Scan>& scan_;
    const TreeRoots& roots_;
    std::mutex mutex_;
    std::map<EntryId, Omission> failed_;
    bool has_saved_scan_ = false;
};

}  // namespace

std::unique_ptr<FailurePolicy> failure_policy(OnFailure on_failure, const OnRoot<Scan>& scan,
                                              const TreeRoots& roots, Reporter& reporter) {
    if (on_failure == OnFailure::stop)
        return std::make_unique<StopAtFailure>(scan, roots, reporter);
    return std::make_unique<LeaveOutFailures>(scan, roots);
}

}  // namespace simeck
