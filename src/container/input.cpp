#include "container/input.hpp"

#include "core/base/text.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

Error unfinished_error(ErrorKind kind, const std::string& cause, const std::string& folder) {
    const bool resumable = status_of(folder + "/resume").has_value();
    return {kind, cause,
            std::string("its job is running or was stopped ") +
                (resumable ? "after a checkpoint" : "before its first checkpoint") +
                ", with its work in " + quote(folder),
            Cure::resume};
}

}  // namespace

Error unfinished_container_error(const std::string& path) {
    return {ErrorKind::damaged, quote(path) + " is an unfinished container", Cure::resume};
}

File open_hdf5_input(const std::string& path, int flags) {
    const std::string tidy = tidy_path(path);
    const auto status = path == "-" ? FileStatus{.mode = S_IFIFO} : status_of(path);
    if (!status && status_of(work_folder_of(tidy))) {
        throw unfinished_error(ErrorKind::system,
                               quote(path) + " does not exist yet: it is unfinished",
                               work_folder_of(tidy));
    }
    for (const std::string& folder : {tidy, folder_of(tidy)}) {
        if (status && folder.ends_with(work_folder_suffix)) {
            throw unfinished_error(ErrorKind::damaged, quote(path) + " is an unfinished output",
                                   folder);
        }
    }
    if (status && status->is_directory()) {
        throw Error(ErrorKind::damaged, quote(path) + " is a directory, not an HDF5 file",
                    "give a file that simeck-mpi wrote");
    }
    if (status && !status->is_file()) {
        throw Error(ErrorKind::usage, quote(path) + " is not a regular file",
                    "HDF5 needs to seek: save it to a file first");
    }
    return {path, flags};
}

}  // namespace simeck
