#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "core/base/range.hpp"
#include "core/format/tree.hpp"
#include "parallel/endpoints.hpp"
#include "system/claim.hpp"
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

    TreeFiles(const Tree& tree, const TreeRoots& roots, unsigned threads);

    [[nodiscard]] const Tree& tree() const { return tree_; }
    /// The working directory, where inputs are joined.
    [[nodiscard]] const File& top() const { return top_; }
    /// Each joined input's name and path.
    [[nodiscard]] const std::map<std::string, std::string, std::less<>>& inputs() const {
        return inputs_;
    }
    /// For a path in the tree, the one that the user would know.
    [[nodiscard]] std::string path(const std::string& inside) const {
        return top_.path_inside(from_top(inside));
    }
    [[nodiscard]] std::string path(EntryId id) const { return path(tree_.path(id)); }

    Place place(EntryId parent, std::string_view name, unsigned thread);
    /// The top is "." in itself.
    Place place(EntryId id, unsigned thread) {
        return place(tree_[id].parent, id == 0 ? "." : tree_.name(id), thread);
    }
    const File& directory(EntryId id, unsigned thread);
    const File& file(EntryId id, int flags, unsigned thread);
    void close();

    /// Calls `visit(id, offset in that file, part)` for each file that `bytes` covers, where they
    /// stand at `offset` in the data stream.
    template <class Span, class Visit>
    void for_each_part(uint64_t offset, Span bytes, Visit visit) const {
        for (EntryId id = tree_.file_at(offset); !bytes.empty(); ++id) {
            const Range data = tree_.data_of(id);
            if (data.count == 0) continue;
            const size_t size = std::min<uint64_t>(bytes.size(), data.end() - offset);
            visit(id, offset - data.first, bytes.first(size));
            bytes = bytes.subspan(size);
            offset += size;
        }
    }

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

    const Tree& tree_;
    bool dereference_;
    std::map<std::string, std::string, std::less<>> inputs_;
    File top_;
    std::vector<Cursor> cursors_;
};

/// The data stream of a tree that was scanned.
class TreeSource : public Source {
public:
    explicit TreeSource(TreeFiles& files) : files_(files) {}
    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;

private:
    TreeFiles& files_;
};

/// Fills files that already have their full length. Blocks of zeros stay holes.
class TreeSink : public Sink {
public:
    TreeSink(TreeFiles& files, const std::string& claim, unsigned threads);

    void write(uint64_t offset, ByteView bytes, unsigned thread) override;
    void prepare_to_sync() override;
    void sync() override;
    void close() override { files_.close(); }

private:
    ClaimShare claim_;
    TreeFiles& files_;
    /// Where the file system cannot be synced as a whole, each thread notes the files that it
    /// wrote.
    std::vector<std::vector<EntryId>> written_;
    std::vector<EntryId> to_sync_;
};

}  // namespace simeck
