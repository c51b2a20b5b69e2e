#pragma once

// A tree's files, end to end, as the pipeline's source or sink. The tree must be packed.

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "parallel/endpoints.hpp"
#include "system/bulk_file.hpp"
#include "system/claim.hpp"
#include "system/overlap.hpp"
#include "trees/tree_files.hpp"

namespace simeck {

/// The files that hold a run of the data stream.
struct RunFiles {
    TreeFiles files;
    /// Where the first of them starts in the stream.
    uint64_t start = 0;
    /// If it is not empty: the files that are passed over.
    std::vector<bool> skipped;

    /// One file's part of a range of the stream.
    struct Piece {
        EntryId id;
        Range bytes;
        uint64_t in_file;
    };
    void for_each_piece(Range bytes, const std::function<void(const Piece&)>& visit) const;
};

/// Rank 0 has the whole tree, and tells the other ranks of each run's files.
template <class End>
class TreeStream : public End {
public:
    TreeStream(const Tree* tree, const TreeRoots& roots, unsigned threads,
               std::vector<bool> skipped = {});

    [[nodiscard]] uint64_t run_length(Range bytes) const override;
    void describe(Range bytes, WireWriter& note) const override;
    /// The files that hold this offset of a run that is expected.
    std::shared_ptr<RunFiles> files_at(uint64_t offset);

protected:
    std::shared_ptr<RunFiles> learn(Range bytes, WireReader* note);
    void forget(Range bytes);
    /// As files_at(), for a thread that will open them. It first closes what it had open elsewhere:
    /// where files are not stored in the tree's order, a run has thousands of parts.
    std::shared_ptr<RunFiles> move_to(uint64_t offset, unsigned thread);

    std::shared_ptr<RunFiles> whole_;

private:
    unsigned threads_;
    /// For each thread, where it may have files open.
    std::vector<std::weak_ptr<RunFiles>> last_used_;
    std::mutex mutex_;
    std::map<uint64_t, std::shared_ptr<RunFiles>> by_end_;
};

/// The data stream of a tree that was scanned. A skipped file's bytes come as anything.
class TreeSource : public TreeStream<Source> {
public:
    TreeSource(const Tree* tree, const TreeRoots& roots, unsigned threads, Caching caching,
               std::vector<bool> skipped = {});

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;
    bool lend(Range bytes, const Use& use) override { return prefetcher_.lend(bytes, use); }
    void expect(Range bytes, WireReader* note, const Buffer& memory) override;
    void release(Range bytes) override;
    void look_for_holes() override { finds_holes_ = true; }
    /// A check must not rest on the answer about holes that the job rested on.
    void read_holes_too() { finds_holes_ = false; }
    [[nodiscard]] bool is_hole(Range bytes) override { return prefetcher_.is_hole(bytes); }
    [[nodiscard]] uint64_t hole_length(Range bytes) override;

    /// From now on, what cannot be read comes as zeros, and is noted.
    void keep_going() { keeps_going_ = true; }
    /// Since the last call: for each failure, an offset in its file's part of the stream, and the
    /// Omission.
    Bytes take_failures() override;

private:
    void try_piece(const RunFiles::Piece& piece, ByteSpan room, const std::function<void()>& step);
    void read_small_files(const RunFiles& run, uint64_t offset, ByteSpan buffer);
    void expect_large(const std::shared_ptr<RunFiles>& run, const RunFiles::Piece& piece);
    void expect_small(const std::shared_ptr<RunFiles>& run,
                      const std::vector<RunFiles::Piece>& group);

    Caching caching_;
    bool finds_holes_ = false;
    bool keeps_going_ = false;
    std::mutex failures_mutex_;
    WireWriter failures_;
    Prefetcher prefetcher_;
};

/// Fills files that exist. Blocks of zeros stay holes. A large file has its full length already,
/// and a small one has it once any of its bytes has come.
class TreeSink : public TreeStream<Sink> {
public:
    TreeSink(const Tree* tree, const std::string& top, const std::string& claim, unsigned threads,
             Caching caching);

    ByteSpan room_for(Range bytes) override { return behind_.room_for(bytes); }
    void write(uint64_t offset, ByteView bytes, unsigned thread) override;
    void write_zeros(Range bytes, unsigned thread) override;
    [[nodiscard]] uint64_t zeros_held(Range bytes) const override;
    void expect(Range bytes, WireReader* note, const Buffer& memory) override;
    void release(Range bytes) override;
    void prepare_to_sync() override;
    void sync() override;
    void close() override { behind_.wait(); }

private:
    ClaimShare claim_;
    Caching caching_;
    /// How many files are synced at once. It is 0 where the file system is synced as a whole.
    size_t sync_lanes_;
    std::vector<std::string> written_;
    std::vector<std::string> to_sync_;
    WriteBehind behind_;
};

/// Smaller files go through the page cache, whatever the job's caching.
inline constexpr uint64_t large_member_bytes = MiB;

}  // namespace simeck
