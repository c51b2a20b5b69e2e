#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/range.hpp"
#include "core/format/tree.hpp"
#include "system/file_system.hpp"

namespace simeck {

/// Where a tree lies on disk.
struct TreeRoots {
    /// Its top directory. Or else several inputs, each under its name in a top that is on no disk.
    std::vector<std::string> paths;
    bool dereference = false;

    [[nodiscard]] bool are_joined() const { return paths.size() > 1; }
};

/// A tree's entries on disk. Each thread keeps its last directory and file open, since the next
/// call usually wants the same ones.
class TreeFiles {
public:
    /// How to reach an entry. It is good until the thread's next call.
    struct Place {
        const File& folder;
        std::string name;
        Links links;

        [[nodiscard]] std::string path() const { return folder.path_inside(name); }
        [[nodiscard]] std::optional<FileStatus> status() const {
            return folder.status_inside(name, links);
        }
        [[nodiscard]] File open(int flags) const { return folder.open_inside(name, flags, links); }
    };

    /// Only rank 0 has a `tree`. The others adopt a slice of it for each piece of work.
    TreeFiles(const Tree* tree, const TreeRoots& roots, unsigned threads);

    /// A slice of the same tree, which shares the descriptor of its top.
    TreeFiles(const TreeFiles& whole, Tree slice);

    TreeFiles(const TreeFiles&) = delete;
    TreeFiles& operator=(const TreeFiles&) = delete;

    [[nodiscard]] const Tree& tree() const { return *tree_; }
    /// From now on, entries are those of this slice.
    void adopt(Tree slice);
    /// The working directory, where inputs are joined.
    [[nodiscard]] const File& top() const { return *top_; }
    /// Each joined input's name and path.
    [[nodiscard]] const std::map<std::string, std::string, std::less<>>& inputs() const {
        return inputs_;
    }
    /// For a path in the tree, the one that the user would know.
    [[nodiscard]] std::string path(const std::string& inside) const {
        return top_->path_inside(from_top(inside));
    }
    [[nodiscard]] std::string path(EntryId id) const { return path(tree().path(id)); }

    Place place(EntryId parent, std::string_view name, unsigned thread);
    /// The top is "." in itself.
    Place place(EntryId id, unsigned thread) {
        return place(tree()[id].parent, id == 0 ? "." : tree().name(id), thread);
    }
    const File& directory(EntryId id, unsigned thread);
    const File& file(EntryId id, int flags, unsigned thread);
    /// For a thread with no number: opens the file at a path in the tree.
    [[nodiscard]] File open(const std::string& inside, int flags) const;
    /// Closes what one thread has open.
    void close(unsigned thread);
    void close();

private:
    struct alignas(64) Cursor {
        File directory;
        File file;
        EntryId directory_id = 0;
        EntryId file_id = 0;
    };

    [[nodiscard]] std::string from_top(const std::string& inside) const;
    /// An input that the user named is always followed.
    [[nodiscard]] Links links_in(EntryId parent) const {
        return dereference_ || (parent == 0 && !inputs_.empty()) ? Links::follow : Links::keep;
    }

    const Tree* tree_;
    Tree slice_;
    bool dereference_;
    std::map<std::string, std::string, std::less<>> inputs_;
    std::shared_ptr<const File> top_;
    std::vector<Cursor> cursors_;
};

}  // namespace simeck
