#include "jobs/reencrypt.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "jobs/next_holders.hpp"
#include "jobs/read_plan.hpp"

namespace simeck {
namespace {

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
    if (had.parity_volumes > 0 && packaging.has_volumes()) {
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
    keep_stored_order(part);
    if (keeping == Keeping::archive && part.tree.keeping() == Keeping::group)
        reporter.warn(quote(request.input) + " has no owners or attributes for --archive to keep");
    return part;
}

}  // namespace

Reencrypted reencrypt(const Job& job, const ReencryptRequest& request) {
    SharedContainer container(job, request.input, request.keys, OnDamage::stop, ReadFrom::cache,
                              request.signature_check);
    require_tree_for(request.choice, container.header(), request.input);
    NextHolders holders;
    const OnRoot<Subtree> part(job.world, [&] {
        refuse_overwriting_container(request.output.output, request.input);
        Subtree chosen = part_to_copy(request, container, job.reporter);
        holders = choose_holders(request, container.store(), job.reporter);
        if (container.store().layout().packaging().is_signed &&
            !request.output.packaging.is_signed) {
            job.reporter.warn(quote(request.input) + " is signed, and " +
                              quote(request.output.output) + " will not be; --sign signs it anew");
        }
        return chosen;
    });
    const bool is_archive = part.decide(
        job.world, [](const Subtree& own) { return own.tree.keeping() == Keeping::archive; });
    EncryptRequest output =
        with_inherited(request, container.store().layout(), is_archive, job.reporter);
    output.keys = holders.admitted;
    const Summary summary = encrypt(job, output, *container_input(job, output, container, part));
    container.warn_of_detours();
    return {summary, holders.dropped};
}

}  // namespace simeck
