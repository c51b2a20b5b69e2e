#include "job_summary.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "listing.hpp"
#include "protection.hpp"

namespace simeck {
namespace {

double rate_of(const Summary& summary, double seconds) {
    const uint64_t done =
        summary.was_finished ? summary.bytes : summary.bytes - summary.resumed_bytes;
    return static_cast<double>(done) / seconds;
}

double ratio_of(const Summary& summary) {
    return static_cast<double>(summary.bytes) /
           static_cast<double>(std::max<uint64_t>(1, summary.container_bytes.value_or(0)));
}

const char* direct_io_of(const Summary& summary) {
    const DirectBytes direct = direct_bytes_of(summary.ranks);
    if (direct.written == 0) return direct.read == 0 ? "none" : "reads";
    return direct.read == 0 ? "writes" : "reads and writes";
}

Record fields_of(const Job& job, const Summary& summary, double seconds) {
    Record fields = {{"bytes", summary.bytes},
                     {"seconds", seconds},
                     {"bytes_per_second", rate_of(summary, seconds)},
                     {"ranks", job.world.size()},
                     {"threads", job.threads()},
                     {"oversubscribed", job.placement.oversubscribed},
                     {"cipher", summary.cipher->name},
                     {"kernel", summary.kernel},
                     {"isa", summary.isa},
                     {"io", name_of(summary.path)},
                     {"resumed_bytes", summary.resumed_bytes},
                     {"direct_io", direct_io_of(summary)},
                     {"direct_read_bytes", direct_bytes_of(summary.ranks).read},
                     {"direct_write_bytes", direct_bytes_of(summary.ranks).written}};
    if (summary.entries) {
        fields.emplace_back("entries", *summary.entries);
        fields.emplace_back("skipped", summary.skipped);
    }
    if (summary.container_bytes) {
        fields.emplace_back("version", newest_container_version);
        fields.emplace_back("container_bytes", *summary.container_bytes);
        fields.emplace_back("ratio", ratio_of(summary));
        fields.emplace_back("parity_bytes", summary.parity_bytes);
        fields.emplace_back("volumes", summary.volumes);
    }
    return fields;
}

std::string line_of(const Job& job, const Summary& summary, double seconds, const std::string& verb,
                    const std::string& object) {
    std::string amount = format_size(summary.bytes);
    if (summary.entries) {
        amount =
            fmt::format("{} ({}{})", count_of(*summary.entries, "entry", "entries"), amount,
                        summary.skipped > 0 ? fmt::format(", {} skipped", summary.skipped) : "");
    }
    const std::string history = summary.was_finished ? ", already finished and now compared"
                                : summary.resumed_bytes > 0
                                    ? ", resumed after " + format_size(summary.resumed_bytes) + ","
                                    : "";
    const std::string direct = direct_io_of(summary);
    std::vector<std::string> facts;
    if (summary.is_compressed && summary.container_bytes)
        facts = {format_size(*summary.container_bytes),
                 fmt::format("ratio {:.2f}", ratio_of(summary))};
    if (summary.parity_bytes > 0) facts.push_back(format_size(summary.parity_bytes) + " of parity");
    if (summary.volumes > 0) facts.push_back(count_of(summary.volumes, "volume"));
    const std::string storage = facts.empty() ? "" : " (" + join(facts, ", ") + ")";
    return fmt::format(
        "{} {} {}{} in {}: {}, {}, {}, {}, {} x {}{}{}", verb, amount, object + storage, history,
        format_duration(seconds), format_rate(rate_of(summary, seconds)), summary.cipher->name,
        summary.isa == "auto" ? summary.kernel : summary.kernel + " on " + summary.isa,
        direct == "none" ? "buffered" : "direct " + direct, count_of(job.world.size(), "rank"),
        count_of(job.threads(), "thread"), job.placement.oversubscribed ? " (oversubscribed)" : "",
        job.world.size() > 1 ? fmt::format(", {} io", name_of(summary.path)) : "");
}

/// Prints the damage, and gives it as tables.
std::vector<Table> list_damage(Console& console, const Findings& findings) {
    Table ranges{"damaged"};
    for (const Stream stream : {Stream::index, Stream::data}) {
        for (const Range range :
             stream == Stream::data ? findings.damage.data : findings.damage.index) {
            ranges.add(
                {{"stream", name_of(stream)}, {"offset", range.first}, {"length", range.count}});
            console.print(fmt::format("damaged: {} bytes {} to {} ({}:{})\n", name_of(stream),
                                      range.first, range.end() - 1, range.first, range.count));
        }
    }
    Table files{"damaged_files"};
    for (const std::string& path : findings.damaged_files) {
        files.add({{"path", path}, {"path_escaped", escape(path)}});
        console.print("damaged: file " + quote(path) + "\n");
    }
    Table copies{"damaged_copies"};
    for (const Flaw& flaw : findings.damage.flaws) {
        for (const FilePlace& place : places_of(flaw.bytes, findings.descriptor)) {
            copies.add({{"copy", flaw.is_in_spare ? "spare" : "first"},
                        {"part", flaw.part},
                        {"offset", place.bytes.first},
                        {"length", place.bytes.count},
                        {"file", place.file}});
            console.print("damaged: " + describe(flaw) +
                          (place.bytes.count == 0 ? "" : ", at " + place.text()) + "\n");
        }
    }
    Table volumes{"damaged_volumes"};
    for (const std::string& trouble : findings.damage.volumes) {
        volumes.add({{"detail", trouble}});
        console.print("damaged: " + trouble + "\n");
    }
    if (const uint64_t count = findings.damage.rebuilt_chunks; count > 0)
        console.print("damaged: " + count_of(count, "chunk") +
                      ", which the parity could rebuild\n");
    return {ranges, files, copies, volumes};
}

/// Warns of the first few of each kind, and gives them all as a table.
Table list_unrestored(Console& console, const std::vector<Unrestored>& all) {
    constexpr uint64_t most_of_a_kind = 10;
    Table table{"unrestored"};
    std::map<std::string, uint64_t> counts;
    for (const Unrestored& each : all) {
        table.add({{"path", each.path}, {"path_escaped", escape(each.path)}, {"what", each.what}});
        if (++counts[each.what] <= most_of_a_kind)
            console.warn(quote(each.path) + " did not get its " + each.what);
    }
    for (const auto& [what, count] : counts) {
        console.warn(fmt::format("not restored for {}: {}{}", count_of(count, "entry", "entries"),
                                 what, count > most_of_a_kind ? "; --json names them all" : ""));
    }
    return table;
}

bool costs_nothing(const Damage& damage) {
    return !damage.loses_bytes() &&
           (!damage.flaws.empty() || damage.rebuilt_chunks > 0 || !damage.volumes.empty());
}

std::string promise_of_repair(const Findings& findings) {
    return fmt::format("'simeck-mpi repair{}' would mend all of it",
                       findings.is_moved ? " -o" : "");
}

Error flaw_error(const Findings& findings, const std::string& container) {
    const Damage& damage = findings.damage;
    const auto in_spare =
        static_cast<size_t>(std::ranges::count_if(damage.flaws, &Flaw::is_in_spare));
    const bool has_whole_copy = in_spare == 0 || in_spare == damage.flaws.size();
    const bool is_in_copies = damage.rebuilt_chunks == 0 && damage.volumes.empty() &&
                              std::ranges::count(damage.flaws, parity_part, &Flaw::part) == 0;
    const std::string where = fmt::format(" in {} of its structure, keys, tables and index",
                                          has_whole_copy ? "one copy" : "both copies");
    const char* other_ways =
        "restore it from another copy, or make a whole one with 'simeck-mpi reencrypt'";
    return {
        ErrorKind::damaged,
        fmt::format("{} {}{}, but the data that was read is whole", quote(container),
                    damage.cut_short ? "was cut short" : "is damaged", is_in_copies ? where : ""),
        !findings.is_repairable ? std::string("try 'simeck-mpi repair', or ") + other_ways
        : *findings.is_repairable
            ? promise_of_repair(findings)
            : std::string("'simeck-mpi repair' would not mend all of it; ") + other_ways};
}

Error damage_error(const Findings& findings, const std::string& container,
                   const std::string& salvage) {
    const Damage& damage = findings.damage;
    if (costs_nothing(damage)) return flaw_error(findings, container);
    const uint64_t lost = findings.lost_bytes;
    const bool loses_all = lost > 0 && lost == findings.summary.bytes;
    const bool loses_index = !damage.index.empty();
    const std::string loss =
        lost == 0 ? (loses_index ? "its index is lost, but none of its data"
                                 : "none of the data that was asked for is lost")
                  : (loses_all ? "all " : "") + format_size(lost) + " of its data is lost" +
                        (loses_index ? ", and its index is lost" : "");
    std::string hint = "restore it from another copy";
    if (findings.is_repairable) {
        hint = *findings.is_repairable
                   ? promise_of_repair(findings)
                   : "'simeck-mpi repair' would not mend all of it without --from; " + hint;
    }
    if (salvage.empty() && !loses_all && findings.is_repairable != true) {
        hint += lost == 0 ? ", or recover all the data with 'decrypt --salvage'"
                          : ", or recover the rest with 'decrypt --salvage'";
    } else if (!salvage.empty()) {
        hint = loses_all ? "no data could be recovered, so " + quote(salvage) +
                               " has only zeros for it; " + hint
               : lost == 0 ? "all the data was recovered to " + quote(salvage)
                           : "the rest was recovered to " + quote(salvage) +
                                 ", with zeros for what is lost";
    }
    return {ErrorKind::damaged,
            fmt::format("{} {}: {}", quote(container),
                        damage.cut_short ? "was cut short" : "is damaged", loss),
            hint};
}

}  // namespace

void show_summary(Console& console, const Job& job, const Summary& summary, double seconds,
                  const std::string& verb, const std::string& object, std::vector<Table> more) {
    if (!job.is_root()) return;
    more.push_back(list_left_out(console, summary.left_out));
    console.json({fields_of(job, summary, seconds), std::move(more)});
    console.summarize(line_of(job, summary, seconds, verb, object));
}

void show_findings(Console& console, const Job& job, const Findings& findings, double seconds,
                   const std::string& verb, const std::string& object, const std::string& container,
                   const std::string& salvage) {
    if (!job.is_root()) return;
    const Comparison& comparison = findings.comparison;
    Results results{fields_of(job, findings.summary, seconds), list_damage(console, findings)};
    results.fields.emplace_back("cut_short", findings.damage.cut_short);
    results.fields.emplace_back("rebuilt_chunks", findings.damage.rebuilt_chunks);
    if (findings.is_repairable) results.fields.emplace_back("repairable", *findings.is_repairable);
    Table& differences = results.tables.emplace_back(Table{"differences"});
    for (const Difference& each : comparison.differences) {
        differences.add({{"path", each.path},
                         {"kind", each.kind},
                         {"detail", each.detail},
                         {"path_escaped", escape(each.path)}});
        console.print(fmt::format("{}: {}: {}\n", each.kind, quote(each.path), each.detail));
    }
    Table& refused = results.tables.emplace_back(Table{"refused"});
    for (const auto& [path, error] : findings.refused) {
        refused.add({{"path", path}, {"path_escaped", escape(path)}, {"detail", error.what()}});
        console.print(fmt::format("not restored: {}\n", error.what()));
    }
    results.tables.push_back(list_left_out(console, findings.summary.left_out));
    results.tables.push_back(list_unrestored(console, findings.unrestored));
    console.json(results);

    // A difference matters more than a flaw that cost nothing.
    const Damage& damage = findings.damage;
    if (damage.any() && (comparison.differences.empty() || !costs_nothing(damage)))
        throw damage_error(findings, container, salvage);
    if (!findings.refused.empty()) {
        throw Error(
            ErrorKind::system,
            "this file system refused " + count_of(findings.refused.size(), "entry", "entries"),
            "the rest was restored to " + quote(salvage) +
                "; restore those to another file system with --only");
    }
    const auto is_needed = [](const Difference& each) { return each.detail == would_be_deleted; };
    if (std::any_of(comparison.differences.begin(), comparison.differences.end(), is_needed)) {
        throw Error(ErrorKind::damaged,
                    "deleting the plaintext would delete " + quote(container) + " or a key of it",
                    "do not delete the plaintext; move that file elsewhere, or name it with "
                    "--exclude if it will stay");
    }
    if (!comparison.differences.empty()) {
        throw Error(ErrorKind::damaged,
                    quote(container) + (damage.any() ? " is damaged, and" : " is intact, but") +
                        " differs from the plaintext in " +
                        count_of(comparison.differences.size(), "place"),
                    "do not delete the plaintext; encrypt it again");
    }
    if (comparison.retimed > 0) {
        console.warn("the content is the same, but the modification time differs for " +
                     count_of(comparison.retimed, "file"));
    }
    console.summarize(line_of(job, findings.summary, seconds, verb, object));
}

}  // namespace simeck
