#include "jobs/destination.hpp"
#include "jobs/inputs/input.hpp"
#include "jobs/inputs/stream_input.hpp"

namespace simeck {
namespace {

/// Standard input or another stream, for a job of one rank.
class PipeInput : public Input {
public:
    PipeInput(const Job& job, const EncryptRequest& request)
        : Input({.paths = request.inputs, .is_repeatable = false, .is_verifiable = false}),
          job_(job),
          request_(request) {}

    void open(DataPath /*path*/) override {
        ahead_.emplace(pipe_.emplace(outline_.paths[0]));
        judge_if_empty(*pipe_, request_.output, job_.reporter);
        scan_ = {job_.world, [] { return Scan(); }};
    }

    Source* source() override { return &ahead_.value(); }
    std::optional<uint64_t> size(const Scan& /*scan*/) const override {
        return ahead_.value().size();
    }
    /// Standard input may be a file.
    void settle() override { pipe_.value().require_unchanged(); }

    std::optional<std::string> find_mismatch(SharedContainer& /*container*/) override {
        throw std::logic_error("a pipe cannot be read again");
    }

private:
    const Job& job_;
    const EncryptRequest& request_;
    std::optional<InputFile> pipe_;
    std::optional<ReadAhead> ahead_;
};

}  // namespace

std::unique_ptr<Input> pipe_input(const Job& job, const EncryptRequest& request) {
    return std::make_unique<PipeInput>(job, request);
}

}  // namespace simeck
