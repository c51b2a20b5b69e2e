#pragma once

#include "command.hpp"
#include "trees/selection.hpp"
#include "trees/subtree.hpp"

namespace simeck {

/// --exclude and --exclude-from.
class ExcludeOptions {
public:
    void declare(std::vector<Option>& options);
    /// Rank 0 reads the files. It refuses an `output` that is one of them.
    [[nodiscard]] std::vector<Pattern> load(const Session& session,
                                            const std::string& output = {}) const;

private:
    std::vector<std::string> globs_;
    std::vector<std::string> files_;
};

/// The options that choose entries on disk.
class SelectionOptions {
public:
    void declare(std::vector<Option>& options);
    /// For a scan of `inputs`. Rank 0 reads the files, and refuses an `output` that is one of them.
    [[nodiscard]] Selection load(const Session& session, const std::vector<std::string>& inputs,
                                 const std::string& output = {}) const;

private:
    ExcludeOptions excludes_;
    std::string list_;
    bool no_recursion_ = false;
    bool dereference_ = false;
};

/// --only and --include, which choose entries of a container.
class ChoiceOptions {
public:
    void declare(std::vector<Option>& options);
    [[nodiscard]] Choice load(std::vector<Pattern> excludes = {}) const;

private:
    std::vector<std::string> only_;
    std::vector<std::string> includes_;
};

}  // namespace simeck
