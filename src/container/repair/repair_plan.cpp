#include "container/repair/repair_plan.hpp"

#include <unistd.h>

#include <algorithm>

#include "container/older/spare.hpp"
#include "container/rekey.hpp"
#include "container/writing/structure.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/file_system.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

bool has_flaw(const ContainerLayout& layout, const std::string& part) {
    return std::ranges::count(layout.flaws, part, &Flaw::part) > 0;
}

/// Its MAC depends on its own random key, and outlasts a rekey.
bool is_same_container(const ContainerLayout& one, const ContainerLayout& other) {
    return one.header == other.header && one.mac == other.mac && one.descriptor == other.descriptor;
}

uint64_t bytes_there(const StoredContainer& container) {
    const auto& [files, layout] = container;
    uint64_t bytes = files->size();
    for (const FileId file :
         layout.has_volumes() ? layout.descriptor->all_volumes() : std::vector<FileId>())
        bytes += status_of(files->path_of(file)).value_or(FileStatus{}).size;
    return bytes;
}

CalledContainer open_target(const std::string& path, bool has_copies, int flags,
                            Reporter& reporter) {
    try {
        return open_with_roll_call(path, reporter, flags);
    } catch (const Error& error) {
        if (error.error_number() == EACCES || error.error_number() == EROFS)
            throw Error(error.kind(), error.what(), {}, Cure::repair_to_copy, error.error_number());
        if (!has_copies || error.kind() != ErrorKind::damaged || error.cure() != Cure::none) throw;
        throw Error(
            error.kind(), error.what(),
            "nothing shows any more what it held, or which keys it had lost; repair the other "
            "copy instead");
    }
}

}  // namespace

RepairPlan::RepairPlan(const std::string& container, const std::vector<std::string>& copies,
                       Mode mode, Reporter& reporter)
    : target_(open_target(container, !copies.empty(),
                          mode.is_in_place && mode.writes ? O_RDWR : O_RDONLY, reporter)) {
    ContainerLayout& layout = target_.stored.layout;
    require_checksums(layout, container);
    for (const std::string& path : copies) add_copy(path, reporter);
    if (mode.is_in_place && !layout.map.moved.empty()) {
        throw Error(ErrorKind::usage,
                    "the parts of " + quote(container) +
                        " have been moved, so it cannot be mended in place",
                    Cure::repair_to_copy);
    }
    require_enough_bytes();
    if (layout.is_half_rekeyed)
        reporter.warn(quote(container) + ": a rekey was stopped halfway, which only a rekey mends");
    for (const std::string& warning : layout.warnings) {
        if (layout.map.moved.empty()) reporter.warn(quote(container) + ": " + warning);
    }

    Sources sources = {target_.stored.files.get()};
    for (const CalledContainer& other : others_) {
        sources.push_back(other.stored.files.get());
        plan_.others.push_back({other.stored.files->path(), other.stored.layout.map});
    }
    if (layout.descriptor) {
        consult_copies(sources, layout);
        if (!layout.map.moved.empty()) layout.file_size = layout.descriptor->end_of(Space::main);
    } else {
        if (has_flaw(layout, structure_part) || layout.spare.size() == 0) plan_.structure_from = 0;
        for (size_t i = 0; i < others_.size() && plan_.structure_from == 0; ++i) {
            const ContainerLayout& other = others_[i].stored.layout;
            if (has_flaw(other, structure_part) || other.spare.size() == 0) continue;
            plan_.structure_from = i + 1;
            layout.spare = other.spare;
        }
        require_older_parts_in_place();
    }
    plan_.target = {container, layout.map};
    plan_.layout = layout;
    plan_.writes = mode.writes;
}

RepairPlan::~RepairPlan() {
    for (const auto& each : drafts_) unlink(each.second.c_str());
}

void RepairPlan::add_copy(const std::string& path, Reporter& reporter) {
    const std::string& container = target_.stored.files->path();
    if (true_path(path) == true_path(container)) {
        throw Error(ErrorKind::usage, quote(path) + " is the container itself",
                    "give another copy of it");
    }
    const CalledContainer& other = others_.emplace_back(open_with_roll_call(path, reporter));
    if (is_same_container(target_.stored.layout, other.stored.layout)) return;
    throw Error(ErrorKind::usage,
                quote(path) + " is a different container from " + quote(container),
                "give a copy of the same one; two encryptions of one input share no bytes");
}

/// Format 2 has no descriptor, so only copies that are laid out as they were written can be mended.
void RepairPlan::require_older_parts_in_place() const {
    const ContainerLayout& layout = target_.stored.layout;
    const auto spared = decode_trailer(encode_trailer(layout));
    const auto lies_as_written = [&](const ContainerLayout& each) {
        return spared && each.data == spared->data && each.index == spared->index &&
               each.keys == spared->keys && layout.spare == spared->spare &&
               layout.spare.offset() >=
                   layout.data.ciphertext.offset() + layout.data.ciphertext.size();
    };
    const auto refuse_unless_laid_out = [&](const CalledContainer& container) {
        if (lies_as_written(container.stored.layout)) return;
        throw Error(ErrorKind::damaged,
                    "the spare of " + quote(container.stored.files->path()) +
                        " is lost, or another program has moved its parts",
                    "'simeck-mpi reencrypt' makes a whole container of a copy that still opens");
    };
    refuse_unless_laid_out(target_);
    std::ranges::for_each(others_, refuse_unless_laid_out);
}

/// This also keeps a hostile length from taking any time.
void RepairPlan::require_enough_bytes() const {
    uint64_t bytes = bytes_there(target_.stored);
    for (const CalledContainer& other : others_) bytes += bytes_there(other.stored);
    const uint64_t needed = target_.stored.layout.stored_bytes();
    // A set may do without 64 of its 65 volumes.
    if (needed <= MiB || bytes >= needed / (4 * Packaging::most_parity_volumes)) return;
    throw Error(ErrorKind::damaged,
                "only " + format_size(bytes) + " of the " + format_size(needed) + " of " +
                    quote(target_.stored.files->path()) + " are left, so it cannot be repaired",
                Cure::salvage);
}

const Claim& RepairPlan::claim(bool many_hosts, Reporter& reporter) {
    const StoredFiles& files = *target_.stored.files;
    const bool has_main = !target_.call.missing.contains({});
    const std::string main = has_main ? files.path_of({}) : files.folder() + "/" + FileId().name();
    claim_.emplace(work_folder_of(real_path(main).value_or(main)), files.path(), many_hosts,
                   reporter);
    if (has_main) lock_and_reopen(files.main_file());
    return *claim_;
}

void RepairPlan::make_blank_structure(const std::string& folder) {
    const std::string path = folder + "/structure";
    remove_all(path);
    plan_.blank_structure = create_blank_structure(path);
    remove_all(path);
}

void RepairPlan::begin_in_place(Reporter& reporter) {
    if (!plan_.layout.has_volumes()) return;
    make_blank_structure(claim_.value().folder());
    rename_volumes(target_.stored.files->folder(), target_.call, reporter);
    for (const FileId file : target_.call.missing) {
        const std::string& draft = drafts_[file] =
            absolute_path(claim_->folder() + "/" + file.name());
        File(draft, O_WRONLY | O_CREAT | O_TRUNC).close();
    }
    plan_.target.map.aliases = drafts_;
}

void RepairPlan::begin_copy(const PendingOutput& output) {
    const ContainerLayout& layout = plan_.layout;
    output.require_space(layout.stored_bytes());
    plan_.target = {output.work_path(), {layout.has_volumes(), layout.map.volumes, layout.map.id}};
    if (!layout.has_volumes()) return File(output.work_path(), O_WRONLY | O_CREAT | O_EXCL).close();

    make_blank_structure(output.claim().folder());
    if (mkdir(output.work_path().c_str(), 0777) != 0)
        throw system_error("create", output.work_path());
    std::vector<FileId> files = layout.descriptor->all_volumes();
    files.emplace_back();
    for (const FileId file : files) {
        const std::string path = output.work_path() + "/" + file.name();
        File(path, O_WRONLY | O_CREAT | O_EXCL).close();
        if (target_.call.missing.contains(file)) drafts_[file] = path;
    }
}

void RepairPlan::end(const MendReport& report) {
    if (!plan_.layout.has_volumes()) return;
    const std::string folder = StoredFiles(plan_.target.path, plan_.target.map).folder();
    for (const auto& [file, draft] : std::map(drafts_)) {
        const Range payload = plan_.layout.descriptor->payload_of(file);
        const bool is_whole =
            report.is_whole() ||
            (file.space == Space::main ? report.lost_parts.empty()
                                       : std::ranges::any_of(report.mended, [&](Range mended) {
                                             return mended.holds(payload);
                                         }));
        const std::string path = folder + "/" + file.name();
        if (claim_) claim_->require_held();
        if (!is_whole) remove_all(draft);
        if (is_whole && claim_ && rename_without_replacing(draft, path) != 0)
            throw system_error("rename", draft);
        drafts_.erase(file);
    }
    sync_directory(folder);
}

}  // namespace simeck
