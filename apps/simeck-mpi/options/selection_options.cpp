#include "options/selection_options.hpp"

#include "system/output.hpp"

namespace simeck {

void SelectionOptions::declare(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {{"--exclude", "GLOB",
          "Leave out a directory's matching names, or paths if GLOB has a slash; may repeat",
          &excludes_},
         {"--files-from", "FILE", "Take only these paths of a directory: lines, or NUL-separated",
          &list_}});
}

Selection SelectionOptions::load(const Session& session, const std::string& top,
                                 const std::string& output) const {
    Selection selection{.excludes = excludes_};
    if (!list_.empty() && session.world.is_root()) {
        if (list_ == "-" && session.world.is_launched()) {
            throw Error(ErrorKind::usage, "a launcher may corrupt a list on standard input",
                        "save the list to a file");
        }
        if (!output.empty()) refuse_overwriting(output, list_, "list");
        selection.read_list(read_small_file(list_, 4 * GiB), top);
    }
    return selection;
}

}  // namespace simeck
