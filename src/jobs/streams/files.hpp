#pragma once

// Sources and sinks for one file or one pipe.

#include <string>

#include "core/crypto/crypto.hpp"
#include "parallel/endpoints.hpp"
#include "system/bulk_file.hpp"
#include "system/claim.hpp"
#include "system/overlap.hpp"

namespace simeck {

/// A file, a block device or a pipe, to be read once.
class InputFile : public Source {
public:
    /// "-" is standard input.
    explicit InputFile(const std::string& path);
    /// This must come before the first read. It means nothing for a pipe.
    void set_caching(Caching caching);

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;
    bool lend(Range bytes, const Use& use) override { return prefetcher_.lend(bytes, use); }
    [[nodiscard]] bool is_ordered() const override { return !size_; }
    void expect(Range bytes, WireReader* note, const Buffer& memory) override;
    void release(Range bytes) override { prefetcher_.release(bytes); }
    void look_for_holes() override { finds_holes_ = true; }
    /// A check must not rest on the answer about holes that the job rested on.
    void read_holes_too() { finds_holes_ = false; }
    [[nodiscard]] bool is_hole(Range bytes) override { return prefetcher_.is_hole(bytes); }
    [[nodiscard]] uint64_t hole_length(Range bytes) override {
        return finds_holes_ ? HoleFinder::hole_length(file_, bytes) : 0;
    }

    /// Unknown for a pipe.
    [[nodiscard]] std::optional<uint64_t> size() const { return size_; }
    /// Covers the size, and the inode and both times as far as the file system keeps them.
    [[nodiscard]] Digest fingerprint() const;
    /// The answer is known only once the input has been read.
    [[nodiscard]] bool is_empty_pipe() const {
        return !size_ && !gave_bytes_ && file_.path() != "/dev/null";
    }
    /// Throws if the file is not as it was when it was opened.
    void require_unchanged() const;

private:
    File file_;
    FileSystem file_system_;
    FileStatus opened_;
    std::optional<uint64_t> size_;
    bool ended_ = false;
    bool gave_bytes_ = false;
    bool finds_holes_ = false;
    std::optional<BulkFile> bulk_;
    Prefetcher prefetcher_;
};

/// What becomes of blocks of zeros in a file.
enum class Zeros : uint8_t {
    written,
    skipped,
    /// The file's space was reserved, so theirs is given back.
    punched,
};

/// Writes into a claimed output, where it has only zeros so far.
class FileSink : public Sink {
public:
    FileSink(const std::string& path, const std::string& claim, bool will_sync, Caching caching,
             Zeros zeros)
        : claim_(claim),
          file_(path, O_WRONLY),
          will_sync_(will_sync),
          zeros_(zeros),
          bulk_(file_, caching) {}

    ByteSpan room_for(Range bytes) override { return behind_.room_for(bytes); }
    void write(uint64_t offset, ByteView bytes, unsigned thread) override;
    void expect(Range bytes, WireReader* note, const Buffer& memory) override;
    void write_zeros(Range bytes, unsigned thread) override;
    [[nodiscard]] uint64_t zeros_held(Range bytes) const override {
        return zeros_ == Zeros::skipped ? bytes.count : 0;
    }
    void release(Range bytes) override { behind_.release(bytes); }
    void prepare_to_sync() override { behind_.wait(); }
    void sync() override { file_.sync(); }
    void close() override;

private:
    template <class AnyFile>
    void store(const AnyFile& file, uint64_t offset, ByteView bytes) const;

    ClaimShare claim_;
    File file_;
    bool will_sync_;
    Zeros zeros_;
    BulkFile bulk_;
    WriteBehind behind_;
};

/// Where standard output is the end of a file, blocks of zeros become holes there.
class PipeSink : public Sink {
public:
    /// "-" is standard output.
    explicit PipeSink(const std::string& path);

    void write(uint64_t offset, ByteView bytes, unsigned thread) override;
    [[nodiscard]] bool is_ordered() const override { return true; }
    void sync() override { file_.sync(); }
    void close() override { file_.close(); }

private:
    File file_;
    /// The length of such a file. It is unset for any other output.
    std::optional<uint64_t> end_;
};

}  // namespace simeck
