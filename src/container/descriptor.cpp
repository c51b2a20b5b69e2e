#include "container/descriptor.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "container/checksum/checksum.hpp"
#include "container/key_area.hpp"
#include "container/pages.hpp"
#include "container/signature.hpp"
#include "core/base/text.hpp"
#include "core/format/tree.hpp"

namespace simeck {
namespace {

constexpr size_t padded_name_bytes = 32;
constexpr uint64_t most_sections = 118;

uint64_t capacity_of(const VolumePlan& volumes, Space space) {
    return space == Space::data ? volumes.data_capacity : volumes.parity_capacity;
}

uint64_t count_volumes(const Descriptor& descriptor, Space space) {
    const uint64_t bytes = descriptor.end_of(space) - start_of(space);
    return bytes == 0 ? 0 : divide_up(bytes, capacity_of(descriptor.volumes, space));
}

bool has_possible_parity(const Descriptor& descriptor) {
    const ParityPlan& plan = descriptor.parity;
    if (!plan.exists()) return descriptor.parity_storage().size() == 0;
    return plan.data_columns > 0 && plan.data_columns < ParityPlan::most_columns &&
           plan.parity_columns <= ParityPlan::most_columns - plan.data_columns &&
           std::has_single_bit(plan.block_bytes) && plan.block_bytes >= 4 * KiB &&
           plan.block_bytes <= MiB && plan.rows > 0 &&
           plan.rows <= divide_up(plan.body_bytes, plan.block_bytes) &&
           plan.all_rows() <= longest_space / plan.cell_bytes() / plan.parity_columns &&
           plan.bytes() == descriptor.parity_storage().size();
}

bool has_possible_volumes(const Descriptor& descriptor) {
    const VolumePlan& plan = descriptor.volumes;
    if (!plan.exists()) {
        return plan == VolumePlan() && descriptor.body().end() <= descriptor.end_of(Space::main) &&
               std::ranges::all_of(descriptor.sections, [](const StoredSection& section) {
                   return space_of(section.addresses.first) == Space::main;
               });
    }
    return plan.payload_offset >= 2 * descriptor_bytes &&
           plan.payload_offset <= Descriptor::largest_small_section && plan.parity_capacity > 0 &&
           std::max(plan.data_capacity, plan.parity_capacity) <= longest_space &&
           descriptor.body().end() == descriptor.end_of(Space::data) &&
           std::max(count_volumes(descriptor, Space::data),
                    count_volumes(descriptor, Space::parity)) <= VolumePlan::most_volumes;
}

bool has_possible_table(const Descriptor& descriptor, Stream stream) {
    const uint64_t chunks = descriptor.header.chunks(stream);
    const uint64_t directory = descriptor.first(directory_kind(stream)).addresses.count;
    const uint64_t table = descriptor.first(table_kind(stream)).addresses.count;
    const bool may_have_holes = descriptor.header.is_compressed && stream == Stream::data;
    return chunks <= most_chunks &&
           directory == divide_up(table, table_page_bytes) * page_entry_bytes &&
           (may_have_holes ? table <= chunks * table_row_bytes : table == chunks * table_row_bytes);
}

bool has_possible_sections(const Descriptor& descriptor) {
    for (uint32_t kind = 1; kind <= static_cast<uint32_t>(SectionKind::index); ++kind) {
        if (descriptor.copies(static_cast<SectionKind>(kind)).empty()) return false;
    }
    std::vector<Range> taken;
    for (const auto& [kind, addresses, checksum] : descriptor.sections) {
        const bool is_in_main_file = kind == SectionKind::descriptor || kind == SectionKind::keys;
        const bool is_small = is_in_main_file || kind == SectionKind::structure ||
                              kind == SectionKind::format_page || kind == SectionKind::first_keys ||
                              kind == SectionKind::signature;
        if ((kind != SectionKind::parity &&
             addresses.count != descriptor.first(kind).addresses.count) ||
            (is_small && addresses.count > Descriptor::largest_small_section) ||
            (is_in_main_file && space_of(addresses.first) != Space::main)) {
            return false;
        }
        if (addresses.count > 0) taken.push_back(addresses);
    }
    std::ranges::sort(taken, {}, &Range::first);
    const auto overlap = [](Range a, Range b) { return a.end() > b.first; };
    const Header& header = descriptor.header;
    return std::ranges::adjacent_find(taken, overlap) == taken.end() &&
           descriptor.first(SectionKind::descriptor).addresses.count == descriptor_bytes &&
           descriptor.first(SectionKind::keys).addresses.count % KeyArea::cell_bytes == 0 &&
           descriptor.first(SectionKind::index).addresses.count == header.index_bytes &&
           descriptor.body().holds(descriptor.first(SectionKind::chunks).addresses) &&
           (header.is_compressed ||
            descriptor.first(SectionKind::chunks).addresses.count >= header.data_bytes);
}

bool has_possible_signature(const Descriptor& descriptor) {
    const uint64_t table = descriptor.first(SectionKind::data_table).addresses.count;
    return !descriptor.packaging.is_signed ||
           (!descriptor.copies(SectionKind::chunk_hashes).empty() &&
            descriptor.first(SectionKind::chunk_hashes).addresses.count == hash_bytes_for(table) &&
            descriptor.first(SectionKind::signature).addresses.count ==
                Signature::bytes_for(descriptor.header, table));
}

/// Null if nothing is wrong. Each test may rely on those before it.
const char* find_fault(const Descriptor& descriptor) {
    if (!is_chunk_size(descriptor.header.chunk_size)) return "its chunk size is not allowed";
    if (descriptor.header.index_bytes > Tree::largest_index)
        return "its index is larger than 4 GiB";
    if (!has_possible_sections(descriptor)) return "its sections are impossible";
    if (!has_possible_table(descriptor, Stream::data) ||
        !has_possible_table(descriptor, Stream::index))
        return "its tables do not match its length";
    if (!has_possible_signature(descriptor)) return "its signature does not match its length";
    if (!has_possible_volumes(descriptor)) return "its volumes are impossible";
    return has_possible_parity(descriptor) ? nullptr : "its parity is impossible";
}

bool is_possible_label(const Label& label, const Descriptor& descriptor) {
    const auto [space, number] = label.file;
    if (space > Space::parity || label.offset > longest_space) return false;
    if (space == Space::main) return number == 0;
    return number > 0 && number <= count_volumes(descriptor, space);
}

Range take_addresses(WireReader& wire, Space space) {
    const auto range = wire.take<Range>();
    if (space > Space::parity || range.first > longest_space ||
        range.count > longest_space - range.first)
        wire.fail("a section lies beyond any file's end");
    return {start_of(space) + range.first, range.count};
}

Range offsets_of(Range addresses) {
    return {addresses.first - start_of(space_of(addresses.first)), addresses.count};
}

}  // namespace

std::string FileId::name() const {
    if (space == Space::main) return "catalogue.h5";
    return fmt::format("{}-{:05}.h5", space == Space::data ? "data" : "parity", number);
}

std::vector<uint64_t> Descriptor::copies(SectionKind kind, uint64_t position) const {
    std::vector<uint64_t> addresses;
    for (const StoredSection& section : sections) {
        if (section.kind == kind) addresses.push_back(section.addresses.first + position);
    }
    return addresses;
}

StoredSection Descriptor::first(SectionKind kind) const {
    const auto found = std::ranges::find(sections, kind, &StoredSection::kind);
    return found != sections.end() ? *found : StoredSection{kind};
}

Storage Descriptor::parity_storage() const {
    Storage storage;
    for (const auto& [kind, addresses, checksum] : sections) {
        if (kind == SectionKind::parity && addresses.count > 0)
            storage.extents.push_back({storage.size(), addresses.first, addresses.count});
    }
    return storage;
}

uint64_t Descriptor::end_of(Space space) const {
    uint64_t end = space_of(body_address) == space ? body().end() : start_of(space);
    for (const StoredSection& section : sections) {
        if (space_of(section.addresses.first) == space)
            end = std::max(end, section.addresses.end());
    }
    return end;
}

std::vector<FileId> Descriptor::all_volumes() const {
    std::vector<FileId> files;
    for (const Space space : {Space::data, Space::parity}) {
        for (auto number = 1U, last = static_cast<uint32_t>(count_volumes(*this, space));
             number <= last; ++number)
            files.push_back({space, number});
    }
    return files;
}

Range Descriptor::payload_of(FileId file) const {
    if (file.space == Space::main) return {0, end_of(Space::main)};
    const uint64_t capacity = capacity_of(volumes, file.space);
    const uint64_t first = start_of(file.space) + (file.number - 1) * capacity;
    return {first, std::min(capacity, end_of(file.space) - first)};
}

uint64_t Descriptor::size_of(FileId file) const {
    return payload_of(file).count +
           (file.space == Space::main ? 0 : volumes.payload_offset + descriptor_bytes);
}

Error too_many_volumes_error() {
    return {ErrorKind::usage, "a set holds at most 99,999 volumes of data, and as many of parity",
            Cure::larger_volumes};
}

Bytes encode_descriptor(const Descriptor& descriptor, const Label& label) {
    const Header& header = descriptor.header;
    const Packaging& packaging = descriptor.packaging;
    const ParityPlan& parity = descriptor.parity;
    WireWriter wire;
    wire.put_raw(bytes_of(descriptor_magic));
    wire.put(label, /*features=*/uint64_t{0});
    wire.put_raw(bytes_of(header.cipher->name));
    wire.bytes.resize(wire.bytes.size() - header.cipher->name.size() + padded_name_bytes);
    wire.put(header.chunk_size, header.is_tree, header.is_compressed, std::array<uint8_t, 6>{},
             header.data_bytes, header.index_bytes, header.directories, descriptor.mac);
    wire.put(packaging.parity_permille, packaging.parity_volumes, packaging.volume_bytes,
             descriptor.volumes, offsets_of(descriptor.body()));
    wire.put(parity.data_columns, parity.parity_columns, parity.block_bytes, parity.rows);
    wire.put<uint64_t>(descriptor.sections.size());
    for (const auto& [kind, addresses, checksum] : descriptor.sections)
        wire.put(kind, space_of(addresses.first), offsets_of(addresses), checksum);
    wire.bytes.resize(descriptor_bytes - sizeof(uint64_t));
    wire.put(checksum_of(wire.bytes));
    return std::move(wire.bytes);
}

std::optional<DescriptorCopy> decode_descriptor(ByteView bytes, const std::string& path) {
    if (bytes.size() < descriptor_bytes || !text_of(bytes).starts_with(descriptor_magic) ||
        !ends_in_checksum(bytes.first(descriptor_bytes), 0))
        return {};
    const std::string subject = "the descriptor of " + quote(path);
    WireReader wire(bytes.subspan(descriptor_magic.size()), subject);
    DescriptorCopy copy{.label = wire.take<Label>()};
    const auto features = wire.take<uint64_t>();
    const std::string_view padded = text_of(wire.take_raw(padded_name_bytes));
    const Cipher* cipher = find_cipher(padded.substr(0, padded.find('\0')));
    if (features != 0 || cipher == nullptr) {
        throw Error(ErrorKind::damaged,
                    quote(path) + (features != 0 ? " needs a feature of a newer release"
                                                 : " has a cipher that is unknown"),
                    "upgrade simeck-mpi");
    }

    Descriptor& descriptor = copy.descriptor;
    Header& header = descriptor.header;
    Packaging& packaging = descriptor.packaging;
    ParityPlan& parity = descriptor.parity;
    std::array<uint8_t, 6> zeros{};
    header.cipher = cipher;
    wire.take_all(header.chunk_size, header.is_tree, header.is_compressed, zeros, header.data_bytes,
                  header.index_bytes, header.directories, descriptor.mac);
    wire.take_all(packaging.parity_permille, packaging.parity_volumes, packaging.volume_bytes,
                  descriptor.volumes);
    const Range body =
        take_addresses(wire, descriptor.volumes.exists() ? Space::data : Space::main);
    descriptor.body_address = body.first;
    parity.body_bytes = body.count;
    wire.take_all(parity.data_columns, parity.parity_columns, parity.block_bytes, parity.rows);
    const auto count = wire.take<uint64_t>();
    if (count > most_sections) wire.fail("it has too many sections");
    for (uint64_t i = 0; i < count; ++i) {
        const auto kind = wire.take<SectionKind>();
        const Range addresses = take_addresses(wire, wire.take<Space>());
        descriptor.sections.push_back({kind, addresses, wire.take<uint64_t>()});
    }
    packaging.has_format_page = !descriptor.copies(SectionKind::format_page).empty();
    packaging.is_signed = !descriptor.copies(SectionKind::signature).empty();
    if (const char* fault = find_fault(descriptor)) wire.fail(fault);
    if (!is_possible_label(copy.label, descriptor)) wire.fail("its own place is impossible");
    return copy;
}

}  // namespace simeck
