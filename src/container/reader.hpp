#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "container/codec.hpp"
#include "container/layout.hpp"
#include "core/format/tree.hpp"

namespace simeck {

/// What reading does about bytes that are lost.
enum class OnDamage {
    stop,
    go_on,
    salvage,  // also takes a sector that the disk cannot read for lost
};

/// A container's structure, with a clear error for one that was cut short or never finished.
ContainerLayout inspect_container(const File& file, Reporter& reporter,
                                  OnDamage on_damage = OnDamage::stop);

/// The file key, once a key has opened a slot and the header's MAC has been checked.
Secret unlock_container(const ContainerLayout& layout, std::span<const Credential> keys,
                        const std::string& path);

/// A container whose header has been authenticated. It holds no lock and no position, so any thread
/// may call it, and so may a forked child.
class ContainerReader {
public:
    static ContainerReader open(const std::string& path, std::span<const Credential> keys,
                                Reporter& reporter, OnDamage on_damage = OnDamage::stop,
                                KernelChoice kernel = {});
    /// For a layout and a file key that are trusted already.
    ContainerReader(File file, ContainerLayout layout, ByteView file_key,
                    const std::optional<Engine>& engine, OnDamage on_damage = OnDamage::stop);

    [[nodiscard]] const File& file() const { return file_; }
    [[nodiscard]] const ContainerLayout& layout() const { return layout_; }
    [[nodiscard]] const Header& header() const { return layout_.header; }
    [[nodiscard]] const Secret& file_key() const { return file_key_; }
    [[nodiscard]] const std::optional<Engine>& engine() const { return engine_; }
    [[nodiscard]] OnDamage on_damage() const { return on_damage_; }

    /// Fills `buffer` with authenticated plaintext, unless the stream ends first, and gives the
    /// count. Where reading goes on, a damaged chunk is zeros, and is added to `lost`.
    size_t read_at(Stream stream, uint64_t offset, ByteSpan buffer,
                   std::vector<Range>* lost = nullptr) const;
    /// Nothing where the index is damaged and that is added to `lost`.
    std::optional<Tree> read_tree(std::vector<Range>* lost = nullptr) const;
    [[nodiscard]] bool has_index_of(const Tree& tree) const;

    // The steps of read_at(), for a client that spreads them over threads or ranks.

    /// From whichever copy is whole. Where none is, a record is `damaged`, and has no bytes.
    [[nodiscard]] std::vector<ChunkRecord> read_records(Stream stream, Range chunks) const;
    /// From a record's offset. `read_at`, if given, stands in for the file's.
    void read_ciphertext(Stream stream, uint64_t offset, ByteSpan buffer,
                         const ReadAt& read_at = {}) const;
    [[nodiscard]] ChunkCodec codec(Stream stream) const {
        return {header(), stream, file_key_, engine_};
    }
    /// Reads and opens a chunk in `room`, which has its length. False, with zeros, for damage.
    [[nodiscard]] bool read_chunk(Stream stream, uint64_t number, ChunkRecord record, ByteSpan room,
                                  ChunkCodec& codec) const;
    [[nodiscard]] Error damage_error(Stream stream, uint64_t chunk) const;
    /// Where a read has had to turn to it, and opening has not warned already.
    void warn_if_spare_was_needed(Reporter& reporter) const;

private:
    void read_stored(const Storage& storage, uint64_t position, ByteSpan buffer,
                     const ReadAt& read_at = {}) const;

    File file_;
    ContainerLayout layout_;
    Secret file_key_;
    std::optional<Engine> engine_;
    OnDamage on_damage_;
    std::shared_ptr<std::atomic<bool>> needed_spare_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace simeck
