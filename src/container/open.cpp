#include "container/open.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/key_area.hpp"
#include "container/older/spare.hpp"
#include "core/base/text.hpp"
#include "system/output.hpp"
#include "system/paths.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

/// Nothing is lost with a spare, or with the unused bytes of ciphertext that come before one.
bool has_lost_data_to_cut(const ContainerLayout& layout, uint64_t file_size) {
    if (!layout.cut_short || !layout.has_spare()) return layout.cut_short;
    const Storage& ciphertext = layout.data.ciphertext;
    if (layout.descriptor) {
        const Range chunks = layout.descriptor->first(SectionKind::chunks).addresses;
        return !layout.has_volumes() && chunks.end() > file_size;
    }
    return !layout.data.table.lies_inside(file_size) || !layout.data.seals.lies_inside(file_size) ||
           !layout.index.ciphertext.lies_inside(file_size) ||
           ciphertext.present_end(file_size) + 16 * KiB < ciphertext.size();
}

/// Whether a salvage would recover anything.
bool has_chunk_before_cut(const StoredContainer& container) {
    const auto& [files, layout] = container;
    const uint64_t present = layout.data.ciphertext.present_end(files->size());
    const uint64_t chunks = layout.findable_chunks(files->size());
    if (layout.header.data_bytes == 0) return true;
    const ChunkStore store(files, layout, {}, {}, OnDamage::salvage);
    for (uint64_t first = 0; first < chunks; first += KiB) {
        throw_if_stopped();
        for (const ChunkRecord& record :
             store.find(Stream::data, {first, std::min(KiB, chunks - first)})) {
            if (!record.damaged && record.offset + record.size <= present) return true;
        }
    }
    return false;
}

void require_a_slot(const StoredContainer& container) {
    const auto& [files, layout] = container;
    if (!layout.descriptor || std::ranges::any_of(layout.slots, &Slot::is_used)) return;
    std::optional<Error> bad_sector;
    read_key_copies(*files, *layout.descriptor, &bad_sector);
    throw bad_sector.value_or(
        Error(ErrorKind::damaged,
              "the key slots of " + quote(files->path()) + " are damaged in every copy",
              layout.has_volumes() ? "'simeck-mpi repair' takes them from its volumes"
                                   : "restore it from another copy"));
}

void report_damage(const StoredContainer& container, Reporter& reporter, OnDamage on_damage) {
    const auto& [files, layout] = container;
    const std::string& path = files->path();
    if (on_damage == OnDamage::stop && has_lost_data_to_cut(layout, files->size()))
        throw lost_bytes_error(quote(path) + " was cut short", has_chunk_before_cut(container));
    require_a_slot(container);
    for (const std::string& warning : layout.warnings) reporter.warn(quote(path) + ": " + warning);
    if (layout.is_half_rekeyed)
        reporter.warn(quote(path) + ": a rekey was stopped halfway; run it again");
    // Where reading goes on, the flaws are among the findings.
    if (!layout.flaws.empty() && on_damage != OnDamage::go_on)
        reporter.warn(flaw_warning(path, describe(layout.flaws[0])));
}

bool is_named_as_in_set(std::string_view name) {
    return name == FileId().name() ||
           (name.ends_with(".h5") && (name.starts_with("data-") || name.starts_with("parity-")));
}

Error lost_catalogue_error(const std::string& cause) {
    return {ErrorKind::damaged, cause, "'simeck-mpi repair' rebuilds it from the volumes"};
}

/// A stopped rekey, or an old copy of the file's end, leaves a spare whose slots are whole but
/// differ. It is of no use to these keys unless one of them opens it.
void check_spare_admits(const Readable& file, ContainerLayout& layout,
                        std::span<const Credential> keys) {
    if (!layout.has_spare() || !layout.flaws.empty()) return;
    const SlotTable spare = read_spare_slots(file, layout);
    const auto opens = [&](const Credential& key) { return opens_a_slot(spare, key); };
    if (spare == layout.slots || std::any_of(keys.begin(), keys.end(), opens)) return;
    const uint64_t address = layout.descriptor ? layout.descriptor->copies(SectionKind::keys).back()
                                               : layout.spare.offset();
    const uint64_t size = layout.descriptor
                              ? layout.descriptor->first(SectionKind::keys).addresses.count
                              : sizeof(OlderTable);
    layout.flaws.push_back({true, keys_part, {address, size}});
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
        const std::string catalogue = tidy + "/" + FileId().name();
        if (status_of(catalogue).value_or(FileStatus{}).is_file()) return {catalogue, flags};
        if (looks_like_set(path))
            throw lost_catalogue_error("the catalogue " + quote(catalogue) + " is missing");
        throw Error(ErrorKind::damaged, quote(path) + " is a directory, and not a set of volumes",
                    "give a file or a set that simeck-mpi wrote");
    }
    if (status && !status->is_file()) {
        throw Error(ErrorKind::usage, quote(path) + " is not a regular file",
                    "HDF5 needs to seek: save it to a file first");
    }
    return {path, flags};
}

std::string without_container_suffix(const std::string& name) {
    for (const std::string_view suffix : {".h5", ".set"}) {
        if (!to_lower(name).ends_with(suffix)) continue;
        std::string stem = name.substr(0, name.size() - suffix.size());
        if (!stem.empty() && stem != "." && stem != "..") return stem;
    }
    return name;
}

bool looks_like_set(const std::string& path) {
    return status_of(path).value_or(FileStatus{}).is_directory() &&
           std::ranges::any_of(File(path, O_RDONLY | O_DIRECTORY).names(), is_named_as_in_set);
}

void refuse_overwriting_container(const std::string& output, const std::string& container) {
    refuse_overwriting(output, container, "input");
    const std::string folder =
        name_in_folder(container) == FileId().name() ? folder_of(container) : tidy_path(container);
    const std::string place = real_path(output).value_or(output);
    if (output == "-" || !is_named_as_in_set(to_lower(name_in_folder(place))) ||
        !status_of(folder).value_or(FileStatus{}).is_directory() ||
        true_path(folder_of(place)) != true_path(folder))
        return;
    throw Error(ErrorKind::usage,
                "the output " + quote(output) + " is a file of the set " + quote(folder),
                Cure::other_output_even_if_forced);
}

StoredContainer read_container(const std::string& path, Reporter& reporter, int flags) {
    const auto main = std::make_shared<File>(open_hdf5_input(path, flags));
    const bool is_directory = main->path() != path;
    ContainerLayout layout;
    try {
        layout = read_layout(*main, reporter);
    } catch (const Error& error) {
        if (!is_directory || error.kind() != ErrorKind::damaged || error.cure() != Cure::none)
            throw;
        throw error.with_more_advice("'simeck-mpi repair' rebuilds a catalogue from its volumes");
    }
    if (layout.mac == Digest{}) throw unfinished_container_error(path);
    layout.map.is_directory = is_directory;
    const auto files = std::make_shared<StoredFiles>(path, layout.map, flags, Caching::usual, main);
    files->hold_open();
    if (layout.descriptor) consult_copies({files.get()}, layout);
    return {files, std::move(layout)};
}

StoredContainer inspect_container(const std::string& path, Reporter& reporter, OnDamage on_damage,
                                  int flags) {
    StoredContainer container = read_container(path, reporter, flags);
    report_damage(container, reporter, on_damage);
    return container;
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

Secret unlock_for_reading(StoredContainer& container, std::span<const Credential> keys,
                          Reporter& reporter) {
    auto& [files, layout] = container;
    Secret file_key = unlock_container(layout, keys, files->path());
    if (files->remote() == nullptr) check_spare_admits(*files, layout, keys);
    if (layout.header.cipher->is_weak()) {
        reporter.warn(fmt::format("{} uses {}, which is weak; 'simeck-mpi reencrypt' changes that",
                                  quote(files->path()), layout.header.cipher->name));
    }
    return file_key;
}

void accept_signature(StoredContainer& container, const SignatureCheck& check) {
    auto& [files, layout] = container;
    if (!layout.packaging().is_signed) {
        throw Error(ErrorKind::damaged, quote(files->path()) + " is not signed",
                    "do not trust it, if its maker says that it should be");
    }
    const Descriptor& descriptor = layout.descriptor.value();
    Recovery recovery(&descriptor, {files.get()});
    std::optional<Signature> signature = Signature::read(recovery, descriptor);
    if (!signature) {
        if (recovery.bad_sector && !layout.has_parity()) throw Error(*recovery.bad_sector);
        throw Error(ErrorKind::damaged,
                    "the signature of " + quote(files->path()) + " is damaged in every copy",
                    "restore it from another copy");
    }
    check(signature->message(descriptor), signature->text);
    layout.accepted_signature = std::move(signature);
}

void require_checksums(const ContainerLayout& layout, const std::string& path) {
    if (layout.has_checksums()) return;
    throw Error(ErrorKind::usage, quote(path) + " is a version 1 container, which has no checksums",
                "verify it with a key, or make a copy in the newest format with 'reencrypt'");
}

ChunkStore open_container(const std::string& path, std::span<const Credential> keys,
                          Reporter& reporter, const SignatureCheck& check) {
    StoredContainer container = read_container(path, reporter);
    return open_container(container, keys, reporter, check);
}

ChunkStore open_container(StoredContainer& container, std::span<const Credential> keys,
                          Reporter& reporter, const SignatureCheck& check) {
    report_damage(container, reporter, OnDamage::stop);
    if (check) accept_signature(container, check);
    const Secret file_key = unlock_for_reading(container, keys, reporter);
    return {container.files, container.layout, file_key,
            container_engine(*container.layout.header.cipher, {})};
}

}  // namespace simeck
