#include "jobs/repair.hpp"

#include "container/repair/repair_plan.hpp"
#include "core/base/text.hpp"
#include "jobs/destination.hpp"
#include "jobs/shared_container.hpp"
#include "jobs/sharing.hpp"
#include "jobs/team_crew.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

/// Rank 0's messages keep the paths as they were typed.
MendPlan share_plan(const Job& job, const OnRoot<RepairPlan>& repair) {
    MendPlan plan = repair.decide(job.world, [](const RepairPlan& own) { return own.plan(); });
    plan.target.path = job.share_path(plan.target.path);
    for (ContainerPlace& other : plan.others) other.path = job.share_path(other.path);
    return plan;
}

MendReport mend_on_file_ranks(const Job& job, const OnRoot<RepairPlan>& repair, DataPath path) {
    const MendPlan plan = share_plan(job, repair);
    MendReport report;
    job.on_file_ranks(path, [&](Team team) {
        TeamCrew crew(team);
        report =
            mend(crew, plan, caching_for_a_check(job, plan.layout.stored_bytes()), job.reporter);
    });
    return report;
}

MendReport repair_in_place(const Job& job, const OnRoot<RepairPlan>& repair, SharedFiles files) {
    files.claim = job.share_path(repair.decide(job.world, [&](RepairPlan& own) {
        return own.claim(job.placement.nodes > 1, job.reporter).path();
    }));
    const DataPath path = choose_data_path(job, files);
    repair.visit([&](RepairPlan& own) { own.begin_in_place(job.reporter); });
    MendReport report = mend_on_file_ranks(job, repair, path);
    repair.visit([&](RepairPlan& own) { own.end(report); });
    return report;
}

MendReport repair_to_copy(const Job& job, const OnRoot<RepairPlan>& repair, SharedFiles files,
                          const std::string& output) {
    const MendPlan source = share_plan(job, repair);
    Destination destination(job, output, {.is_directory = source.layout.has_volumes()});
    if (!destination.is_stored()) {
        throw Error(ErrorKind::usage, "a container cannot be written to " + quote(output),
                    "give a file name with -o, or pass --dry-run");
    }
    MendReport report;
    destination.guard([&] {
        files.claim = destination.claim_path();
        const DataPath path = choose_data_path(job, files);
        destination.folder().visit([&](WorkFolder& folder) {
            folder.start_afresh();
            repair.get()->begin_copy(folder.output());
        });
        const ContainerPlace copy = share_plan(job, repair).target;
        job.on_file_ranks(path, [&](Team team) {
            TeamCrew crew(team);
            copy_container(crew, source.layout, source.target, copy,
                           caching_for_a_check(job, source.layout.stored_bytes()), job.reporter);
        });
        report = mend_on_file_ranks(job, repair, path);
        repair.visit([&](RepairPlan& own) { own.end(report); });
        destination.commit();
    });
    return report;
}

}  // namespace

Repaired repair(const Job& job, const RepairRequest& request) {
    std::vector<std::string> paths = {request.container};
    paths.insert(paths.end(), request.copies.begin(), request.copies.end());
    const SharedFiles files{.inputs = job.share_paths(paths),
                            .unaligned_writes = !request.is_dry_run};
    if (job.options.direct_io != DirectIo::off) evict_container(files.inputs[0]);
    job.world.barrier();

    const bool is_in_place = request.output.empty();
    const OnRoot<RepairPlan> plan(job.world, [&] {
        for (const std::string& path : paths) refuse_overwriting_container(request.output, path);
        return RepairPlan(request.container, request.copies,
                          {.is_in_place = is_in_place, .writes = !request.is_dry_run},
                          job.reporter);
    });
    Repaired repaired;
    plan.visit([&](const RepairPlan& own) {
        const ContainerLayout& layout = own.plan().layout;
        repaired = {
            {}, layout.descriptor, own.call().missing, own.call().misnamed, layout.stored_bytes()};
    });
    repaired.report = request.is_dry_run
                          ? mend_on_file_ranks(job, plan, choose_data_path(job, files))
                      : is_in_place ? repair_in_place(job, plan, files)
                                    : repair_to_copy(job, plan, files, request.output);
    return repaired;
}

bool would_repair_succeed(const Job& job, const std::string& container, DataPath path) {
    Reporter silent;
    OnRoot<RepairPlan> plan;
    const bool has_plan = job.world.decide([&] {
        try {
            plan = {job.world, [&] { return RepairPlan(container, {}, {}, silent); }};
            return true;
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::damaged) throw;
            return false;
        }
    });
    return has_plan && mend_on_file_ranks(job, plan, path).is_whole();
}

}  // namespace simeck
