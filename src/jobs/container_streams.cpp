#include "jobs/container_streams.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/input.hpp"
#include "core/base/text.hpp"
#include "jobs/streams/comparing_sink.hpp"
#include "jobs/streams/file_ends.hpp"
#include "jobs/trees/tree_files.hpp"

namespace simeck {
namespace {

Range bytes_of_chunks(const Header& header, Stream stream, Range chunks) {
    const uint64_t first = chunks.first * header.chunk_size;
    return {first, std::min(chunks.end() * header.chunk_size, header.bytes(stream)) - first};
}

}  // namespace

ContainerStreams::ContainerStreams(const Job& job, const std::string& path,
                                   std::span<const Credential> keys, OnDamage on_damage)
    : job_(job), path_(job.share_path(path)), on_damage_(on_damage) {
    WireWriter message;
    if (job.is_root()) {
        file_ = open_hdf5_input(path);
        layout_ = inspect_container(file_, on_damage);
        file_key_ = unlock_container(layout_, keys, path);
        damage_.cut_short = layout_.cut_short;
        put(message, layout_);
    }
    job.world.broadcast(message.bytes);
    job.world.broadcast(file_key_);
    WireReader wire(message.bytes);
    layout_ = take_layout(wire);
    if (header().cipher->is_weak()) {
        job.reporter.warn(fmt::format("{} uses {}, which is weak; encrypt its content anew",
                                      quote(path), header().cipher->name));
    }
    engine_ = container_engine(*header().cipher, job.options.kernel);
}

ContainerStreams::ContainerStreams(const Job& job, const std::string& path, ContainerLayout layout,
                                   ByteView file_key, const std::optional<Engine>& engine)
    : job_(job),
      path_(path),
      on_damage_(OnDamage::go_on),
      layout_(std::move(layout)),
      file_key_(file_key.begin(), file_key.end()),
      engine_(engine) {}

Outcome ContainerStreams::read_stream(World& world, Stream stream, Work work) {
    const bool touches_files = world.is_root() || work.path == DataPath::shared;
    if (touches_files && !file_.is_open()) file_ = File(path_, O_RDONLY);
    const bool tolerant = on_damage_ == OnDamage::go_on;
    const StreamStorage& storage = layout_.storage(stream);
    StorageSource ciphertext(file_, storage.ciphertext, tolerant);
    StorageSource seals(file_, storage.seals, tolerant);
    const bool decrypts = world.broadcast_value(work.sink != nullptr);

    work.chunk_size = header().chunk_size;
    work.bytes = header().bytes(stream);
    work.threads = job_.threads();
    work.source = &ciphertext;
    work.make_transform = [&]() -> Transform {
        const auto sealer = std::make_shared<ChunkSealer>(header(), stream, file_key_, engine_);
        return [&, sealer](uint64_t number, ByteSpan chunk, Seal& seal, Phases& phases) {
            const bool intact = decrypts ? sealer->open(number, seal, chunk, phases)
                                         : sealer->check(number, seal, chunk, phases);
            if (intact || tolerant) return intact;
            const Range bytes = bytes_of_chunks(header(), stream, {number, 1});
            throw Error(
                ErrorKind::damaged,
                fmt::format("{} is damaged or was tampered with, in bytes {} to {} of its {}",
                            quote(path_), bytes.first, bytes.end() - 1, name_of(stream)),
                Cure::salvage);
        };
    };
    work.hooks.load_seals = [&](uint64_t first, std::span<Seal> out) {
        seals.read(first * sizeof(Seal), bytes_of_seals(out), 0);
    };
    work.hooks.note_damage = [&](uint64_t chunk) {
        // Ranks that take turns report out of order, which join_ranges() mends afterwards.
        std::vector<Range>& ranges = stream == Stream::data ? damage_.data : damage_.index;
        const Range bytes = bytes_of_chunks(header(), stream, {chunk, 1});
        if (!ranges.empty() && ranges.back().end() == bytes.first) {
            ranges.back().count += bytes.count;
        } else {
            ranges.push_back(bytes);
        }
    };
    return run_pipeline(world, work);
}

std::optional<Bytes> ContainerStreams::read_index() {
    if (header().index_bytes > Tree::largest_index) {
        throw Error(ErrorKind::usage, "the index of " + quote(path_) + " is larger than 4 GiB",
                    foreign_index_hint);
    }
    if (layout_.cut_short && !layout_.index.ciphertext.lies_inside(file_.size())) {
        // No memory is taken for a length that the file does not back.
        damage_.index = {{0, header().index_bytes}};
        return {};
    }
    Bytes index(header().index_bytes);
    MemorySink sink(index);
    World alone;
    read_stream(alone, Stream::index, {.sink = &sink});
    join_ranges(damage_.index);
    if (!damage_.index.empty()) return {};
    return index;
}

bool ContainerStreams::has_index_of(const Tree& tree) {
    IndexSource expected(tree);
    ComparingSink sink(expected, job_.threads());
    World alone;
    read_stream(alone, Stream::index, {.sink = &sink});
    return header().index_bytes == tree.index_bytes() && damage_.index.empty() &&
           !sink.first_difference();
}

std::optional<Tree> ContainerStreams::read_tree() {
    const std::optional<Bytes> index = job_.is_root() ? read_index() : Bytes();
    if (!job_.world.broadcast_value(index.has_value())) return {};
    if (!job_.is_root()) return Tree();
    Tree tree = Tree::decode(*index);
    if (tree.data_bytes() != header().data_bytes) {
        throw Error(ErrorKind::damaged, "the index of " + quote(path_) + " does not match its data",
                    foreign_index_hint);
    }
    return tree;
}

Summary ContainerStreams::read_data(Reading reading) {
    const uint64_t chunk_size = header().chunk_size;
    std::vector<Range> chunks = reading.ranges.chunks(chunk_size);
    if (job_.is_root() && layout_.cut_short) {
        // What lies past the cut is known to be lost, and may be far larger than the file.
        const uint64_t present =
            divide_up(layout_.data.ciphertext.present_end(file_.size()), chunk_size);
        for (Range& run : chunks) {
            const uint64_t kept = std::clamp(present, run.first, run.end()) - run.first;
            const Range lost{run.first + kept, run.count - kept};
            if (lost.count > 0) {
                damage_.data.push_back(bytes_of_chunks(header(), Stream::data, lost));
            }
            run.count = kept;
        }
    }
    Summary summary{.bytes = reading.ranges.bytes(), .path = reading.path};
    summary.resumed_bytes = std::min(summary.bytes, reading.chunks_done * chunk_size);
    summary.name_kernel(*header().cipher, engine_, chunk_size);
    reading.hooks.note_progress = [&](uint64_t bytes) {
        job_.reporter.progress(
            reading.stage, std::min(summary.resumed_bytes + bytes, summary.bytes), summary.bytes);
    };
    reading.hooks.note_progress(0);

    std::optional<RangeSink> sink;
    if (reading.sink != nullptr) sink.emplace(reading.ranges, *reading.sink);
    summary.ranks = read_stream(job_.world, Stream::data,
                                {.chunks = std::move(chunks),
                                 .chunks_done = reading.chunks_done,
                                 .path = reading.path,
                                 .sink = sink ? &*sink : nullptr,
                                 .sync = reading.sync,
                                 .hooks = reading.hooks})
                        .ranks;
    join_ranges(damage_.data);
    return summary;
}

}  // namespace simeck
