#pragma once

#include "container/crew.hpp"
#include "container/writing/builder.hpp"

namespace simeck {

/// What each member of a crew must know to finish a container.
struct FinishSettings {
    /// The container in its work folder, and that folder's claim, as this member reaches them.
    std::string path;
    std::string claim_path;
    Caching caching = Caching::usual;
    bool sync = true;
    Reporter* reporter = nullptr;
};

/// Makes a container whole once its chunks are written and closed. Only the leader has the
/// `builder` and the `rest`, and gets the layout as it reads back. It may be finished again, with
/// another index. A checkpoint stays valid wherever this is stopped.
ContainerLayout finish_container(Crew& crew, const FinishSettings& settings,
                                 ContainerBuilder* builder, const ContainerBuilder::Rest* rest);
/// The same on this thread alone.
ContainerLayout finish_container(const PendingOutput& output, ContainerBuilder& builder,
                                 const ContainerBuilder::Rest& rest, bool sync);

/// Writes all of a volume but its payload, from the main thread. The caller syncs it.
void write_volume_frame(const std::string& path, const Descriptor& descriptor, FileId file,
                        ByteView blank_structure);

}  // namespace simeck
