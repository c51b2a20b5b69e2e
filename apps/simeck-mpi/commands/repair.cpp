#include "jobs/repair.hpp"

#include <fmt/core.h>

#include "command.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "options/run_options.hpp"
#include "protection.hpp"

namespace simeck {
namespace {

uint64_t bytes_in(const std::vector<Range>& ranges) {
    uint64_t bytes = 0;
    for (const Range range : ranges) bytes += range.count;
    return bytes;
}

class Repair : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "What to mend", &request_.container, true},
            {"--from", "FILE", "Also take good parts from this copy of it; may repeat",
             &request_.copies},
            {"-o,--output", "FILE", "Write a mended copy, and leave the container as it is",
             &request_.output},
            {"--dry-run", "", "Write nothing, and exit as the repair would", &request_.is_dry_run}};
        run_.declare_force(options);
        run_.declare_ranks(options);
        return {
            .name = "repair",
            .task = UserTask::protect,
            .summary = "Mend a container from its parity, its spare and other copies",
            .details =
                "It needs no key, and writes only bytes that it has proved, so it is safe to stop "
                "at any time. It exits 0 if the container is now whole, and otherwise 4.",
            .examples = {"mpirun -np 4 simeck-mpi repair project.h5",
                         "simeck-mpi repair project.h5 --from /backup/project.h5 -o whole.h5",
                         "simeck-mpi repair project.set --dry-run"},
            .options = options,
            .ranks = Ranks::all,
            .stops_on_signal = true};
    }

    void run(Session& session) override {
        const Job job = run_.make_job(session);
        if (job.options.force && request_.output.empty())
            session.console.warn("--force changes nothing without -o");
        const Stopwatch watch;
        const Repaired repaired = repair(job, request_);
        if (job.is_root()) show(session.console, repaired, watch.seconds());
    }

private:
    /// Prints what was or would be put right, and gives it as tables.
    std::vector<Table> list_mended(Console& console, const Repaired& repaired) const {
        const std::string verb = request_.is_dry_run ? "can mend: " : "mended: ";
        Table mended{"mended"};
        for (const Range addresses : repaired.report.mended) {
            for (const FilePlace& place : places_of(addresses, repaired.descriptor)) {
                mended.add({{"file", place.file},
                            {"offset", place.bytes.first},
                            {"length", place.bytes.count}});
                console.print(verb + place.text() + "\n");
            }
        }
        Table volumes{"volumes"};
        const auto add = [&](FileId file, const std::string& fault) {
            volumes.add({{"file", file.name()}, {"fault", fault}});
            console.print(fmt::format("found: {} {}\n", file.name(), fault));
        };
        for (const auto& [file, name] : repaired.misnamed) add(file, "had the name " + quote(name));
        for (const FileId file : repaired.missing) add(file, "was missing");
        for (const FileId file : repaired.report.reframed) {
            if (!repaired.missing.contains(file))
                add(file, "had a damaged structure or descriptor");
        }
        return {mended, volumes};
    }

    void show(Console& console, const Repaired& repaired, double seconds) const {
        const MendReport& report = repaired.report;
        Results results{{{"whole", report.is_whole()},
                         {"dry_run", request_.is_dry_run},
                         {"bytes", repaired.bytes},
                         {"mended_bytes", bytes_in(report.mended)},
                         {"lost_bytes", bytes_in(report.lost_data)},
                         {"seconds", seconds}},
                        list_mended(console, repaired)};
        const bool was_whole = results.tables[0].rows.empty() && results.tables[1].rows.empty();
        Table lost{"lost"};
        std::vector<std::string> losses;
        for (const Range range : report.lost_data) {
            lost.add({{"part", "data"}, {"offset", range.first}, {"length", range.count}});
            console.print(fmt::format("lost: data bytes {} to {} ({}:{})\n", range.first,
                                      range.end() - 1, range.first, range.count));
        }
        if (!report.lost_data.empty())
            losses = {format_size(bytes_in(report.lost_data)) + " of its data"};
        for (const std::string& part : report.lost_parts) {
            lost.add({{"part", part}, {"offset", 0}, {"length", 0}});
            console.print("lost: some of its " + part + "\n");
            losses.push_back("some of its " + part);
        }
        results.tables.push_back(lost);
        console.json(results);

        if (report.took_first_keys) {
            console.warn(
                "its catalogue now has the keys that the set was made with; see 'info', and run "
                "any later 'rekey' again");
        }
        if (!report.is_whole()) throw loss_error(losses, report);
        console.summarize(fmt::format("{}; checked {} in {}", outcome(was_whole),
                                      format_size(repaired.bytes), format_duration(seconds)));
    }

    [[nodiscard]] std::string outcome(bool was_whole) const {
        const std::string name = quote(request_.container);
        if (request_.is_dry_run)
            return name + (was_whole ? " is whole" : " is damaged, and can be made whole");
        if (!request_.output.empty())
            return "wrote a whole copy of " + name + " to " + quote(request_.output);
        return name + (was_whole ? " was whole already" : " is whole again");
    }

    [[nodiscard]] Error loss_error(const std::vector<std::string>& losses,
                                   const MendReport& report) const {
        std::string advice = "give another copy with --from";
        if (report.lost_parts.contains(keys_part)) {
            advice =
                "keys come only from a copy that has had the same rekeys, since a removed one must "
                "not return; repair the other copy --from this one instead, or use 'reencrypt'";
        } else if (report.lost_data.empty()) {
            advice += ", or try 'reencrypt'";
        } else {
            advice +=
                "; 'verify' with a key names the files, and 'decrypt --salvage' recovers the rest";
        }
        const bool has_output = !request_.output.empty() && !request_.is_dry_run;
        return {ErrorKind::damaged,
                fmt::format("{} {} damaged, and lacks {}",
                            quote(has_output ? request_.output : request_.container),
                            request_.is_dry_run ? "would stay" : "is still", join(losses, " and ")),
                advice};
    }

    RepairRequest request_;
    RunOptions run_;
};

const Listed<Repair> listed_repair(5);

}  // namespace
}  // namespace simeck
