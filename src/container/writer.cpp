#include "container/writer.hpp"

#include <algorithm>
#include <cstdio>

#include "container/codec.hpp"
#include "container/spare.hpp"
#include "core/base/text.hpp"
#include "system/bulk_file.hpp"

namespace simeck {
namespace {

constexpr std::string_view spool_name = "records";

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

void write_spooled(const File& spool, uint64_t first_chunk, std::span<const ChunkRecord> records) {
    std::vector<SpooledRecord> spooled;
    spooled.reserve(records.size());
    for (const ChunkRecord& record : records)
        spooled.push_back({record.seal, encode_row(first_chunk + spooled.size(), record)});
    spool.write_at(first_chunk * sizeof(SpooledRecord), bytes_of_all(spooled));
}

}  // namespace

ContainerWriter::ContainerWriter(const PendingOutput& output, Skeleton skeleton)
    : output_(output), skeleton_(std::move(skeleton)), file_(output.work_path(), O_RDWR) {}

std::unique_ptr<ContainerWriter> ContainerWriter::start(const PendingOutput& output,
                                                        const Header& header,
                                                        const SlotTable& slots, bool length_known) {
    if (header.version != newest_container_version)
        throw std::logic_error("only the newest version is written");
    // The scan could not know what leaving an entry out later would add.
    if (header.index_bytes > Tree::largest_index) {
        throw Error(ErrorKind::usage, "the tree may need more than 4 GiB of index",
                    "encrypt its subdirectories apart");
    }
    uint64_t start = front_bytes(header);
    if (length_known && fixed_bytes(header) >= stripe_bytes) start = round_up(start, stripe_bytes);
    const uint64_t end = start + fixed_bytes(header);
    output.require_space(end + 2 * spare_bytes(header));

    std::unique_ptr<ContainerWriter> writer(
        new ContainerWriter(output, begin_container(output.work_path(), header, slots)));
    writer->spool_ = File(output.work_path(spool_name), O_RDWR | O_CREAT | O_EXCL, 0600);
    writer->start_ = start;
    writer->end_ = writer->skeleton_.file_size = end;
    reserve_space(writer->file_, end);
    return writer;
}

std::unique_ptr<ContainerWriter> ContainerWriter::resume(const PendingOutput& output,
                                                         Skeleton skeleton, uint64_t chunks_done) {
    const Header header = skeleton.layout.header;
    const std::string spool = output.work_path(spool_name);
    if (!status_of(spool)) throw damaged_spool_error(spool);

    std::unique_ptr<ContainerWriter> writer(new ContainerWriter(output, std::move(skeleton)));
    writer->spool_ = File(spool, O_RDWR);
    writer->end_ = writer->skeleton_.file_size;
    writer->start_ = writer->end_ - fixed_bytes(header);
    writer->for_each_spooled(
        header, chunks_done, [&](uint64_t /*first_chunk*/, std::span<ChunkRecord> records) {
            for (const ChunkRecord& record : records)
                writer->end_ = std::max(writer->end_, record.offset + record.size);
        });
    writer->undo_finish();
    return writer;
}

uint64_t ContainerWriter::data_offset() const {
    return skeleton_.layout.header.is_compressed ? round_up(end_, 4 * KiB) : start_;
}

void ContainerWriter::store_records(uint64_t first_chunk, std::span<const ChunkRecord> records) {
    const Header& header = skeleton_.layout.header;
    std::vector<ChunkRecord> placed(records.begin(), records.end());
    for (size_t i = 0; i < placed.size(); ++i) {
        if (!header.is_compressed)
            placed[i].offset = start_ + (first_chunk + i) * header.chunk_size;
        end_ = std::max(end_, placed[i].offset + placed[i].size);
    }
    output_.claim().require_still_held();
    write_spooled(spool_, first_chunk, placed);
}

void ContainerWriter::for_each_spooled(const Header& header, uint64_t chunks,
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

/// A finish changes only the head, the room before the chunks, and what follows them.
void ContainerWriter::undo_finish() {
    if (file_.size() < end_) {
        throw Error(ErrorKind::damaged, "the unfinished " + quote(file_.path()) + " was cut short",
                    Cure::start_again);
    }
    file_.write_at(0, skeleton_.head);
    file_.resize(end_);
}

/// A pipe's table, or an index that has grown, needs more room than was left before the data. So
/// the chunks that lie there are copied to the end. A checkpoint stays valid throughout, because
/// the new records replace the old in one rename, after the copies are on disk.
void ContainerWriter::clear_front(const Header& header) {
    const uint64_t front = front_bytes(header);
    if (front <= start_) return;
    start_ = front;
    end_ = std::max(end_, front);
    const std::string path = output_.work_path(spool_name);
    const std::string draft = path + ".new";
    File moved(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    Bytes stored;
    for_each_spooled(header, header.chunks(Stream::data),
                     [&](uint64_t first_chunk, std::span<ChunkRecord> records) {
                         output_.claim().require_still_held();
                         for (ChunkRecord& record : records) {
                             if (record.size == 0 || record.offset >= front) continue;
                             stored.resize(record.size);
                             read_whole(file_, record.offset, stored);
                             record.offset = std::exchange(end_, end_ + record.size);
                             file_.write_at(record.offset, stored);
                         }
                         write_spooled(moved, first_chunk, records);
                     });
    file_.resize(end_);

    const bool has_checkpoint = status_of(output_.work_path("resume")).has_value();
    if (has_checkpoint) {
        file_.sync();
        moved.sync();
    }
    moved.close();
    spool_.close();
    output_.claim().require_held();
    if (std::rename(draft.c_str(), path.c_str()) != 0) throw system_error("rename", draft);
    if (has_checkpoint) sync_directory(output_.claim().folder());
    spool_ = File(path, O_RDWR);
}

void ContainerWriter::write_rows(const ContainerLayout& layout, Stream stream, uint64_t first_chunk,
                                 std::span<const ChunkRecord> records) const {
    std::vector<Seal> seals;
    std::vector<TableRow> rows;
    for (const ChunkRecord& record : records) {
        seals.push_back(record.seal);
        rows.push_back(encode_row(first_chunk + rows.size(), record));
    }
    output_.claim().require_still_held();
    for (const bool is_spare : {false, true}) {
        const StreamStorage copy = CopyStorage::of(layout, is_spare).stream(stream);
        file_.write_at(copy.seals.offset() + first_chunk * sizeof(Seal), bytes_of_all(seals));
        file_.write_at(copy.table.offset() + first_chunk * sizeof(TableRow), bytes_of_all(rows));
    }
}

void ContainerWriter::write_index(const ContainerLayout& layout, const Rest& rest) const {
    const uint64_t chunk_size = rest.header.chunk_size;
    ChunkCodec codec(rest.header, Stream::index, rest.file_key, rest.engine);
    Phases unused;
    rest.index->encode_in_pieces(chunk_size, [&](uint64_t offset, ByteSpan chunk) {
        throw_if_stopped();
        ChunkRecord record{.offset = offset};
        codec.encode(offset / chunk_size, chunk, record, unused);
        write_rows(layout, Stream::index, offset / chunk_size, {&record, 1});
        for (const bool is_spare : {false, true})
            file_.write_at(CopyStorage::of(layout, is_spare).index.ciphertext.offset() + offset,
                           chunk);
    });
}

ContainerLayout ContainerWriter::finish(const Rest& rest) {
    const std::string path = output_.work_path();
    const Header& header = rest.header;
    output_.claim().require_held();
    if (!file_.is_open()) file_ = File(path, O_RDWR);
    undo_finish();
    clear_front(header);
    ContainerLayout layout =
        describe_stored_chunks(path, header, {start_, end_ - start_}, rest.tables);

    for_each_spooled(header, header.chunks(Stream::data),
                     [&](uint64_t first_chunk, std::span<ChunkRecord> records) {
                         for (ChunkRecord& record : records) {
                             if (record.size > 0) record.offset -= layout.data.ciphertext.offset();
                         }
                         write_rows(layout, Stream::data, first_chunk, records);
                     });
    if (rest.index != nullptr) write_index(layout, rest);
    SlotTable slots = skeleton_.layout.slots;
    for (size_t i = 0; i < slot_count; ++i) slots[i] = stored_slot(slots[i], i);
    for (const bool is_spare : {false, true})
        file_.write_at(CopyStorage::of(layout, is_spare).keys.offset(), raw_bytes(slots));

    layout.mac = header.mac(rest.file_key);
    file_.write_at(layout.spare.offset() + layout.spare.size() - trailer_bytes,
                   encode_trailer(layout));
    finish_container(path, layout);
    if (rest.sync) file_.sync();
    consult_spare(file_, layout);
    if (!layout.flaws.empty() || !layout.warnings.empty()) throw misread_error(path);
    file_.close();
    return layout;
}

}  // namespace simeck
