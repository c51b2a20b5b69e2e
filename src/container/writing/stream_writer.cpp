#include "container/writing/stream_writer.hpp"

#include "container/writing/finish.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

const PendingOutput& emptied(PendingOutput& output, Reporter& reporter) {
    if (status_of(output.work_path("resume")))
        reporter.warn("dropped the work that a stopped job had saved for " +
                      quote(output.final_path()));
    output.clear();
    return output;
}

}  // namespace

StreamWriter::StreamWriter(const std::string& path, const Settings& settings, Reporter& reporter)
    : header_(settings.header),
      engine_(container_engine(*header_.cipher, {})),
      output_(path, {.force = settings.force}, reporter),
      builder_(emptied(output_, reporter),
               {header_, file_key_, make_slots(file_key_, settings.keys), settings.packaging,
                /*is_length_known=*/false}),
      files_(output_.work_path(), builder_.map(), O_WRONLY, Caching::sparing),
      codec_(header_, Stream::data, file_key_, engine_),
      next_address_(builder_.data_address()),
      planned_end_(next_address_) {
    waiting_.reserve(header_.chunk_size);
    mark();
}

void StreamWriter::append(ByteView bytes) {
    header_.data_bytes += bytes.size();
    while (!bytes.empty()) {
        const ByteView part =
            bytes.first(std::min<uint64_t>(bytes.size(), header_.chunk_size - waiting_.size()));
        bytes = bytes.subspan(part.size());
        if (part.size() == header_.chunk_size) {
            seal(part);
            continue;
        }
        waiting_.insert(waiting_.end(), part.begin(), part.end());
        if (waiting_.size() < header_.chunk_size) return;
        seal(waiting_);
        waiting_.clear();
    }
}

void StreamWriter::mark() {
    mark_ = {size(), sealed_chunks_, next_address_};
}

void StreamWriter::rewind() {
    header_.data_bytes = mark_.size;
    if (sealed_chunks_ == mark_.sealed_chunks)
        return waiting_.resize(mark_.size % header_.chunk_size);
    finish_writes();
    // Each seal draws a new salt, so a chunk's number may be used again.
    waiting_.assign(before_mark_.begin(), before_mark_.end());
    sealed_chunks_ = mark_.sealed_chunks;
    planned_end_ = next_address_ = mark_.next_address;
    builder_.drop_chunks(sealed_chunks_, next_address_);
}

void StreamWriter::seal(ByteView chunk) {
    if (sealed_chunks_ == mark_.sealed_chunks) {
        const ByteView kept = chunk.first(mark_.size % header_.chunk_size);
        before_mark_.assign(kept.begin(), kept.end());
    }
    const auto write = [this](uint64_t address, ByteView bytes) {
        output_.claim().require_still_held();
        files_.write_bulk(address, bytes);
    };
    while (planned_end_ < next_address_ + chunk.size()) {
        const uint64_t first = planned_end_;
        planned_end_ = round_up(first + 1, BlockPlan::block_bytes);
        behind_.expect({first, planned_end_ - first}, first, write);
    }
    ByteSpan room = behind_.room_for({next_address_, chunk.size()});
    if (room.empty()) room = sealed_.first(chunk.size());

    ChunkRecord record;
    Phases unused;
    codec_.encode(sealed_chunks_, {chunk, room}, record, unused);
    if (record.size > 0) record.offset = next_address_;
    behind_.write(next_address_, room.first(record.size), write);
    next_address_ += record.size;
    builder_.store_records(sealed_chunks_++, {&record, 1});
}

void StreamWriter::finish_writes() {
    behind_.release({0, planned_end_});
    behind_.wait();
}

void StreamWriter::commit(const Tree& index, bool is_tree) {
    if (!waiting_.empty()) seal(waiting_);
    finish_writes();
    // A write that failed late is reported only to a descriptor that was open at the time.
    files_.sync();
    files_.close();

    header_.is_tree = is_tree;
    header_.index_bytes = index.index_bytes();
    finish_container(output_, builder_, {header_, engine_, &index}, /*sync=*/true);
    output_.commit();
}

}  // namespace simeck
