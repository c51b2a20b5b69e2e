#pragma once

#include <string>
#include <vector>

#include "core/keys/key.hpp"

namespace simeck {

/// A temporary key, with which a job that has only public keys can reopen its own unfinished work.
/// Its slot is only ever in the resume record, so it opens no container.
class JobKey {
public:
    /// The key of the job on this output, in SIMECK_JOB_KEYS. It makes nothing yet. Throws a usage
    /// error if it would lie inside one of the `inputs`.
    JobKey(const std::string& output, const std::vector<std::string>& inputs);

    [[nodiscard]] const std::string& path() const { return path_; }
    /// Throws if it is not there.
    [[nodiscard]] Credential load() const;
    /// A new one, synced, in place of any other.
    [[nodiscard]] Credential make() const;
    void remove() const;

private:
    std::string path_;
};

}  // namespace simeck
