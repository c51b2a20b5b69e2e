#pragma once

#include <memory>

#include "container/layout.hpp"
#include "container/writing/arrangement.hpp"
#include "container/writing/record_spool.hpp"
#include "core/format/tree.hpp"
#include "core/keys/ssh_signing.hpp"
#include "system/output.hpp"

namespace simeck {

/// Chunks that lay where the first copy had to go.
struct ChunkMove {
    /// Those that started before `limit` now lie `distance` further on.
    uint64_t limit = 0;
    uint64_t distance = 0;
    /// The bytes that were copied.
    Range from;

    auto fields() { return std::tie(limit, distance, from); }
};

/// A body that is whole and on disk, so that its parity can go on from where it was stopped.
struct FinishedBody {
    Descriptor descriptor;
    SlotTable slots;
    /// The digest of its index and its signer.
    Digest index_digest{};
    uint64_t parity_rows = 0;

    auto fields() { return std::tie(descriptor, slots, index_digest, parity_rows); }
};

/// The leader's part in writing a container. Its clients write the data's chunks from
/// data_address() on, and hand in their records. Uncompressed chunks lie end to end, in order.
///
/// Until the last chunk is written, neither the ciphertext's length nor the index is known. So the
/// records wait in a file of their own, and finish_container() writes all that surrounds the data.
class ContainerBuilder {
public:
    struct Start {
        Header header;
        ByteView file_key;
        SlotTable slots;
        Packaging packaging;
        /// If this is false, the data's length comes later. The index's length may change in either
        /// case.
        bool is_length_known = true;
    };
    /// A new container, with its space taken if that is known. The output outlives it.
    ContainerBuilder(const PendingOutput& output, const Start& start);
    /// An earlier run's container, from the checkpoint that was `saved` after so many chunks.
    ContainerBuilder(const PendingOutput& output, const Start& start, ByteView saved,
                     uint64_t chunks_done);

    /// With this and the output's work path, any process can find the addresses.
    [[nodiscard]] FileMap map() const;
    /// For compressed chunks, where the next one may go.
    [[nodiscard]] uint64_t data_address() const;

    // The chunks come in order. A compressed one's record has its address.
    void store_records(uint64_t first_chunk, std::span<const ChunkRecord> records);
    void store_holes(Range chunks) { spool_.add_zeros(chunks); }
    /// Takes away `first_chunk`, which lies at `address`, and all later ones. It is only for a
    /// container whose length was not known.
    void drop_chunks(uint64_t first_chunk, uint64_t address);

    /// With a sync of the data, makes the records so far durable, and gives what a later run needs.
    /// Any thread may call it.
    [[nodiscard]] Bytes checkpoint() const;

    /// What a container needs besides its data.
    struct Rest {
        Header header;
        std::optional<Engine> engine;
        const Tree* index = nullptr;
        Results tables;
        /// Saves a checkpoint that covers all the data. It is empty for a job that has none.
        std::function<void()> save;
        double save_every_s = 0;
        /// Whether these are the slots of the same holders as it was given.
        std::function<bool(const SlotTable&)> has_same_holders;
        /// Only a container that was started as a signed one has this.
        const Signer* signer = nullptr;
    };

private:
    friend class Finisher;

    struct State {
        Bytes blank_structure;
        /// The addresses of the chunks, as far as they are known without their records.
        uint64_t start = 0;
        uint64_t end = 0;
        std::vector<uint64_t> pages;
        std::vector<ChunkMove> moves;
        std::optional<FinishedBody> body;

        auto fields() { return std::tie(blank_structure, start, end, pages, moves, body); }
    };

    [[nodiscard]] PartSizes sizes_with(const Header& header, const Results& tables,
                                       uint64_t data_table) const;
    /// Takes away all that follows the chunks.
    void cut_after_chunks() const;

    const PendingOutput& output_;
    Header header_;
    Secret file_key_;
    SlotTable slots_;
    Packaging packaging_;
    State state_;
    /// Where the chunks end so far.
    uint64_t end_ = 0;
    /// Whether the room before the chunks may hold anything but zeros.
    bool has_used_front_ = false;
    RecordSpool spool_;
};

/// The name of the records' file in the work folder.
inline constexpr std::string_view spool_name = "records";

}  // namespace simeck
