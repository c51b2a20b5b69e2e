#include "jobs/verify.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/repair.hpp"
#include "jobs/sharing.hpp"
#include "jobs/targets/target.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

void require_same_kind(const Job& job, const SharedContainer& container,
                       const std::vector<std::string>& against) {
    const Header& header = container.header();
    if ((classify_inputs(job, against) == InputKind::directory) == header.is_tree) return;
    throw Error(ErrorKind::damaged,
                fmt::format("{} holds a {}, but {} is {}a directory", quote(container.path()),
                            header.content(),
                            against.size() == 1 ? quote(against[0]) : "what it is compared with",
                            header.is_tree ? "not " : ""),
                "give --against what was encrypted, once for each input");
}

std::set<std::string> endangered_files(const Plaintext& disk, const std::string& container) {
    std::vector<std::string> needed = disk.selection.secrets;
    needed.push_back(container);
    std::set<std::string> endangered;
    for (const std::string& path : needed) {
        for (const std::string& input : disk.paths) {
            if (lies_within(input, path)) endangered.insert(true_path(path).value_or(path));
        }
    }
    return endangered;
}

/// What the plan's bytes are compared with, if anything.
std::unique_ptr<Target> target_for(const ReadPlan& plan, const VerifyRequest& request,
                                   const std::vector<std::string>& paths) {
    // A tree whose index is lost has no entries to compare.
    if (paths.empty() || plan.is_tree != plan.container.header().is_tree)
        return std::make_unique<Target>(plan);
    Plaintext disk{paths, request.selection, request.choice.includes};
    plan.part.visit([&](const Subtree& part) {
        if (request.guards_deletion)
            disk.endangered = endangered_files(disk, plan.container.path());
        disk.selection.omit_container(plan.container.path());
        disk.selection.only = part.only;
    });
    return (plan.is_tree ? compared_tree : compared_file)(plan, std::move(disk));
}

Findings check(Target& target, const ReadPlan& plan, std::string_view stage, bool is_whole_wanted) {
    Findings findings = target.fill(stage);
    target.finish(findings);
    SharedContainer& container = plan.container;
    container.check_structure(plan.path, is_whole_wanted);
    plan.part.visit([&](const Subtree& part) { findings.note_damage(container.damage(), part); });

    const ContainerLayout& layout = container.store().layout();
    const Damage& damage = container.damage();
    findings.is_moved = !layout.map.moved.empty();
    if (layout.has_checksums() && damage.loses_bytes()) findings.is_repairable = false;
    const bool must_ask = plan.job.world.decide([&] {
        return layout.has_checksums() && damage.any() &&
               (is_whole_wanted || !layout.has_volumes()) &&
               (!damage.loses_bytes() || !damage.volumes.empty());
    });
    if (must_ask)
        findings.is_repairable = would_repair_succeed(plan.job, container.path(), plan.path);
    // A repair leaves two whole copies of the slots as they are.
    if (layout.is_half_rekeyed) findings.is_repairable = false;
    return findings;
}

}  // namespace

Findings verify(const Job& job, SharedContainer& container, const VerifyRequest& request) {
    ReadPlan plan(job, container, {container.path(), request.choice});
    if (!request.against.empty()) require_same_kind(job, container, request.against);
    const std::vector<std::string> against = job.share_paths(request.against);
    SharedFiles files{.inputs = {container.path()}};
    files.inputs.insert(files.inputs.end(), against.begin(), against.end());
    plan.path = choose_data_path(job, files);
    return check(*target_for(plan, request, against), plan, "verifying",
                 !request.choice.has_rules());
}

Findings verify_checksums(const Job& job, const std::string& path,
                          const SignatureCheck& signature_check) {
    SharedContainer container(job, path, std::nullopt, OnDamage::go_on, ReadFrom::storage,
                              signature_check);
    ReadPlan plan(job, container, {path});
    plan.path = choose_data_path(job, {{container.path()}});
    Target nothing(plan);
    return check(nothing, plan, "checking", /*is_whole_wanted=*/true);
}

}  // namespace simeck
