#pragma once

#include "container/stored_files.hpp"
#include "parallel/endpoints.hpp"
#include "system/claim.hpp"
#include "system/overlap.hpp"

namespace simeck {

/// Writes a new container's chunks, in its one file or across its volumes. An offset counts from
/// the address `base`.
class ChunkSink : public Sink {
public:
    ChunkSink(const std::string& path, const FileMap& map, const std::string& claim, uint64_t base,
              bool will_sync, Caching caching);

    ByteSpan room_for(Range bytes) override { return behind_.room_for(bytes); }
    void write(uint64_t offset, ByteView bytes, unsigned thread) override;
    void expect(Range bytes, WireReader* note, const Buffer& memory) override;
    void release(Range bytes) override { behind_.release(bytes); }
    void prepare_to_sync() override { behind_.wait(); }
    void sync() override;
    void close() override;

private:
    ClaimShare claim_;
    StoredFiles files_;
    uint64_t base_;
    bool will_sync_;
    bool is_bulk_;
    WriteBehind behind_;
};

}  // namespace simeck
