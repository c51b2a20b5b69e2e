#include "jobs/plaintext.hpp"

namespace simeck {

Plaintext::Plaintext(const Job& job, DataPath data_path, const std::string& path, InputKind kind,
                     const Selection& selection)
    : job_(job), data_path_(data_path) {
    job.on_file_ranks(data_path, [&](World& ranks) {
        if (kind == InputKind::directory) {
            scan_ = scan_tree({ranks, job.threads()}, path, selection, job.reporter);
            if (scan_.tree.size() == 1 && selection.has_rules()) {
                job.reporter.warn("nothing was chosen, so the container holds an empty directory");
            }
            tree_source_.emplace(tree_files_.emplace(scan_.tree, path, job.threads()));
            size_ = scan_.tree.data_bytes();
            return;
        }
        size_ = file_.emplace(path).size();
        if (!size_) refuse_pipe_under_launcher(job, path);
        // The ranks open it at different moments.
        if (ranks.broadcast_value(fingerprint()) != fingerprint()) throw input_changed_error(path);
    });
    size_ = job.world.broadcast_value(size_);
}

Source* Plaintext::source() {
    if (file_) return &*file_;
    return tree_source_ ? &*tree_source_ : nullptr;
}

Digest Plaintext::fingerprint() const {
    return file_ ? file_->fingerprint() : tree_fingerprint(scan_.tree);
}

void Plaintext::require_unchanged() {
    job_.on_file_ranks(data_path_, [&](World& ranks) {
        require_file_unchanged();
        if (tree_files_) {
            require_tree_unchanged({ranks, job_.threads()}, *tree_files_, job_.reporter);
        }
    });
}

void Plaintext::require_file_unchanged() const {
    if (file_) file_->require_unchanged();
}

}  // namespace simeck
