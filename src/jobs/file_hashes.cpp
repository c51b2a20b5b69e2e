#include "jobs/file_hashes.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/page_buffer.hpp"
#include "parallel/threads.hpp"

namespace simeck {
namespace {

/// Small files share chunks, so one thread takes a run of neighbours and decrypts each chunk once.
std::vector<Range> runs_of_neighbours(const std::vector<Range>& files,
                                      const std::vector<size_t>& order, uint64_t chunk_size) {
    std::vector<Range> runs;
    for (size_t i = 0; i < order.size(); ++i) {
        const Range file = files[order[i]];
        if (i == 0 || file.first > files[order[i - 1]].end() + chunk_size ||
            file.end() > files[order[runs.back().first]].first + std::max(16 * MiB, 4 * chunk_size))
            runs.push_back({i, 0});
        ++runs.back().count;
    }
    return runs;
}

}  // namespace

std::vector<Digest> hash_files(const ChunkStore& container, const std::vector<Range>& files,
                               unsigned threads) {
    std::vector<size_t> order(files.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](size_t i) { return std::pair(files[i].first, files[i].count); });
    const uint64_t chunk_size = container.header().chunk_size;
    const std::vector<Range> runs = runs_of_neighbours(files, order, chunk_size);

    std::vector<Digest> hashes(files.size());
    std::vector<PageBuffer> buffers(threads);
    parallel_for(threads, {0, runs.size()}, 1, [&](Range item, unsigned thread) {
        const auto run = std::span(order).subspan(runs[item.first].first, runs[item.first].count);
        const uint64_t end = round_up(files[run.back()].end(), chunk_size);
        const ByteSpan buffer = buffers[thread].first(std::max(chunk_size, 256 * KiB));
        Range held;
        for (const size_t i : run) {
            Sha256 hash;
            for (uint64_t at = files[i].first; at < files[i].end();) {
                if (!held.holds({at, 1})) {
                    held.first = at / chunk_size * chunk_size;
                    const uint64_t wanted =
                        std::max(end, round_up(files[i].end(), chunk_size)) - held.first;
                    held.count =
                        container.read_at(Stream::data, held.first,
                                          buffer.first(std::min<uint64_t>(buffer.size(), wanted)));
                }
                const uint64_t count = std::min(files[i].end(), held.end()) - at;
                hash.add(buffer.subspan(at - held.first, count));
                at += count;
            }
            hashes[i] = hash.finish();
        }
    });
    return hashes;
}

}  // namespace simeck
