#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>

#include "container/descriptor.hpp"
#include "system/bulk_file.hpp"
#include "system/fork_safe_lock.hpp"

namespace simeck {

class RemoteFiles;

/// Bytes of a main file that another program has moved, and where they lie now.
struct MovedPart {
    uint64_t address = 0;
    Storage storage;

    auto fields() { return std::tie(address, storage); }
    bool operator==(const MovedPart&) const = default;
};

/// What any process needs, beside the container's path, to find its addresses.
struct FileMap {
    /// Whether the path is a set's directory, rather than its main file.
    bool is_directory = false;
    VolumePlan volumes;
    /// What a volume must say that it belongs to. Zeros while a set is being written.
    Digest id{};
    /// If there are any, all other bytes of the main file are lost.
    std::vector<MovedPart> moved;
    /// The paths of the files that do not have their own names. A relative one starts in the set.
    std::map<FileId, std::string> aliases;

    auto fields() { return std::tie(is_directory, volumes, id, moved, aliases); }
    bool operator==(const FileMap&) const = default;
};

/// What is wrong with a volume. It has no path, since the ranks may spell that differently.
struct VolumeTrouble {
    FileId file;
    /// Such as "is missing".
    std::string fault;

    auto fields() { return std::tie(file, fault); }
    auto operator<=>(const VolumeTrouble&) const = default;
};

/// A container's files, as one run of addresses. A volume is opened only when its bytes are wanted,
/// since on tape that recalls all of it, and only a few stay open. Any thread may read and write.
class StoredFiles final : public Readable {
public:
    /// An open file, with its way around the page cache.
    struct Handle {
        Handle(FileId which, std::shared_ptr<File> opened, Caching caching)
            : id(which), file(std::move(opened)), bulk(*file, caching) {}
        FileId id;
        std::shared_ptr<File> file;
        BulkFile bulk;
    };
    /// Addresses that lie together in one file.
    struct Piece {
        Range addresses;
        FileId file;
        uint64_t offset = 0;
    };

    /// `flags` are those of open(). It opens nothing yet, so a rank that never reads needs no file.
    StoredFiles(std::string path, FileMap map, int flags = O_RDONLY,
                Caching caching = Caching::usual, std::shared_ptr<File> main = {});
    /// Files that lie behind a network. Only the members that read may be called.
    StoredFiles(std::shared_ptr<const RemoteFiles> remote, FileMap map);
    /// The same files, and the very same main file, for large transfers.
    [[nodiscard]] std::shared_ptr<StoredFiles> with_caching(Caching caching) const;

    [[nodiscard]] const FileMap& map() const { return map_; }
    [[nodiscard]] const std::string& path() const override { return path_; }
    /// Where a set's files lie.
    [[nodiscard]] std::string folder() const;
    [[nodiscard]] std::string path_of(FileId file) const;
    /// From now on it goes on reading these files, whatever becomes of their path.
    void hold_open();
    [[nodiscard]] const File& main_file() const;
    /// Null for local files.
    [[nodiscard]] const RemoteFiles* remote() const { return remote_.get(); }
    // These two are about the main file.
    [[nodiscard]] FileStatus status() const override { return main().status(); }
    [[nodiscard]] uint64_t size() const override;

    /// What a volume cannot give comes as zeros, and the volume is then among the troubles.
    [[nodiscard]] size_t read_at(uint64_t address, ByteSpan buffer) const override;
    /// The same, by a plan that was made earlier for bytes of one piece.
    [[nodiscard]] size_t read_planned(uint64_t address, ByteSpan buffer,
                                      const BulkFile::Missing& missing) const;
    /// Each volume that was found missing, cut or wrong.
    [[nodiscard]] std::vector<VolumeTrouble> troubles() const;
    /// Gives a sentence about each.
    [[nodiscard]] std::vector<std::string> describe(const std::vector<VolumeTrouble>& all) const;
    void note_trouble(FileId file, const std::string& fault) const;
    /// From now on each volume is synced and dropped from the cache when it is first opened, so
    /// that what is read is what the storage holds.
    void evict_volumes();

    /// Writes through the page cache.
    void write_at(uint64_t address, ByteView bytes) const;
    /// The same, and it starts the writeback at once.
    void write_soon(uint64_t address, ByteView bytes) const;
    /// Writes around the page cache, if the files were opened for that.
    void write_bulk(uint64_t address, ByteView bytes) const;
    /// The next sync() covers this file, which was changed in another way.
    void note_written(FileId file) const;
    /// Makes durable all that has been written, and the names of new volumes.
    void sync() const;
    /// Throws if a close fails, as File::close() does. A later call opens what it needs again.
    void close();

    /// Nothing for a main file whose parts were moved.
    [[nodiscard]] std::vector<Piece> pieces(Range addresses) const;
    /// Null for a volume that is missing, or is another one.
    [[nodiscard]] std::shared_ptr<Handle> open(FileId file) const;

private:
    using Write = std::function<void(const Handle& handle, uint64_t offset, ByteView bytes)>;

    [[nodiscard]] const Readable& main() const;
    /// Nothing for a volume that is missing, or is another one.
    [[nodiscard]] std::optional<size_t> read_piece(const Piece& piece, ByteSpan buffer,
                                                   const BulkFile::Missing* missing) const;
    [[nodiscard]] size_t read_pieces(uint64_t address, ByteSpan buffer,
                                     const BulkFile::Missing* missing) const;
    [[nodiscard]] size_t read_moved(uint64_t address, ByteSpan buffer) const;
    void write_pieces(uint64_t address, ByteView bytes, const Write& write) const;
    [[nodiscard]] std::shared_ptr<File> open_volume(FileId file) const;

    std::string path_;
    FileMap map_;
    int flags_;
    Caching caching_;
    std::shared_ptr<File> folder_;
    std::shared_ptr<const RemoteFiles> remote_;

    mutable ForkSafeLock lock_;
    mutable std::shared_ptr<File> main_;
    /// The main file is first, and each volume has one place among the others.
    mutable std::array<std::shared_ptr<Handle>, 17> handles_;
    mutable std::set<FileId> unsynced_;
    /// What with_caching() passes on.
    struct Notes {
        ForkSafeLock lock;
        std::map<FileId, std::string> troubles;
        std::optional<std::set<FileId>> evicted;
    };
    std::shared_ptr<Notes> notes_ = std::make_shared<Notes>();
};

/// The first whole descriptor at either end of a volume.
std::optional<DescriptorCopy> read_volume_label(const Readable& volume);

}  // namespace simeck
