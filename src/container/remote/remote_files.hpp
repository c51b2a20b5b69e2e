#pragma once

#include <array>
#include <map>

#include "container/descriptor.hpp"
#include "container/include/simeck/container.hpp"
#include "system/fork_safe_lock.hpp"

namespace simeck {

/// The files of a container that lies behind a network, where each request is slow. It keeps the
/// ranges that were fetched ahead, and reads from those where it can. As a Readable it is the main
/// file. Any thread may call it.
class RemoteFiles final : public Readable {
public:
    /// A longer request would save little time, and take more memory.
    static constexpr uint64_t usual_request_bytes = 8 * MiB;

    explicit RemoteFiles(std::shared_ptr<const Container::Source> source);

    [[nodiscard]] const std::string& path() const override { return name_; }
    [[nodiscard]] FileStatus status() const override { return {.size = size()}; }
    [[nodiscard]] uint64_t size() const override;
    [[nodiscard]] size_t read_at(uint64_t offset, ByteSpan buffer) const override {
        return read_at({}, offset, buffer).value_or(0);
    }
    /// Nothing for a volume that is missing. A reply that is cut short is a system error.
    [[nodiscard]] std::optional<size_t> read_at(FileId file, uint64_t offset,
                                                ByteSpan buffer) const;

    /// Gets these bytes in one request, but for those at their start that it holds already.
    void prefetch(FileId file, Range bytes) const;
    /// The range that was fetched with this byte, or an empty one.
    [[nodiscard]] Range held_around(FileId file, uint64_t offset) const;

    /// Keeps the descriptor at this offset, so that a replaced main file can be told from damage.
    void remember_descriptor(uint64_t offset);
    /// Runs `read`. Damage that it meets is a system error if another file has taken this one's
    /// place. A local file stays readable while it is open, but a remote one does not.
    template <class Read>
    auto unless_replaced(Read read) const {
        try {
            return read();
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::damaged) require_same_descriptor();
            throw;
        }
    }

private:
    struct Fetched {
        FileId file;
        uint64_t offset = 0;
        Bytes bytes;

        [[nodiscard]] Range range() const { return {offset, bytes.size()}; }
    };

    [[nodiscard]] std::optional<uint64_t> size_of(FileId file) const;
    [[nodiscard]] std::shared_ptr<const Fetched> find(FileId file, uint64_t offset) const;
    void request(FileId file, uint64_t offset, ByteSpan buffer) const;
    void require_same_descriptor() const;

    std::shared_ptr<const Container::Source> source_;
    std::string name_;
    Fetched descriptor_;

    mutable ForkSafeLock lock_;
    mutable std::map<FileId, std::optional<uint64_t>> sizes_;
    /// A ring, in which the oldest follows the newest.
    mutable std::array<std::shared_ptr<const Fetched>, 64> held_;
    mutable size_t newest_ = 0;
};

}  // namespace simeck
