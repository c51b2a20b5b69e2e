#include "jobs/plaintext.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "jobs/resume/saved_scan.hpp"
#include "trees/changes.hpp"
#include "trees/failures.hpp"

namespace simeck {

Plaintext::Plaintext(const Job& job, DataPath data_path, const std::vector<std::string>& paths,
                     InputKind kind, const Selection& selection)
    : job_(job), data_path_(data_path) {
    if (kind == InputKind::directory && selection.keeps_going) omissions_.emplace();
    job.on_file_ranks(data_path, [&](World& ranks) {
        if (kind == InputKind::directory) {
            scan_ = scan_tree({ranks, job.threads()}, paths, selection, job.reporter);
            size_ = ranks.broadcast_value(scan_.tree.data_bytes());
            roots_ = {paths, selection.dereference};
            tree_source_.emplace(scan_.tree, roots_, job.threads(), job.caching(size_));
            if (omissions_) tree_source_->keep_going();
            return;
        }
        const std::string& path = paths[0];
        size_ = file_.emplace(path).size();
        file_->set_caching(job.caching(size_));
        if (!size_) refuse_pipe_under_launcher(job, path);
        // The ranks open it at different moments.
        if (ranks.broadcast_value(fingerprint()) != fingerprint()) throw input_changed_error(path);
        if (job.is_root() && size_) scan_ = scan_file(path, "file", selection.keeping);
    });
    size_ = job.world.broadcast_value(size_);
}

Plaintext::Plaintext(const Job& job, DataPath data_path, StoredInput& stored)
    : job_(job), data_path_(data_path), scan_{std::move(stored.part.tree)}, stored_(&stored) {
    RangeMap& ranges = stored.part.ranges;
    job.on_file_ranks(data_path, [&](World& ranks) { ranges.share(ranks); });
    open_stored();
    size_ = job.world.broadcast_value(ranges.bytes());
    Sha256 hash;
    stored.container.add_part_to(hash, ranges);
    hash.add(tree_fingerprint(scan_.tree));
    stored_fingerprint_ = hash.finish();
}

Plaintext::Plaintext(const Job& job, const std::vector<std::string>& command, bool digests)
    : job_(job), data_path_(DataPath::shared), command_(std::in_place, command, digests) {}

void Plaintext::open_stored() {
    const RangeMap& ranges = stored_->part.ranges;
    job_.on_file_ranks(data_path_, [&](World&) {
        stored_source_.emplace(stored_->container.opened_reader(), ranges, job_.threads(),
                               job_.caching(ranges.bytes()));
    });
}

Source* Plaintext::source() {
    if (command_) return &*command_;
    if (file_) return &*file_;
    if (stored_source_) return &*stored_source_;
    return tree_source_ ? &*tree_source_ : nullptr;
}

Digest Plaintext::fingerprint() const {
    if (stored_source_) return stored_fingerprint_;
    return file_ ? file_->fingerprint() : tree_fingerprint(scan_.tree);
}

void Plaintext::report_failures(Work& work) {
    if (!omissions_ || !tree_source_) return;
    work.make_remark = [this] { return tree_source_->take_failures(); };
    work.hooks.take_remark = [this](ByteView remark) {
        omissions_->add_failures(remark, scan_.tree);
    };
}

void Plaintext::go_back_to(Tree saved) {
    require_nothing_excluded(saved, scan_.tree, roots_);
    scan_.tree = std::move(saved);
    size_ = scan_.tree.data_bytes();
}

void Plaintext::share_size() {
    size_ = job_.world.broadcast_value(size_);
}

void Plaintext::settle_omissions() {
    std::vector<Newcomer> newcomers;
    job_.on_file_ranks(data_path_, [&](World& ranks) {
        for (const Bytes& failures : ranks.gather(tree_source_->take_failures()))
            omissions_->add_failures(failures, scan_.tree);
        newcomers = recheck_tree({ranks, job_.threads()}, scan_, roots_,
                                 [this](EntryId id, Omission why) { omissions_->add(id, why); });
    });
    if (!job_.is_root()) return;
    omissions_->apply_to(scan_.tree);
    with_newcomers_.reset();
    if (!newcomers.empty()) with_newcomers_ = with_newcomers(scan_.tree, std::move(newcomers));
}

std::optional<std::string> Plaintext::find_mismatch(SharedContainer& container, Summary& summary) {
    const RangeMap all({0, container.header().data_bytes});
    SharedContainer::Reading reading{.stage = "verifying", .path = data_path_, .ranges = all};
    if (command_) {
        // A program cannot be asked twice, so a digest stands for what it printed.
        DigestSink sink;
        reading.sink = &sink;
        summary = container.read_data(reading);
        if (sink.digest() == command_->digest()) return {};
        return "what the program printed";
    }
    // A check must not rest on the answer about holes that the job rested on.
    if (file_) file_->read_holes_too();
    if (tree_source_) tree_source_->read_holes_too();
    if (stored_ != nullptr || !container.header().is_tree) {
        const auto first = compare_with_source(job_, container, reading, source(), summary);
        require_unchanged();
        if (!first) return {};
        return "byte " + std::to_string(*first);
    }
    const std::set<std::string> differing =
        differing_files(job_, container, reading, tree_source_ ? &*tree_source_ : nullptr);
    omissions_ ? settle_omissions() : require_unchanged();
    if (!job_.is_root()) return {};
    for (const std::string& path : differing) {
        if (!scan_.tree[scan_.tree.find(path).value()].is_left_out()) return quote(path);
    }
    return {};
}

void Plaintext::judge_if_empty(const std::string& output) const {
    if (!file_ || !file_->is_empty_pipe()) return;
    refuse_replacing_with_nothing("the input", output);
    job_.reporter.warn(
        "the input was an empty pipe; if its writer can fail, use 'encrypt --from-command'");
}

void Plaintext::require_unchanged() {
    job_.on_file_ranks(data_path_, [&](World& ranks) {
        require_file_unchanged();
        if (!tree_source_) return;
        const TreeFiles files(scan_.tree, roots_, 1);
        std::vector<Error> errors;
        for (const Newcomer& each : recheck_tree({ranks, job_.threads()}, scan_, roots_)) {
            const std::string path = files.path(scan_.tree.child_path(each.folder, each.name));
            errors.push_back(input_changed_error(path).with_cause(
                quote(path) + " appeared while the input was being read"));
        }
        throw_all(errors, "are new", job_.reporter);
    });
}

void Plaintext::require_file_unchanged() const {
    if (file_) file_->require_unchanged();
}

void refuse_replacing_with_nothing(const std::string& what, const std::string& output) {
    if (output == "-" || !status_of(output).value_or(FileStatus{}).is_file()) return;
    throw Error(ErrorKind::usage,
                what + " was an empty pipe, so " + quote(output) + " was not replaced",
                "check the program that writes to the pipe; if nothing is what you meant, remove "
                "the output first");
}

}  // namespace simeck
