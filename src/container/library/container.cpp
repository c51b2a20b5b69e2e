// The public reader, in terms of Contents.

#include "container/contents.hpp"
#include "container/library/boundary.hpp"
#include "container/remote/open_remote.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

using Failure = ContainerError::Kind;

void require_private(const Key& key) {
    if (key.can_open()) return;
    throw Error(ErrorKind::usage, "a public key opens nothing", "give the private key");
}

}  // namespace

struct Container::State : Contents {
    State(ChunkStore opened, KeptWarnings& said)
        : Contents(std::move(opened), said), warnings(said.warnings) {
        // OpenSSL takes exclusive locks the first time that it looks an algorithm up. Doing that
        // now keeps a later fork from copying one that another thread holds.
        Phases unused;
        ChunkRecord nothing;
        std::ignore =
            ChunkCodec(store().header(), Stream::data, store().file_key(), store().engine())
                .decode(0, {}, nothing, unused);
    }

    std::vector<std::string> warnings;

    [[nodiscard]] ContainerError lacks(std::string_view path, const std::string& why = {},
                                       int error_number = ENOENT) const {
        return {Failure::not_found, quote(store().stored().path()) + " has no " + quote(path) + why,
                error_number};
    }

    /// The entry at `path`, or the file that it is a hard link to, which must be of this kind.
    [[nodiscard]] EntryId require(std::string_view path, EntryKind kind) const {
        const auto id = tree().find(path);
        if (!id) {
            // A directory on the way may have been left out.
            std::optional<EntryId> step = 0;
            for (const std::string_view name : path_parts(path)) {
                if (step && (step = tree().child(*step, name))) require_held(*step);
            }
            throw lacks(path);
        }
        require_held(*id);
        const EntryId holder = tree().holder(*id);
        if (tree()[holder].kind == kind) return holder;
        throw ContainerError(Failure::usage, quote(path) + " is a " +
                                                 std::string(name_of(tree()[holder].kind)) +
                                                 ", not a " + std::string(name_of(kind)));
    }

    [[nodiscard]] EntryId follow(std::string_view path) const {
        constexpr int most_links = 40;  // as on Linux
        const std::string outside = ": it leads out of the container";
        std::vector<std::string_view> names;  // the next is last
        const auto go_along = [&](std::string_view way) {
            const std::vector<std::string_view> parts = path_parts(way);
            names.insert(names.end(), parts.rbegin(), parts.rend());
        };
        const Tree& all = tree();
        EntryId id = 0;
        go_along(path);
        for (int links = 0; !names.empty();) {
            const std::string_view name = names.back();
            names.pop_back();
            if (all[id].kind != EntryKind::directory) throw lacks(path);
            if (name == ".." && id == 0) throw lacks(path, outside);
            const auto next = name == ".." ? all[id].parent : all.child(id, name);
            if (!next) throw lacks(path, links > 0 ? ": a symlink leads nowhere" : "");
            require_held(*next);
            if (all[*next].kind != EntryKind::symlink) {
                id = *next;
                continue;
            }
            if (++links > most_links) throw lacks(path, ": its symlinks form a loop", ELOOP);
            if (all.symlink_target(*next).starts_with('/')) throw lacks(path, outside);
            go_along(all.symlink_target(*next));
        }
        return id;
    }
};

Container Container::open(const std::filesystem::path& path, const Key& key) {
    return translated([&] {
        require_private(key);
        KeptWarnings said;
        return Container(std::make_shared<State>(
            open_container(plain_path(path), key.state_->keys, said), said));
    });
}

Container Container::open(std::shared_ptr<const Source> source, const Key& key) {
    return translated([&] {
        require_private(key);
        KeptWarnings said;
        const auto remote = std::make_shared<RemoteFiles>(std::move(source));
        return remote->unless_replaced([&] {
            StoredContainer stored = read_remote_container(remote);
            return Container(
                std::make_shared<State>(open_container(stored, key.state_->keys, said), said));
        });
    });
}

std::vector<std::string> Container::warnings() const {
    std::vector<std::string> all = state_->warnings;
    for (std::string& warning : state_->store().warnings_of(state_->store().detours())) {
        if (std::ranges::count(all, warning) == 0) all.push_back(std::move(warning));
    }
    return all;
}

std::string Container::id() const {
    // The header's MAC is public, and depends on the random file key.
    return to_hex(state_->store().layout().mac);
}

bool Container::is_tree() const {
    return state_->is_tree();
}

std::optional<Container::Entry> Container::find(std::string_view path) const {
    return translated([&] {
        const auto id = state_->tree().find(path);
        return id && !state_->tree()[*id].is_left_out() ? std::optional(state_->describe(*id))
                                                        : std::nullopt;
    });
}

Container::Entry Container::resolve(std::string_view path) const {
    return translated([&] { return state_->describe(state_->follow(path)); });
}

std::vector<Container::Entry> Container::list(std::string_view directory) const {
    return translated([&] {
        const Range children =
            state_->tree().children({state_->require(directory, EntryKind::directory), 1});
        std::vector<Entry> entries;
        entries.reserve(children.count);
        for (auto id = static_cast<EntryId>(children.first); id < children.end(); ++id) {
            if (!state_->tree()[id].is_left_out()) entries.push_back(state_->describe(id));
        }
        return entries;
    });
}

Container::Entry Container::entry() const {
    return translated([&] { return state_->describe(); });
}

Container::File Container::file() const {
    const Range data = translated([&] { return state_->bytes_of_file(); });
    return {state_, data.first, data.count};
}

Container::File Container::file(std::string_view path) const {
    const Range data =
        translated([&] { return state_->bytes_of_file(state_->require(path, EntryKind::file)); });
    return {state_, data.first, data.count};
}

std::vector<std::string> Container::File::take_warnings() const {
    return state_->take_warnings();
}

size_t Container::File::read_at(uint64_t offset, std::span<uint8_t> bytes) const {
    return translated([&] { return state_->read_at({start_, size_}, offset, bytes); });
}

}  // namespace simeck
