#include <fmt/core.h>

#include "jobs/sharing.hpp"
#include "jobs/streams/comparing_sink.hpp"
#include "jobs/targets/target.hpp"

namespace simeck {
namespace {

/// A file or a pipe that should have the plan's bytes.
class ComparedFile : public Target {
public:
    ComparedFile(const ReadPlan& plan, Plaintext plaintext)
        : Target(plan), plaintext_(std::move(plaintext)) {}

    Sink* open(bool /*is_resumed*/) override {
        file_ = open_on_file_ranks(job_, plan_.path, plaintext_.paths[0]);
        size_ = job_.world.decide([&] { return file_->size().value_or(plan_.ranges.bytes()); });
        if (!file_ || size_ != plan_.ranges.bytes()) return nullptr;
        return &sink_.emplace(*file_, job_.threads());
    }

    void finish(Findings& findings) override {
        const std::string& path = plaintext_.paths[0];
        std::vector<Difference>& differences = findings.comparison.differences;
        auto first = first_difference_anywhere(job_.world, sink_);
        uint8_t more = 0;
        if (!first && file_ && file_->is_ordered() && file_->read(size_, {&more, 1}, 0) > 0)
            first = size_;
        job_.on_file_ranks(plan_.path, [&](Team) { file_->require_unchanged(); });

        plan_.part.visit([&](const Subtree& part) {
            if (size_ != plan_.ranges.bytes())
                differences.push_back(
                    {path, "differs",
                     fmt::format("it has {} bytes, not {}", size_, plan_.ranges.bytes())});
            if (first)
                differences.push_back({path, "differs", fmt::format("first at byte {}", *first)});
            if (plaintext_.selection.keeping != Keeping::group)
                compare_file_attributes(part.tree, path, findings.comparison, job_.reporter);
            if (!plaintext_.endangered.empty())
                differences.push_back({path, "extra", would_be_deleted});
        });
    }

private:
    Plaintext plaintext_;
    std::unique_ptr<InputFile> file_;
    uint64_t size_ = 0;
    std::optional<ComparingSink> sink_;
};

}  // namespace

std::unique_ptr<Target> compared_file(const ReadPlan& plan, Plaintext plaintext) {
    return std::make_unique<ComparedFile>(plan, std::move(plaintext));
}

}  // namespace simeck
