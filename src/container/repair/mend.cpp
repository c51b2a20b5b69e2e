#include "container/repair/mend.hpp"

#include <algorithm>
#include <deque>

#include "container/chunk_store.hpp"
#include "container/parity/strips.hpp"
#include "container/parts.hpp"
#include "container/repair/patcher.hpp"
#include "container/writing/finish.hpp"
#include "system/page_cache.hpp"

namespace simeck {
namespace {

/// Ranges that any thread may add to.
class RangeList {
public:
    void add(std::span<const Range> more) {
        const std::lock_guard lock(mutex_);
        ranges_.insert(ranges_.end(), more.begin(), more.end());
    }
    /// Those of every member, joined.
    std::vector<Range> of_all(Crew& crew) {
        join_ranges(ranges_);
        std::vector<Range> all = crew.collect(ranges_);
        join_ranges(all);
        return crew.decide([&] { return all; });
    }

private:
    std::mutex mutex_;
    std::vector<Range> ranges_;
};

class Mender {
public:
    Mender(Crew& crew, const MendPlan& plan, Caching caching, Reporter& reporter)
        : crew_(crew),
          plan_(plan),
          reporter_(reporter),
          target_(
              std::make_shared<StoredFiles>(plan.target.path, plan.target.map, O_RDONLY, caching)),
          patcher_(plan.writes
                       ? std::make_unique<StoredFiles>(plan.target.path, plan.target.map, O_RDWR)
                       : nullptr) {
        sources_ = {target_.get()};
        for (const ContainerPlace& other : plan.others)
            sources_.push_back(&others_.emplace_back(other.path, other.map));
    }

    MendReport run() {
        const std::vector<Range> open_rows =
            layout_.has_parity() ? mend_rows() : std::vector<Range>();
        // Parity that was made of wrong bytes would agree with them. So where it finds nothing
        // wrong, the chunks' own checksums have the last word.
        if (!open_rows.empty() || !crew_.any(!patcher_.patched().empty())) mend_chunks();
        const PartsReport parts = crew_.decide([&] { return mend_parts(); });
        report_.lost_parts = parts.lost;
        report_.took_first_keys = parts.took_first_keys;
        if (report_.is_whole() && !open_rows.empty()) make_parity_again(open_rows);
        if (layout_.has_volumes()) mend_frames();
        mended_.add(patcher_.patched());
        report_.mended = mended_.of_all(crew_);
        return std::move(report_);
    }

private:
    void end_batch(uint64_t done, uint64_t total) {
        patcher_.prove();
        crew_.wait();
        throw_if_stopped();
        reporter_.progress(plan_.writes ? "repairing" : "checking", done, total);
    }

    /// Gives the rows that the parity could not prove.
    std::vector<Range> mend_rows() {
        const ParityPlan& parity = layout_.descriptor->parity;
        RangeList open_rows;
        for_each_strip(
            crew_, *layout_.descriptor, 0,
            [&](Strip& strip, Range rows) { open_rows.add(strip.mend(sources_, rows, patch_)); },
            [&](uint64_t rows) { end_batch(parity.bytes_in(rows), parity.body_bytes); });
        return open_rows.of_all(crew_);
    }

    void mend_chunks() {
        const Header& header = layout_.header;
        const std::vector<PageEntry>& pages = layout_.directory(Stream::data).pages;
        if (layout_.descriptor && !layout_.directory(Stream::data).is_whole) {
            report_.lost_data = {{0, header.data_bytes}};
            return;
        }
        ChunkStore store(target_, layout_, {}, {}, OnDamage::mend);
        store.consult({sources_.begin() + 1, sources_.end()});
        // The run's length divides a page's, so no run spans two pages. Only stored pages have
        // runs.
        const uint64_t run = std::clamp<uint64_t>(8 * MiB / header.chunk_size, 1, rows_per_page);
        const uint64_t rows =
            layout_.descriptor ? pages.size() * rows_per_page : header.chunks(Stream::data);
        const auto chunks_at = [&](uint64_t row) {
            const uint64_t page =
                layout_.descriptor ? pages[row / rows_per_page].number : row / rows_per_page;
            return chunks_of_page(header, Stream::data, page)
                .overlap({page * rows_per_page + row % rows_per_page, run});
        };
        const unsigned threads = std::min(crew_.threads(), 4U);
        std::vector<PageBuffer> buffers(threads);
        RangeList lost;
        crew_.work_in_batches(
            {0, divide_up(rows, run)}, 32, threads,
            [&](uint64_t item, unsigned thread) {
                lost.add(mend_run(store, chunks_at(item * run), buffers[thread]));
            },
            [&](uint64_t items) {
                end_batch(std::min(header.data_bytes,
                                   chunks_at((items - 1) * run).end() * header.chunk_size),
                          header.data_bytes);
            });
        report_.lost_data = lost.of_all(crew_);
    }

    /// Gives the bytes of the data that stay lost.
    std::vector<Range> mend_run(const ChunkStore& store, Range chunks, PageBuffer& buffer) {
        const uint64_t start = layout_.data.ciphertext.offset();
        const std::vector<ChunkRecord> records = store.find(Stream::data, chunks);
        // Chunks mostly lie together, and one large read is much faster than many.
        Range span;
        for (const ChunkRecord& record : records) {
            if (record.size == 0) continue;
            const uint64_t first =
                std::min(span.count > 0 ? span.first : UINT64_MAX, record.offset);
            const uint64_t end = std::max(span.end(), record.offset + record.size);
            if (end - first <= chunks.count * layout_.header.chunk_size)
                span = {first, end - first};
        }
        const ByteSpan fetched = buffer.first(span.count);
        read_what_is_there(*target_, start + span.first, fetched);

        Recovery recovery = store.new_recovery();
        std::vector<Range> lost;
        uint64_t number = chunks.first;
        for (const ChunkRecord& record : records) {
            const Range bytes = layout_.header.bytes_of_chunks(Stream::data, {number++, 1});
            if (record.damaged) append_range(lost, bytes);
            if (record.size == 0 || (span.holds({record.offset, record.size}) &&
                                     checksum_of(fetched.subspan(record.offset - span.first,
                                                                 record.size)) == record.checksum))
                continue;
            Bytes right(record.size);
            const Recovery::Found found =
                recovery.read({start + record.offset}, Proof::by_checksum(record.checksum), right);
            if (found == Recovery::Found::nowhere) {
                append_range(lost, bytes);
            } else if (found != Recovery::Found::in_first_copy || recovery.bad_sector) {
                patcher_.put(start + record.offset, right);
            }
        }
        return lost;
    }

    PartsReport mend_parts() {
        // Bytes past the end of a file that stays short would hide that it was cut.
        const uint64_t end =
            report_.lost_data.empty() || layout_.has_volumes() ? UINT64_MAX : target_->size();
        const Patch patch = [&](uint64_t address, ByteView bytes) {
            if (address + bytes.size() <= end) patcher_.put(address, bytes);
        };
        PartsReport parts = layout_.descriptor
                                ? check_parts({layout_, sources_, patch})
                                : PartsReport{.lost = mend_older_parts(plan_, sources_, patch)};
        patcher_.prove();
        return parts;
    }

    /// All that these rows cover has been proved in other ways by now.
    void make_parity_again(const std::vector<Range>& open_rows) {
        const ParityPlan& parity = layout_.descriptor->parity;
        if (!plan_.writes) return count_cells_of(open_rows);
        for_each_strip(
            crew_, *layout_.descriptor, 0,
            [&](Strip& strip, Range rows) {
                if (!touches(open_rows, rows)) return;
                strip.encode(*target_, rows, [&](uint64_t address, ByteView bytes) {
                    if (text_of(read_range(*target_, {address, bytes.size()})) != text_of(bytes))
                        patcher_.put(address, bytes);
                });
            },
            [&](uint64_t rows) { end_batch(parity.bytes_in(rows), parity.body_bytes); });
    }

    void count_cells_of(const std::vector<Range>& open_rows) {
        for_each_strip(
            crew_, *layout_.descriptor, 0,
            [&](Strip& strip, Range rows) {
                if (touches(open_rows, rows)) mended_.add(strip.wrong_cells(*target_, rows));
            },
            [](uint64_t) {});
    }

    void mend_frames() {
        const Descriptor& descriptor = layout_.descriptor.value();
        const std::vector<FileId> volumes = descriptor.all_volumes();
        const Range mine = crew_.share_of({0, volumes.size()});
        std::vector<FileId> wrong;
        for (const FileId file : std::span(volumes).subspan(mine.first, mine.count)) {
            throw_if_stopped();
            const auto handle = target_->open(file);
            if (handle && has_right_frame(*handle->file, descriptor, file)) continue;
            // A frame would make a volume that lacks bytes look whole.
            const uint64_t payload_end = descriptor.size_of(file) - descriptor_bytes;
            if (!report_.is_whole() && (!handle || handle->file->size() < payload_end)) continue;
            wrong.push_back(file);
            if (!plan_.writes) continue;
            const std::string path = target_->path_of(file);
            write_volume_frame(path, descriptor, file, plan_.blank_structure);
            const File volume(path, O_RDONLY);
            evict_to_storage(volume);
            if (!has_right_frame(volume, descriptor, file))
                throw system_error("read back what was written to", path, EIO);
        }
        wrong = crew_.collect(wrong);
        report_.reframed = crew_.decide([&] { return wrong; });
    }

    Crew& crew_;
    const MendPlan& plan_;
    const ContainerLayout& layout_ = plan_.layout;
    Reporter& reporter_;
    std::shared_ptr<StoredFiles> target_;
    std::deque<StoredFiles> others_;
    Sources sources_;
    Patcher patcher_;
    const Patch patch_ = std::bind_front(&Patcher::put, &patcher_);
    RangeList mended_;
    MendReport report_;
};

}  // namespace

MendReport mend(Crew& crew, const MendPlan& plan, Caching caching, Reporter& reporter) {
    return Mender(crew, plan, caching, reporter).run();
}

void copy_container(Crew& crew, const ContainerLayout& layout, const ContainerPlace& from,
                    const ContainerPlace& to, Caching caching, Reporter& reporter) {
    constexpr uint64_t step = 4 * MiB;
    const StoredFiles source(from.path, from.map, O_RDONLY, caching);
    StoredFiles copy(to.path, to.map, O_RDWR, caching);
    const unsigned threads = std::min(crew.threads(), 8U);
    std::vector<PageBuffer> buffers(threads);
    uint64_t done = 0;
    for (const Space space : {Space::main, Space::data, Space::parity}) {
        const uint64_t end = space == Space::main ? std::min(layout.file_size, source.size())
                             : layout.descriptor  ? layout.descriptor->end_of(space)
                                                  : start_of(space);
        const Range all{start_of(space), crew.decide([&] { return end - start_of(space); })};
        const auto copy_part = [&](uint64_t item, unsigned thread) {
            const Range part = all.overlap({all.first + item * step, step});
            const ByteSpan bytes = buffers[thread].first(part.count);
            read_what_is_there(source, part.first, bytes);
            if (space == Space::main) return copy.write_bulk(part.first, bytes);
            for (const StoredFiles::Piece& piece : copy.pieces(part)) {
                const auto handle = source.open(piece.file);
                const uint64_t there =
                    handle ? std::max(handle->file->size(), piece.offset) - piece.offset : 0;
                copy.write_bulk(piece.addresses.first,
                                bytes.subspan(piece.addresses.first - part.first,
                                              std::min(piece.addresses.count, there)));
            }
        };
        crew.work_in_batches(
            {0, divide_up(all.count, step)}, 32, threads, copy_part, [&](uint64_t items) {
                crew.wait();
                throw_if_stopped();
                reporter.progress("copying", done + std::min(all.count, items * step),
                                  layout.stored_bytes());
            });
        done += all.count;
    }
    copy.sync();
    copy.close();
    crew.wait();
}

}  // namespace simeck
