#include "container/search.hpp"

#include <algorithm>
#include <bit>

#include "container/older/spare.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

constexpr uint64_t searched_bytes = MiB;
/// Tapes and `dd conv=sync` pad a file to a whole block, and no block is longer than this.
constexpr uint64_t longest_padding = 128 * MiB;

/// Where the file ends without the blocks of zeros that follow `least`.
uint64_t end_before_zeros(const Readable& file, uint64_t least) {
    Bytes block;
    for (uint64_t end = file.size(); end > least; end -= block.size()) {
        throw_if_stopped();
        const uint64_t count = std::min(end - least, 64 * KiB);
        block = read_range(file, {end - count, count});
        if (!is_all_zeros(block)) return end;
    }
    return least;
}

bool contains(ByteView bytes, std::string_view text) {
    return text_of(bytes).find(text) != std::string_view::npos;
}

/// A descriptor inside a tar archive belongs to one of its members.
bool is_tar_archive(const Readable& file) {
    return text_of(read_range(file, {257, 5})) == "ustar";
}

/// Finds a descriptor that starts in `range` and lies where it says. The first that is out of place
/// goes to `shifted`.
std::optional<FoundDescriptor> find_in(const Readable& file, Range range,
                                       std::optional<FoundDescriptor>& shifted) {
    const Bytes bytes = read_range(file, {range.first, range.count - 1 + descriptor_bytes});
    for (size_t at = text_of(bytes).find(descriptor_magic); at < range.count;
         at = text_of(bytes).find(descriptor_magic, at + 1)) {
        const auto copy = decode_descriptor(ByteView(bytes).subspan(at), file.path());
        if (copy && copy->label.offset == range.first + at) return {{*copy, range.first + at}};
        if (copy && !shifted) shifted = {*copy, range.first + at};
    }
    return {};
}

}  // namespace

Range tail_of(const Readable& file) {
    const uint64_t size = file.size();
    const uint64_t end = end_before_zeros(file, size - std::min(size, longest_padding));
    const uint64_t count = std::min(end, searched_bytes);
    return {end - count, count};
}

std::optional<FoundDescriptor> glance_for_descriptor(const Readable& file) {
    std::optional<FoundDescriptor> shifted;
    if (auto found = find_in(file, {0, 16 * KiB}, shifted)) return found;
    const uint64_t size = file.size();
    return find_in(file, {size - std::min(size, descriptor_bytes), 1}, shifted);
}

std::optional<FoundDescriptor> search_for_descriptor(const Readable& file) {
    if (is_tar_archive(file)) return {};
    std::optional<FoundDescriptor> shifted;
    for (const Range range : {Range{0, 2 * searched_bytes}, tail_of(file)}) {
        if (auto found = find_in(file, range, shifted)) return found;
    }
    // The parity is a two-hundredth of the file at least, and a third at most.
    const uint64_t size = file.size();
    const uint64_t step = std::bit_floor(std::max(size / 1024, descriptor_bytes));
    for (uint64_t offset = size / step * step; !shifted && offset > size / 5 * 3; offset -= step) {
        throw_if_stopped();
        if (auto found = find_in(file, {offset, 1}, shifted)) return found;
    }
    return shifted;
}

bool has_traces_of_container(const Readable& file) {
    if (is_tar_archive(file)) return false;
    const Bytes head = read_range(file, {0, 64 * KiB});
    // These are the mark of an HDF5 object and the names that every container has.
    if (contains(head, "OHDR") && (contains(head, "ciphertext") || contains(head, "index_bytes")))
        return true;

    // In format 2 the last slot is nearly always empty, and its checksum is then the same in every
    // container.
    const OlderSlot last_slot = stored_slot({}, older_slot_count - 1);
    const std::string_view slot_mark = text_of(raw_bytes(last_slot).last(2 * sizeof(uint64_t)));
    const Bytes tail = read_range(file, tail_of(file));
    return contains(head, slot_mark) || contains(tail, slot_mark) ||
           contains(tail, trailer_magic) || contains(head, descriptor_magic) ||
           contains(tail, descriptor_magic);
}

bool has_only_zeros_from(const Readable& file, uint64_t offset) {
    return end_before_zeros(file, offset) == offset;
}

}  // namespace simeck
