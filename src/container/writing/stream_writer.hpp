#pragma once

#include "container/codec.hpp"
#include "container/writing/builder.hpp"
#include "system/overlap.hpp"

namespace simeck {

/// Makes a container of bytes that come in order, and whose length is not known beforehand. It
/// encrypts on the caller's thread. After any error it is good only for being destroyed, which
/// removes all that it has written.
class StreamWriter {
public:
    struct Settings {
        std::vector<Credential> keys;
        /// Only the cipher, the chunk size and the compression are taken from it.
        Header header;
        Packaging packaging;
        bool force = false;
    };
    StreamWriter(const std::string& path, const Settings& settings, Reporter& reporter);

    /// The bytes so far.
    [[nodiscard]] uint64_t size() const { return header_.data_bytes; }
    void append(ByteView bytes);
    /// Sets the place that rewind() goes back to.
    void mark();
    /// Takes all bytes since the mark out of the container, where a holder could dig them out.
    void rewind();
    /// Makes it whole and durable, and then gives it its name.
    void commit(const Tree& index, bool is_tree);

private:
    struct Mark {
        uint64_t size = 0;
        uint64_t sealed_chunks = 0;
        uint64_t next_address = 0;
    };

    void seal(ByteView chunk);
    void finish_writes();

    Header header_;
    std::optional<Engine> engine_;
    Secret file_key_ = random_secret(file_key_bytes);
    PendingOutput output_;
    ContainerBuilder builder_;
    StoredFiles files_;
    ChunkCodec codec_;
    uint64_t sealed_chunks_ = 0;
    /// The address of the next chunk, and how far the writes have been planned.
    uint64_t next_address_;
    uint64_t planned_end_;
    /// The start of a chunk that is not yet full.
    Secret waiting_;
    Mark mark_;
    /// What was waiting at the mark. It is copied only once its chunk is sealed.
    Secret before_mark_;
    PageBuffer sealed_;
    /// It comes last, so that its writes end before their file does.
    WriteBehind behind_;
};

}  // namespace simeck
