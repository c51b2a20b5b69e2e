#include "jobs/shared_container.hpp"

#include <algorithm>

#include "jobs/streams/container_sources.hpp"

namespace simeck {
namespace {

ContainerLayout share_layout(World& world, const ContainerLayout& roots) {
    WireWriter message;
    put(message, roots);
    world.broadcast(message.bytes);
    WireReader wire(message.bytes);
    return take_layout(wire);
}

ContainerReader open_everywhere(const Job& job, const std::string& path,
                                std::span<const Credential> keys, OnDamage on_damage) {
    std::optional<ContainerReader> roots;
    if (job.is_root())
        roots = ContainerReader::open(path, keys, job.reporter, on_damage, job.options.kernel);
    const ContainerLayout layout =
        share_layout(job.world, roots ? roots->layout() : ContainerLayout());
    Secret file_key = roots ? roots->file_key() : Secret();
    job.world.broadcast(file_key);
    if (roots) return std::move(*roots);
    return {File(), layout, file_key, container_engine(*layout.header.cipher, job.options.kernel),
            on_damage};
}

}  // namespace

SharedContainer::SharedContainer(const Job& job, const std::string& path,
                                 std::span<const Credential> keys, OnDamage on_damage)
    : job_(job),
      path_(job.share_path(path)),
      reader_(open_everywhere(job, path, keys, on_damage)),
      damage_{.cut_short = reader_.layout().cut_short} {}

SharedContainer::SharedContainer(const Job& job, const std::string& path,
                                 const ContainerLayout& layout, ByteView file_key,
                                 const std::optional<Engine>& engine)
    : job_(job),
      path_(path),
      reader_{job.is_root() ? File(path, O_RDONLY) : File(), share_layout(job.world, layout),
              file_key, engine, OnDamage::go_on} {}

std::optional<Tree> SharedContainer::read_tree() {
    std::optional<Tree> tree =
        job_.is_root()
            ? reader_.read_tree(reader_.on_damage() == OnDamage::stop ? nullptr : &damage_.index)
            : Tree();
    if (!job_.world.broadcast_value(tree.has_value())) return {};
    return tree;
}

/// What lies past a cut is known to be lost, and may be far larger than the file.
std::vector<Range> SharedContainer::chunks_before_the_cut(const RangeMap& ranges) {
    std::vector<Range> chunks = ranges.chunks(header().chunk_size);
    if (!job_.is_root() || !damage_.cut_short) return chunks;
    const uint64_t present = divide_up(
        reader_.layout().data.ciphertext.present_end(reader_.file().size()), header().chunk_size);
    for (Range& run : chunks) {
        const uint64_t kept = std::clamp(present, run.first, run.end()) - run.first;
        const Range lost{run.first + kept, run.count - kept};
        if (lost.count > 0) damage_.data.push_back(header().bytes_of_chunks(Stream::data, lost));
        run.count = kept;
    }
    return chunks;
}

Summary SharedContainer::read_data(Reading reading) {
    if (reading.path == DataPath::shared && !reader_.file().is_open()) {
        reader_ = {File(path_, O_RDONLY), reader_.layout(), reader_.file_key(), reader_.engine(),
                   reader_.on_damage()};
    }
    Summary summary{.bytes = reading.ranges.bytes(), .path = reading.path};
    summary.resumed_bytes = std::min(summary.bytes, reading.chunks_done * header().chunk_size);
    summary.name_kernel(*header().cipher, reader_.engine(), header().chunk_size);

    Work work = opening(reader_, job_.world.broadcast_value(reading.sink != nullptr));
    CiphertextSource source(reader_, job_.caching(summary.bytes));
    std::optional<RangeSink> sink;
    if (reading.sink != nullptr) work.sink = &sink.emplace(reading.ranges, *reading.sink);
    work.source = &source;
    work.chunks = chunks_before_the_cut(reading.ranges);
    work.chunks_done = reading.chunks_done;
    work.path = reading.path;
    work.threads = job_.threads();
    work.sync = reading.sync;
    reading.hooks.load_records = work.hooks.load_records;
    work.hooks = reading.hooks;
    work.hooks.store_records = [&](uint64_t number, std::span<const ChunkRecord> records) {
        for (const ChunkRecord& record : records) {
            const Range bytes = header().bytes_of_chunks(Stream::data, {number++, 1});
            if (!record.damaged) continue;
            // Ranks that take turns report out of order, which join_ranges() mends afterwards.
            if (!damage_.data.empty() && damage_.data.back().end() == bytes.first) {
                damage_.data.back().count += bytes.count;
            } else {
                damage_.data.push_back(bytes);
            }
        }
    };
    work.hooks.note_progress = [&](uint64_t bytes) {
        job_.reporter.progress(
            reading.stage, std::min(summary.resumed_bytes + bytes, summary.bytes), summary.bytes);
    };
    work.hooks.note_progress(0);
    summary.ranks = run_pipeline(job_.world, work).ranks;
    join_ranges(damage_.data);
    return summary;
}

Work opening(const ContainerReader& container, bool decrypts) {
    Work work{.chunk_size = container.header().chunk_size, .bytes = container.header().data_bytes};
    work.make_transform = [&container, decrypts]() -> Transform {
        const std::shared_ptr<ChunkSealer> sealer(new ChunkSealer(container.sealer(Stream::data)));
        return [&container, decrypts, sealer](Chunk chunk, Phases& phases) {
            chunk.record.damaged =
                !(decrypts ? sealer->open(chunk.number, chunk.record.seal, chunk.bytes(), phases)
                           : sealer->check(chunk.number, chunk.record.seal, chunk.bytes(), phases));
            if (chunk.record.damaged && container.on_damage() == OnDamage::stop)
                throw container.damage_error(Stream::data, chunk.number);
        };
    };
    work.hooks.load_records = [&container](uint64_t first, std::span<ChunkRecord> records) {
        set_seals(records, container.read_seals(Stream::data, {first, records.size()}));
    };
    return work;
}

}  // namespace simeck
