#include "jobs/inputs/input.hpp"
#include "jobs/sharing.hpp"

namespace simeck {
namespace {

/// A lone file or a block device, whose index is a tree of one entry.
class FileInput : public Input {
public:
    FileInput(const Job& job, const EncryptRequest& request)
        : Input(job, request, {.paths = job.share_paths(request.inputs)}) {}

    void open() override {
        file_ = open_on_file_ranks(job_, path_, outline_.paths[0]);
        scan_ = {job_.world,
                 [&] { return scan_file(outline_.paths[0], "file", request_.selection.keeping); }};
    }

    Source* source() override { return file_.get(); }

    void settle() override {
        job_.on_file_ranks(path_, [&](Team) { file_->require_unchanged(); });
    }

    std::optional<std::string> find_mismatch(SharedContainer& container) override {
        if (file_) file_->read_holes_too();
        return Input::find_mismatch(container);
    }

    void save(const Scan& /*scan*/, ResumeRecord& /*record*/, Checkpoint /*checkpoint*/) override {
        file_->require_unchanged();
    }

private:
    std::unique_ptr<InputFile> file_;
};

}  // namespace

std::unique_ptr<Input> file_input(const Job& job, const EncryptRequest& request) {
    return std::make_unique<FileInput>(job, request);
}

}  // namespace simeck
