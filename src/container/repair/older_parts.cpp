#include "container/repair/mend.hpp"

#include "container/chunk_store.hpp"
#include "container/older/spare.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

class OlderParts {
public:
    OlderParts(const MendPlan& plan, const Sources& sources, const Patch& patch)
        : plan_(plan), sources_(sources), patch_(patch) {
        store_.consult({sources.begin() + 1, sources.end()});
    }

    std::set<std::string> mend() {
        mend_structure();
        mend_slots();
        for (const Stream stream : {Stream::index, Stream::data}) {
            constexpr uint64_t batch = 32 * KiB;
            const Range all{0, layout_.header.chunks(stream)};
            for (uint64_t first = 0; first < all.count; first += batch)
                mend_rows(stream, all.overlap({first, batch}));
        }
        put(layout_.spare.offset() + layout_.spare.size() - trailer_bytes, encode_trailer(layout_));
        return std::move(lost_);
    }

private:
    void put(uint64_t address, ByteView right) const {
        Bytes found(right.size());
        if (read_what_is_there(*sources_[0], address, found) || text_of(found) != text_of(right))
            patch_(address, right);
    }

    /// It is all that lies outside the datasets, and only HDF5 can tell whether it is whole.
    void mend_structure() {
        if (!plan_.structure_from) return;
        if (*plan_.structure_from == 0) {
            lost_.insert(structure_part);
            return;
        }
        std::vector<Range> datasets = {{layout_.file_size, 0}};
        for (const Storage* each :
             {&layout_.keys, &layout_.spare, &layout_.data.ciphertext, &layout_.data.seals,
              &layout_.data.table, &layout_.index.ciphertext, &layout_.index.seals,
              &layout_.index.table})
            datasets.push_back({each->offset(), each->size()});
        std::ranges::sort(datasets, {}, &Range::first);
        uint64_t end = 0;
        for (const Range dataset : datasets) {
            if (dataset.first > end && dataset.first - end <= Descriptor::largest_small_section)
                put(end,
                    read_range(*sources_.at(*plan_.structure_from), {end, dataset.first - end}));
            end = std::max(end, dataset.end());
        }
    }

    /// A slot never comes from another copy of the container, which may hold one that was removed
    /// from this one.
    void mend_slots() {
        if (layout_.lost_slots > 0) lost_.insert(keys_part);
        const std::array found = {read_slot_copy(*sources_[0], copies_[0].keys),
                                  read_slot_copy(*sources_[0], copies_[1].keys)};
        for (size_t copy = 0; copy < found.size(); ++copy) {
            for (size_t number = 0; number < older_slot_count; ++number) {
                const std::optional<OlderSlot>& other = found[1 - copy][number];
                if (found[copy][number] || !other) continue;
                patch_(copies_[copy].keys.offset() + number * sizeof(OlderSlot),
                       raw_bytes(stored_slot(*other, number)));
            }
        }
    }

    void mend_rows(Stream stream, Range chunks) {
        throw_if_stopped();
        const std::vector<ChunkRecord> records = store_.find(stream, chunks);
        for (const bool is_spare : {false, true}) {
            const StreamStorage& copy = copies_[is_spare ? 1 : 0].stream(stream);
            const auto found = read_table_copy(*sources_[0], layout_, is_spare, stream, chunks);
            for (size_t i = 0; i < records.size(); ++i) {
                const uint64_t number = chunks.first + i;
                if (records[i].damaged)
                    lost_.insert(std::string("table of the ") + name_of(stream));
                if (records[i].damaged || found[i] == records[i]) continue;
                patch_(copy.seals.offset() + number * sizeof(Seal), raw_bytes(records[i].seal));
                patch_(copy.table.offset() + number * sizeof(TableRow),
                       encode_row(number, records[i]));
            }
        }
        for (const ChunkRecord& record : records) {
            if (stream == Stream::index && !record.damaged) mend_index_chunk(record);
        }
    }

    void mend_index_chunk(const ChunkRecord& record) {
        const std::vector addresses = {copies_[0].index.ciphertext.offset() + record.offset,
                                       copies_[1].index.ciphertext.offset() + record.offset};
        Bytes right(record.size);
        if (store_.new_recovery().read(addresses, Proof::by_checksum(record.checksum), right) ==
            Recovery::Found::nowhere) {
            lost_.insert("index");
            return;
        }
        for (const uint64_t address : addresses) put(address, right);
    }

    const MendPlan& plan_;
    const ContainerLayout& layout_ = plan_.layout;
    const Sources& sources_;
    const Patch& patch_;
    const std::array<CopyStorage, 2> copies_ = {CopyStorage::of(layout_, false),
                                                CopyStorage::of(layout_, true)};
    ChunkStore store_{std::make_shared<StoredFiles>(plan_.target.path, plan_.target.map),
                      layout_,
                      {},
                      {},
                      OnDamage::mend};
    std::set<std::string> lost_;
};

}  // namespace

std::set<std::string> mend_older_parts(const MendPlan& plan, const Sources& sources,
                                       const Patch& patch) {
    return OlderParts(plan, sources, patch).mend();
}

}  // namespace simeck
