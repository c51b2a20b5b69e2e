#include "jobs/reencrypt.hpp"

#include "core/base/text.hpp"
#include "jobs/plaintext.hpp"
#include "jobs/verify.hpp"

namespace simeck {
namespace {

/// On rank 0.
Subtree part_to_take(const Tree& whole, const ReencryptRequest& request, bool is_tree,
                     Reporter& reporter) {
    const bool keeps_attributes = request.output.selection.keeps_attributes;
    if (whole.has_attributes() && !keeps_attributes) {
        reporter.warn("the owners, ACLs and extended attributes in " + quote(request.input) +
                      " are not kept without --archive");
    }
    Subtree part = take_subtree(whole, mark_chosen(whole, request.choice, reporter),
                                {.attributes = keeps_attributes, .omissions = true});
    if (!is_tree && !keeps_attributes) part.tree = {};
    return part;
}

}  // namespace

Summary reencrypt(const Job& job, const ReencryptRequest& request) {
    SharedContainer container(job, request.input, request.keys, OnDamage::stop);
    require_tree_for(request.choice, container);
    const Header& old = container.header();
    StoredInput stored{container, {.ranges = RangeMap({0, old.data_bytes})}};
    bool has_attributes = false;
    if (old.has_index()) {
        const Tree whole = container.read_tree().value();
        has_attributes = whole.has_attributes();
        if (job.is_root()) stored.part = part_to_take(whole, request, old.is_tree, job.reporter);
    }

    EncryptRequest output = request.output;
    output.inputs = {request.input};
    output.stored = &stored;
    if (output.chunk_size == 0) output.chunk_size = old.chunk_size;
    if (output.cipher == nullptr) {
        output.cipher = old.cipher->is_weak() ? ciphers().data() : old.cipher;
        if (output.cipher != old.cipher)
            job.reporter.note("the output uses " + std::string(output.cipher->name) + " instead");
    }
    if (output.selection.keeps_attributes && !has_attributes)
        job.reporter.warn(quote(request.input) +
                          " has no owners or attributes for --archive to keep");
    if (old.is_compressed && output.compression == 0)
        job.reporter.note(quote(request.input) +
                          " is compressed, and without --compress the output is not");
    Summary summary = encrypt(job, output);
    container.reader().warn_if_spare_was_needed(job.reporter);
    return summary;
}

}  // namespace simeck
