#include "jobs/decrypt.hpp"

#include "jobs/sharing.hpp"
#include "jobs/targets/target.hpp"
#include "system/ownership.hpp"
#include "trees/changes.hpp"

namespace simeck {
namespace {

/// Says what an output that is not a whole tree or file will lack.
void warn_of_lacks(const DecryptRequest& request, const ReadPlan& plan, Destination::Kind output,
                   Reporter& reporter) {
    plan.part.visit([&](const Subtree& part) {
        if (!plan.container.damage().index.empty() && plan.container.header().is_tree) {
            reporter.warn(std::string("the index is damaged, so the output is one file: every "
                                      "file's bytes, end to end") +
                          (request.choice.has_rules() ? ", whatever was chosen" : ""));
        }
        const bool is_part = output == Destination::Kind::pipe ||
                             (output == Destination::Kind::stored && request.range);
        if (plan.is_tree || part.tree.size() == 0 || !is_part || !request.gives_attributes) return;
        const Attributes stored = access_in(part.tree, 1).attributes;
        if (stored.keeping == Keeping::archive || !stored.extended.empty())
            reporter.note("the stored owner and attributes go only to a whole file");
    });
}

/// Compares an output that exists with the plan.
bool is_restored(const Job& job, const ReadPlan& plan, const std::string& output,
                 Findings& findings) {
    if (classify_inputs(job, {output}) != (plan.is_tree ? InputKind::directory : InputKind::file))
        return false;
    const auto target = (plan.is_tree ? compared_tree : compared_file)(
        plan, {.paths = {job.share_path(output)},
               .selection = {.keeping = Keeping::group},
               .is_restored = true});
    Findings found = target->fill("verifying");
    target->finish(found);
    findings.summary = found.summary;
    findings.summary.mark_finished();
    return found.comparison.differences.empty();
}

/// Finds an earlier run's checkpoint, or clears the work folder.
Progress begin_restore(const Job& job, const DecryptRequest& request, const ReadPlan& plan,
                       const Destination& destination) {
    Progress progress;
    if (!destination.is_stored()) return progress;
    progress.chunks_done = destination.folder().decide(job.world, [&](WorkFolder& folder) {
        Sha256 hash;
        plan.container.add_part_to(hash, plan.ranges);
        if (request.choice.has_rules()) hash.add(tree_fingerprint(*tree_of(plan.part)));
        const ResumeRecord record{.header = plan.container.header(), .fingerprint = hash.finish()};
        Secret file_key = plan.container.store().file_key();
        const auto saved = folder.load({record}, file_key);
        if (!saved) folder.start_afresh();
        progress.hooks = folder.begin(record, file_key);
        return saved ? std::optional(saved->chunks_done) : std::nullopt;
    });
    return progress;
}

void report_damage(const ReadPlan& plan, Findings& findings) {
    plan.container.warn_of_detours();
    plan.part.visit([&](const Subtree& part) {
        Damage damage = plan.container.damage();
        // A cut that took only the spare has had its warning.
        if (plan.container.store().layout().has_spare() && !damage.loses_bytes())
            damage.cut_short = false;
        findings.note_damage(damage, part);
    });
}

Findings restore(const Job& job, const DecryptRequest& request, const ReadPlan& plan,
                 Destination& destination) {
    const std::unique_ptr<Target> target =
        destination.is_stored()
            ? (plan.is_tree ? tree_target : file_target)(plan, destination, request)
            : std::make_unique<OutputTarget>(plan, destination, request);
    Findings findings;
    if (!destination.finds_finished(
            [&] { return is_restored(job, plan, request.output, findings); })) {
        const Progress progress = begin_restore(job, request, plan, destination);
        findings = target->fill("decrypting", job.options.sync && !plan.is_tree, progress);
        target->finish(findings);
        destination.commit();
        report_damage(plan, findings);
    }
    target->conclude(findings);
    return findings;
}

}  // namespace

Findings decrypt(const Job& job, const DecryptRequest& request) {
    SharedContainer container(job, request.input, request.keys,
                              request.salvage ? OnDamage::salvage : OnDamage::stop, ReadFrom::cache,
                              request.signature_check);
    const Destination::Kind output = job.world.decide([&] {
        refuse_overwriting_container(request.output, request.input);
        if (request.salvage && job.options.resume)
            throw Error(ErrorKind::usage, "a salvage cannot be resumed", "leave out --resume");
        return Destination::kind_of(request.output);
    });
    ReadPlan plan(
        job, container,
        {request.input, request.choice, request.range, output == Destination::Kind::pipe});
    warn_of_lacks(request, plan, output, job.reporter);

    Destination destination(job, request.output,
                            {.is_directory = plan.is_tree, .is_resumable = !request.salvage});
    Findings findings;
    destination.guard([&] {
        const bool shares_pages = destination.is_stored() && (plan.is_tree || request.range);
        plan.path =
            choose_data_path(job, {{container.path()}, destination.claim_path(), shares_pages});
        findings = restore(job, request, plan, destination);
    });
    return findings;
}

}  // namespace simeck
