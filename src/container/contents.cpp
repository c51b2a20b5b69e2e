#include "container/contents.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <mutex>

#include "container/remote/read_ahead.hpp"
#include "container/remote/remote_files.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace simeck {

Contents::Contents(ChunkStore store, Reporter& reporter)
    : store_(std::move(store)), tree_(store_.header().is_tree ? store_.read_tree() : std::nullopt) {
    // A read has two ends, so two chunks are kept however large they are.
    store_.start_cache(std::clamp<uint64_t>(32 * MiB / store_.header().chunk_size, 2, 32));
    for (const std::string& warning : take_warnings()) reporter.warn(warning);
    if (!tree_ || tree_->left_out_count() == 0) return;
    reporter.warn(fmt::format("{} lacks {} that could not be taken; 'simeck-mpi list' names them",
                              quote(store_.stored().path()),
                              count_of(tree_->left_out_count(), "path")));
}

std::vector<std::string> Contents::take_warnings() const {
    if (!store_.has_made_detour()) return {};
    std::vector<std::string> warnings = store_.warnings_of(store_.detours());
    const std::lock_guard lock(told_lock_);
    std::erase_if(warnings, [&](const std::string& each) { return !told_.insert(each).second; });
    return warnings;
}

void Contents::require_held(EntryId id) const {
    if (!tree()[id].is_left_out()) return;
    throw Error(ErrorKind::damaged,
                fmt::format("{} was left out when {} was made: {}", quote(tree().path(id)),
                            quote(store_.stored().path()), name_of(tree()[id].omission())),
                "look for it in another container");
}

const Tree& Contents::tree() const {
    if (tree_) return *tree_;
    throw Error(ErrorKind::usage,
                quote(store_.stored().path()) + " holds a single file, which has no entries");
}

Container::Entry Contents::describe(EntryId id) const {
    const Entry& entry = tree()[id];
    // The public kinds count from 0, and have none for an entry that was left out.
    const int kind = static_cast<int>(entry.kind) - (entry.is_special() ? 2 : 1);
    return {tree().path(id),
            static_cast<Container::Entry::Kind>(kind),
            tree()[tree().holder(id)].size,
            entry.mode,
            entry.group,
            entry.mtime_s,
            entry.mtime_ns,
            tree().target(id)};
}

Container::Entry Contents::describe() const {
    const uint64_t size = bytes_of_file().count;
    const FileStatus status = store_.stored().status();
    Entry stored{.mtime_s = status.mtime_s, .mtime_ns = status.mtime_ns};
    try {
        if (const auto index = store_.header().has_index() ? store_.read_tree() : std::nullopt)
            stored = (*index)[1];
    } catch (const Error& error) {
        // The bytes need no index, so losing both copies of it costs only the time.
        if (error.kind() != ErrorKind::damaged) throw;
    }
    return {
        "", Container::Entry::Kind::file, size, 0600, getegid(), stored.mtime_s, stored.mtime_ns,
        ""};
}

Range Contents::bytes_of_file(EntryId id) const {
    require_held(id);
    return tree().data_of(tree().holder(id));
}

Range Contents::bytes_of_file() const {
    if (!is_tree()) return {0, store_.header().data_bytes};
    throw Error(ErrorKind::usage,
                quote(store_.stored().path()) + " holds a tree: name one of its files");
}

size_t Contents::read_at(Range file, uint64_t offset, ByteSpan bytes) const {
    if (offset >= file.count) return 0;
    bytes = bytes.first(std::min<uint64_t>(bytes.size(), file.count - offset));
    const Range wanted{file.first + offset, bytes.size()};
    const RemoteFiles* remote = store_.stored().remote();
    const auto load_remote = [&](uint64_t first, ByteSpan chunks) {
        remote->unless_replaced([&] {
            read_ahead(store_, {first, wanted.end() - first}, file);
            store_.read_at(Stream::data, first, chunks);
        });
    };
    store_.read_cached(wanted.first, bytes, remote != nullptr ? load_remote : ChunkCache::Load());
    return bytes.size();
}

}  // namespace simeck
