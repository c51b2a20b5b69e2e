#include "jobs/inputs/input.hpp"

#include <algorithm>

#include "jobs/sharing.hpp"
#include "jobs/streams/comparing_sink.hpp"
#include "jobs/verify.hpp"

namespace simeck {

std::unique_ptr<Input> input_for(const Job& job, const EncryptRequest& request) {
    if (request.from_command) return command_input(job, request);
    const InputKind kind = classify_inputs(job, request.inputs);
    return kind == InputKind::file   ? file_input(job, request)
           : kind == InputKind::pipe ? pipe_input(job, request)
                                     : tree_input(job, request);
}

Summary Input::read_into(Sink* sink, SharedContainer& container) const {
    const RangeMap all({0, container.header().data_bytes});
    return container.read_data({.stage = "verifying", .path = path_, .ranges = all, .sink = sink});
}

std::optional<uint64_t> Input::compare_bytes(SharedContainer& container, Summary& summary) {
    std::optional<ComparingSink> sink;
    if (source() != nullptr) sink.emplace(*source(), job_.threads());
    summary = read_into(sink ? &*sink : nullptr, container);
    return first_difference_anywhere(job_.world, sink);
}

std::optional<std::string> Input::find_mismatch(SharedContainer& container) {
    Summary unused;
    const std::optional<uint64_t> first = compare_bytes(container, unused);
    settle();
    return first ? std::optional("byte " + std::to_string(*first)) : std::nullopt;
}

bool Input::is_held_by(SharedContainer& finished, Summary& summary) {
    const Findings findings = verify(job_, finished,
                                     {.against = request_.inputs,
                                      .selection = request_.selection,
                                      .guards_deletion = request_.verify});
    summary = findings.summary;
    return job_.world.decide([&] {
        if (findings.keeping != request_.selection.keeping) throw other_format_error();
        const std::vector<Difference>& differences = findings.comparison.differences;
        // --force asks for another try at what was left out.
        const bool may_lack_paths =
            request_.selection.on_failure == OnFailure::leave_out && !job_.options.force;
        return findings.comparison.retimed == 0 && !findings.damage.any() &&
               (may_lack_paths || summary.left_out.empty()) &&
               std::all_of(differences.begin(), differences.end(),
                           [](const Difference& each) { return each.detail == was_left_out; });
    });
}

Error other_format_error() {
    return {ErrorKind::usage, "it has another version, compression or index"};
}

}  // namespace simeck
