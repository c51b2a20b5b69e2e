#pragma once

#include "container/reader.hpp"
#include "parallel/endpoints.hpp"

namespace simeck {

/// A container's data as it is stored, for a transform to open.
class CiphertextSource : public Source {
public:
    explicit CiphertextSource(const ContainerReader& container) : container_(container) {}

    size_t read(uint64_t offset, ByteSpan buffer, unsigned /*thread*/) override {
        container_.read_ciphertext(Stream::data, offset, buffer);
        return buffer.size();
    }

private:
    const ContainerReader& container_;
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
