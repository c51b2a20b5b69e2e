#include "options/selection_options.hpp"

#include "core/base/text.hpp"
#include "jobs/destination.hpp"
#include "options/user_files.hpp"
#include "system/output.hpp"

namespace simeck {
namespace {

std::vector<Pattern> patterns_of(const std::vector<std::string>& globs) {
    std::vector<Pattern> patterns;
    patterns.reserve(globs.size());
    for (const std::string& glob : globs) patterns.push_back({glob});
    return patterns;
}

Secret read_list_file(const Session& session, const std::string& path, const std::string& role,
                      const std::string& output) {
    reserve_standard_input(path, "the " + role);
    if (path == "-" && session.world.is_launched()) {
        throw Error(ErrorKind::usage, "a launcher may corrupt a list on standard input",
                    "save the list to a file");
    }
    refuse_overwriting(output, path, role);
    Secret content = read_small_file(path, 4 * GiB);
    if (content.empty() && path != "/dev/null" &&
        (path == "-" || status_of(path).value_or(FileStatus{}).is_stream())) {
        refuse_replacing_with_nothing("the " + role, output);
    }
    return content;
}

}  // namespace

void ExcludeOptions::declare(std::vector<Option>& options) {
    add_options(
        options, Topic::entries,
        {{"--exclude", "GLOB",
          "Leave out a tree's matching names, or paths if GLOB has a slash; may repeat", &globs_},
         {"--exclude-from", "FILE", "The same for each line of this file; may repeat", &files_}});
}

std::vector<Pattern> ExcludeOptions::load(const Session& session, const std::string& output) const {
    std::vector<Pattern> patterns = patterns_of(globs_);
    if (!session.world.is_root()) return patterns;
    for (const std::string& path : files_) {
        const std::vector<Pattern> more =
            read_patterns(read_list_file(session, path, "pattern list", output));
        if (more.empty())
            session.console.warn(quote(path) + " holds no pattern, and so excludes nothing");
        patterns.insert(patterns.end(), more.begin(), more.end());
    }
    return patterns;
}

void SelectionOptions::declare(std::vector<Option>& options) {
    excludes_.declare(options);
    add_options(
        options, Topic::entries,
        {{"--files-from", "FILE", "Take only these paths of a directory: lines, or NUL-separated",
          &list_},
         {"--no-recursion", "", "A directory in that list stands for itself alone", &no_recursion_},
         {"--dereference", "", "Take what symlinks point to, in their place", &dereference_}});
}

Selection SelectionOptions::load(const Session& session, const std::vector<std::string>& inputs,
                                 const std::string& output) const {
    if (no_recursion_ && list_.empty()) {
        throw Error(ErrorKind::usage, "--no-recursion is about the directories in a list",
                    "give one with --files-from");
    }
    if (!list_.empty() && inputs.size() != 1) {
        throw Error(ErrorKind::usage, "--files-from lists the paths of one directory",
                    "give that directory alone");
    }
    Selection selection{.excludes = excludes_.load(session, output),
                        .dereference = dereference_,
                        .recursive = !no_recursion_};
    if (!list_.empty() && session.world.is_root()) {
        selection.read_list(read_list_file(session, list_, "list", output), inputs[0]);
    }
    return selection;
}

void ChoiceOptions::declare(std::vector<Option>& options) {
    add_options(options, Topic::entries,
                {{"--only", "PATH", "Only this file or subtree of a tree; may repeat", &only_},
                 {"--include", "GLOB",
                  "Only matching names, or paths if GLOB has a slash; may repeat", &includes_}});
}

Choice ChoiceOptions::load(std::vector<Pattern> excludes) const {
    return {only_, patterns_of(includes_), std::move(excludes)};
}

}  // namespace simeck
