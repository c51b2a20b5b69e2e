#include "container/remote/open_remote.hpp"

#include "container/search.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

/// This covers the descriptor, the usual room for keys, the format's page and a small index.
constexpr uint64_t first_request_bytes = 320 * KiB;

Error no_descriptor_error(const RemoteFiles& remote) {
    const Bytes start = read_range(remote, {0, 16 * KiB});
    const auto has = [&](std::string_view text) {
        return text_of(start).find(text) != std::string_view::npos;
    };
    if (has("\x89HDF") && has(container_format) && has("ciphertext")) {
        return {ErrorKind::usage,
                quote(remote.path()) + " has an older format, which is read only from a local path",
                "download it, or make a copy in the newest format with 'simeck-mpi reencrypt'"};
    }
    return {ErrorKind::damaged,
            quote(remote.path()) + " is not a container, or is too damaged to be read where it is",
            "if it is one, download it and run 'simeck-mpi repair'"};
}

}  // namespace

StoredContainer read_remote_container(const std::shared_ptr<RemoteFiles>& remote) {
    remote->prefetch({}, {0, std::min(first_request_bytes, remote->size())});
    const std::optional<FoundDescriptor> found = glance_for_descriptor(*remote);
    if (!found) throw no_descriptor_error(*remote);
    remote->remember_descriptor(found->offset);
    ContainerLayout layout = layout_of_main_file(found->copy, remote->path());

    const Descriptor& descriptor = found->copy.descriptor;
    const Range first_copy = descriptor.first(SectionKind::descriptor).addresses;
    if (found->offset != first_copy.first)
        layout.flaws.push_back({false, "descriptor", first_copy});
    // The keys, the directories and the index lie side by side, and opening needs them all.
    const uint64_t index_end = descriptor.first(SectionKind::index).addresses.end();
    remote->prefetch({}, {0, std::min(index_end, RemoteFiles::usual_request_bytes)});

    const auto files = std::make_shared<StoredFiles>(remote, layout.map);
    consult_copies({files.get()}, layout, Copies::as_needed);
    return {files, std::move(layout)};
}

}  // namespace simeck
