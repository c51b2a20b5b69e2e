#pragma once

#include <map>
#include <string>

#include "core/format/tree.hpp"

namespace simeck {

/// The index of a new container whose files come in any order. Their directories are implied.
/// Every entry is private to whoever restores it, and has the time when it was added.
class MemberIndex {
public:
    /// Throws a usage error unless a file may be added at this path.
    void require_free(std::string_view path) const;
    /// The file's bytes lie at `data` in the stream.
    void add(std::string_view path, Range data);
    [[nodiscard]] Tree tree() const;

private:
    struct Node {
        /// Nothing for a directory.
        std::optional<Range> data;
        timespec time{};
    };
    static Node new_node(std::optional<Range> data);

    /// A node's number is its place here, and the top is first.
    std::deque<Node> nodes_{new_node({})};
    /// From a directory's number and a name to the number of that child.
    std::map<std::pair<EntryId, std::string>, EntryId> children_;
    uint64_t name_bytes_ = 0;
};

}  // namespace simeck
