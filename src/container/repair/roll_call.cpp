#include "container/repair/roll_call.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "system/file_system.hpp"
#include "system/paths.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

/// What a file says of itself.
struct Claimed {
    Digest id{};
    FileId file;
};

struct Labels {
    /// Nothing for a file that has no whole label.
    std::map<std::string, std::optional<Claimed>> by_name;
    /// For each set that has volumes here: its descriptor, and how many.
    std::map<Digest, std::pair<Descriptor, size_t>> sets;

    [[nodiscard]] const std::pair<Descriptor, size_t>* largest_set() const {
        const auto found =
            std::ranges::max_element(sets, {}, [](const auto& each) { return each.second.second; });
        return found != sets.end() ? &found->second : nullptr;
    }
};

Labels read_labels(const std::string& folder) {
    const File listing(folder, O_RDONLY | O_DIRECTORY);
    Labels labels;
    for (const std::string& name : listing.names()) {
        throw_if_stopped();
        const auto status = listing.status_inside(name, Links::follow);
        if (name == FileId().name()) continue;
        // Whatever is no file, or is of a newer release, must never be written to.
        std::optional<Claimed>& claimed = labels.by_name[name] = Claimed();
        if (!status || !status->is_file()) continue;
        try {
            const auto copy = read_volume_label(listing.open_inside(name, O_RDONLY, Links::follow));
            claimed = copy ? std::optional(Claimed{copy->descriptor.mac, copy->label.file})
                           : std::nullopt;
            if (!copy || copy->label.file.space == Space::main) continue;
            ++labels.sets.try_emplace(claimed->id, copy->descriptor, 0).first->second.second;
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::damaged) throw;
        }
    }
    return labels;
}

RollCall call_the_roll(const Descriptor& descriptor, const Labels& labels) {
    std::map<FileId, std::string> found;
    for (const auto& [name, claimed] : labels.by_name) {
        if (claimed && claimed->id == descriptor.mac) found.emplace(claimed->file, name);
    }
    RollCall call;
    for (const FileId file : descriptor.all_volumes()) {
        const auto own = labels.by_name.find(file.name());
        const bool is_there = own != labels.by_name.end();
        if (is_there &&
            (!own->second || (own->second->id == descriptor.mac && own->second->file == file)))
            continue;
        if (is_there) call.strangers.insert(file.name());
        if (found.contains(file)) {
            call.misnamed[file] = found[file];
        } else {
            call.missing.insert(file);
        }
    }
    for (const auto& each : call.misnamed) call.strangers.erase(each.second);
    return call;
}

std::string inside(const std::string& folder, const std::string& name) {
    return folder + "/" + name;
}

void move_to_free_name(const std::string& folder, std::string& name, const std::string& wanted) {
    for (int number = 1;; ++number) {
        const std::string next = number == 1 ? wanted : wanted + std::to_string(number);
        if (rename_without_replacing(inside(folder, name), inside(folder, next)) == 0) {
            name = next;
            return;
        }
        if (errno != EEXIST) throw system_error("rename", inside(folder, name));
    }
}

}  // namespace

CalledContainer open_with_roll_call(const std::string& path, Reporter& reporter, int flags) {
    StoredContainer stored;
    std::optional<Error> failure;
    try {
        stored = read_container(path, reporter, flags);
        if (!stored.layout.has_volumes()) return {stored};
    } catch (const Error& error) {
        const bool is_unreadable = error.kind() == ErrorKind::damaged || is_bad_sector(error);
        if (!is_unreadable || error.cure() == Cure::resume || !looks_like_set(path)) throw;
        failure = error;
    }
    const std::string folder = failure ? tidy_path(path) : stored.files->folder();
    const Labels labels = read_labels(folder);
    const auto* const largest = labels.largest_set();
    ContainerLayout& layout = stored.layout;
    if (failure && largest == nullptr)
        throw Error(failure->kind(), failure->what(), "restore it from another copy");
    if (failure) {
        layout = layout_of(largest->first);
        layout.map.is_directory = true;
    }
    const auto own = labels.sets.find(layout.mac);
    if (largest != nullptr && (own == labels.sets.end() || own->second.second < largest->second)) {
        throw Error(
            ErrorKind::damaged,
            "most volumes in " + quote(folder) + " belong to another set than its catalogue",
            "move the catalogue away to have it rebuilt, or else move those volumes away");
    }

    RollCall call = call_the_roll(layout.descriptor.value(), labels);
    layout.map.aliases = call.misnamed;
    if (failure && !status_of(inside(folder, FileId().name()))) {
        call.missing.insert(FileId());
        layout.map.aliases[{}] = "/dev/null";
    }
    stored.files = std::make_shared<StoredFiles>(path, layout.map, flags);
    consult_copies({stored.files.get()}, layout);
    return {std::move(stored), std::move(call)};
}

void rename_volumes(const std::string& folder, const RollCall& call, Reporter& reporter) {
    for (const std::string& stranger : call.strangers) {
        std::string name = stranger;
        move_to_free_name(folder, name, stranger + ".foreign");
        reporter.warn(quote(inside(folder, stranger)) +
                      " is not that volume of this set, so it is now " + quote(name));
    }
    // The renaming takes two steps, since two volumes may have each other's names.
    std::map<FileId, std::string> names = call.misnamed;
    for (auto& [file, name] : names) move_to_free_name(folder, name, file.name() + ".moving");
    for (auto& [file, name] : names) {
        if (rename_without_replacing(inside(folder, name), inside(folder, file.name())) != 0)
            throw system_error("rename", inside(folder, name));
        reporter.note(quote(call.misnamed.at(file)) + " has its own name again, " + file.name());
    }
    if (!names.empty() || !call.strangers.empty()) sync_directory(folder);
}

}  // namespace simeck
