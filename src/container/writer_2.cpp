#include "container/writer_2.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "system/bulk_file.hpp"

namespace simeck {
namespace {

struct SpooledRecord {
    Seal seal;
    TableRow row;
};

/// What of the data has a place that is known beforehand.
uint64_t fixed_bytes(const Header& header) {
    return header.is_compressed ? 0 : header.data_bytes;
}

Error damaged_spool_error(const std::string& path) {
    return {ErrorKind::damaged, "the unfinished " + quote(path) + " is damaged", Cure::start_again};
}

}  // namespace

Version2Writer::Version2Writer(const PendingOutput& output, const Header& header,
                               const SlotTable& slots, bool length_known)
    : ContainerWriter(output, begin_container(output.work_path(), header, slots)),
      spool_(output.work_path("records"), O_RDWR | O_CREAT | O_EXCL, 0600),
      start_(front_bytes(header)) {
    // The scan could not know what leaving an entry out later would add.
    if (header.index_bytes > Tree::largest_index) {
        throw Error(ErrorKind::usage, "the tree may need more than 4 GiB of index",
                    "encrypt its subdirectories apart");
    }
    if (length_known && fixed_bytes(header) >= stripe_bytes)
        start_ = round_up(start_, stripe_bytes);
    end_ = skeleton_.file_size = start_ + fixed_bytes(header);
    output.require_space(end_ + 2 * spare_bytes(header));
    reserve_space(file_, end_);
}

Version2Writer::Version2Writer(const PendingOutput& output, Skeleton skeleton, uint64_t chunks_done)
    : ContainerWriter(output, std::move(skeleton)),
      start_(skeleton_.file_size - fixed_bytes(skeleton_.layout.header)),
      end_(skeleton_.file_size) {
    const std::string path = output.work_path("records");
    if (!status_of(path)) throw damaged_spool_error(path);
    spool_ = File(path, O_RDWR);
    for_each_spooled(skeleton_.layout.header, chunks_done,
                     [&](uint64_t /*first_chunk*/, std::span<ChunkRecord> records) {
                         for (const ChunkRecord& record : records)
                             end_ = std::max(end_, record.offset + record.size);
                     });
    cut_back_to(end_);
}

uint64_t Version2Writer::data_offset() const {
    return skeleton_.layout.header.is_compressed ? round_up(end_, 4 * KiB) : start_;
}

void Version2Writer::spool(uint64_t first_chunk, std::span<const ChunkRecord> records) {
    std::vector<SpooledRecord> spooled;
    spooled.reserve(records.size());
    for (const ChunkRecord& record : records) {
        spooled.push_back({record.seal, encode_row(first_chunk + spooled.size(), record)});
        end_ = std::max(end_, record.offset + record.size);
    }
    claim_.require_still_held();
    spool_.write_at(first_chunk * sizeof(SpooledRecord), bytes_of_all(spooled));
}

void Version2Writer::store_records(uint64_t first_chunk, std::span<const ChunkRecord> records) {
    const Header& header = skeleton_.layout.header;
    if (header.is_compressed) return spool(first_chunk, records);
    std::vector<ChunkRecord> placed(records.begin(), records.end());
    for (size_t i = 0; i < placed.size(); ++i)
        placed[i].offset = start_ + (first_chunk + i) * header.chunk_size;
    spool(first_chunk, placed);
}

void Version2Writer::for_each_spooled(const Header& header, uint64_t chunks,
                                      const Batch& visit) const {
    std::vector<SpooledRecord> spooled;
    std::vector<ChunkRecord> records;
    for (uint64_t first = 0; first < chunks; first += spooled.size()) {
        throw_if_stopped();
        spooled.assign(std::min(chunks - first, 16 * KiB), {});
        std::ignore = spool_.read_at(first * sizeof(SpooledRecord), bytes_of_all(spooled));
        records.clear();
        for (const SpooledRecord& each : spooled) {
            const uint64_t number = first + records.size();
            const auto record = decode_row(number, each.seal, each.row,
                                           header.bytes_of_chunks(Stream::data, {number, 1}).count);
            if (!record) throw damaged_spool_error(spool_.path());
            records.push_back(*record);
        }
        visit(first, records);
    }
}

/// A pipe's table needs room before the data, so the chunks that lie there move to the end. No
/// checkpoint could survive that, and a pipe has none.
void Version2Writer::clear_front(const Header& header) {
    const uint64_t front = front_bytes(header);
    if (front <= start_) return;
    start_ = front;
    end_ = std::max(end_, front);
    Bytes stored;
    for_each_spooled(header, header.chunks(Stream::data),
                     [&](uint64_t first_chunk, std::span<ChunkRecord> records) {
                         for (ChunkRecord& record : records) {
                             if (record.size == 0 || record.offset >= front) continue;
                             stored.resize(record.size);
                             read_whole(file_, record.offset, stored);
                             record.offset = std::exchange(end_, end_ + record.size);
                             file_.write_at(record.offset, stored);
                         }
                         spool(first_chunk, records);
                     });
    file_.resize(end_);
}

void Version2Writer::write_rows(const ContainerLayout& layout, Stream stream, uint64_t first_chunk,
                                std::span<const ChunkRecord> records) const {
    std::vector<Seal> seals;
    std::vector<TableRow> rows;
    for (const ChunkRecord& record : records) {
        seals.push_back(record.seal);
        rows.push_back(encode_row(first_chunk + rows.size(), record));
    }
    claim_.require_still_held();
    for (const bool is_spare : {false, true}) {
        const StreamStorage copy = CopyStorage::of(layout, is_spare).stream(stream);
        file_.write_at(copy.seals.offset() + first_chunk * sizeof(Seal), bytes_of_all(seals));
        file_.write_at(copy.table.offset() + first_chunk * sizeof(TableRow), bytes_of_all(rows));
    }
}

ContainerLayout Version2Writer::finish(const Rest& rest) {
    const Header& header = rest.header;
    claim_.require_held();
    if (!file_.is_open()) file_ = File(path_, O_RDWR);
    cut_back_to(end_);
    clear_front(header);
    ContainerLayout layout =
        describe_stored_chunks(path_, header, {start_, end_ - start_}, rest.tables);
    const std::array copies = {CopyStorage::of(layout, false), CopyStorage::of(layout, true)};

    for_each_spooled(header, header.chunks(Stream::data),
                     [&](uint64_t first_chunk, std::span<ChunkRecord> records) {
                         for (ChunkRecord& record : records) {
                             if (record.size > 0) record.offset -= layout.data.ciphertext.offset();
                         }
                         write_rows(layout, Stream::data, first_chunk, records);
                     });
    seal_index(rest, [&](uint64_t number, const ChunkRecord& record, ByteView stored) {
        for (const CopyStorage& copy : copies)
            file_.write_at(copy.index.ciphertext.offset() + record.offset, stored);
        write_rows(layout, Stream::index, number, {&record, 1});
    });
    SlotTable slots = skeleton_.layout.slots;
    for (size_t i = 0; i < slot_count; ++i) slots[i] = stored_slot(slots[i], i);
    for (const CopyStorage& copy : copies) file_.write_at(copy.keys.offset(), raw_bytes(slots));

    layout.mac = header.mac(rest.file_key);
    file_.write_at(layout.spare.offset() + layout.spare.size() - trailer_bytes,
                   encode_trailer(layout));
    finish_container(path_, layout, layout.mac, {});
    if (rest.sync) file_.sync();
    consult_spare(file_, layout);
    if (!layout.flaws.empty() || !layout.warnings.empty()) throw misread_error(path_);
    file_.close();
    return layout;
}

}  // namespace simeck
