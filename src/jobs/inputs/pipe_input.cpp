#include "jobs/destination.hpp"
#include "jobs/inputs/stream_input.hpp"

namespace simeck {
namespace {

/// Standard input, or another stream.
class PipeInput : public StreamInput {
public:
    using StreamInput::StreamInput;

    void open() override {
        read_ahead(pipe_.emplace(outline_.paths[0]));
        judge_if_empty(*pipe_, request_.output, job_.reporter);
    }
    /// Standard input may be a file.
    void settle() override { pipe_.value().require_unchanged(); }

private:
    std::optional<InputFile> pipe_;
};

}  // namespace

std::unique_ptr<Input> pipe_input(const Job& job, const EncryptRequest& request) {
    return std::make_unique<PipeInput>(
        job, request,
        InputOutline{.paths = request.inputs, .is_repeatable = false, .is_verifiable = false});
}

}  // namespace simeck
