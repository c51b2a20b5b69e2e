#include "jobs/inputs/input.hpp"
#include "jobs/sharing.hpp"

namespace simeck {
namespace {

/// A lone file or a block device, whose index is a tree of one entry.
class FileInput : public Input {
public:
    FileInput(const Job& job, const EncryptRequest& request)
        : Input({.paths = job.share_paths(request.inputs)}), job_(job), request_(request) {}

    void open(DataPath path) override {
        path_ = path;
        file_ = open_on_file_ranks(job_, path, outline_.paths[0]);
        scan_ = {job_.world,
                 [&] { return scan_file(outline_.paths[0], "file", request_.selection.keeping); }};
    }

    Source* source() override { return file_.get(); }

    void settle() override {
        job_.on_file_ranks(path_, [&](Team) { file_->require_unchanged(); });
    }

    std::optional<std::string> find_mismatch(SharedContainer& container) override {
        if (file_) file_->read_holes_too();
        auto mismatch = find_differing_byte(job_, container, path_, source());
        settle();
        return mismatch;
    }

    bool is_held_by(SharedContainer& finished, DataPath /*path*/, Summary& summary) override {
        return holds_files(job_, finished, request_, summary);
    }

    void save(const Scan& /*scan*/, ResumeRecord& /*record*/, Checkpoint /*checkpoint*/) override {
        file_->require_unchanged();
    }

private:
    const Job& job_;
    const EncryptRequest& request_;
    DataPath path_ = DataPath::shared;
    std::unique_ptr<InputFile> file_;
};

}  // namespace

std::unique_ptr<Input> file_input(const Job& job, const EncryptRequest& request) {
    return std::make_unique<FileInput>(job, request);
}

}  // namespace simeck
