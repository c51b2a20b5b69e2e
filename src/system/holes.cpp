#include <unistd.h>

#include <algorithm>

#include "system/file_system.hpp"

namespace simeck {
namespace {

/// Whether the file is sparse, and reaches to the end of `bytes`.
bool may_have_holes(const FileStatus& status, Range bytes) {
    return status.is_file() && status.bytes_on_disk < status.size && bytes.end() <= status.size;
}

}  // namespace

std::vector<Range> HoleFinder::holes_in(const File& file, Range bytes) {
    const FileStatus status = file.status();
    if (!may_have_holes(status, bytes)) return {};
    if (!status.is_same_file(last_file_)) {
        last_file_ = status;
        is_trusted_ = FileSystem::of(file.path()).tells_holes;
        known_data_ = {};
    }
    const auto seek = [&](uint64_t from, int what) {
        return lseek(file.descriptor(), static_cast<off_t>(from), what);
    };
    // A smaller hole saves no chunk, and a file may have millions of them.
    constexpr uint64_t step = 256 * KiB;
    std::vector<Range> holes;
    for (uint64_t at = bytes.first; is_trusted_ && at < bytes.end(); at = known_data_.end()) {
        if (at >= known_data_.first && at < known_data_.end()) continue;
        const off_t found = seek(at, SEEK_DATA);
        if (found < 0 && errno != ENXIO) break;
        const uint64_t data = found < 0 ? bytes.end() : std::max<uint64_t>(found, at);
        if (data > at) holes.push_back({at, std::min(data, bytes.end()) - at});
        if (data >= bytes.end()) break;
        const off_t hole = seek(data, SEEK_HOLE);
        const uint64_t end = hole < 0 ? status.size : std::max<uint64_t>(hole, data + 1);
        known_data_ = {data, round_up(end, step) - data};
    }
    return holes;
}

uint64_t HoleFinder::hole_length(const File& file, Range bytes) {
    if (!may_have_holes(file.status(), bytes) || !FileSystem::of(file.path()).tells_holes) return 0;
    const off_t data = lseek(file.descriptor(), static_cast<off_t>(bytes.first), SEEK_DATA);
    if (data < 0) return errno == ENXIO ? bytes.count : 0;
    return bytes.overlap({0, static_cast<uint64_t>(data)}).count;
}

}  // namespace simeck
