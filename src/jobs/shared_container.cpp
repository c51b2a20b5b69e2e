#include "jobs/shared_container.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "container/open.hpp"
#include "container/parity/strips.hpp"
#include "container/parts.hpp"
#include "core/base/text.hpp"
#include "jobs/streams/container_sources.hpp"
#include "jobs/team_crew.hpp"
#include "system/page_cache.hpp"
#include "system/paths.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

/// Gives the path for every rank. Each host has a cache of its own, and some may lack the file.
std::string share_container_path(const Job& job, const std::string& path, ReadFrom from) {
    std::string shared = job.share_path(path);
    if (from == ReadFrom::cache || job.options.direct_io == DirectIo::off) return shared;
    evict_container(shared);
    job.world.barrier();
    return shared;
}

ContainerLayout with_signature(const ContainerLayout& layout, const std::string& path,
                               const SignatureCheck& check) {
    StoredContainer container{std::make_shared<StoredFiles>(path, layout.map), layout};
    if (check) accept_signature(container, check);
    return container.layout;
}

}  // namespace

void evict_container(const std::string& path) {
    if (!real_path(path)) return;
    const bool is_set = status_of(path).value_or(FileStatus{}).is_directory();
    const std::string main = is_set ? path + "/" + FileId().name() : path;
    if (!status_of(main).value_or(FileStatus{}).is_file()) return;
    const File file = File::adopt(open(main.c_str(), O_RDONLY | O_CLOEXEC), main);
    if (file.is_open()) evict_to_storage(file);
}

Caching caching_for_a_check(const Job& job, uint64_t bytes) {
    return job.options.direct_io == DirectIo::automatic ? Caching::fresh : job.caching(bytes);
}

SharedContainer::SharedContainer(const Job& job, const std::string& path,
                                 std::optional<std::span<const Credential>> keys,
                                 OnDamage on_damage, ReadFrom from, const SignatureCheck& check)
    : job_(job),
      from_(from),
      path_(share_container_path(job, path, from)),
      store_(open(path, keys, on_damage, check)),
      damage_{.cut_short = store_.layout().cut_short} {}

SharedContainer::SharedContainer(const Job& job, const std::string& path,
                                 const ContainerLayout& layout, ByteView file_key,
                                 const std::optional<Engine>& engine, const SignatureCheck& check)
    : job_(job),
      path_(path),
      store_(store_with(job.world.decide([&] { return with_signature(layout, path, check); }), {},
                        file_key, engine, OnDamage::go_on)) {}

/// A rank that has no `files` yet opens them when it first reads.
ChunkStore SharedContainer::store_with(const ContainerLayout& layout,
                                       std::shared_ptr<StoredFiles> files, ByteView file_key,
                                       const std::optional<Engine>& engine,
                                       OnDamage on_damage) const {
    if (!files) files = std::make_shared<StoredFiles>(path_, layout.map);
    if (from_ == ReadFrom::storage && job_.options.direct_io != DirectIo::off)
        files->evict_volumes();
    return {files, layout, file_key, engine, on_damage};
}

ChunkStore SharedContainer::open(const std::string& path,
                                 std::optional<std::span<const Credential>> keys,
                                 OnDamage on_damage, const SignatureCheck& check) {
    Secret file_key;
    StoredContainer found;
    const ContainerLayout layout = job_.world.decide([&] {
        found = inspect_container(path, job_.reporter, on_damage);
        if (check) accept_signature(found, check);
        if (keys) file_key = unlock_for_reading(found, *keys, job_.reporter);
        return found.layout;
    });
    if (!keys) {
        require_checksums(layout, path);
        return store_with(layout, found.files, {}, {}, on_damage);
    }
    return store_with(layout, found.files, job_.world.decide([&] { return file_key; }),
                      container_engine(*layout.header.cipher, job_.options.kernel), on_damage);
}

std::optional<Tree> SharedContainer::read_index() {
    if (!header().has_index()) return {};
    if (!store_.file_key().empty())
        return store_.read_tree(store_.on_damage() == OnDamage::stop ? nullptr : &damage_.index);
    if (!store_.layout().accepted_signature) return {};
    // A signed index has hashes, which can be checked with no key.
    Bytes piece(std::max(header().chunk_size, MiB));
    for (uint64_t at = 0; at < header().index_bytes; at += piece.size()) {
        throw_if_stopped();
        store_.read_at(Stream::index, at, piece, &damage_.index);
    }
    return {};
}

/// What lies past a cut is known to be lost, and may be far larger than the file.
std::vector<Range> SharedContainer::chunks_before_the_cut(const RangeMap& ranges) {
    std::vector<Range> chunks = ranges.chunks(header().chunk_size);
    const ContainerLayout& layout = store_.layout();
    if (!job_.is_root() || store_.on_damage() == OnDamage::stop ||
        (!damage_.cut_short && layout.directory(Stream::data).is_whole))
        return chunks;
    const uint64_t present = layout.findable_chunks(store_.stored().size());
    for (Range& run : chunks) {
        const uint64_t kept = std::clamp(present, run.first, run.end()) - run.first;
        const Range lost{run.first + kept, run.count - kept};
        if (lost.count > 0) damage_.data.push_back(header().bytes_of_chunks(Stream::data, lost));
        run.count = kept;
    }
    return chunks;
}

ChunkStore::Detours SharedContainer::gather_detours() {
    ChunkStore::Detours all;
    for (const Bytes& each : job_.world.gather(to_wire(store_.detours())))
        all.add(from_wire<ChunkStore::Detours>(each));
    return all;
}

bool SharedContainer::has_taken_detours() {
    const ChunkStore::Detours detours = gather_detours();
    return detours.rebuilt_chunks > 0 || !detours.volumes.empty();
}

void SharedContainer::warn_of_detours() {
    const ChunkStore::Detours detours = gather_detours();
    for (const std::string& warning : store_.warnings_of(detours)) job_.reporter.warn(warning);
    if (detours.trusted_rows && !damage_.loses_bytes()) damage_.flaws.push_back({false, "table"});
}

void SharedContainer::check_parity(Crew& crew, const StoredFiles& files) {
    std::mutex mutex;
    std::vector<Range> wrong;
    for_each_strip(
        crew, *store_.layout().descriptor, 0,
        [&](Strip& strip, Range rows) {
            const std::vector<Range> cells = strip.wrong_cells(files, rows);
            const std::lock_guard lock(mutex);
            wrong.insert(wrong.end(), cells.begin(), cells.end());
        },
        [&](uint64_t) {
            join_ranges(wrong);
            throw_if_stopped();
        });
    wrong = crew.collect(wrong);
    join_ranges(wrong);
    for (const Range cells : wrong) damage_.flaws.push_back({true, parity_part, cells});
}

void SharedContainer::check_frames(Crew& crew, const StoredFiles& files) {
    const Descriptor& descriptor = store_.layout().descriptor.value();
    const std::vector<FileId> volumes = descriptor.all_volumes();
    const Range mine = crew.share_of({0, volumes.size()});
    for (const FileId file : std::span(volumes).subspan(mine.first, mine.count)) {
        throw_if_stopped();
        const auto handle = files.open(file);
        if (!handle || has_right_frame(*handle->file, descriptor, file)) continue;
        files.note_trouble(file, handle->file->size() < descriptor.size_of(file)
                                     ? "was cut short"
                                     : "is damaged in its structure or its descriptors");
    }
}

void SharedContainer::check_structure(DataPath path, bool is_whole_wanted) {
    const ContainerLayout& layout = store_.layout();
    const bool keeps_to_main_file = layout.has_volumes() && !is_whole_wanted;
    job_.on_file_ranks(path, [&](Team team) {
        TeamCrew crew(team);
        if (crew.leads() && layout.has_spare())
            damage_.flaws = find_flaws(store_.stored(), layout, keeps_to_main_file);
        if (keeps_to_main_file) return;
        const auto files =
            store_.stored().with_caching(caching_for_a_check(job_, layout.stored_bytes()));
        if (layout.has_volumes()) check_frames(crew, *files);
        // Parity that is cut or missing is known to be damaged, and may be far larger than the
        // files.
        if (layout.has_parity() && !layout.cut_short && !crew.any(!files->troubles().empty()))
            check_parity(crew, *files);
    });
    const ChunkStore::Detours detours = gather_detours();
    damage_.rebuilt_chunks = detours.rebuilt_chunks;
    damage_.volumes = store().stored().describe(detours.volumes);
}

void SharedContainer::add_part_to(Sha256& hash, const RangeMap& ranges) const {
    // The header's MAC tells one container from any other, and outlasts a rekey or a move.
    hash.add(store_.layout().mac);
    ranges.add_to(hash);
    // A run that checked no signature may have written bytes that are not signed.
    if (store_.layout().accepted_signature) hash.add(bytes_of("signed"));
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

Summary SharedContainer::read_data(Reading reading) {
    Summary summary{.bytes = reading.ranges.bytes(), .path = reading.path};
    summary.resumed_bytes = std::min(summary.bytes, reading.chunks_done * header().chunk_size);
    summary.name_kernel(*header().cipher, store_.engine(), header().chunk_size);

    if (store_.file_key().empty()) summary.kernel = "xxh3";

    const auto aim = job_.world.decide([&] {
        return reading.sink != nullptr ? ChunkCodec::Aim::plaintext : ChunkCodec::Aim::check;
    });
    Work work{.chunk_size = header().chunk_size, .bytes = header().data_bytes};
    const bool is_through_root = reading.path == DataPath::root && job_.world.size() > 1;
    work.make_transform = [&]() -> Transform {
        return [aim, opener = std::make_shared<ChunkStore::Opener>(
                         store_, Stream::data, !is_through_root)](Chunk chunk, Phases& phases) {
            opener->open(chunk.number, chunk.bytes, chunk.record, phases, aim);
        };
    };
    CiphertextSource source(store_,
                            from_ == ReadFrom::storage ? caching_for_a_check(job_, summary.bytes)
                                                       : job_.caching(summary.bytes),
                            is_through_root);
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
    work.hooks.count_idle = [&](Range chunks) -> uint64_t {
        const uint64_t holes = std::min(chunks.count, store_.layout().holes_from(chunks.first));
        if (holes == 0 || !sink) return holes;
        const Range bytes = header().bytes_of_chunks(Stream::data, {chunks.first, holes});
        const uint64_t held = sink->zeros_held(bytes);
        return held == bytes.count ? holes : held / header().chunk_size;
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
