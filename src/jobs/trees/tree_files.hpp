#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/range.hpp"
#include "core/format/tree.hpp"
#include "parallel/endpoints.hpp"
#include "system/claim.hpp"

namespace simeck {

/// A tree's entries on disk. Each thread keeps its last directory and file open, since the next
/// call usually wants the same ones.
class TreeFiles {
public:
    TreeFiles(const Tree& tree, const std::string& top, unsigned threads);

    [[nodiscard]] const Tree& tree() const { return tree_; }
    [[nodiscard]] const File& top() const { return top_; }
    [[nodiscard]] std::string path(EntryId id) const { return top_.path_inside(tree_.path(id)); }
    /// The name to use with parent_of(). The top is "." in itself.
    [[nodiscard]] std::string name(EntryId id) const {
        return id == 0 ? "." : std::string(tree_.name(id));
    }

    const File& directory(EntryId id, unsigned thread);
    const File& parent_of(EntryId id, unsigned thread) {
        return directory(tree_[id].parent, thread);
    }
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

    const Tree& tree_;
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

/// A tree's index stream, encoded as it is read, since all of it is nearly as large as the tree.
class IndexSource : public Source {
public:
    explicit IndexSource(const Tree& tree) : tree_(tree) {}

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;
    [[nodiscard]] bool is_ordered() const override { return true; }

private:
    const Tree& tree_;
    uint64_t next_entry_ = 0;
    Bytes encoded_;
    ByteView unread_;
};

/// Fills files that already have their full length. Blocks of zeros stay holes.
class TreeSink : public Sink {
public:
    TreeSink(TreeFiles& files, const std::string& claim) : claim_(claim), files_(files) {}

    void write(uint64_t offset, ByteView bytes, unsigned thread) override;
    void prepare_to_sync() override { files_.close(); }
    void sync() override;
    void close() override { files_.close(); }

private:
    ClaimShare claim_;
    TreeFiles& files_;
};

}  // namespace simeck
