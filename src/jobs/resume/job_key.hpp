#pragma once

#include <string>
#include <vector>

#include "core/keys/key.hpp"

namespace simeck {

/// A temporary key, with which a job that has only public keys can reopen its own unfinished work.
/// Its slot is only ever in the resume record, so it opens no container.
class JobKey {
public:
    /// The key of the job on this output, in SIMECK_JOB_KEYS. It makes nothing yet.
    explicit JobKey(const std::string& output);

    /// Throws a usage error if it would lie inside one of these paths.
    void require_outside(const std::vector<std::string>& inputs) const;
    /// Throws if it is not there.
    [[nodiscard]] Credential load() const;
    /// Makes and syncs a new key, in place of any other.
    [[nodiscard]] Credential make() const;
    void remove() const;

private:
    std::string path_;
};

}  // namespace simeck
