#include "container/parts.hpp"

#include <algorithm>

#include "container/key_area.hpp"
#include "container/older/spare.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

class PartsChecker {
public:
    explicit PartsChecker(const PartsCheck& check) : check_(check) {}

    PartsReport run() {
        check_keys();
        const std::vector<uint64_t> descriptors = descriptor_.copies(SectionKind::descriptor);
        for (const uint64_t address : descriptors)
            compare("descriptor", address != descriptors[0], address,
                    encode_descriptor(descriptor_, {address}));
        check_whole_sections();
        for (const Stream stream : {Stream::index, Stream::data}) check_table(stream);
        check_hashes();
        for (const Range padding : padding_of(descriptor_)) {
            // A hostile descriptor may claim any length, and unused bytes are not worth that wait.
            if (padding.count <= Descriptor::largest_small_section)
                compare("padding", padding.first >= descriptor_.body_address, padding.first,
                        Bytes(padding.count));
        }
        return std::move(report_);
    }

private:
    [[nodiscard]] bool is_wanted(uint64_t address) const {
        return !check_.keeps_to_main_file || space_of(address) == Space::main;
    }

    /// Notes and patches a copy that is not `right`.
    void compare(const std::string& part, bool is_spare, uint64_t address, ByteView right) {
        if (!is_wanted(address)) return;
        Bytes found(right.size());
        if (!read_what_is_there(stored_, address, found) && text_of(found) == text_of(right))
            return;
        note_flaw(report_.flaws, {is_spare, part, {address, right.size()}});
        if (check_.patch) check_.patch(address, right);
    }

    /// Gives the right bytes of a part that has a copy at each address, or else its best rows.
    Bytes check_copies(const std::string& part, const std::vector<uint64_t>& addresses,
                       uint64_t size, const Proof& proof) {
        throw_if_stopped();
        Bytes bytes(size);
        const Recovery::Found found = recovery_.read(addresses, proof, bytes);
        if (found == Recovery::Found::nowhere) report_.lost.insert(part);
        for (size_t i = found == Recovery::Found::in_first_copy ? 1 : 0; i < addresses.size();
             ++i) {
            const bool is_spare = !first_copy_.holds({addresses[i], size});
            if (found == Recovery::Found::nowhere) {
                note_flaw(report_.flaws, {is_spare, part, {addresses[i], size}});
            } else {
                compare(part, is_spare, addresses[i], bytes);
            }
        }
        return bytes;
    }

    void check_keys() {
        const uint64_t salt = descriptor_.salt();
        const std::vector<Bytes> copies = read_key_copies(stored_, descriptor_);
        std::vector<Bytes> others;
        for (const Readable* source : std::span(check_.sources).subspan(1)) {
            for (Bytes& copy : read_key_copies(*source, descriptor_))
                others.push_back(std::move(copy));
        }
        KeyArea keys(copies, salt, others);
        if (const StoredSection first = descriptor_.first(SectionKind::first_keys);
            first.addresses.count > 0 && (!keys.exists() || keys.lost_cells() > 0)) {
            // A set that has lost every key has only those that it was made with.
            Bytes& oldest = others.emplace_back(first.addresses.count);
            recovery_.read({first.addresses.first}, Proof::by_checksum(first.checksum), oldest);
            report_.took_first_keys = !keys.exists() && KeyArea({oldest}, salt).exists();
            keys = keys.exists() ? KeyArea(copies, salt, others) : KeyArea({oldest}, salt);
            if (report_.took_first_keys) keys.set_rebuilt(true, salt);
        }
        if (!keys.exists() || keys.lost_cells() > 0) report_.lost.insert(keys_part);
        const std::vector<uint64_t> addresses = descriptor_.copies(SectionKind::keys);
        for (size_t i = 0; i < copies.size(); ++i) {
            // Which of two whole copies should count is for a rekey to say.
            if (KeyArea::is_whole(copies[i], salt)) continue;
            if (report_.lost.contains(keys_part)) {
                note_flaw(report_.flaws, {i > 0, keys_part, {addresses[i], copies[i].size()}});
            } else {
                compare(keys_part, i > 0, addresses[i], keys.image(copies[i].size()));
            }
        }
    }

    /// Checks the sections that have a checksum of their own, whether or not this program knows
    /// their kind.
    void check_whole_sections() {
        for (const StoredSection& section : descriptor_.sections) {
            const auto& [kind, addresses, checksum] = section;
            if (checksum == 0 || section != descriptor_.first(kind) ||
                addresses.count > Descriptor::largest_small_section)
                continue;
            std::vector<uint64_t> copies = descriptor_.copies(kind);
            if (kind == SectionKind::structure && layout_.is_annotated)
                copies.erase(copies.begin());
            if (copies.empty() || !is_wanted(copies[0])) continue;
            if (kind == SectionKind::first_keys && check_first_keys(section)) continue;
            check_copies(kind == SectionKind::structure     ? structure_part
                         : kind == SectionKind::format_page ? "description of the format"
                         : kind == SectionKind::first_keys  ? keys_part
                         : kind == SectionKind::signature   ? "signature"
                                                            : "section of a newer release",
                         copies, addresses.count, Proof::by_checksum(checksum));
        }
    }

    /// Until a rekey, a set's catalogue has the same bytes. False if it has not.
    bool check_first_keys(const StoredSection& section) {
        KeyArea keys(read_key_copies(stored_, descriptor_), descriptor_.salt());
        keys.set_rebuilt(false, descriptor_.salt());
        const Bytes now = keys.image(section.addresses.count);
        if (checksum_of(now) != section.checksum) return false;
        compare(keys_part, /*is_spare=*/true, section.addresses.first, now);
        return true;
    }

    void check_table(Stream stream) {
        const Header& header = descriptor_.header;
        const std::string suffix = std::string(" of the ") + name_of(stream);
        check_copies("directory" + suffix, descriptor_.copies(directory_kind(stream)),
                     backed_directory_bytes(recovery_, descriptor_, stream),
                     proof_of_directory(header, stream));
        const PageDirectory& directory = layout_.directory(stream);
        if (!directory.is_whole) report_.lost.insert("directory" + suffix);
        for (size_t place = 0; directory.is_whole && place < directory.pages.size(); ++place) {
            const PageEntry& page = directory.pages[place];
            const Range chunks = chunks_of_page(header, stream, page.number);
            const Bytes rows = check_copies(
                "table" + suffix, descriptor_.copies(table_kind(stream), place * table_page_bytes),
                chunks.count * table_row_bytes, proof_of_page(page));
            // Where a table is lost, a hostile one could make this read for hours.
            if (report_.lost.contains("table" + suffix) && layout_.cut_short) return;
            if (stream == Stream::index) check_index(chunks, rows);
        }
    }

    void check_hashes() {
        const auto signature = Signature::read(recovery_, descriptor_);
        const std::string part = "hashes of the chunks";
        const Range all{0, descriptor_.first(SectionKind::chunk_hashes).addresses.count};
        constexpr uint64_t page_bytes = hash_bytes_for(table_page_bytes);
        for (size_t place = 0; signature && place < signature->pages.size(); ++place) {
            const Range page = all.overlap({place * page_bytes, page_bytes});
            check_copies(part, descriptor_.copies(SectionKind::chunk_hashes, page.first),
                         page.count, signature->proof_of_hashes(place));
            if (report_.lost.contains(part) && layout_.cut_short) return;
        }
    }

    void check_index(Range chunks, ByteView rows) {
        const Header& header = descriptor_.header;
        for (uint64_t number = chunks.first; number < chunks.end(); ++number) {
            const auto record =
                decode_page_row(header, Stream::index, number,
                                rows.subspan((number - chunks.first) * table_row_bytes));
            const Range bytes = header.bytes_of_chunks(Stream::index, {number, 1});
            if (!record) {
                report_.lost.insert("index");
                continue;
            }
            check_copies("index", descriptor_.copies(SectionKind::index, bytes.first), bytes.count,
                         Proof::by_checksum(record->checksum));
        }
    }

    const PartsCheck& check_;
    const ContainerLayout& layout_ = check_.layout;
    const Descriptor& descriptor_ = layout_.descriptor.value();
    const Readable& stored_ = *check_.sources[0];
    const Range first_copy_{0, descriptor_.body_address};
    Recovery recovery_{&descriptor_, check_.sources};
    PartsReport report_;
};

}  // namespace

PartsReport check_parts(const PartsCheck& check) {
    return PartsChecker(check).run();
}

std::vector<Flaw> find_flaws(const StoredFiles& files, const ContainerLayout& layout,
                             bool keeps_to_main_file) {
    if (!layout.descriptor) return find_older_flaws(files, layout);
    std::vector<Flaw> flaws = check_parts({layout, {&files}, {}, keeps_to_main_file}).flaws;
    const auto has = [&](const Flaw& wanted) {
        return std::ranges::any_of(flaws, [&](const Flaw& flaw) {
            return flaw.part == wanted.part && flaw.is_in_spare == wanted.is_in_spare;
        });
    };
    // Opening may have found more, such as a spare whose slots are whole but admit none of the
    // keys.
    for (const Flaw& flaw : layout.flaws) {
        if (!has(flaw)) flaws.push_back(flaw);
    }
    const Flaw disagreement{false, structure_part};
    if (!has(disagreement) && !structure_agrees(files.main_file(), *layout.descriptor))
        flaws.push_back(disagreement);
    return flaws;
}

std::vector<Range> padding_of(const Descriptor& descriptor) {
    std::vector<Range> taken;
    for (const StoredSection& section : descriptor.sections) taken.push_back(section.addresses);
    for (const Space space : {Space::main, Space::data, Space::parity})
        taken.insert(taken.end(), {{start_of(space), 0}, {descriptor.end_of(space), 0}});
    std::ranges::sort(taken, {}, [](Range range) { return std::pair(range.first, range.count); });
    std::vector<Range> padding;
    uint64_t end = 0;
    for (const Range range : taken) {
        if (range.first > end && space_of(range.first) == space_of(end))
            padding.push_back({end, range.first - end});
        end = std::max(end, range.end());
    }

    const ParityPlan& plan = descriptor.parity;
    const Storage parity = descriptor.parity_storage();
    const uint64_t used = plan.rows * plan.cell_bytes();
    for (uint64_t column = 0;
         column < std::min(plan.groups() * plan.parity_columns, VolumePlan::most_volumes);
         ++column) {
        const Range rest{column * plan.parity_column_bytes() + used,
                         plan.parity_column_bytes() - used};
        for (const Extent& extent : parity.part(rest).extents)
            padding.push_back({extent.offset, extent.size});
    }
    return padding;
}

std::array<std::pair<uint64_t, Bytes>, 2> volume_labels(const Descriptor& descriptor, FileId file,
                                                        ByteView structure) {
    const auto at = [&](uint64_t offset) {
        return std::pair(offset,
                         encode_descriptor(descriptor, {offset, file, checksum_of(structure)}));
    };
    return {at(descriptor_bytes), at(descriptor.size_of(file) - descriptor_bytes)};
}

bool has_right_frame(const Readable& volume, const Descriptor& descriptor, FileId file) {
    Bytes front(descriptor.volumes.payload_offset);
    if (read_what_is_there(volume, 0, front)) return false;
    for (const auto& [offset, label] :
         volume_labels(descriptor, file, ByteView(front).first(descriptor_bytes))) {
        if (read_range(volume, {offset, descriptor_bytes}) != label) return false;
    }
    return is_all_zeros(ByteView(front).subspan(2 * descriptor_bytes));
}

}  // namespace simeck
