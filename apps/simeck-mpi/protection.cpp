#include "protection.hpp"

#include <fmt/core.h>

#include "core/base/units.hpp"

namespace simeck {
namespace {

uint64_t count_volumes(const ContainerLayout& layout, Space space) {
    if (!layout.has_volumes()) return 0;
    return std::ranges::count(layout.descriptor->all_volumes(), space, &FileId::space);
}

/// The longest run of damaged bytes that the parity always mends. Such a run may touch one column
/// more than it covers.
uint64_t longest_stretch(const ParityPlan& plan) {
    return plan.exists() ? (plan.parity_columns - 1) * plan.column_bytes() : 0;
}

/// How many volumes may be lost, whichever they are.
uint64_t losable_volumes(const ContainerLayout& layout) {
    if (!layout.has_volumes() || !layout.has_parity()) return 0;
    const ParityPlan& plan = layout.descriptor->parity;
    if (layout.packaging().parity_volumes > 0) return plan.parity_columns;
    return plan.parity_columns / divide_up(layout.map.volumes.data_capacity, plan.column_bytes());
}

std::string what_it_survives(const ContainerLayout& layout) {
    if (!layout.has_spare()) return "no damage";
    if (!layout.has_parity())
        return "damage to one copy of its keys, tables and index, and none to its data";
    const ParityPlan& plan = layout.descriptor->parity;
    if (const uint64_t volumes = losable_volumes(layout); volumes > 0)
        return "the loss of any " + count_of(volumes, "volume") + ", and of its catalogue";
    std::string sectors = "any " + count_of(plan.parity_columns, "bad sector") +
                          (plan.rows > 1 ? ", and far more that fall at random" : "");
    if (longest_stretch(plan) == 0) return sectors;
    return fmt::format("one stretch of {} ({:.1f}%) anywhere, or {}{}",
                       format_size(longest_stretch(plan)),
                       100.0 * static_cast<double>(longest_stretch(plan)) /
                           static_cast<double>(layout.stored_bytes()),
                       sectors, layout.has_volumes() ? ", but not the loss of a full volume" : "");
}

}  // namespace

void add_protection(Record& fields, const ContainerLayout& layout) {
    const ParityPlan plan = layout.descriptor ? layout.descriptor->parity : ParityPlan();
    const Packaging packaging = layout.packaging();
    fields.insert(fields.end(), {{"parity_percent", packaging.parity_permille / 10.0},
                                 {"parity_bytes", plan.bytes()},
                                 {"volume_size", packaging.volume_bytes},
                                 {"data_volumes", count_volumes(layout, Space::data)},
                                 {"parity_volumes", count_volumes(layout, Space::parity)},
                                 {"survives", what_it_survives(layout)},
                                 {"survives_stretch_bytes", longest_stretch(plan)},
                                 {"survives_volumes", losable_volumes(layout)},
                                 {"has_format_page", packaging.has_format_page}});
}

std::string protection_lines(const ContainerLayout& layout) {
    std::string lines;
    if (layout.has_volumes()) {
        lines +=
            fmt::format("volumes     {} of data and {} of parity, of {} at most\n",
                        count_volumes(layout, Space::data), count_volumes(layout, Space::parity),
                        format_size(layout.packaging().volume_bytes));
    }
    lines +=
        fmt::format("parity      {}\nsurvives    {}\n",
                    layout.has_parity() ? format_size(layout.descriptor->parity.bytes()) : "none",
                    what_it_survives(layout));
    if (layout.packaging().has_format_page)
        lines += "format      described in its dataset /format\n";
    return lines;
}

std::string FilePlace::text() const {
    return fmt::format("bytes {} to {} of {}", bytes.first, bytes.end() - 1,
                       file.empty() ? "the file" : file);
}

std::vector<FilePlace> places_of(Range addresses, const std::optional<Descriptor>& descriptor) {
    if (!descriptor || !descriptor->volumes.exists() || addresses.count == 0)
        return {{"", addresses}};
    std::vector<FilePlace> places;
    for (const StoredFiles::Piece& piece :
         StoredFiles("", {.volumes = descriptor->volumes}).pieces(addresses))
        places.push_back({piece.file.name(), {piece.offset, piece.addresses.count}});
    return places;
}

}  // namespace simeck
