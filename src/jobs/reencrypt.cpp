#include "jobs/reencrypt.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/read_plan.hpp"

namespace simeck {
namespace {

/// Warns of each, before any work.
std::vector<Slot> find_dropped_holders(const SlotTable& slots, const ReencryptRequest& request,
                                       Reporter& reporter) {
    const std::vector<Credential>& admitted = request.output.keys;
    std::vector<Slot> dropped;
    for (size_t number = 0; number < slots.size(); ++number) {
        const Slot& slot = slots[number];
        const auto holds_it = [&](const Credential& key) {
            return key->kind().has_id ? key->is_named_in(slot)
                                      : unwrap_file_key(slot, key).has_value();
        };
        if (!slot.is_used() || std::any_of(admitted.begin(), admitted.end(), holds_it)) continue;
        dropped.push_back(slot);
        reporter.warn(
            fmt::format("the {} in slot {} opens {}, but was not named and will not open {}",
                        name_of(slot), number, quote(request.input), quote(request.output.output)));
    }
    return dropped;
}

/// The request for the new container, with the old one's settings wherever it names none.
EncryptRequest with_inherited(const ReencryptRequest& request, const ContainerLayout& layout,
                              bool is_archive, Reporter& reporter) {
    const Header& old = layout.header;
    EncryptRequest output = request.output;
    if (output.chunk_size == 0) output.chunk_size = old.chunk_size;
    if (output.cipher == nullptr) {
        output.cipher = old.cipher->is_weak() ? ciphers().data() : old.cipher;
        if (output.cipher != old.cipher)
            reporter.note("the output uses " + std::string(output.cipher->name) + " instead");
    }
    if (old.is_compressed && output.compression == 0 && !request.drops_compression)
        output.compression = default_compression_level;

    const Packaging had = layout.packaging();
    Packaging& packaging = output.packaging;
    const bool becomes_archive = is_archive && !layout.descriptor;
    packaging.has_format_page |= had.has_format_page || becomes_archive;
    if (request.names_parity) return output;
    if (had.parity_volumes > 0 && packaging.is_set()) {
        packaging.parity_permille = 0;
        packaging.parity_volumes = had.parity_volumes;
    } else if (had.parity_volumes > 0 || becomes_archive) {
        packaging.parity_permille = Packaging::archive_permille;
    } else {
        packaging.parity_permille = std::max(packaging.parity_permille, had.parity_permille);
    }
    return output;
}

Subtree part_to_copy(const ReencryptRequest& request, SharedContainer& container,
                     Reporter& reporter) {
    const Keeping keeping = request.output.selection.keeping;
    const std::optional<Tree> whole = container.read_index();
    Subtree part = whole ? take_subtree(*whole, mark_chosen(*whole, request.choice, reporter),
                                        {.keeping = keeping, .omissions = true})
                         : Subtree{.ranges = RangeMap({0, container.header().data_bytes})};
    if (keeping == Keeping::archive && part.tree.keeping() == Keeping::group)
        reporter.warn(quote(request.input) + " has no owners or attributes for --archive to keep");
    return part;
}

}  // namespace

Reencrypted reencrypt(const Job& job, const ReencryptRequest& request) {
    SharedContainer container(job, request.input, request.keys, OnDamage::stop);
    require_tree_for(request.choice, container.header(), request.input);
    Reencrypted result;
    const OnRoot<Subtree> part(job.world, [&] {
        refuse_overwriting_container(request.output.output, request.input);
        Subtree chosen = part_to_copy(request, container, job.reporter);
        result.dropped_holders =
            find_dropped_holders(container.store().layout().slots, request, job.reporter);
        return chosen;
    });
    const bool is_archive = part.decide(
        job.world, [](const Subtree& own) { return own.tree.keeping() == Keeping::archive; });
    const EncryptRequest output =
        with_inherited(request, container.store().layout(), is_archive, job.reporter);
    result.summary = encrypt(job, output, *container_input(job, output, container, part));
    container.warn_of_detours();
    return result;
}

}  // namespace simeck
