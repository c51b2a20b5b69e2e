#include "container/layout.hpp"

#include <algorithm>

#include "container/older/spare.hpp"
#include "container/parser.hpp"
#include "container/search.hpp"
#include "core/base/text.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

bool has_right_sizes(const ContainerLayout& layout) {
    const Header& header = layout.header;
    const bool is_format_1 = !layout.has_checksums();
    const auto fits = [&](Stream stream) {
        const StreamStorage& storage = layout.storage(stream);
        const uint64_t seals = header.chunks(stream) * sizeof(Seal);
        return storage.seals.size() == seals && storage.table.size() == (is_format_1 ? 0 : seals) &&
               (storage.ciphertext.size() == header.bytes(stream) ||
                (!is_format_1 && stream == Stream::data));
    };
    return fits(Stream::data) && fits(Stream::index) &&
           (is_format_1 ? layout.slots.size() == older_slot_count
                        : layout.keys.size() == sizeof(OlderTable));
}

bool is_in_place(const MovedPart& part) {
    return part.storage == Storage::contiguous(part.address, part.storage.size());
}

/// For format 3 it gives only the header, the MAC, the file's length and where the datasets lie.
ContainerLayout parse_structure(const File& file, Reporter& reporter) {
    const Bytes answer = run_parser("container", file, reporter);
    WireReader wire(answer, "the container");
    auto layout = wire.take<ContainerLayout>();
    // The answer is checked here, since a child that parsed a hostile file may say anything.
    std::vector<MovedPart> parts = std::exchange(layout.map, {}).moved;
    layout.descriptor.reset();
    if (layout.header.version < 3) {
        if (!has_right_sizes(layout)) wire.fail("its seals do not match its length");
        return layout;
    }
    std::ranges::sort(parts, {}, &MovedPart::address);
    if (parts.empty() || parts.back().address > longest_space) wire.fail("it has no descriptor");
    layout.map.moved = std::move(parts);
    return layout;
}

bool is_unreadable(const Error& error) {
    return error.kind() == ErrorKind::damaged || is_bad_sector(error);
}

std::optional<ContainerLayout> try_to_parse(const File& file, Reporter& reporter) {
    try {
        return parse_structure(file, reporter);
    } catch (const Error& error) {
        if (!is_unreadable(error)) throw;
        return {};
    }
}

ContainerLayout with_older_parts(const File& file, ContainerLayout layout) {
    const uint64_t file_size = file.size();
    for (const StreamStorage* stream : {&layout.data, &layout.index}) {
        for (const Storage* each : {&stream->ciphertext, &stream->seals, &stream->table})
            layout.cut_short = layout.cut_short || !each->lies_inside(file_size);
    }
    if (layout.has_spare()) consult_spare(file, layout);
    return layout;
}

ContainerLayout with_structure_flaw(ContainerLayout layout) {
    const auto& descriptor = layout.descriptor;
    layout.flaws.push_back(
        {false, structure_part,
         descriptor ? descriptor->first(SectionKind::structure).addresses : Range()});
    return layout;
}

/// For a copy whose datasets another program, such as h5repack, has laid out anew.
std::optional<ContainerLayout> from_moved_parts(const File& file, const ContainerLayout& parsed) {
    const std::vector<MovedPart>& parts = parsed.map.moved;
    if (std::ranges::all_of(parts, is_in_place)) return {};
    for (const Storage* storage : {&parts.front().storage, &parts.back().storage}) {
        if (storage->size() < descriptor_bytes) continue;
        Bytes bytes(descriptor_bytes);
        read_what_is_there(file, *storage, storage->size() - descriptor_bytes, bytes);
        const auto copy = decode_descriptor(bytes, file.path());
        if (!copy) continue;
        ContainerLayout layout = layout_of_main_file(*copy, file.path());
        layout.map.moved = parts;
        layout.file_size = parsed.file_size;
        layout.warnings.emplace_back(
            "another program has moved its parts, so only its HDF5 structure can find them; "
            "'repair -o' makes a whole container");
        return with_structure_flaw(std::move(layout));
    }
    return {};
}

bool has_right_structure(const File& file, const FoundDescriptor& found) {
    const StoredSection structure = found.copy.descriptor.first(SectionKind::structure);
    return found.offset == found.copy.label.offset &&
           checksum_of(read_range(file, structure.addresses)) == structure.checksum;
}

/// The spare is of use only if a search would find the last descriptor once the first is lost.
ContainerLayout with_end_checked(const File& file, ContainerLayout layout) {
    if (file.size() <= layout.file_size) return layout;
    const uint64_t last = layout.descriptor.value().copies(SectionKind::descriptor).back();
    if (tail_of(file).first <= last) return layout;
    layout.warnings.emplace_back(
        "so much has been added to its end that the spare could not be found if its start were "
        "lost; 'repair -o' makes a whole container");
    // Like a shifted file, it cannot be mended in place: what was added is not ours to delete.
    layout.map.moved = {{0, Storage::contiguous(0, layout.file_size)}};
    layout.flaws.push_back({true, "descriptor", {last, descriptor_bytes}});
    return layout;
}

/// `parsed` is what HDF5 made of the file, if it was asked and could.
ContainerLayout from_descriptor(const File& file, const FoundDescriptor& found,
                                const std::optional<ContainerLayout>& parsed) {
    ContainerLayout layout = layout_of_main_file(found.copy, file.path());
    if (has_right_structure(file, found)) return with_end_checked(file, std::move(layout));
    if (const uint64_t stated = found.copy.label.offset; found.offset != stated) {
        const uint64_t lost = stated - std::min(stated, found.offset);
        const uint64_t gained = found.offset - std::min(stated, found.offset);
        layout.map.moved = {
            {lost,
             Storage::contiguous(gained, layout.file_size - std::min(lost, layout.file_size))}};
        layout.warnings.push_back("it has " + std::string(lost > 0 ? "lost " : "gained ") +
                                  std::to_string(lost + gained) +
                                  " bytes at its start; 'repair -o' makes a whole container");
    } else if (parsed && agrees_with(*parsed, found.copy.descriptor) &&
               parsed->file_size > layout.file_size) {
        layout.is_annotated = true;
        layout.file_size = parsed->file_size;
        return layout;
    }
    return with_structure_flaw(std::move(layout));
}

/// The first read of a file is the one that waits for it to come from tape.
std::optional<FoundDescriptor> glance_with_patience(const File& file, Reporter& reporter) {
    std::optional<FoundDescriptor> found;
    BackgroundThreads threads;
    std::future<void> done = threads.run([&] { found = glance_for_descriptor(file); });
    if (done.wait_for(std::chrono::duration<double>(slow_read_s)) == std::future_status::timeout)
        note_slow_read(file.path(), reporter);
    done.get();
    return found;
}

}  // namespace

ContainerLayout layout_of_main_file(const DescriptorCopy& copy, const std::string& path) {
    if (copy.label.file.space == Space::main) return layout_of(copy.descriptor);
    throw Error(ErrorKind::usage,
                quote(path) + " is one volume of a set, its " + copy.label.file.name(),
                "give the set's directory");
}

ContainerLayout read_layout(const File& file, Reporter& reporter) {
    if (const auto found = glance_with_patience(file, reporter)) {
        const bool needs_parser =
            found->copy.label.file.space == Space::main && !has_right_structure(file, *found);
        const auto parsed = needs_parser ? try_to_parse(file, reporter) : std::nullopt;
        if (const auto moved = parsed ? from_moved_parts(file, *parsed) : std::nullopt)
            return *moved;
        return from_descriptor(file, *found, parsed);
    }

    ContainerLayout parsed;
    try {
        parsed = parse_structure(file, reporter);
    } catch (const Error& error) {
        if (!is_unreadable(error)) throw;
        if (const auto spared = layout_from_trailer(file))
            return with_older_parts(file, with_structure_flaw(*spared));
        if (const auto found = search_for_descriptor(file))
            return from_descriptor(file, *found, {});
        throw;
    }
    if (parsed.header.version < 3) return with_older_parts(file, parsed);
    if (const auto moved = from_moved_parts(file, parsed)) return *moved;
    if (const auto found = search_for_descriptor(file))
        return from_descriptor(file, *found, parsed);
    throw Error(ErrorKind::damaged,
                quote(file.path()) + (parsed.cut_short ? " was cut short" : " is damaged") +
                    ", and no copy of its descriptor is whole",
                "restore it from another copy");
}

bool agrees_with(const ContainerLayout& parsed, const Descriptor& descriptor) {
    Header header = descriptor.header;
    header.directories = {};
    return parsed.header == header && parsed.mac == descriptor.mac &&
           parsed.file_size >= descriptor.end_of(Space::main) &&
           std::ranges::all_of(parsed.map.moved, is_in_place) &&
           parsed.map.moved.at(0).address == descriptor.copies(SectionKind::descriptor)[0];
}

bool structure_agrees(const File& file, const Descriptor& descriptor) {
    Reporter silent;
    const auto parsed = try_to_parse(file, silent);
    return parsed && agrees_with(*parsed, descriptor);
}

}  // namespace simeck
