#pragma once

#include <string>
#include <vector>

#include "core/crypto/crypto.hpp"
#include "parallel/endpoints.hpp"
#include "system/process/child.hpp"
#include "system/process/signals.hpp"

namespace simeck {

/// What a program prints. Its end is an error unless the program then exits 0.
class CommandSource : public Source {
public:
    /// With `digests`, it keeps a digest of all that was read.
    CommandSource(const std::vector<std::string>& words, bool digests);
    /// Passes on the signal that stopped the job, and gives the program time to tidy up.
    ~CommandSource() override;

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;
    [[nodiscard]] bool is_ordered() const override { return true; }

    Digest digest() { return hash_.value().finish(); }

private:
    size_t read_some(ByteSpan buffer);
    void throw_if_failed();

    DeferredStop deferred_stop_;
    std::string name_;
    Child child_;
    std::optional<Sha256> hash_;
    bool ended_ = false;
};

/// Stores nothing, and keeps a digest.
class DigestSink : public Sink {
public:
    void write(uint64_t /*offset*/, ByteView bytes, unsigned /*thread*/) override {
        hash_.add(bytes);
    }
    [[nodiscard]] bool is_ordered() const override { return true; }

    Digest digest() { return hash_.finish(); }

private:
    Sha256 hash_;
};

}  // namespace simeck
