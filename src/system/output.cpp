#include "system/output.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/file_system.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

/// Writing to a symlink writes to its target, as in a shell.
std::string resolve_output(const std::string& path) {
    const std::string tidy = tidy_path(path);
    const auto status = status_of(tidy, Links::keep);
    const std::string name = name_in_folder(tidy);
    const bool indirect = status && (status->is_symlink() || name == "." || name == "..");
    return indirect ? real_path(tidy).value_or(tidy) : tidy;
}

Error exists_error(const std::string& path) {
    return {ErrorKind::usage, quote(path) + " already exists", Cure::force_or_other_output};
}

}  // namespace

PendingOutput::PendingOutput(const std::string& path, OutputRules rules, Reporter& reporter)
    : shown_path_(path), final_path_(resolve_output(path)), rules_(rules) {
    if (!rules.directory && path.ends_with('/')) {
        throw Error(ErrorKind::usage, quote(path) + " names a directory", Cure::file_as_output);
    }
    if (!rules.defer_existing) require_free();
    claim_.emplace(work_folder_of(final_path_), path, rules.many_hosts, reporter);
    // The job that we waited for may have made it.
    if (!rules.defer_existing) require_free();
}

PendingOutput::~PendingOutput() {
    if (keep_) return;
    try {
        claim_->require_held();
        clear();
    } catch (const std::exception&) {
        return;  // the folder is another job's by now, or the next run will clear it
    }
}

std::string PendingOutput::work_path(std::string_view name) const {
    return claim_->folder() + "/" + std::string(name);
}

bool PendingOutput::is_taken() const {
    const auto status = status_of(final_path_, Links::keep);
    if (status && status->is_directory() && rules_.directory) {
        return !File(final_path_, O_RDONLY | O_DIRECTORY).names().empty();
    }
    return status.has_value();
}

void PendingOutput::require_free() const {
    const auto status = status_of(final_path_, Links::keep);
    if (!status) return;
    if (rules_.directory) {
        if (is_taken()) {
            throw Error(ErrorKind::usage,
                        quote(shown_path_) + " exists and is not an empty directory",
                        Cure::new_folder_as_output);
        }
        if (status->is_same_file(status_of(".").value_or(FileStatus{})) ||
            status->device != status_of(folder_of(final_path_)).value_or(*status).device) {
            throw Error(ErrorKind::usage,
                        quote(shown_path_) + " is the working directory or a mount point",
                        Cure::inner_folder_as_output);
        }
    } else if (!status->is_file() && !status->is_symlink()) {
        throw Error(ErrorKind::usage,
                    quote(shown_path_) +
                        (status->is_directory() ? " is a directory" : " is a device or a pipe"),
                    Cure::file_as_output);
    } else if (!rules_.force) {
        throw exists_error(shown_path_);
    }
}

void PendingOutput::require_space(uint64_t size) const {
    struct statvfs disk {};
    if (statvfs(claim_->path().c_str(), &disk) != 0 || disk.f_blocks == 0) return;
    const uint64_t free_bytes =
        uint64_t{geteuid() == 0 ? disk.f_bfree : disk.f_bavail} * disk.f_frsize;
    if (size <= free_bytes) return;
    throw Error(ErrorKind::system,
                fmt::format("no space for {}: it needs {}, and {} is free", quote(shown_path_),
                            format_size(size), format_size(free_bytes)),
                "free some space, or write to another file system");
}

void PendingOutput::clear() {
    // The record goes first, so that it never describes data that is gone.
    remove_all(work_path("resume"));
    for (const std::string& name : File(claim_->folder(), O_RDONLY | O_DIRECTORY).names()) {
        // NFS gives such a name to a removed file that is still open.
        if (!name.starts_with(claim_prefix) && !name.starts_with(".nfs")) {
            remove_all(work_path(name));
        }
    }
    keep_ = false;
}

void PendingOutput::commit() {
    claim_->require_held();
    require_free();
    const std::string data = work_path();
    const std::string replaced = work_path("replaced");
    const bool may_replace = rules_.force || rules_.directory;

    // Whoever could not read the old output must not be able to read its replacement.
    const auto old = status_of(final_path_, Links::keep);
    if (const auto fresh = status_of(data);
        fresh && old && old->is_file() && (fresh->mode & ~old->mode & 077) != 0) {
        chmod(data.c_str(), fresh->mode & (old->mode | 0700) & 0777);
    }

    // A second name for the old output lets us put it back if the new name cannot be made durable.
    unlink(replaced.c_str());
    const bool replaces_file = !rules_.directory && is_taken();
    const bool has_backup = replaces_file && link(final_path_.c_str(), replaced.c_str()) == 0;

    if ((may_replace ? std::rename(data.c_str(), final_path_.c_str())
                     : rename_without_replacing(data, final_path_)) != 0) {
        if (errno == EEXIST || errno == ENOTEMPTY) throw exists_error(shown_path_);
        throw system_error("give the output its name", shown_path_);
    }
    try {
        if (rules_.sync) sync_directory(folder_of(final_path_));
    } catch (const Error&) {
        if (has_backup) {
            std::rename(replaced.c_str(), final_path_.c_str());
        } else if (!replaces_file) {
            std::rename(final_path_.c_str(), data.c_str());
        }
        throw;
    }
    keep_ = false;
    rules_.force = true;  // a later commit replaces only our own
}

void write_file(const std::string& path, ByteView content, OutputRules rules, Reporter& reporter,
                unsigned mode) {
    PendingOutput output(path, rules, reporter);
    output.clear();
    write_new_file(output.work_path(), content, mode, rules.sync);
    output.commit();
}

void refuse_overwriting(const std::string& output, const std::string& input,
                        std::string_view role) {
    if (output.empty()) return;
    const auto source =
        input == "-" ? File::standard_stream(STDIN_FILENO).status() : status_of(input);
    if (!source || source->is_stream()) return;
    const auto target =
        output == "-" ? File::standard_stream(STDOUT_FILENO).status() : status_of(output);
    // The names are compared too, since some file systems give each spelling its own inode number.
    const bool are_named = input != "-" && output != "-";
    if (target &&
        (target->is_same_file(*source) || (are_named && true_path(output) == true_path(input)))) {
        throw Error(ErrorKind::usage,
                    fmt::format("the output {} is the {} {}", quote(output), role, quote(input)),
                    Cure::other_output_even_if_forced);
    }
    if (are_named && lies_within(work_folder_of(resolve_output(output)), input)) {
        throw Error(ErrorKind::usage,
                    fmt::format("the {} {} lies in the output's work folder", role, quote(input)),
                    Cure::other_output);
    }
}

}  // namespace simeck
