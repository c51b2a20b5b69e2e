#include "jobs/trees/tree_files.hpp"

#include <future>

#include "jobs/trees/selection.hpp"
#include "system/paths.hpp"
#include "system/process.hpp"

namespace simeck {

TreeFiles::TreeFiles(const Tree& tree, const TreeRoots& roots, unsigned threads)
    : tree_(tree),
      dereference_(roots.dereference),
      top_(roots.are_joined() ? File::working_directory()
                              : File(roots.paths.at(0), O_RDONLY | O_DIRECTORY)),
      cursors_(threads) {
    raise_open_file_limit();
    if (!roots.are_joined()) return;
    for (const std::string& path : roots.paths) inputs_[input_name(path)] = tidy_path(path);
}

std::string TreeFiles::from_top(const std::string& inside) const {
    const std::string_view first = std::string_view(inside).substr(0, inside.find('/'));
    const auto input = inputs_.find(first);
    return input == inputs_.end() ? inside : input->second + inside.substr(first.size());
}

TreeFiles::Place TreeFiles::place(EntryId parent, std::string_view name, unsigned thread) {
    if (parent == 0) return {top_, from_top(std::string(name)), links_in(0)};
    return {directory(parent, thread), std::string(name), links_in(parent)};
}

const File& TreeFiles::directory(EntryId id, unsigned thread) {
    if (id == 0) return top_;
    Cursor& cursor = cursors_[thread];
    if (!cursor.directory.is_open() || cursor.directory_id != id) {
        cursor.directory = top_.open_inside(from_top(tree_.path(id)), O_RDONLY | O_DIRECTORY,
                                            links_in(tree_[id].parent));
        cursor.directory_id = id;
    }
    return cursor.directory;
}

const File& TreeFiles::file(EntryId id, int flags, unsigned thread) {
    Cursor& cursor = cursors_[thread];
    if (!cursor.file.is_open() || cursor.file_id != id) {
        cursor.file.close();
        // Non-blocking, in case a named pipe has taken the file's place.
        cursor.file = place(id, thread).open(flags | O_NONBLOCK);
        cursor.file_id = id;
    }
    return cursor.file;
}

void TreeFiles::close() {
    for (Cursor& cursor : cursors_) {
        cursor.file.close();
        cursor.directory.close();
    }
}

size_t TreeSource::read(uint64_t offset, ByteSpan buffer, unsigned thread) {
    files_.for_each_part(offset, buffer, [&](EntryId id, uint64_t at, ByteSpan part) {
        const File& file = files_.file(id, O_RDONLY, thread);
        if (file.read_at(at, part) != part.size()) throw input_changed_error(file.path());
    });
    return buffer.size();
}

TreeSink::TreeSink(TreeFiles& files, const std::string& claim, unsigned threads)
    : claim_(claim),
      files_(files),
      written_(FileSystem::of(files.top().path()).syncs_as_a_whole ? 0 : threads) {}

void TreeSink::write(uint64_t offset, ByteView bytes, unsigned thread) {
    claim_.require_still_held();
    files_.for_each_part(offset, bytes, [&](EntryId id, uint64_t at, ByteView part) {
        files_.file(id, O_WRONLY, thread).write_around_zeros(at, part);
        if (written_.empty()) return;
        if (written_[thread].empty() || written_[thread].back() != id)
            written_[thread].push_back(id);
    });
}

void TreeSink::prepare_to_sync() {
    files_.close();
    for (std::vector<EntryId>& ids : written_) {
        to_sync_.insert(to_sync_.end(), ids.begin(), ids.end());
        ids.clear();
    }
}

void TreeSink::sync() {
    std::sort(to_sync_.begin(), to_sync_.end());
    to_sync_.erase(std::unique(to_sync_.begin(), to_sync_.end()), to_sync_.end());
    // Each waits for a server, so several go at once. The team's threads may be at work meanwhile.
    const size_t lanes = std::min(to_sync_.size(), 4 * written_.size());
    std::vector<std::future<void>> syncs;
    syncs.reserve(lanes);
    for (size_t lane = 0; lane < lanes; ++lane) {
        syncs.push_back(std::async(std::launch::async, [this, lane, lanes] {
            for (size_t i = lane; i < to_sync_.size(); i += lanes) {
                File file = files_.top().open_inside(files_.tree().path(to_sync_[i]), O_WRONLY);
                file.sync();
                file.close();
            }
        }));
    }
    for (std::future<void>& each : syncs) each.get();
    to_sync_.clear();
    sync_file_system(files_.top());
}

}  // namespace simeck
