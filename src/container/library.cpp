// The public header, in terms of ContainerReader.

#include <simeck/container.hpp>

#include "container/reader.hpp"
#include "core/base/text.hpp"
#include "core/keys/age_keys.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/key_text.hpp"

namespace simeck {
namespace {

using Failure = ContainerError::Kind;

template <class Call>
auto translated(Call call) {
    try {
        return call();
    } catch (const Error& error) {
        const Failure kind = error.kind() == ErrorKind::usage     ? Failure::usage
                             : error.kind() == ErrorKind::no_key  ? Failure::no_key
                             : error.kind() == ErrorKind::damaged ? Failure::damaged
                                                                  : Failure::system;
        throw ContainerError(kind,
                             error.what() + (error.advice().empty() ? "" : "; " + error.advice()),
                             error.error_number());
    }
}

/// To the program, "-" is standard input. Here it is a file like any other.
std::string plain_path(const std::filesystem::path& path) {
    if (path.native().find('\0') != std::string::npos)
        throw Error(ErrorKind::usage, "a path cannot hold a NUL");
    return path == "-" ? "./-" : path.native();
}

Container::Entry public_entry(const Tree& tree, EntryId id) {
    const Entry& entry = tree[id];
    return {tree.path(id),
            static_cast<Container::Entry::Kind>(static_cast<int>(entry.kind) - 1),
            tree[tree.holder(id)].size,
            entry.mode,
            entry.group,
            entry.mtime_s,
            entry.mtime_ns,
            tree.target(id)};
}

}  // namespace

struct Key::State {
    std::vector<Credential> keys;
};

Key Key::from_file(const std::filesystem::path& path, std::string_view passphrase) {
    return translated([&] {
        if (has_age_identity(path.native())) {
            throw Error(ErrorKind::usage, "a secret age key was given in place of its file's name");
        }
        PassphraseSource source;
        if (!passphrase.empty())
            source = [&] { return Secret(passphrase.begin(), passphrase.end()); };
        KeyFile file =
            parse_key_file(read_small_file(plain_path(path), largest_key_file), path, source);
        // There is nobody to warn.
        if (file.refusal) throw Error(*file.refusal);
        if (!can_open(file.keys))
            throw Error(ErrorKind::usage,
                        quote(path.native()) + " is a public key, which opens nothing");
        return Key(std::make_shared<State>(State{std::move(file.keys)}));
    });
}

Key Key::from_passphrase(std::string_view passphrase) {
    return translated([&] {
        return Key(
            std::make_shared<State>(State{{parse_passphrase(bytes_of(passphrase), "the caller")}}));
    });
}

struct Container::State {
    ContainerReader reader;
    std::optional<Tree> entries;

    [[nodiscard]] const Tree& tree() const {
        if (entries) return *entries;
        throw ContainerError(Failure::usage, quote(reader.file().path()) +
                                                 " holds a single file, which has no entries");
    }

    /// The entry at `path`, or the file that it is a hard link to, which must be of this kind.
    [[nodiscard]] EntryId require(std::string_view path, EntryKind kind) const {
        const auto id = tree().find(path);
        if (!id)
            throw ContainerError(Failure::not_found,
                                 quote(reader.file().path()) + " has no " + quote(path), ENOENT);
        const EntryId holder = tree().holder(*id);
        if (tree()[holder].kind == kind) return holder;
        throw ContainerError(Failure::usage, quote(path) + " is a " +
                                                 std::string(name_of(tree()[holder].kind)) +
                                                 ", not a " + std::string(name_of(kind)));
    }
};

Container Container::open(const std::filesystem::path& path, const Key& key) {
    return translated([&] {
        Reporter silent;
        const auto state = std::make_shared<State>(
            State{ContainerReader::open(plain_path(path), key.state_->keys, silent)});
        if (state->reader.header().is_tree) state->entries = state->reader.read_tree();
        // OpenSSL takes exclusive locks the first time that it looks an algorithm up. Doing that
        // now keeps a later fork from copying one that another thread holds.
        Phases unused;
        std::ignore = state->reader.sealer(Stream::data).open(0, {}, {}, unused);
        return Container(state);
    });
}

bool Container::is_tree() const {
    return state_->entries.has_value();
}

std::optional<Container::Entry> Container::find(std::string_view path) const {
    const auto id = state_->tree().find(path);
    if (!id) return {};
    return public_entry(state_->tree(), *id);
}

std::vector<Container::Entry> Container::list(std::string_view directory) const {
    const Range children =
        state_->tree().children({state_->require(directory, EntryKind::directory), 1});
    std::vector<Entry> entries;
    entries.reserve(children.count);
    for (auto id = static_cast<EntryId>(children.first); id < children.end(); ++id)
        entries.push_back(public_entry(state_->tree(), id));
    return entries;
}

Container::File Container::file() const {
    if (is_tree())
        throw ContainerError(Failure::usage, quote(state_->reader.file().path()) +
                                                 " holds a tree: name one of its files");
    return {state_, 0, state_->reader.header().data_bytes};
}

Container::File Container::file(std::string_view path) const {
    const Range data = state_->tree().data_of(state_->require(path, EntryKind::file));
    return {state_, data.first, data.count};
}

size_t Container::File::read_at(uint64_t offset, std::span<uint8_t> bytes) const {
    if (offset >= size_) return 0;
    bytes = bytes.first(std::min<uint64_t>(bytes.size(), size_ - offset));
    return translated([&] { return state_->reader.read_at(Stream::data, start_ + offset, bytes); });
}

}  // namespace simeck
