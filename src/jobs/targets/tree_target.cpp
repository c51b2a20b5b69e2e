#include <algorithm>
#include <future>

#include "jobs/targets/target.hpp"
#include "system/paths.hpp"
#include "trees/failures.hpp"
#include "trees/restore.hpp"
#include "trees/tree_streams.hpp"

namespace simeck {
namespace {

/// A restored tree. See restore.hpp for its three passes.
class TreeTarget : public OutputTarget {
public:
    using OutputTarget::OutputTarget;

    Sink* open(bool is_resumed) override {
        const std::string& top = destination_.data_path();
        const bool keeps_top = destination_.folder().decide(job_.world, [&](WorkFolder& folder) {
            if (!is_resumed && mkdir(top.c_str(), 0700) != 0) throw system_error("create", top);
            return take_over_directory(folder.output().final_path(), top, access_in(*tree(), 0),
                                       job_.reporter);
        });
        rules_ = {.keeps_top = keeps_top,
                  .is_resumed = is_resumed,
                  .sync = job_.options.sync,
                  .gives_attributes = request_.gives_attributes};
        job_.on_file_ranks(plan_.path, [&](Team team) {
            files_.emplace(tree(), TreeRoots{{top}}, team.threads);
            is_resumed ? reopen_entries(team, *files_, written_earlier()) : make_all(team);
            taking_.emplace(taken_, tree_sink_.emplace(tree(), top, destination_.claim_path(),
                                                       team.threads, caching_));
        });
        return taking_ ? &*taking_ : nullptr;
    }

    void finish(Findings& findings) override {
        job_.on_file_ranks(plan_.path, [&](Team team) {
            std::future<void> syncing = start_sync(team);
            findings.unrestored = finish_entries(team, *files_, rules_, job_.reporter);
            if (syncing.valid()) syncing.get();
            if (caching_ != Caching::usual) drop_small_files(team, *files_);
            if (job_.options.sync) tree_sink_->sync();
        });
        tree_sink_.reset();
        salvaged_.visit(
            [&](const Subtree& rest) { findings.summary.entries = rest.tree.size() - 1; });
        findings.refused = refused_;
    }

    /// The top's owner had every right until now, since a directory cannot be renamed without them.
    void conclude(Findings& /*findings*/) override {
        destination_.folder().visit([&](WorkFolder& folder) {
            const unsigned owners_rights = (*tree())[0].mode & 0700;
            if (rules_.keeps_top || owners_rights == 0700) return;
            const File top(folder.output().final_path(), O_RDONLY | O_DIRECTORY);
            fchmod(top.descriptor(), (top.status().mode & 07077) | owners_rights);
            if (job_.options.sync) top.sync();
        });
    }

private:
    [[nodiscard]] const Tree* tree() const {
        return tree_of(salvaged_.get() != nullptr ? salvaged_ : plan_.part);
    }

    /// The parts of the tree's data that an earlier run's checkpoint covers.
    [[nodiscard]] std::vector<Range> written_earlier() const {
        const Header& header = plan_.container.header();
        std::vector<Range> written;
        uint64_t left = progress_.chunks_done.value();
        for (Range run : plan_.ranges.chunks(header.chunk_size)) {
            left -= run.count = std::min(run.count, left);
            if (run.count > 0) written.push_back(header.bytes_of_chunks(Stream::data, run));
        }
        return plan_.ranges.map(written);
    }

    /// The data goes to the storage while the modes and times are set. It goes first where each
    /// file must be opened for that, and in a long job, which a kill should then cost no data.
    std::future<void> start_sync(Team team) {
        if (!job_.options.sync) return {};
        const CoordinatorHooks& hooks = progress_.hooks;
        const auto [is_long, overlaps] = team.ranks.decide([&] {
            return std::pair(
                hooks.checkpoint && hooks.since_start.seconds() >= hooks.checkpoint_every_s / 2,
                FileSystem::of(destination_.data_path()).syncs_as_a_whole);
        });
        tree_sink_->prepare_to_sync();
        if (overlaps && !is_long)
            return std::async(std::launch::async | std::launch::deferred, &Sink::sync,
                              &*tree_sink_);
        tree_sink_->sync();
        team.ranks.barrier();
        uint64_t chunks = 0;
        for (const Range run : plan_.ranges.chunks(plan_.container.header().chunk_size))
            chunks += run.count;
        if (is_long && hooks.checkpoint) hooks.checkpoint(chunks);
        return {};
    }

    /// A salvage starts again without what was refused, since a hard link may now be the file.
    void make_all(Team team) {
        for (;;) {
            // In a salvage, the bytes past a cut never come.
            const std::vector<Refusal> refusals =
                make_entries(team, *files_, request_.salvage ? 1 : large_member_bytes);
            files_->close();
            if (team.ranks.decide([&] { return refusals.empty(); })) return;
            salvaged_ = {team.ranks, [&] { return without_refused(refusals); }};
            taken_ = salvaged_.decide(team.ranks, [](const Subtree& rest) { return rest.ranges; });
            files_.emplace(tree(), TreeRoots{{destination_.data_path()}}, team.threads);
        }
    }

    /// Throws unless the job is a salvage. For a salvage it empties the top, and gives the tree to
    /// make instead.
    Subtree without_refused(const std::vector<Refusal>& refusals) {
        std::vector<Error> errors;
        for (const Refusal refusal : refusals) {
            errors.push_back(refusal_error(*tree(), refusal));
            refused_.emplace_back(tree()->path(refusal.id), errors.back());
        }
        if (!request_.salvage) {
            std::stable_partition(errors.begin(), errors.end(),
                                  std::mem_fn(&Error::is_from_system));
            throw_all(errors, "cannot be restored here", job_.reporter);
        }
        const File& top = files_->top();
        for (const std::string& name : top.names()) remove_all(top.path_inside(name));

        const Tree& whole = *tree_of(plan_.part);
        std::vector<bool> kept(whole.size(), true);
        for (const auto& [path, error] : refused_) kept[whole.find(path).value()] = false;
        for (EntryId id = 1; id < whole.size(); ++id) kept[id] = kept[id] && kept[whole[id].parent];
        return take_subtree(whole, kept);
    }

    Caching caching_ = job_.caching(plan_.ranges.bytes());
    FinishRules rules_;
    /// What is left of the plan's tree, where the file system refused some of it.
    OnRoot<Subtree> salvaged_;
    std::vector<std::pair<std::string, Error>> refused_;
    /// The parts of the plan's bytes that have a file to go to.
    RangeMap taken_{{0, plan_.ranges.bytes()}};
    std::optional<TreeFiles> files_;
    std::optional<TreeSink> tree_sink_;
    std::optional<RangeSink> taking_;
};

}  // namespace

std::unique_ptr<Target> tree_target(const ReadPlan& plan, Destination& destination,
                                    const DecryptRequest& request) {
    return std::make_unique<TreeTarget>(plan, destination, request);
}

}  // namespace simeck
