#include "container/repair/patcher.hpp"

#include <algorithm>

#include "container/checksum/checksum.hpp"
#include "core/base/text.hpp"
#include "system/page_cache.hpp"

namespace simeck {
namespace {

/// A disk that will not take or keep the right bytes still lets a copy have them.
template <class Step>
void with_cure_for_bad_disk(Step step) {
    try {
        step();
    } catch (const Error& error) {
        if (!is_bad_sector(error)) throw;
        throw Error(error.kind(), error.what(), {}, Cure::repair_to_copy, error.error_number());
    }
}

}  // namespace

void Patcher::put(uint64_t address, ByteView bytes) {
    if (bytes.empty()) return;
    if (files_) with_cure_for_bad_disk([&] { files_->write_soon(address, bytes); });
    const uint64_t checksum = checksum_of(bytes);
    const std::lock_guard lock(mutex_);
    patched_.push_back({address, bytes.size()});
    if (files_) unproved_.push_back({patched_.back(), checksum});
}

void Patcher::prove() {
    join_ranges(patched_);
    if (unproved_.empty()) return;
    std::vector<Range> all;
    for (const Written& each : unproved_) all.push_back(each.addresses);
    join_ranges(all);
    const auto drop_from_cache = [&] {
        for (const Range addresses : all) {
            for (const StoredFiles::Piece& piece : files_->pieces(addresses))
                drop_cached_pages(*files_->open(piece.file)->file,
                                  {piece.offset, piece.addresses.count});
        }
    };
    std::ranges::sort(unproved_, {}, [](const Written& each) { return each.addresses.first; });
    with_cure_for_bad_disk([&] {
        files_->sync();
        drop_from_cache();
        Bytes found;
        for (const auto& [addresses, checksum] : std::exchange(unproved_, {})) {
            found.resize(addresses.count);
            if (files_->read_at(addresses.first, found) != found.size() ||
                checksum_of(found) != checksum)
                throw system_error("read back what was written to", files_->path(), EIO);
        }
    });
    drop_from_cache();
    files_->close();
}

const std::vector<Range>& Patcher::patched() {
    join_ranges(patched_);
    return patched_;
}

}  // namespace simeck
