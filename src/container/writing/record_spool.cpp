#include "container/writing/record_spool.hpp"

#include "core/base/text.hpp"

namespace simeck {

Error too_many_chunks_error() {
    return {ErrorKind::usage, "a container holds at most 2^32 chunks", Cure::larger_chunks};
}

RecordSpool::RecordSpool(File file, const Header& header, ByteView file_key,
                         std::vector<uint64_t> pages, uint64_t chunks_done)
    : file_(std::move(file)),
      sealer_(header, Stream::data, file_key, {}),
      next_chunk_(chunks_done),
      pages_(std::move(pages)) {
    std::erase_if(pages_, [&](uint64_t page) { return page * rows_per_page >= chunks_done; });
}

ChunkRecord RecordSpool::record_of_zeros(uint64_t number) {
    Phases unused;
    return {.seal = sealer_.seal(number, {}, unused, Encoding::zeros),
            .checksum = checksum_of({}),
            .encoding = Encoding::zeros};
}

/// A page is listed with its first chunk that is not zeros, and only once its rows are written.
void RecordSpool::add_rows(Range chunks, const std::function<ChunkRecord(uint64_t)>& record_of) {
    if (chunks.end() > most_chunks) throw too_many_chunks_error();
    std::vector<uint64_t> listed(pages_.end() - (pages_.empty() ? 0 : 1), pages_.end());
    const size_t known = listed.size();
    const bool goes_on = known > 0 && listed[0] == chunks.first / rows_per_page;
    const uint64_t offset = goes_on ? (pages_.size() - 1) * table_page_bytes +
                                          chunks.first % rows_per_page * table_row_bytes
                                    : pages_.size() * table_page_bytes;
    Bytes rows;
    for (uint64_t number = chunks.first; number < chunks.end(); ++number) {
        const ChunkRecord record = record_of(number);
        if (listed.empty() || listed.back() != number / rows_per_page) {
            if (record.encoding == Encoding::zeros) continue;
            listed.push_back(number / rows_per_page);
            for (uint64_t before = listed.back() * rows_per_page; before < number; ++before)
                append_row(rows, before, record_of_zeros(before));
        }
        append_row(rows, number, record);
    }
    file_.write_at(offset, rows);
    const std::lock_guard lock(mutex_);
    pages_.insert(pages_.end(), listed.begin() + static_cast<long>(known), listed.end());
}

void RecordSpool::add(uint64_t first_chunk, std::span<const ChunkRecord> records) {
    if (std::exchange(next_chunk_, first_chunk + records.size()) != first_chunk)
        throw std::logic_error("records came out of order");
    add_rows({first_chunk, records.size()},
             [&](uint64_t number) { return records[number - first_chunk]; });
}

void RecordSpool::add_zeros(Range chunks) {
    if (std::exchange(next_chunk_, chunks.end()) != chunks.first)
        throw std::logic_error("holes came out of order");
    // Only the page that they start in can be a listed one.
    add_rows(chunks.overlap({0, round_up(chunks.first, rows_per_page)}),
             std::bind_front(&RecordSpool::record_of_zeros, this));
}

std::vector<uint64_t> RecordSpool::pages() const {
    const std::lock_guard lock(mutex_);
    return pages_;
}

void RecordSpool::publish() {
    // NFS sends what was written when a file is closed.
    const std::string path = file_.path();
    file_.close();
    file_ = File(path, O_RDWR);
}

std::vector<ChunkRecord> read_spooled(const File& spool, const Header& header, uint64_t place,
                                      Range chunks) {
    Bytes rows(chunks.count * table_row_bytes);
    std::ignore = spool.read_at(place * table_page_bytes, rows);
    std::vector<ChunkRecord> records;
    for (uint64_t i = 0; i < chunks.count; ++i) {
        const auto record = decode_page_row(header, Stream::data, chunks.first + i,
                                            ByteView(rows).subspan(i * table_row_bytes));
        if (!record) {
            throw Error(ErrorKind::damaged, "the unfinished " + quote(spool.path()) + " is damaged",
                        Cure::start_again);
        }
        records.push_back(*record);
    }
    return records;
}

}  // namespace simeck
