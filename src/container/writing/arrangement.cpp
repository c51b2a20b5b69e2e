#include "container/writing/arrangement.hpp"

#include <bit>

#include "container/signature.hpp"

namespace simeck {
namespace {

/// Lays sections out one after another.
class Arranger {
public:
    explicit Arranger(const PartSizes& sizes) : sizes_(sizes) {}

    void add_front() {
        add(SectionKind::structure, sizes_.structure);
        begin_area("descriptor");
        add(SectionKind::descriptor, descriptor_bytes);
        begin_area("keys");
        add(SectionKind::keys, sizes_.keys);
        begin_area("format");
        add_format_page();
        begin_area("tables");
        add_tables();
    }

    void add_body(Range chunks) {
        next = result.descriptor.body_address = chunks.first;
        begin_area("data");
        add(SectionKind::chunks, chunks.count);
        align();
        begin_area("spare");
        add(SectionKind::structure, sizes_.structure);
        if (sizes_.packaging.has_volumes()) add(SectionKind::first_keys, sizes_.keys);
        add_format_page();
        add_tables();
    }

    /// The third copy of the keys lies where a reader that has lost both ends can guess.
    void add_parity_in_file(uint64_t bytes) {
        const uint64_t before = round_up(next, std::bit_floor(bytes / 2)) - next;
        begin_area("parity");
        add(SectionKind::parity, before);
        begin_area("middle");
        add(SectionKind::descriptor, descriptor_bytes);
        add(SectionKind::keys, sizes_.keys);
        begin_area("more_parity");
        add(SectionKind::parity, bytes - before);
    }

    void add_end() {
        begin_area("end");
        add(SectionKind::keys, sizes_.keys);
        add(SectionKind::descriptor, descriptor_bytes);
    }

    void add(SectionKind kind, uint64_t bytes) {
        result.descriptor.sections.push_back({kind, {next, bytes}});
        next += bytes;
    }

    uint64_t next = 0;
    Arrangement result;

private:
    void align() { next = round_up(next, 4 * KiB); }

    void begin_area(const char* name) {
        if (space_of(next) == Space::main) result.areas.push_back({name, next});
    }

    void add_format_page() {
        if (sizes_.packaging.has_format_page) add(SectionKind::format_page, format_page().size());
    }

    void add_tables() {
        const uint64_t index_table = sizes_.header.chunks(Stream::index) * table_row_bytes;
        const auto directory_for = [](uint64_t table) {
            return divide_up(table, table_page_bytes) * page_entry_bytes;
        };
        add(SectionKind::data_directory, directory_for(sizes_.data_table));
        add(SectionKind::index_directory, directory_for(index_table));
        add(SectionKind::index_table, index_table);
        add(SectionKind::index, sizes_.header.index_bytes);
        if (sizes_.packaging.is_signed) {
            add(SectionKind::signature, Signature::bytes_for(sizes_.header, sizes_.data_table));
            add_pages(SectionKind::chunk_hashes, hash_bytes_for(sizes_.data_table));
        }
        add_pages(SectionKind::data_table, sizes_.data_table);
        align();
    }

    /// Several ranks may write these pages, and must not share a page of the file.
    void add_pages(SectionKind kind, uint64_t bytes) {
        if (sizes_.data_table > table_page_bytes) align();
        add(kind, bytes);
    }

    const PartSizes& sizes_;
};

}  // namespace

uint64_t front_bytes(const PartSizes& sizes) {
    Arranger arranger(sizes);
    arranger.add_front();
    return arranger.next;
}

Arrangement arrange(const PartSizes& sizes, Range chunks) {
    Arranger arranger(sizes);
    Descriptor& descriptor = arranger.result.descriptor;
    descriptor.header = sizes.header;
    descriptor.packaging = sizes.packaging;
    descriptor.volumes = plan_volumes(sizes.packaging);
    arranger.add_front();
    const uint64_t front_end = arranger.next;
    arranger.add_body(chunks);
    descriptor.parity =
        plan_parity(sizes.packaging, arranger.next - chunks.first, descriptor.volumes);

    const uint64_t parity = descriptor.parity.bytes();
    if (const VolumePlan& volumes = descriptor.volumes; volumes.exists()) {
        if (std::max(divide_up(descriptor.parity.body_bytes, volumes.data_capacity),
                     divide_up(parity, volumes.parity_capacity)) > VolumePlan::most_volumes)
            throw too_many_volumes_error();
        arranger.next = start_of(Space::parity);
        if (parity > 0) arranger.add(SectionKind::parity, parity);
        arranger.next = front_end;
    } else if (parity > 0) {
        arranger.add_parity_in_file(parity);
    }
    arranger.add_end();
    return std::move(arranger.result);
}

}  // namespace simeck
