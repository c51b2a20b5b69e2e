#include "command_line.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/wire.hpp"
#include "jobs/same_files.hpp"
#include "manual/manual.hpp"
#include "study/machine.hpp"
#include "system/machine/host.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

using Values = std::vector<std::string>;

std::string long_name_of(const Option& option) {
    return option.names.substr(option.names.rfind(',') + 1);
}

/// A LIST is a study's plan, which the ranks walk in step.
bool is_plan(const Option& option) {
    return option.value == "LIST";
}

bool may_differ(const Option& option) {
    const Values own = {"--threads", "--kernel", "--isa",     "--keep-binding",
                        "--json",    "--quiet",  "--progress"};
    return !is_plan(option) && std::count(own.begin(), own.end(), long_name_of(option)) > 0;
}

Values values_of(const Option& option) {
    if (bool* const* flag = std::get_if<bool*>(&option.target)) return Values(**flag ? 1 : 0);
    if (std::string* const* text = std::get_if<std::string*>(&option.target)) {
        return Values((*text)->empty() ? 0 : 1, **text);
    }
    Values values = *std::get<Values*>(option.target);
    if (!is_positional(option) && !is_plan(option)) std::sort(values.begin(), values.end());
    return values;
}

Error disagreement(const World& world, const std::string& how, const std::string& cure) {
    return {ErrorKind::usage,
            fmt::format("rank {} on {} {}", world.rank(), escape(host_name()), how),
            cure + "; for independent jobs on different files, set SIMECK_MPI_ALONE=1"};
}

void require_same_options(World& world, const Invocation& invocation) {
    // Only digests travel and only names are shown, since a value may be a key typed by mistake.
    std::vector<std::pair<std::string, Values>> terms = {
        {"version of simeck-mpi", {std::string(program_version())}},
        {"command", {invocation.description.name}}};
    for (const Option& option : invocation.description.options) {
        if (!may_differ(option)) terms.emplace_back(long_name_of(option), values_of(option));
    }
    std::vector<Digest> own(terms.size());
    std::ranges::transform(terms, own.begin(),
                           [](const auto& term) { return sha256(to_wire(term)); });
    const std::vector<Digest> roots = world.decide([&] { return own; });
    if (roots == own) return;
    const size_t equal_terms = std::ranges::mismatch(own, roots).in1 - own.begin();
    throw disagreement(
        world,
        fmt::format("has a different {} from rank 0",
                    equal_terms < terms.size() ? terms[equal_terms].first : "command"),
        "the ranks of a launch do one job, so give them the same arguments");
}

/// The paths that a command was given.
struct NamedPaths {
    Values inputs;
    /// For each input: whether it is what the command works on, rather than a key or a list.
    std::vector<bool> is_subject;
    Values outputs;
    /// Nothing if the command has no --io.
    std::optional<Values> io;

    explicit NamedPaths(const Description& description) {
        for (const Option& option : description.options) {
            const std::string name = long_name_of(option);
            const Values values = values_of(option);
            if (name == "--io") {
                io = values;
            } else if (name == "--output" || option.value == "DIR") {
                outputs.insert(outputs.end(), values.begin(), values.end());
            } else if ((is_positional(option) && name != "DIRECTION") || option.value == "FILE") {
                inputs.insert(inputs.end(), values.begin(), values.end());
                is_subject.resize(inputs.size(), is_positional(option) || name == "--against");
            }
        }
    }
};

/// Whether this rank could work in rank 0's directory, and does not. Where a host lacks that
/// directory, the launcher picks another unasked.
bool chose_other_directory(World& world) {
    const auto seen = real_path(world.decide([] { return real_path(".").value_or(""); }));
    return seen && seen != real_path(".");
}

void require_same_files(Session& session, const Description& description) {
    const NamedPaths paths(description);
    if (paths.io && paths.io->size() == 1 && to_lower(paths.io->front()) == "root") return;
    const std::string cure = paths.io ? "if only rank 0's files are meant, pass --io root"
                                      : "run this command as one task";
    World& world = session.world;
    const bool is_elsewhere = chose_other_directory(world);
    const auto leads_elsewhere = [&](const std::string& path) {
        return is_elsewhere && !path.starts_with('/');
    };
    const std::vector<Likeness> found = compare_with_root(world, paths.inputs, session.console);
    const bool is_changed = description.name == "rekey" || description.name == "repair";
    bool lacks_subject = false;
    for (size_t i = 0; i < found.size(); ++i) {
        // A copy will do, unless it should have been changed too, or got an output beside it.
        const bool must_be_same =
            paths.is_subject[i] && (is_changed || leads_elsewhere(paths.inputs[i]));
        if (found[i] == Likeness::different ||
            (found[i] == Likeness::equal_content && must_be_same)) {
            throw disagreement(
                world, "finds a different file from rank 0's at " + quote(paths.inputs[i]), cure);
        }
        lacks_subject |= paths.is_subject[i] && found[i] == Likeness::absent;
    }
    // A rank that lacks the input has no job of its own, and so expects no output of its own.
    if (lacks_subject) return;
    if (std::any_of(paths.outputs.begin(), paths.outputs.end(), leads_elsewhere)) {
        throw disagreement(
            world, "has a different working directory from rank 0, and so a different output",
            cure);
    }
}

}  // namespace

void require_one_job(Session& session, const Invocation& invocation) {
    if (session.world.size() == 1) return;
    require_same_options(session.world, invocation);
    require_same_files(session, invocation.description);
    session.world.barrier();
}

}  // namespace simeck
