
#include <algorithm>
#include <cstring>

#include "container/spare.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

constexpr uint64_t searched_bytes = MiB;
/// Tapes and `dd conv=sync` pad a file to a whole block, and no block is longer than this.
constexpr uint64_t longest_padding = 128 * MiB;
/// A trailer can do without its checksum and the ciphertext's length.
constexpr uint64_t needed_trailer_bytes = trailer_bytes - 2 * sizeof(uint64_t);

/// What lies past the file's end or on a bad sector comes as zeros.
Bytes read_range(const Readable& file, Range range) {
    Bytes bytes(range.count);
    read_what_is_there(file, Storage::contiguous(range.first, range.count), 0, bytes);
    return bytes;
}

/// Where the file ends without the blocks of zeros that follow `least`.
uint64_t end_before_zeros(const Readable& file, uint64_t least) {
    Bytes block;
    for (uint64_t end = file.size(); end > least; end -= block.size()) {
        throw_if_stopped();
        const uint64_t count = std::min(end - least, 64 * KiB);
        block = read_range(file, {end - count, count});
        if (block[0] != 0 || std::memcmp(block.data(), block.data() + 1, count - 1) != 0)
            return end;
    }
    return least;
}

/// The part of the file in which a trailer is looked for.
Range tail_of(const Readable& file) {
    const uint64_t size = file.size();
    const uint64_t end = end_before_zeros(file, size - std::min(size, longest_padding));
    const uint64_t count = std::min(end, searched_bytes);
    return {end - count, count};
}

bool contains(ByteView bytes, std::string_view text) {
    return text_of(bytes).find(text) != std::string_view::npos;
}

}  // namespace

std::optional<ContainerLayout> layout_from_trailer(const Readable& file) {
    const Range tail = tail_of(file);
    const Bytes bytes = read_range(file, {tail.first, tail.count + trailer_bytes});
    for (size_t at = text_of(bytes).find(trailer_magic); at < tail.count;
         at = text_of(bytes).find(trailer_magic, at + 1)) {
        const uint64_t offset = tail.first + at;
        std::optional<ContainerLayout> layout =
            decode_trailer(ByteView(bytes).subspan(at, trailer_bytes));
        // A trailer in any other place belongs to a member of this file, or has been moved.
        if (!layout || layout->file_size != offset + trailer_bytes) continue;
        if (file.size() < offset + needed_trailer_bytes) break;
        layout->cut_short = file.size() < layout->file_size;
        return layout;
    }
    return {};
}

bool has_traces_of_container(const Readable& file) {
    constexpr size_t tar_magic_at = 257;
    const Bytes head = read_range(file, {0, 64 * KiB});
    if (text_of(head).substr(tar_magic_at).starts_with("ustar")) return false;
    // These are the mark of an HDF5 object and the name of a dataset, which both versions have.
    if (contains(head, "OHDR") && contains(head, "ciphertext")) return true;

    // The last slot is nearly always empty, and its checksum is then the same in every container.
    const Slot last_slot = stored_slot({}, slot_count - 1);
    const std::string_view slot_mark = text_of(raw_bytes(last_slot).last(2 * sizeof(uint64_t)));
    const Bytes tail = read_range(file, tail_of(file));
    return contains(head, slot_mark) || contains(tail, slot_mark) || contains(tail, trailer_magic);
}

bool has_only_zeros_from(const Readable& file, uint64_t offset) {
    return end_before_zeros(file, offset) == offset;
}

}  // namespace simeck
