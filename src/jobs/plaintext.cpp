#include "jobs/plaintext.hpp"

#include "core/base/text.hpp"
#include "jobs/trees/changes.hpp"

namespace simeck {

Plaintext::Plaintext(const Job& job, DataPath data_path, const std::vector<std::string>& paths,
                     InputKind kind, const Selection& selection)
    : job_(job), data_path_(data_path) {
    job.on_file_ranks(data_path, [&](World& ranks) {
        if (kind == InputKind::directory) {
            scan_ = scan_tree({ranks, job.threads()}, paths, selection, job.reporter);
            warn_of_losses(scan_, selection, job.reporter);
            size_ = ranks.broadcast_value(scan_.tree.data_bytes());
            roots_ = {paths, selection.dereference};
            tree_source_.emplace(scan_.tree, roots_, job.threads(), job.caching(size_));
            return;
        }
        const std::string& path = paths[0];
        size_ = file_.emplace(path).size();
        file_->set_caching(job.caching(size_));
        if (!size_) refuse_pipe_under_launcher(job, path);
        // The ranks open it at different moments.
        if (ranks.broadcast_value(fingerprint()) != fingerprint()) throw input_changed_error(path);
    });
    size_ = job.world.broadcast_value(size_);
}

Plaintext::Plaintext(const Job& job, const std::vector<std::string>& command, bool digests)
    : job_(job), data_path_(DataPath::shared), command_(std::in_place, command, digests) {}

Source* Plaintext::source() {
    if (command_) return &*command_;
    if (file_) return &*file_;
    return tree_source_ ? &*tree_source_ : nullptr;
}

Digest Plaintext::fingerprint() const {
    return file_ ? file_->fingerprint() : tree_fingerprint(scan_.tree);
}

Digest Plaintext::first_fingerprint() const {
    return file_ ? file_->first_fingerprint() : tree_fingerprint(scan_.tree, scan_.first_stamps);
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
        if (tree_source_) {
            require_tree_unchanged({ranks, job_.threads()}, scan_.tree, roots_, job_.reporter);
        }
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
