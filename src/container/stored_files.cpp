#include "container/stored_files.hpp"

#include <mutex>

#include "container/remote/remote_files.hpp"
#include "core/base/text.hpp"
#include "system/page_cache.hpp"
#include "system/paths.hpp"

namespace simeck {

StoredFiles::StoredFiles(std::string path, FileMap map, int flags, Caching caching,
                         std::shared_ptr<File> main)
    : path_(std::move(path)),
      map_(std::move(map)),
      flags_(flags),
      caching_(caching),
      main_(std::move(main)) {}

StoredFiles::StoredFiles(std::shared_ptr<const RemoteFiles> remote, FileMap map)
    : StoredFiles(remote->path(), std::move(map)) {
    remote_ = std::move(remote);
}

std::shared_ptr<StoredFiles> StoredFiles::with_caching(Caching caching) const {
    const std::lock_guard lock(lock_);
    auto files = std::make_shared<StoredFiles>(path_, map_, flags_, caching, main_);
    files->folder_ = folder_;
    files->notes_ = notes_;
    return files;
}

std::string StoredFiles::folder() const {
    return map_.is_directory ? tidy_path(path_) : folder_of(path_);
}

std::string StoredFiles::path_of(FileId file) const {
    const auto alias = map_.aliases.find(file);
    if (alias != map_.aliases.end())
        return alias->second.starts_with('/') ? alias->second : folder() + "/" + alias->second;
    return file.space == Space::main && !map_.is_directory ? path_ : folder() + "/" + file.name();
}

void StoredFiles::hold_open() {
    std::ignore = main_file();
    if (map_.volumes.exists()) folder_ = std::make_shared<File>(folder(), O_PATH | O_DIRECTORY);
}

const File& StoredFiles::main_file() const {
    const std::lock_guard lock(lock_);
    if (!main_) main_ = std::make_shared<File>(path_of({}), flags_);
    return *main_;
}

const Readable& StoredFiles::main() const {
    if (remote_) return *remote_;
    return main_file();
}

uint64_t StoredFiles::size() const {
    const uint64_t size = main().size();
    if (map_.moved.empty()) return size;
    return map_.moved.back().address + map_.moved.back().storage.present_end(size);
}

std::vector<StoredFiles::Piece> StoredFiles::pieces(Range addresses) const {
    const Space space = space_of(addresses.first);
    if (space == Space::main) {
        if (!map_.moved.empty() || addresses.count == 0) return {};
        return {{addresses, {}, addresses.first}};
    }
    const uint64_t capacity =
        space == Space::data ? map_.volumes.data_capacity : map_.volumes.parity_capacity;
    std::vector<Piece> found;
    for (uint64_t at = addresses.first; at < addresses.end(); at = found.back().addresses.end()) {
        const uint64_t number = (at - start_of(space)) / capacity + 1;
        const uint64_t inside = (at - start_of(space)) % capacity;
        if (number > VolumePlan::most_volumes) throw too_many_volumes_error();
        found.push_back({{at, std::min(addresses.end() - at, capacity - inside)},
                         {space, static_cast<uint32_t>(number)},
                         map_.volumes.payload_offset + inside});
    }
    return found;
}

std::optional<DescriptorCopy> read_volume_label(const Readable& volume) {
    const uint64_t last = std::max(volume.size(), descriptor_bytes) - descriptor_bytes;
    for (const uint64_t offset : {descriptor_bytes, last}) {
        const Bytes bytes = read_range(volume, {offset, descriptor_bytes});
        if (auto copy = decode_descriptor(bytes, volume.path())) return copy;
    }
    return {};
}

std::shared_ptr<File> StoredFiles::open_volume(FileId file) const {
    const std::string path = path_of(file);
    std::shared_ptr<File> volume;
    try {
        // A named pipe in a volume's place must not make this wait.
        volume = std::make_shared<File>(
            folder_ && !map_.aliases.contains(file)
                ? folder_->open_inside(file.name(), flags_ | O_NONBLOCK, Links::follow)
                : File(path, flags_ | O_NONBLOCK));
    } catch (const Error& error) {
        if (error.error_number() != ENOENT || map_.id == Digest{}) throw;
        note_trouble(file, "is missing");
        return {};
    }
    fcntl(volume->descriptor(), F_SETFL, 0);
    if (map_.id == Digest{}) return volume;
    if (!volume->status().is_file()) {
        note_trouble(file, "is not a file");
        return {};
    }
    if (std::unique_lock lock(notes_->lock);
        notes_->evicted && notes_->evicted->insert(file).second) {
        lock.unlock();
        evict_to_storage(*volume);
    }
    // Without a label its payload may still be whole, which the chunks' own checks will tell.
    const auto label = read_volume_label(*volume);
    if (!label || (label->descriptor.mac == map_.id && label->label.file == file)) return volume;
    note_trouble(file, label->descriptor.mac != map_.id
                           ? "belongs to another container"
                           : "is this set's " + label->label.file.name() + " under a wrong name");
    return {};
}

std::shared_ptr<StoredFiles::Handle> StoredFiles::open(FileId file) const {
    const bool is_main = file.space == Space::main;
    // The two kinds of volume start apart, since both are read from their first.
    const size_t place =
        is_main ? 0
                : 1 + (file.number + 8 * static_cast<size_t>(file.space)) % (handles_.size() - 1);
    if (is_main) std::ignore = main_file();
    std::unique_lock lock(lock_);
    if (handles_[place] && handles_[place]->id == file) return handles_[place];
    lock.unlock();

    // A recall from tape may take hours, and must not hold up the reading of other volumes.
    const std::shared_ptr<File> opened = is_main ? main_ : open_volume(file);
    if (!opened) return {};
    auto handle = std::make_shared<Handle>(file, opened, caching_);
    lock.lock();
    if (handles_[place] && handles_[place]->id == file) return handles_[place];
    const std::shared_ptr<Handle> old = std::exchange(handles_[place], handle);
    const bool is_unsynced = old && unsynced_.contains(old->id);
    lock.unlock();
    // The news of a failed write may be lost once the file is closed.
    if (is_unsynced) old->file->sync();
    return handle;
}

void StoredFiles::evict_volumes() {
    notes_->evicted.emplace();
    std::fill(handles_.begin() + 1, handles_.end(), nullptr);
}

void StoredFiles::note_trouble(FileId file, const std::string& fault) const {
    const std::lock_guard lock(notes_->lock);
    notes_->troubles.emplace(file, fault);
}

std::vector<VolumeTrouble> StoredFiles::troubles() const {
    std::vector<VolumeTrouble> all;
    const std::lock_guard lock(notes_->lock);
    for (const auto& [file, fault] : notes_->troubles) all.push_back({file, fault});
    return all;
}

std::vector<std::string> StoredFiles::describe(const std::vector<VolumeTrouble>& all) const {
    std::vector<std::string> sentences(all.size());
    std::ranges::transform(all, sentences.begin(), [&](const VolumeTrouble& each) {
        return "the volume " + quote(path_of(each.file)) + " " + each.fault;
    });
    return sentences;
}

size_t StoredFiles::read_moved(uint64_t address, ByteSpan buffer) const {
    const Range wanted = Range{address, buffer.size()}.overlap({0, size()});
    std::ranges::fill(buffer, 0);
    for (const auto& [first, storage] : map_.moved) {
        const Range part = wanted.overlap({first, storage.size()});
        if (part.count == 0) continue;
        std::ignore =
            storage.read(std::bind_front(&File::read_at, &main_file()), part.first - first,
                         buffer.subspan(part.first - address, part.count));
    }
    return wanted.count;
}

std::optional<size_t> StoredFiles::read_piece(const Piece& piece, ByteSpan buffer,
                                              const BulkFile::Missing* missing) const {
    if (remote_) {
        const auto count = remote_->read_at(piece.file, piece.offset, buffer);
        if (!count) note_trouble(piece.file, "is missing");
        return count;
    }
    const std::shared_ptr<Handle> handle = open(piece.file);
    if (!handle) return {};
    const auto plan = missing != nullptr ? std::optional(*missing)
                                         : handle->bulk.plan_read({piece.offset, buffer.size()});
    return plan ? handle->bulk.read_at(piece.offset, buffer, *plan)
                : handle->file->read_at(piece.offset, buffer);
}

size_t StoredFiles::read_pieces(uint64_t address, ByteSpan buffer,
                                const BulkFile::Missing* missing) const {
    if (space_of(address) == Space::main && !map_.moved.empty()) return read_moved(address, buffer);
    for (const Piece& piece : pieces({address, buffer.size()})) {
        const ByteSpan part =
            buffer.subspan(piece.addresses.first - address, piece.addresses.count);
        const std::optional<size_t> count = read_piece(piece, part, missing);
        if (piece.file.space == Space::main) return count.value_or(0);
        if (count && *count < part.size()) note_trouble(piece.file, "was cut short");
        std::ranges::fill(part.subspan(count.value_or(0)), 0);
    }
    return buffer.size();
}

size_t StoredFiles::read_at(uint64_t address, ByteSpan buffer) const {
    return read_pieces(address, buffer, nullptr);
}

size_t StoredFiles::read_planned(uint64_t address, ByteSpan buffer,
                                 const BulkFile::Missing& missing) const {
    return read_pieces(address, buffer, &missing);
}

void StoredFiles::write_pieces(uint64_t address, ByteView bytes, const Write& write) const {
    std::vector<Piece> all = pieces({address, bytes.size()});
    for (const auto& [first, storage] : map_.moved) {
        const Range part = Range{address, bytes.size()}.overlap({first, storage.size()});
        if (part.count == 0) continue;
        for (const Extent& extent : storage.part({part.first - first, part.count}).extents)
            all.push_back({{part.first + extent.position, extent.size}, {}, extent.offset});
    }
    for (const Piece& piece : all) {
        const std::shared_ptr<Handle> handle = open(piece.file);
        if (!handle) throw system_error("write", path_of(piece.file), ENOENT);
        write(*handle, piece.offset,
              bytes.subspan(piece.addresses.first - address, piece.addresses.count));
        // This comes after the write, so that a sync which is under way cannot count for it.
        note_written(piece.file);
    }
}

void StoredFiles::write_at(uint64_t address, ByteView bytes) const {
    write_pieces(address, bytes, [](const Handle& handle, uint64_t offset, ByteView part) {
        handle.file->write_at(offset, part);
    });
}

void StoredFiles::write_soon(uint64_t address, ByteView bytes) const {
    write_pieces(address, bytes, [](const Handle& handle, uint64_t offset, ByteView part) {
        handle.file->write_at(offset, part);
        start_writeback(*handle.file, offset, part.size());
    });
}

void StoredFiles::write_bulk(uint64_t address, ByteView bytes) const {
    if (caching_ == Caching::usual) return write_at(address, bytes);
    write_pieces(address, bytes, [](const Handle& handle, uint64_t offset, ByteView part) {
        handle.bulk.write_at(offset, part);
    });
}

void StoredFiles::note_written(FileId file) const {
    const std::lock_guard lock(lock_);
    unsynced_.insert(file);
}

void StoredFiles::sync() const {
    std::unique_lock lock(lock_);
    const std::set<FileId> written = std::exchange(unsynced_, {});
    lock.unlock();
    for (const FileId file : written) {
        const std::shared_ptr<Handle> handle = open(file);
        if (!handle) throw system_error("sync", path_of(file), ENOENT);
        handle->file->sync();
    }
    if (map_.volumes.exists() && (flags_ & O_CREAT) != 0) sync_directory(folder());
}

void StoredFiles::close() {
    for (std::shared_ptr<Handle>& place : handles_) {
        if (const std::shared_ptr<Handle> handle = std::exchange(place, {})) {
            handle->bulk.close();
            handle->file->close();
        }
    }
    if (main_) std::exchange(main_, {})->close();
}

}  // namespace simeck
