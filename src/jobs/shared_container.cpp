#include "jobs/shared_container.hpp"

#include <algorithm>

#include "container/input.hpp"
#include "container/spare.hpp"
#include "core/base/text.hpp"
#include "jobs/streams/container_sources.hpp"
#include "system/page_cache.hpp"
#include "system/paths.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

ContainerLayout share_layout(World& world, const ContainerLayout& roots) {
    WireWriter message;
    put(message, roots);
    world.broadcast(message.bytes);
    WireReader wire(message.bytes);
    return take_layout(wire);
}

/// Gives the path for every rank. Each host has a cache of its own, and some may lack the file.
std::string share_container_path(const Job& job, const std::string& path, ReadFrom from) {
    std::string shared = job.share_path(path);
    if (from == ReadFrom::cache || job.options.direct_io == DirectIo::off) return shared;
    if (real_path(shared) && status_of(shared).value_or(FileStatus{}).is_file()) {
        const File file = File::adopt(open(shared.c_str(), O_RDONLY | O_CLOEXEC), shared);
        if (file.is_open()) evict_to_storage(file);
    }
    job.world.barrier();
    return shared;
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

ContainerReader open_without_key(const Job& job, const std::string& path) {
    File file = job.is_root() ? open_hdf5_input(path) : File();
    const ContainerLayout roots =
        job.is_root() ? inspect_container(file, job.reporter, OnDamage::go_on) : ContainerLayout();
    const ContainerLayout layout = share_layout(job.world, roots);
    if (layout.header.version == 1) {
        throw Error(ErrorKind::usage,
                    quote(path) + " is a version 1 container, which has no checksums",
                    "verify it with a key, or make a version 2 copy with 'reencrypt'");
    }
    return {std::move(file), job.is_root() ? roots : layout, {}, {}, OnDamage::go_on};
}

/// Where reading goes on, a damaged chunk is marked.
Transform opening(const ContainerReader& container, ChunkCodec::Aim aim) {
    // A tag is the stronger check, but whoever verifies also vouches for the checksums.
    const bool checks_sums =
        container.header().version > 1 && container.on_damage() == OnDamage::go_on;
    std::shared_ptr<ChunkCodec> codec;
    if (!container.file_key().empty()) codec.reset(new ChunkCodec(container.codec(Stream::data)));
    return [&container, aim, checks_sums, codec](Chunk chunk, Phases& phases) {
        ChunkRecord& record = chunk.record;
        if (checks_sums && !record.damaged) {
            const Stopwatch watch;
            record.damaged = checksum_of(chunk.bytes()) != record.checksum;
            phases.mac_s += watch.seconds();
        }
        if (codec) record.damaged = !codec->decode(chunk.number, chunk.room, record, phases, aim);
        if (record.damaged && container.on_damage() == OnDamage::stop)
            throw container.damage_error(Stream::data, chunk.number);
    };
}

}  // namespace

SharedContainer::SharedContainer(const Job& job, const std::string& path,
                                 std::span<const Credential> keys, OnDamage on_damage,
                                 ReadFrom from)
    : job_(job),
      from_(from),
      path_(share_container_path(job, path, from)),
      reader_(open_everywhere(job, path, keys, on_damage)),
      damage_{.cut_short = reader_.layout().cut_short} {}

SharedContainer::SharedContainer(const Job& job, const std::string& path)
    : job_(job),
      path_(share_container_path(job, path, from_)),
      reader_(open_without_key(job, path)),
      damage_{.cut_short = reader_.layout().cut_short} {}

SharedContainer::SharedContainer(const Job& job, const std::string& path,
                                 const ContainerLayout& layout, ByteView file_key,
                                 const std::optional<Engine>& engine)
    : job_(job),
      path_(path),
      reader_{job.is_root() ? File(path, O_RDONLY) : File(), share_layout(job.world, layout),
              file_key, engine, OnDamage::go_on} {}

std::optional<Tree> SharedContainer::read_index() {
    if (!header().has_index() || reader_.file_key().empty()) return {};
    return reader_.read_tree(reader_.on_damage() == OnDamage::stop ? nullptr : &damage_.index);
}

/// What lies past a cut is known to be lost, and may be far larger than the file.
std::vector<Range> SharedContainer::chunks_before_the_cut(const RangeMap& ranges) {
    std::vector<Range> chunks = ranges.chunks(header().chunk_size);
    if (!job_.is_root() || !damage_.cut_short) return chunks;
    const StreamStorage& data = reader_.layout().data;
    const uint64_t size = reader_.file().size();
    const uint64_t present =
        header().version > 1 ? data.table.present_end(size) / sizeof(TableRow)
                             : divide_up(data.ciphertext.present_end(size), header().chunk_size);
    for (Range& run : chunks) {
        const uint64_t kept = std::clamp(present, run.first, run.end()) - run.first;
        const Range lost{run.first + kept, run.count - kept};
        if (lost.count > 0) damage_.data.push_back(header().bytes_of_chunks(Stream::data, lost));
        run.count = kept;
    }
    return chunks;
}

void SharedContainer::check_both_copies() {
    if (header().version > 1) damage_.flaws = find_flaws(reader_.file(), reader_.layout());
}

void SharedContainer::add_part_to(Sha256& hash, const RangeMap& ranges) const {
    // The header's MAC tells one container from any other, and outlasts a rekey or a move.
    hash.add(reader_.layout().mac);
    ranges.add_to(hash);
}

bool SharedContainer::looks_sparse(Range bytes) const {
    constexpr uint64_t samples = 64;
    Secret block(std::min(bytes.count, 4 * KiB));
    std::vector<Range> lost;
    for (uint64_t i = 0; i < samples; ++i) {
        throw_if_stopped();
        reader_.read_at(Stream::data, bytes.first + (bytes.count - block.size()) / samples * i,
                        block, &lost);
        if (std::all_of(block.begin(), block.end(), std::logical_not())) return true;
    }
    return false;
}

const ContainerReader& SharedContainer::opened_reader() {
    if (!reader_.file().is_open()) {
        reader_ = {File(path_, O_RDONLY), reader_.layout(), reader_.file_key(), reader_.engine(),
                   reader_.on_damage()};
    }
    return reader_;
}

Summary SharedContainer::read_data(Reading reading) {
    if (reading.path == DataPath::shared) opened_reader();
    Summary summary{.bytes = reading.ranges.bytes(), .path = reading.path};
    summary.resumed_bytes = std::min(summary.bytes, reading.chunks_done * header().chunk_size);
    summary.name_kernel(*header().cipher, reader_.engine(), header().chunk_size);

    if (reader_.file_key().empty()) summary.kernel = "xxh3";

    const auto aim = job_.world.broadcast_value(reading.sink != nullptr ? ChunkCodec::Aim::plaintext
                                                                        : ChunkCodec::Aim::check);
    Work work{.chunk_size = header().chunk_size, .bytes = header().data_bytes};
    work.make_transform = [&] { return opening(reader_, aim); };
    const bool is_fresh =
        from_ == ReadFrom::storage && job_.options.direct_io == DirectIo::automatic;
    CiphertextSource source(reader_, is_fresh ? Caching::fresh : job_.caching(summary.bytes));
    std::optional<RangeSink> sink;
    if (reading.sink != nullptr) work.sink = &sink.emplace(reading.ranges, *reading.sink);
    work.source = &source;
    work.chunks = chunks_before_the_cut(reading.ranges);
    work.chunks_done = reading.chunks_done;
    work.path = reading.path;
    work.threads = job_.threads();
    work.sync = reading.sync;
    work.hooks = reading.hooks;
    work.hooks.load_records = [&](uint64_t first, std::span<ChunkRecord> records) {
        const std::vector<ChunkRecord> stored =
            reader_.read_records(Stream::data, {first, records.size()});
        std::copy(stored.begin(), stored.end(), records.begin());
    };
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

}  // namespace simeck
