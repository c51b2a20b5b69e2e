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

std::optional<std::string> find_differing_byte(const Job& job, SharedContainer& container,
                                               DataPath path, Source* source, Summary* summary) {
    std::optional<ComparingSink> sink;
    if (source != nullptr) sink.emplace(*source, job.threads());
    const Summary read =
        container.read_data({.stage = "verifying",
                             .path = path,
                             .ranges = RangeMap({0, container.header().data_bytes}),
                             .sink = sink ? &*sink : nullptr});
    if (summary != nullptr) *summary = read;
    const auto first = first_difference_anywhere(job.world, sink);
    if (!first) return {};
    return "byte " + std::to_string(*first);
}

bool holds_files(const Job& job, SharedContainer& finished, const EncryptRequest& request,
                 Summary& summary) {
    const Findings findings = verify(job, finished,
                                     {.against = request.inputs,
                                      .selection = request.selection,
                                      .guards_deletion = request.verify});
    summary = findings.summary;
    return job.world.decide([&] {
        if (findings.keeping != request.selection.keeping) throw other_format_error();
        const std::vector<Difference>& differences = findings.comparison.differences;
        // --force asks for another try at what was left out.
        const bool may_lack_paths =
            request.selection.on_failure == OnFailure::leave_out && !job.options.force;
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
