#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/bytes.hpp"
#include "core/base/range.hpp"

namespace simeck {

/// The values are those of the index.
enum class EntryKind : uint8_t { directory = 1, file = 2, symlink = 3, hard_link = 4 };

std::string_view name_of(EntryKind kind);

inline constexpr const char* foreign_index_hint =
    "simeck-mpi writes no such index, so do not trust where this one came from";

using EntryId = uint32_t;

struct Entry {
    uint64_t size = 0;  // files only
    int64_t mtime_s = 0;
    uint64_t change_stamp = 0;  // from the file system, to notice changes; never stored
    uint32_t mtime_ns = 0;
    uint32_t group = 0;
    EntryId parent = 0;
    EntryId link = 0;  // hard links only: the file that holds the bytes
    uint16_t mode = 0;
    uint16_t mode_on_disk = 0;  // differs where an ACL was dropped; never stored
    EntryKind kind = EntryKind::directory;
};

/// A directory's entries, ordered by parent and then by name, which is breadth first. Entry 0 is
/// the top. An entry has one name under an earlier directory, so no path can lead outside.
class Tree {
public:
    static constexpr uint64_t most_entries = 50'000'000;
    static constexpr size_t longest_name = 255;
    static constexpr size_t longest_path = 4095;
    static constexpr uint64_t largest_index = 4 * GiB;

    /// Throws a usage error past a limit, and a `damaged` error for any other broken rule.
    void add(const Entry& entry, std::string_view name, std::string_view symlink_target = {});

    [[nodiscard]] EntryId size() const { return static_cast<EntryId>(nodes_.size()); }
    [[nodiscard]] const Entry& operator[](EntryId id) const { return nodes_[id].entry; }
    [[nodiscard]] std::string_view name(EntryId id) const;
    [[nodiscard]] std::string_view symlink_target(EntryId id) const;
    /// A symlink's target, or the path of a hard link's file.
    [[nodiscard]] std::string target(EntryId id) const {
        return holder(id) != id ? path(holder(id)) : std::string(symlink_target(id));
    }
    /// The entry itself, or for a hard link the file that holds its bytes.
    [[nodiscard]] EntryId holder(EntryId id) const {
        return (*this)[id].kind == EntryKind::hard_link ? (*this)[id].link : id;
    }
    /// From the top, which is ".".
    [[nodiscard]] std::string path(EntryId id) const;
    [[nodiscard]] std::string child_path(EntryId parent, std::string_view name) const;

    /// The length of the data stream: every file's bytes, in entry order.
    [[nodiscard]] uint64_t data_bytes() const { return data_bytes_; }
    /// Where an entry's own bytes lie in the data stream.
    [[nodiscard]] Range data_of(EntryId id) const { return {nodes_[id].offset, (*this)[id].size}; }
    /// The file that holds a byte of the data stream.
    [[nodiscard]] EntryId file_at(uint64_t offset) const;

    /// The children of a run of entries, which are a run too.
    [[nodiscard]] Range children(Range parents) const;
    [[nodiscard]] std::optional<EntryId> child(EntryId parent, std::string_view name) const;
    [[nodiscard]] std::optional<EntryId> find(std::string_view path) const;

    /// The plaintext of the index stream.
    [[nodiscard]] Bytes encode() const;
    /// The same in pieces of one size, but for the last, since all of it is nearly as large as the
    /// tree. `take` gets each piece with its offset, and may change it.
    void encode_in_pieces(size_t piece_bytes,
                          const std::function<void(uint64_t, ByteSpan)>& take) const;
    [[nodiscard]] uint64_t index_bytes() const;
    static Tree decode(ByteView index);

private:
    struct Node {
        Entry entry;
        uint64_t offset;
        uint32_t text_at;
        uint16_t target_bytes;
        uint16_t path_bytes;
    };

    void check_place(const Entry& entry, std::string_view name) const;

    // A deque grows without a second copy, which matters at millions of entries.
    std::deque<Node> nodes_;
    std::string text_;  // each entry's name, then its target
    uint64_t data_bytes_ = 0;
};

/// A relative path's names, without empty parts and ".".
std::vector<std::string_view> path_parts(std::string_view path);

}  // namespace simeck
