#include "container/writing/record_spool.hpp"

#include "core/base/text.hpp"

namespace simeck {

Error too_many_chunks_error() {
    return {ErrorKind::usage, "a container holds at most 2^32 chunks", Cure::larger_chunks};
}

RecordSpool::RecordSpool(File file, const SpoolForm& form, ByteView file_key,
                         std::vector<uint64_t> pages, uint64_t chunks_done)
    : file_(std::move(file)),
      form_(form),
      sealer_(form.header, Stream::data, file_key, {}),
      pages_(std::move(pages)) {
    drop_from(chunks_done);
}

void RecordSpool::drop_from(uint64_t first_chunk) {
    next_chunk_ = first_chunk;
    const std::lock_guard lock(mutex_);
    std::erase_if(pages_, [&](uint64_t page) { return page * rows_per_page >= first_chunk; });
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
    const uint64_t entry = goes_on
                               ? (pages_.size() - 1) * rows_per_page + chunks.first % rows_per_page
                               : pages_.size() * rows_per_page;
    Bytes rows;
    for (uint64_t number = chunks.first; number < chunks.end(); ++number) {
        const ChunkRecord record = record_of(number);
        if (listed.empty() || listed.back() != number / rows_per_page) {
            if (record.encoding == Encoding::zeros) continue;
            listed.push_back(number / rows_per_page);
            for (uint64_t before = listed.back() * rows_per_page; before < number; ++before)
                form_.append(rows, before, record_of_zeros(before));
        }
        form_.append(rows, number, record);
    }
    file_.write_at(entry * form_.entry_bytes(), rows);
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

void SpoolForm::append(Bytes& entries, uint64_t number, const ChunkRecord& record) const {
    append_row(entries, number, record);
    if (!has_hashes) return;
    entries.insert(entries.end(), record.hash.begin(), record.hash.end());
    entries.resize(entries.size() + sizeof(uint64_t));
    end_in_checksum(ByteSpan(entries).last(entry_bytes()), number);
}

std::vector<ChunkRecord> SpoolForm::read(const File& spool, uint64_t place, Range chunks) const {
    Bytes entries(chunks.count * entry_bytes());
    std::ignore = spool.read_at(place * rows_per_page * entry_bytes(), entries);
    std::vector<ChunkRecord> records;
    for (uint64_t i = 0; i < chunks.count; ++i) {
        const ByteView entry = ByteView(entries).subspan(i * entry_bytes(), entry_bytes());
        auto record = decode_page_row(header, Stream::data, chunks.first + i, entry);
        if (!record || (has_hashes && !ends_in_checksum(entry, chunks.first + i))) {
            throw Error(ErrorKind::damaged, "the unfinished " + quote(spool.path()) + " is damaged",
                        Cure::start_again);
        }
        if (has_hashes) record->hash = from_wire<Digest>(entry.subspan(table_row_bytes));
        records.push_back(*record);
    }
    return records;
}

}  // namespace simeck
