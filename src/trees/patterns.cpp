#include "trees/patterns.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "core/base/text.hpp"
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

/// A glob in which each \xNN, as `list` shows a byte, has become that byte.
std::string with_bytes(std::string_view glob) {
    std::string result;
    while (!glob.empty()) {
        const bool is_byte = glob.starts_with("\\x") && unescape(glob.substr(0, 4)).size() == 1;
        const std::string_view part = glob.substr(0, is_byte ? 4 : glob[0] == '\\' ? 2 : 1);
        result += is_byte ? "\\" + unescape(part) : std::string(part);
        glob.remove_prefix(part.size());
    }
    return result;
}

/// A glob that matches just this path.
std::string glob_for(const std::string& path) {
    std::string glob = "/";
    for (const char c : escape(path)) {
        const bool is_special = c == '*' || c == '?' || c == '[' || c == ' ';
        glob += is_special ? std::string{'[', c, ']'} : std::string(1, c);
    }
    return glob;
}

/// Whether a glob with a wildcard in its last name would match at another depth or in other case.
bool nearly_matches(const std::string& glob, const std::string& path) {
    const std::string below = glob.substr(glob.find('/') + 1);
    return fnmatch(("*/" + glob).c_str(), ("/" + path).c_str(), FNM_CASEFOLD) == 0 ||
           (!has_wildcard(below.substr(0, below.find('/'))) &&
            fnmatch(below.c_str(), path.c_str(), 0) == 0);
}

/// For each glob, an entry that it nearly matches or that has its last name, or else 0.
std::vector<EntryId> find_near_misses(const std::vector<std::string>& globs, const Tree& tree) {
    std::unordered_map<std::string, EntryId> namesakes;
    std::vector<std::pair<size_t, std::string>> wild;
    for (size_t i = 0; i < globs.size(); ++i) {
        const std::string last = name_in_folder(globs[i]);
        if (has_wildcard(last)) {
            wild.emplace_back(i, last);
        } else {
            namesakes[to_lower(last)] = 0;
        }
    }
    std::vector<EntryId> near(globs.size());
    for (EntryId id = 1; id < tree.size() && !globs.empty(); ++id) {
        const std::string name(tree.name(id));
        const auto namesake = namesakes.find(to_lower(name));
        if (namesake != namesakes.end() && namesake->second == 0) namesake->second = id;
        for (const auto& [i, last] : wild) {
            if (near[i] == 0 && fnmatch(last.c_str(), name.c_str(), FNM_CASEFOLD) == 0 &&
                nearly_matches(globs[i], tree.path(id))) {
                near[i] = id;
            }
        }
    }
    for (size_t i = 0; i < globs.size(); ++i) {
        const auto namesake = namesakes.find(to_lower(name_in_folder(globs[i])));
        if (namesake != namesakes.end()) near[i] = namesake->second;
    }
    return near;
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
        patterns.push_back({std::string(line), std::string(trimmed), /*is_from_file=*/true});
    }
    return patterns;
}

Matcher::Matcher(std::vector<Pattern> patterns)
    : patterns_(std::move(patterns)), is_used_(patterns_.size()) {
    for (Hit hit = 0; hit < 2 * patterns_.size(); hit += 2) {
        const Pattern& pattern = patterns_[hit / 2];
        add(with_bytes(pattern.meant()), hit, false);
        if (has_wildcard(pattern.meant())) add(pattern.meant(), hit + 1, true);
        if (pattern.glob != pattern.meant()) add(with_bytes(pattern.glob), hit + 1, false);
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

std::vector<Matcher::Hit> Matcher::hits_for(const std::string& folder,
                                            std::string_view name) const {
    std::vector<Hit> hits;
    if (!names_.empty()) names_.match(std::string(name), hits);
    if (!paths_.empty()) paths_.match(join_path(folder, name), hits);
    std::sort(hits.begin(), hits.end());
    hits.erase(std::unique(hits.begin(), hits.end(), [](Hit a, Hit b) { return a / 2 == b / 2; }),
               hits.end());
    return hits;
}

bool Matcher::matches(const std::string& folder, std::string_view name) const {
    const std::vector<Hit> hits = hits_for(folder, name);
    return std::any_of(hits.begin(), hits.end(), [](Hit hit) { return hit % 2 == 0; });
}

const Pattern* Matcher::apply(const std::vector<Hit>& hits, const std::string& folder,
                              std::string_view name) {
    const Pattern* first = nullptr;
    for (const Hit hit : hits) {
        if (hit % 2 != 0) continue;
        is_used_[hit / 2] = true;
        if (first == nullptr) first = &patterns_[hit / 2];
    }
    if (first != nullptr || hits.empty()) return first;
    const Pattern& pattern = patterns_[hits[0] / 2];
    const std::string path = join_path(folder, name);
    throw Error(
        ErrorKind::usage,
        fmt::format(
            "the pattern {} is ambiguous: it is read as the glob {}, but it could also mean {}",
            quote(pattern.glob), quote(pattern.meant()), quote(path)),
        "for that entry write " + shell_word(glob_for(path)) +
            "; otherwise spell out the paths that you mean, each from a leading /");
}

/// Such a pattern had nothing left to match, and is no mistake.
bool Matcher::lies_under_a_match(const std::string& glob) const {
    for (size_t slash = 0; (slash = glob.find('/', slash + 1)) != std::string::npos;) {
        const std::string above = glob.substr(0, slash);
        for (const Hit hit : hits_for(folder_of(above), name_in_folder(above))) {
            if (hit % 2 == 0 && is_used_[hit / 2]) return true;
        }
    }
    return false;
}

void Matcher::report_unused(std::string_view option, const Tree& tree, OnNearMiss on_near_miss,
                            Reporter& reporter) const {
    std::vector<const Pattern*> unused;
    std::vector<std::string> globs;
    for (size_t i = 0; i < patterns_.size(); ++i) {
        const Pattern& pattern = patterns_[i];
        if (is_used_[i] || (pattern.is_from_file && pattern.meant().starts_with('#'))) continue;
        std::string glob = from_the_top(with_bytes(pattern.meant()));
        if (lies_under_a_match(glob)) continue;
        unused.push_back(&pattern);
        globs.push_back(std::move(glob));
    }
    const std::vector<EntryId> near = find_near_misses(globs, tree);
    for (size_t i = 0; i < unused.size(); ++i) {
        const std::string fault =
            fmt::format("{} {} matches nothing{}", option, quote(unused[i]->glob),
                        near[i] != 0 ? "; did you mean " + quote(tree.path(near[i])) + "?" : "");
        if (near[i] != 0 && on_near_miss == OnNearMiss::refuse) {
            throw Error(ErrorKind::usage, fault,
                        "for that entry write " + shell_word(glob_for(tree.path(near[i]))) +
                            ", or else leave the pattern out");
        }
        if (i < most_pattern_warnings) reporter.warn(fault);
    }
    if (unused.size() > most_pattern_warnings) {
        reporter.warn(fmt::format("{} more {} patterns match nothing",
                                  unused.size() - most_pattern_warnings, option));
    }
}

}  // namespace simeck
