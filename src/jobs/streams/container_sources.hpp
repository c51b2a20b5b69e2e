#pragma once

#include "container/reader.hpp"
#include "parallel/endpoints.hpp"
#include "system/bulk_file.hpp"
#include "system/overlap.hpp"

namespace simeck {

/// A container's data as it is stored, for a transform to open.
class CiphertextSource : public Source {
public:
    /// On a rank where the container's file is not open, it is never read.
    CiphertextSource(const ContainerReader& container, Caching caching)
        : container_(container),
          bulk_(container.file(), container.file().is_open() ? caching : Caching::usual) {}

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;
    void expect(Range bytes, WireReader* note, const Room& room) override;
    void release(Range bytes) override { prefetcher_.release(bytes); }

private:
    const ContainerReader& container_;
    BulkFile bulk_;
    Prefetcher prefetcher_;
};

/// A container's plaintext, for a job whose chunks need not be the container's.
class ContainerSource : public Source {
public:
    explicit ContainerSource(const ContainerReader& container) : container_(container) {}

    size_t read(uint64_t offset, ByteSpan buffer, unsigned /*thread*/) override {
        return container_.read_at(Stream::data, offset, buffer);
    }

private:
    const ContainerReader& container_;
};

}  // namespace simeck
