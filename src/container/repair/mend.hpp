#pragma once

// Mending needs no key. Each byte that it writes has been proved by a checksum or a hash, and goes
// where a wrong one was. So a kill at any step leaves a container no worse.

#include "container/crew.hpp"
#include "container/layout.hpp"

namespace simeck {

/// One copy of a container, as any process can reach it.
struct ContainerPlace {
    std::string path;
    FileMap map;

    auto fields() { return std::tie(path, map); }
};

struct MendPlan {
    ContainerPlace target;
    ContainerLayout layout;
    std::vector<ContainerPlace> others;
    /// For format 2, if the target's HDF5 structure is damaged: which of the others, counted from
    /// 1, has a whole one. It is 0 if none has.
    std::optional<uint64_t> structure_from;
    /// If this is false, it only finds out what it could do.
    bool writes = false;
    /// For the frames of a set's volumes.
    Bytes blank_structure;

    auto fields() {
        return std::tie(target, layout, others, structure_from, writes, blank_structure);
    }
};

struct MendReport {
    /// The addresses that were wrong, and have been or could be put right.
    std::vector<Range> mended;
    /// The volumes whose structure or descriptors were wrong.
    std::vector<FileId> reframed;
    /// The bytes of the data that stay lost.
    std::vector<Range> lost_data;
    /// The other parts that stay lost, such as "key slots".
    std::set<std::string> lost_parts;
    bool took_first_keys = false;

    [[nodiscard]] bool is_whole() const { return lost_data.empty() && lost_parts.empty(); }
};

/// Checks every byte of the target, and puts right what it can. Every member gets the report.
MendReport mend(Crew& crew, const MendPlan& plan, Caching caching, Reporter& reporter);

/// Copies what can be read of a container to files that exist, with each part in its own place.
void copy_container(Crew& crew, const ContainerLayout& layout, const ContainerPlace& from,
                    const ContainerPlace& to, Caching caching, Reporter& reporter);

/// What check_parts() does for format 3, for format 2. Gives the parts that stay lost.
std::set<std::string> mend_older_parts(const MendPlan& plan, const Sources& sources,
                                       const Patch& patch);

}  // namespace simeck
