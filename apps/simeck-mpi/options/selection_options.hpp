#pragma once

#include "command.hpp"
#include "jobs/trees/selection.hpp"

namespace simeck {

/// --exclude and --files-from.
class SelectionOptions {
public:
    void declare(std::vector<Option>& options);
    /// On rank 0, for a scan of `top`. It refuses an `output` that is the list.
    [[nodiscard]] Selection load(const Session& session, const std::string& top,
                                 const std::string& output = {}) const;

private:
    std::vector<std::string> excludes_;
    std::string list_;
};

}  // namespace simeck
