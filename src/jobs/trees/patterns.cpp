#include "jobs/trees/patterns.hpp"

#include <fnmatch.h>
#include <strings.h>

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

constexpr size_t most_pattern_warnings = 20;

bool has_wildcard(std::string_view glob) {
    return glob.find_first_of("*?[\\") != std::string_view::npos;
}

std::string from_the_top(const std::string& glob) {
    return tidy_path(glob).substr(glob.starts_with("./") ? 2 : glob.starts_with('/') ? 1 : 0);
}

/// An entry that the glob would match at another depth or in other case, or else one of its name.
std::optional<EntryId> find_near_miss(const std::string& glob, const Tree& tree) {
    const std::string whole = from_the_top(glob);
    const std::string last = name_in_folder(whole);
    const bool is_wild = has_wildcard(last);
    std::optional<EntryId> namesake;
    for (EntryId id = 1; id < tree.size(); ++id) {
        const std::string_view name = tree.name(id);
        if (is_wild ? fnmatch(last.c_str(), std::string(name).c_str(), FNM_CASEFOLD) != 0
                    : name.size() != last.size() ||
                          strncasecmp(name.data(), last.data(), name.size()) != 0) {
            continue;
        }
        const std::string path = tree.path(id);
        if (fnmatch(("*/" + whole).c_str(), ("/" + path).c_str(), FNM_CASEFOLD) == 0 ||
            fnmatch(whole.substr(whole.find('/') + 1).c_str(), path.c_str(), 0) == 0) {
            return id;
        }
        if (!is_wild && !namesake) namesake = id;
    }
    return namesake;
}

}  // namespace

std::string join_path(const std::string& folder, std::string_view name) {
    return folder == "." ? std::string(name) : std::string(folder).append("/").append(name);
}

std::vector<Pattern> read_patterns(ByteView file) {
    const Secret decoded = decode_text(file);
    const std::string_view text = text_of(decoded);
    const bool is_exact = text.find('\0') != std::string_view::npos;
    std::vector<Pattern> patterns;
    for (const std::string_view line : is_exact ? split(text, '\0') : text_lines(text)) {
        const std::string_view trimmed = is_exact ? line : trim(line);
        if (trimmed.empty()) continue;
        patterns.push_back({.glob = std::string(line), .is_from_file = true});
        if (trimmed != line) patterns.back().other_globs.emplace_back(trimmed);
    }
    return patterns;
}

void put(WireWriter& wire, const std::vector<Pattern>& patterns) {
    wire.put<uint64_t>(patterns.size());
    for (const Pattern& pattern : patterns) {
        wire.put_text(pattern.glob);
        wire.put_texts(pattern.other_globs);
        wire.put(pattern.uses_others);
        wire.put(pattern.is_from_file);
    }
}

std::vector<Pattern> take_patterns(WireReader& wire) {
    std::vector<Pattern> patterns(wire.take<uint64_t>());
    for (Pattern& pattern : patterns)
        pattern = {wire.take_text(), wire.take_texts(), wire.take<bool>(), wire.take<bool>()};
    return patterns;
}

Matcher::Matcher(std::vector<Pattern> patterns)
    : patterns_(std::move(patterns)), counts_(2 * patterns_.size()) {
    for (Hit hit = 0; hit < counts_.size(); hit += 2) {
        const Pattern& pattern = patterns_[hit / 2];
        add(pattern.glob, hit, false);
        if (has_wildcard(pattern.glob)) add(unescape(pattern.glob), hit + 1, true);
        for (const std::string& other : pattern.other_globs) {
            add(other, hit + 1, false);
            if (has_wildcard(other)) add(unescape(other), hit + 1, true);
        }
    }
}

void Matcher::add(const std::string& glob, Hit hit, bool is_literal) {
    const bool is_path = tidy_path(glob).find('/') != std::string::npos;
    Globs& globs = is_path ? paths_ : names_;
    std::string text = is_path ? from_the_top(glob) : tidy_path(glob);
    if (is_literal || !has_wildcard(text)) {
        globs.literal.emplace(std::move(text), hit);
        return;
    }
    globs.wild.emplace_back(text, hit);
    // "**/" may stand for no directory at all. Each form drops one more, from the left.
    for (size_t at = 0; (at = ("/" + text).find("/**/")) != std::string::npos;) {
        globs.wild.emplace_back(text.erase(at, 3), hit);
    }
}

void Matcher::Globs::match(const std::string& text, std::vector<Hit>& hits) const {
    for (auto [found, end] = literal.equal_range(text); found != end; ++found)
        hits.push_back(found->second);
    for (const auto& [glob, hit] : wild) {
        if (fnmatch(glob.c_str(), text.c_str(), 0) == 0) hits.push_back(hit);
    }
}

std::vector<Matcher::Hit> Matcher::match(const std::string& folder, std::string_view name) const {
    std::vector<Hit> hits;
    if (!names_.empty()) names_.match(std::string(name), hits);
    if (!paths_.empty()) paths_.match(join_path(folder, name), hits);
    std::sort(hits.begin(), hits.end());
    hits.erase(std::unique(hits.begin(), hits.end(), [](Hit a, Hit b) { return a / 2 == b / 2; }),
               hits.end());
    return hits;
}

const Pattern* Matcher::decide(const std::vector<Hit>& hits) const {
    for (const Hit hit : hits) {
        if (hit % 2 == 0 || patterns_[hit / 2].uses_others) return &patterns_[hit / 2];
    }
    return nullptr;
}

const Pattern* Matcher::count(const std::vector<Hit>& hits) {
    for (const Hit hit : hits) ++counts_[hit];
    return decide(hits);
}

bool Matcher::reconsider() {
    bool changed = false;
    for (size_t i = 0; i < patterns_.size(); ++i) {
        if (patterns_[i].uses_others || counts_[2 * i] > 0 || counts_[2 * i + 1] == 0) continue;
        changed = patterns_[i].uses_others = true;
    }
    if (changed) std::fill(counts_.begin(), counts_.end(), 0);
    return changed;
}

/// Such a pattern had nothing left to match, and is no mistake.
bool Matcher::lies_under_a_match(const std::string& glob) const {
    const std::string path = from_the_top(glob);
    for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
        const std::string above = path.substr(0, slash);
        for (const Hit hit : match(folder_of(above), name_in_folder(above))) {
            if (counts_[hit] > 0 && decide({hit}) != nullptr) return true;
        }
    }
    return false;
}

void Matcher::warn(std::string_view option, const Tree& tree, Reporter& reporter) const {
    size_t unmatched = 0;
    for (size_t i = 0; i < patterns_.size(); ++i) {
        const Pattern& pattern = patterns_[i];
        const uint64_t others = counts_[2 * i + 1];
        if (others > 0 && !pattern.uses_others) {
            reporter.warn(fmt::format(
                "{} {} is read from the top of the tree, and so does not match {} that {} would",
                option, quote(pattern.glob), count_of(others, "entry", "entries"),
                pattern.other_globs.empty() ? "the same text without wildcards"
                                            : quote(pattern.other_globs[0])));
        }
        const std::string& glob =
            pattern.other_globs.empty() ? pattern.glob : pattern.other_globs[0];
        if (others + counts_[2 * i] > 0 || (pattern.is_from_file && glob.starts_with('#')) ||
            lies_under_a_match(glob) || ++unmatched > most_pattern_warnings) {
            continue;
        }
        const auto near = find_near_miss(glob, tree);
        reporter.warn(fmt::format("{} {} matches nothing{}", option, quote(pattern.glob),
                                  near ? "; did you mean " + quote(tree.path(*near)) + "?" : ""));
    }
    if (unmatched > most_pattern_warnings) {
        reporter.warn(fmt::format("{} more {} patterns match nothing",
                                  unmatched - most_pattern_warnings, option));
    }
}

}  // namespace simeck
