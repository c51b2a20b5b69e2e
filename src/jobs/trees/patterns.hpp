#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/wire.hpp"
#include "core/format/tree.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// One glob of --exclude or --include. With a slash it matches a whole path from the top, and
/// otherwise a name at any depth.
struct Pattern {
    std::string glob;
    /// What the user may have meant instead: the glob without the input's own path at its start, or
    /// a name as `list` shows it. They count only where `glob` itself matches nothing.
    std::vector<std::string> other_globs;
    bool uses_others = false;
    /// From a file, where it may be a comment, or have stray spaces.
    bool is_from_file = false;
};

/// The patterns of a file: one on each line, or NUL-separated.
std::vector<Pattern> read_patterns(ByteView file);

void put(WireWriter& wire, const std::vector<Pattern>& patterns);
std::vector<Pattern> take_patterns(WireReader& wire);

/// The one matcher, for trees on disk and in containers. A glob with no wildcard costs one lookup,
/// however many there are.
class Matcher {
public:
    /// Twice a pattern's number, and one more where only its other meaning matched.
    using Hit = uint32_t;

    explicit Matcher(std::vector<Pattern> patterns);

    /// Whatever matches the entry `name` in the directory at `folder`. Any thread may call it.
    [[nodiscard]] std::vector<Hit> match(const std::string& folder, std::string_view name) const;
    /// The first pattern among the hits whose meaning in use matched. Null if there is none.
    [[nodiscard]] const Pattern* decide(const std::vector<Hit>& hits) const;
    /// The same, and counts the hits.
    const Pattern* count(const std::vector<Hit>& hits);

    /// After a pass over the entries: turns to the other meaning of each pattern that matched
    /// nothing. True if it did, and the pass must be made again.
    bool reconsider();
    /// Warns of each pattern that matched nothing, with a near miss among `tree`'s entries.
    void warn(std::string_view option, const Tree& tree, Reporter& reporter) const;

private:
    struct Globs {
        std::unordered_multimap<std::string, Hit> literal;
        std::vector<std::pair<std::string, Hit>> wild;

        [[nodiscard]] bool empty() const { return literal.empty() && wild.empty(); }
        void match(const std::string& text, std::vector<Hit>& hits) const;
    };

    void add(const std::string& glob, Hit hit, bool is_literal);
    [[nodiscard]] bool lies_under_a_match(const std::string& glob) const;

    std::vector<Pattern> patterns_;
    Globs names_;
    Globs paths_;
    std::vector<uint64_t> counts_;
};

/// The path of the entry `name` in the directory at `folder`, which is "." for the top.
std::string join_path(const std::string& folder, std::string_view name);

}  // namespace simeck
