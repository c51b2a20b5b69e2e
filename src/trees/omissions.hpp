#pragma once

#include <map>
#include <mutex>

#include "trees/changes.hpp"

namespace simeck {

/// On rank 0: the entries that failed after the scan. The tree stays as it is until they are
/// applied, since the pipeline and the checkpoints read it meanwhile. Any thread may call this.
class Omissions {
public:
    void add(EntryId id, Omission why);
    /// What TreeSource::take_failures() gave.
    void add_failures(ByteView failures, const Tree& tree);

    /// For a checkpoint: the zeros that stand for a failed read must never pass for a file.
    [[nodiscard]] Bytes encode() const;
    void add_encoded(ByteView encoded, const Tree& tree);

    void apply_to(Tree& tree) const;

private:
    mutable std::mutex mutex_;
    std::map<EntryId, Omission> all_;
};

/// A copy of a tree that names the newcomers as left out. Throws if one cannot go on record.
Tree with_newcomers(const Tree& tree, std::vector<Newcomer> newcomers);

}  // namespace simeck
