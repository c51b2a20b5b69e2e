#include "jobs/shared_container.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "container/open.hpp"
#include "container/spare.hpp"
#include "jobs/streams/container_sources.hpp"
#include "system/page_cache.hpp"
#include "system/paths.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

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

}  // namespace

SharedContainer::SharedContainer(const Job& job, const std::string& path,
                                 std::optional<std::span<const Credential>> keys,
                                 OnDamage on_damage, ReadFrom from)
    : job_(job),
      from_(from),
      path_(share_container_path(job, path, from)),
      store_(open(path, keys, on_damage)),
      damage_{.cut_short = store_.layout().cut_short} {}

SharedContainer::SharedContainer(const Job& job, const std::string& path,
                                 const ContainerLayout& layout, ByteView file_key,
                                 const std::optional<Engine>& engine)
    : job_(job),
      path_(path),
      store_{file_, job.world.decide([&] { return layout; }), file_key, engine, OnDamage::go_on} {
    if (job.is_root()) file();
}

ChunkStore SharedContainer::open(const std::string& path,
                                 std::optional<std::span<const Credential>> keys,
                                 OnDamage on_damage) {
    Secret file_key;
    const ContainerLayout layout = job_.world.decide([&] {
        *file_ = open_hdf5_input(path);
        ContainerLayout found = inspect_container(*file_, job_.reporter, on_damage);
        if (keys) file_key = unlock_for_reading(*file_, found, *keys, job_.reporter);
        return found;
    });
    if (!keys) {
        require_checksums(layout, path);
        return {file_, layout, {}, {}, on_damage};
    }
    return {file_, layout, job_.world.decide([&] { return file_key; }),
            container_engine(*layout.header.cipher, job_.options.kernel), on_damage};
}

std::optional<Tree> SharedContainer::read_index() {
    if (!header().has_index() || store_.file_key().empty()) return {};
    return store_.read_tree(store_.on_damage() == OnDamage::stop ? nullptr : &damage_.index);
}

/// What lies past a cut is known to be lost, and may be far larger than the file.
std::vector<Range> SharedContainer::chunks_before_the_cut(const RangeMap& ranges) {
    std::vector<Range> chunks = ranges.chunks(header().chunk_size);
    if (!job_.is_root() || !damage_.cut_short) return chunks;
    const uint64_t present = store_.layout().chunks_before_cut(file_->size());
    for (Range& run : chunks) {
        const uint64_t kept = std::clamp(present, run.first, run.end()) - run.first;
        const Range lost{run.first + kept, run.count - kept};
        if (lost.count > 0) damage_.data.push_back(header().bytes_of_chunks(Stream::data, lost));
        run.count = kept;
    }
    return chunks;
}

void SharedContainer::check_both_copies() {
    if (store_.layout().has_spare()) damage_.flaws = find_flaws(*file_, store_.layout());
}

void SharedContainer::add_part_to(Sha256& hash, const RangeMap& ranges) const {
    // The header's MAC tells one container from any other, and outlasts a rekey or a move.
    hash.add(store_.layout().mac);
    ranges.add_to(hash);
}

bool SharedContainer::looks_sparse(Range bytes) const {
    constexpr uint64_t samples = 256;
    Secret block(std::min(bytes.count, 4 * KiB));
    std::vector<Range> lost;
    for (uint64_t i = 0; i < samples; ++i) {
        throw_if_stopped();
        // Steps of the golden ratio leave no wide gap, and fall in step with no file's pattern.
        const double share = std::fmod(static_cast<double>(i) * std::numbers::phi, 1.0);
        const auto at =
            static_cast<uint64_t>(share * static_cast<double>(bytes.count - block.size()));
        store_.read_at(Stream::data, bytes.first + at, block, &lost);
        if (std::all_of(block.begin(), block.end(), std::logical_not())) return true;
    }
    return false;
}

const File& SharedContainer::file() {
    if (!file_->is_open()) *file_ = File(path_, O_RDONLY);
    return *file_;
}

Summary SharedContainer::read_data(Reading reading) {
    if (reading.path == DataPath::shared) file();
    Summary summary{.bytes = reading.ranges.bytes(), .path = reading.path};
    summary.resumed_bytes = std::min(summary.bytes, reading.chunks_done * header().chunk_size);
    summary.name_kernel(*header().cipher, store_.engine(), header().chunk_size);

    if (store_.file_key().empty()) summary.kernel = "xxh3";

    const auto aim = job_.world.decide([&] {
        return reading.sink != nullptr ? ChunkCodec::Aim::plaintext : ChunkCodec::Aim::check;
    });
    Work work{.chunk_size = header().chunk_size, .bytes = header().data_bytes};
    work.make_transform = [&]() -> Transform {
        return [aim, opener = std::make_shared<ChunkStore::Opener>(store_, Stream::data)](
                   Chunk chunk, Phases& phases) {
            opener->open(chunk.number, chunk.bytes, chunk.record, phases, aim);
        };
    };
    const bool is_fresh =
        from_ == ReadFrom::storage && job_.options.direct_io == DirectIo::automatic;
    CiphertextSource source(store_, *file_,
                            is_fresh ? Caching::fresh : job_.caching(summary.bytes));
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
        std::ranges::copy(store_.find(Stream::data, {first, records.size()}), records.begin());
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
    summary.ranks = run_pipeline(job_.world, work).ranks;
    join_ranges(damage_.data);
    return summary;
}

}  // namespace simeck
