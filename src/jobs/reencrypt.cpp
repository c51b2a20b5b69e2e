#include "jobs/reencrypt.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/plaintext.hpp"
#include "jobs/verify.hpp"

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
            return slot.is_named_for(key) ||
                   (key.kind == KeyKind::passphrase && unwrap_file_key(slot, key));
        };
        if (!slot.is_used() || std::any_of(admitted.begin(), admitted.end(), holds_it)) continue;
        dropped.push_back(slot);
        reporter.warn(
            fmt::format("the {} in slot {} opens {}, but was not named and will not open {}",
                        slot.kind == KeyKind::passphrase
                            ? "passphrase"
                            : std::string(slot.kind_name()) + " " + to_hex(slot.id),
                        number, quote(request.input), quote(request.output.output)));
    }
    return dropped;
}

}  // namespace

Reencrypted reencrypt(const Job& job, const ReencryptRequest& request) {
    SharedContainer container(job, request.input, request.keys, OnDamage::stop);
    require_tree_for(request.choice, container);
    const Header& old = container.header();
    StoredInput stored{container, {.ranges = RangeMap({0, old.data_bytes})}};
    const Keeping keeping = request.output.selection.keeping;
    if (const auto whole = old.has_index() ? container.read_tree() : std::nullopt;
        whole && job.is_root()) {
        stored.part = take_subtree(*whole, mark_chosen(*whole, request.choice, job.reporter),
                                   {.keeping = keeping, .omissions = true});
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
    if (keeping == Keeping::archive && stored.part.tree.keeping() == Keeping::group)
        job.reporter.warn(quote(request.input) +
                          " has no owners or attributes for --archive to keep");
    if (old.is_compressed && output.compression == 0 && !request.drops_compression)
        output.compression = default_compression_level;

    Reencrypted result;
    if (job.is_root())
        result.dropped_holders =
            find_dropped_holders(container.reader().layout().slots, request, job.reporter);
    result.summary = encrypt(job, output);
    container.reader().warn_if_spare_was_needed(job.reporter);
    return result;
}

}  // namespace simeck
