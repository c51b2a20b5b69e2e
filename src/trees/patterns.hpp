#pragma once

#include <string>
#include <vector>

#include "core/base/wire.hpp"
#include "core/format/tree.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// One glob of --exclude or --include. With a slash it matches a whole path from the top, and
/// otherwise a name at any depth. Its meaning follows from its text, and never from what exists.
struct Pattern {
    /// As the user wrote it.
    std::string glob;
    /// What is matched, if that is not `glob` itself: a line without its stray spaces, or a path
    /// without the input's own at its start.
    std::string meaning;
    /// A line of a file may be a comment.
    bool is_from_file = false;

    auto fields() { return std::tie(glob, meaning, is_from_file); }
    [[nodiscard]] const std::string& meant() const { return meaning.empty() ? glob : meaning; }
};

/// The patterns of a file: one on each line, or NUL-separated.
std::vector<Pattern> read_patterns(ByteView file);

/// What to do about a pattern that matches nothing, where the tree has something like it.
enum class OnNearMiss : uint8_t { refuse, warn };

/// The one matcher, for trees on disk and in containers. A glob with no wildcard costs one lookup,
/// however many there are.
class Matcher {
public:
    /// Twice a pattern's number. It is one more where only a rival reading matched: the text as it
    /// was written, or without its wildcards.
    using Hit = uint32_t;

    explicit Matcher(std::vector<Pattern> patterns);

    /// Whatever matches the entry `name` in the directory at `folder`. Any thread may call it.
    [[nodiscard]] std::vector<Hit> hits_for(const std::string& folder, std::string_view name) const;
    [[nodiscard]] bool matches(const std::string& folder, std::string_view name) const;
    /// Gives the first pattern among an entry's hits, or null, and notes each as used. Throws a
    /// usage error if only a rival reading matches the entry, since the user may have meant that.
    const Pattern* apply(const std::vector<Hit>& hits, const std::string& folder,
                         std::string_view name);

    /// After a pass over `tree`: warns of each pattern that was not used.
    void report_unused(std::string_view option, const Tree& tree, OnNearMiss on_near_miss,
                       Reporter& reporter) const;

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
    std::vector<bool> is_used_;
};

/// The path of the entry `name` in the directory at `folder`, which is "." for the top.
std::string join_path(const std::string& folder, std::string_view name);

}  // namespace simeck
