#include "container/open.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/spare.hpp"
#include "core/base/text.hpp"
#include "system/paths.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

/// Nothing is lost with a spare, or with the unused bytes of ciphertext that come before one.
bool has_lost_data_to_cut(const ContainerLayout& layout, uint64_t file_size) {
    if (!layout.cut_short || !layout.has_spare()) return layout.cut_short;
    const Storage& ciphertext = layout.data.ciphertext;
    return !layout.data.table.lies_inside(file_size) || !layout.data.seals.lies_inside(file_size) ||
           !layout.index.ciphertext.lies_inside(file_size) ||
           ciphertext.present_end(file_size) + 16 * KiB < ciphertext.size();
}

/// Whether a salvage would recover anything.
bool has_chunk_before_cut(const File& file, const ContainerLayout& layout) {
    const uint64_t present = layout.data.ciphertext.present_end(file.size());
    const uint64_t seals = layout.data.seals.present_end(file.size()) / sizeof(Seal);
    if (layout.header.data_bytes == 0) return true;
    for (uint64_t first = 0; first < seals; first += KiB) {
        throw_if_stopped();
        for (const ChunkRecord& record :
             read_table_copy(file, layout, /*is_spare=*/false, Stream::data,
                             {first, std::min(KiB, seals - first)})) {
            if (!record.damaged && record.offset + record.size <= present) return true;
        }
    }
    return false;
}

/// A stopped rekey, or an old copy of the file's end, leaves a spare whose slots are whole but
/// differ. It is of no use to these keys unless one of them opens it.
void check_spare_admits(const File& file, ContainerLayout& layout,
                        std::span<const Credential> keys) {
    if (!layout.has_spare() || !layout.flaws.empty()) return;
    const SlotTable spare = read_spare_slots(file, layout);
    const auto opens = [&](const Credential& key) { return opens_a_slot(spare, key); };
    if (spare == layout.slots || std::any_of(keys.begin(), keys.end(), opens)) return;
    layout.flaws.push_back({true, "key slots", {layout.spare.offset(), sizeof(SlotTable)}});
}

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

ContainerLayout inspect_container(const File& file, Reporter& reporter, OnDamage on_damage) {
    ContainerLayout layout = read_layout(file, reporter);
    if (layout.mac == Digest{}) throw unfinished_container_error(file.path());
    if (on_damage == OnDamage::stop && has_lost_data_to_cut(layout, file.size()))
        throw lost_bytes_error(quote(file.path()) + " was cut short",
                               has_chunk_before_cut(file, layout));
    for (const std::string& warning : layout.warnings)
        reporter.warn(quote(file.path()) + ": " + warning);
    // Where reading goes on, the flaws are among the findings.
    if (!layout.flaws.empty() && on_damage != OnDamage::go_on)
        warn_of_flaw(reporter, file.path(), describe(layout.flaws[0]));
    return layout;
}

Secret unlock_container(const ContainerLayout& layout, std::span<const Credential> keys,
                        const std::string& path) {
    Secret file_key = open_slots(layout.slots, keys, path, layout.lost_slots > 0);
    if (!equal_in_constant_time(layout.header.mac(file_key), layout.mac)) {
        throw Error(ErrorKind::damaged,
                    "the header of " + quote(path) + " is damaged or was tampered with",
                    "restore it from another copy");
    }
    return file_key;
}

Secret unlock_for_reading(const File& file, ContainerLayout& layout,
                          std::span<const Credential> keys, Reporter& reporter) {
    Secret file_key = unlock_container(layout, keys, file.path());
    check_spare_admits(file, layout, keys);
    if (layout.header.cipher->is_weak()) {
        reporter.warn(fmt::format("{} uses {}, which is weak; 'simeck-mpi reencrypt' changes that",
                                  quote(file.path()), layout.header.cipher->name));
    }
    return file_key;
}

void require_checksums(const ContainerLayout& layout, const std::string& path) {
    if (layout.has_checksums()) return;
    throw Error(ErrorKind::usage, quote(path) + " is a version 1 container, which has no checksums",
                "verify it with a key, or make a version 2 copy with 'reencrypt'");
}

ChunkStore open_container(const std::string& path, std::span<const Credential> keys,
                          Reporter& reporter) {
    const auto file = std::make_shared<File>(open_hdf5_input(path));
    ContainerLayout layout = inspect_container(*file, reporter);
    const Secret file_key = unlock_for_reading(*file, layout, keys, reporter);
    return {file, layout, file_key, container_engine(*layout.header.cipher, {})};
}

}  // namespace simeck
