#include "core/base/text.hpp"
#include "jobs/targets/target.hpp"

namespace simeck {
namespace {

/// A lone file, or a range of one. Its zeros become holes.
class FileTarget : public OutputTarget {
public:
    using OutputTarget::OutputTarget;

    Sink* open(bool is_resumed) override {
        const Zeros zeros = destination_.folder().decide(job_.world, [&](WorkFolder& folder) {
            is_resumed ? reopen() : create(folder);
            return reserves_space() ? Zeros::punched : Zeros::skipped;
        });
        job_.on_file_ranks(plan_.path, [&](Team) { sink_ = destination_.open_sink(size_, zeros); });
        return sink_.get();
    }

    void finish(Findings& findings) override {
        sink_.reset();
        plan_.part.visit([&](const Subtree& part) {
            if (part.tree.size() == 0 || request_.range) return;
            findings.unrestored = finish_file(
                destination_.data_path(), destination_.path(), part.tree,
                {.sync = job_.options.sync, .gives_attributes = request_.gives_attributes},
                job_.reporter);
            given_ = status_of(destination_.data_path());
        });
    }

    void conclude(Findings& findings) override {
        if (given_ && status_of(destination_.path()).value_or(*given_).mode != given_->mode)
            findings.unrestored.push_back(
                {destination_.path(), "mode, since the file that it replaced let fewer in"});
    }

private:
    /// What a salvage has lost stays a hole. A file that is far larger than its container may be
    /// mostly holes too.
    [[nodiscard]] bool reserves_space() const {
        return !request_.salvage && size_ / 16 <= plan_.container.store().layout().stored_bytes();
    }

    void create(WorkFolder& folder) const {
        bool reserves = reserves_space();
        try {
            if (!request_.salvage) folder.output().require_space(size_);
        } catch (const Error&) {
            if (!plan_.container.looks_sparse(request_.range.value_or(Range{0, size_}))) throw;
            reserves = false;
        }
        folder.create_file(reserves ? size_ : 0, 0600);
        if (reserves) return;
        File file(destination_.data_path(), O_WRONLY);
        file.resize(size_);
        file.close();
    }

    void reopen() const {
        const std::string& data = destination_.data_path();
        // The earlier run may have given it its stored mode already.
        chmod(data.c_str(), 0600);
        if (status_of(data).value().size == size_) return;
        throw Error(ErrorKind::damaged, "the unfinished " + quote(data) + " was cut short",
                    Cure::start_again);
    }

    uint64_t size_ = plan_.ranges.bytes();
    /// The file's status once it had its attributes.
    std::optional<FileStatus> given_;
};

}  // namespace

std::unique_ptr<Target> file_target(const ReadPlan& plan, Destination& destination,
                                    const DecryptRequest& request) {
    return std::make_unique<FileTarget>(plan, destination, request);
}

}  // namespace simeck
