#include <set>

#include "core/base/text.hpp"
#include "support/scratch.hpp"
#include "trees/scan.hpp"
#include "trees/subtree.hpp"

using namespace simeck;

namespace {

std::string paths_of(const Tree& tree) {
    std::vector<std::string> paths;
    for (EntryId id = 1; id < tree.size(); ++id) paths.push_back(tree.path(id));
    std::sort(paths.begin(), paths.end());
    return join(paths, " ");
}

struct Study : Scratch {
    Study() {
        for (const char* name : {"a.csv", "cache/x", "phi/ids.csv", "raw/cache/y", "raw/r.bin"})
            write(std::string("study/") + name);
    }

    Tree scan(const Selection& selection) {
        World alone;
        warnings = {};
        return scan_tree({alone, 2}, {path("study")}, selection, warnings).get()->tree;
    }
    std::string without(const std::string& glob) { return paths_of(scan({.excludes = {{glob}}})); }
    std::string listed(const std::string& list, bool recursive) {
        Selection selection{.recursive = recursive};
        selection.read_list(bytes_of(list), path("study"));
        return paths_of(scan(selection));
    }
    std::string chosen(const Choice& choice) {
        return paths_of(choose_subtree(scan({}), choice, warnings).tree);
    }

    Warnings warnings;
};

}  // namespace

TEST_CASE("a pattern takes the same entries from a disk and from a container") {
    Study study;
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"*.csv", "cache cache/x phi raw raw/cache raw/cache/y raw/r.bin"},
        {"cache/", "a.csv phi phi/ids.csv raw raw/r.bin"},
        {"**/cache", "a.csv phi phi/ids.csv raw raw/r.bin"},
        {"./cache", "a.csv phi phi/ids.csv raw raw/cache raw/cache/y raw/r.bin"},
        {"/r?w/*", "a.csv cache cache/x phi phi/ids.csv raw"}};
    for (const auto& [glob, rest] : cases) {
        CAPTURE(glob);
        CHECK(study.without(glob) == rest);
        CHECK(study.chosen({.excludes = {{glob}}}) == rest);
        CHECK(study.warnings.text.empty());
    }
}

TEST_CASE(
    "a pattern may start with the input's path, and is refused if that could be a folder inside") {
    Study study;
    const std::string rest = "a.csv cache cache/x raw raw/cache raw/cache/y raw/r.bin";
    CHECK(study.without("study/phi") == rest);
    CHECK(study.without(study.path("study/phi")) == rest);
    CHECK(study.warnings.text.empty());

    study.write("study/study/phi/inner");
    CHECK_THROWS_WITH(study.without("study/phi"), says("could also mean 'study/phi'"));
    CHECK(study.without("/phi") == rest + " study study/phi study/phi/inner");
    CHECK(study.without("/study/phi") ==
          "a.csv cache cache/x phi phi/ids.csv raw raw/cache raw/cache/y raw/r.bin study");
}

TEST_CASE("a pattern that is also a name as it stands is refused, with the way to write that") {
    Study study;
    for (const char* name : {"scan[1]", "scan1", "spaced ", "caf\xe9"})
        study.write(std::string("study/odd/") + name);
    const auto advice_on = [&](const std::vector<Pattern>& patterns) -> std::string {
        try {
            study.chosen({.includes = patterns});
        } catch (const Error& error) {
            return error.kind() == ErrorKind::usage ? error.advice() : "";
        }
        return "";
    };
    CHECK_THAT(advice_on({{"scan[1]"}}), says("'/odd/scan[[]1]'"));
    CHECK_THAT(advice_on(read_patterns(bytes_of("spaced \n"))), says("'/odd/spaced[ ]'"));
    CHECK(study.chosen({.includes = {{"/odd/scan[[]1]"}, {"/odd/spaced[ ]"}, {"caf\\xe9"}}}) ==
          "odd odd/caf\xe9 odd/scan[1] odd/spaced ");
}

TEST_CASE("a pattern that matches nothing is refused if it has a near miss, and otherwise named") {
    Study study;
    CHECK_THROWS_WITH(study.without("cache/y"),
                      says("'cache/y' matches nothing; did you mean 'raw/cache/y'?"));
    CHECK_THROWS_WITH(study.without("*.CSV"), says("did you mean 'a.csv'?"));
    CHECK_THROWS_WITH(study.chosen({.excludes = {{"study/phi/*"}}}),
                      says("did you mean 'phi/ids.csv'?"));
    std::vector<Pattern> many;
    many.reserve(51);
    for (int i = 0; i < 50; ++i) many.push_back({"absent" + std::to_string(i)});
    many.push_back({"PHI"});
    CHECK_THROWS_WITH(study.scan({.excludes = many}), says("did you mean 'phi'?"));

    for (const std::string glob : {"*.tmp", "logs/*", "logs/*.csv"}) {
        study.without(glob);
        CHECK(study.warnings.say(quote(glob) + " matches nothing"));
    }
    study.scan({.excludes = {{"phi"}, {"phi/ids.csv"}}});
    CHECK(study.warnings.text.empty());
}

TEST_CASE("a file of patterns reads the same however it was saved") {
    Study study;
    using namespace std::string_literals;
    for (const std::string& file :
         {"phi\nraw\n"s, "\xef\xbb\xbfphi\r\n\r\nraw"s, "# why\n phi \nraw\t\n"s, "phi\0raw\0"s,
          "\xff\xfep\0h\0i\0\n\0r\0a\0w\0"s}) {
        CAPTURE(file);
        CHECK(paths_of(study.scan({.excludes = read_patterns(bytes_of(file))})) ==
              "a.csv cache cache/x");
        CHECK(study.warnings.text.empty());
    }
}

TEST_CASE(
    "a listed directory is taken whole, and refused where only some of its content is listed") {
    Study study;
    CHECK_THROWS_WITH(study.listed("raw\nraw/r.bin\n", true), says("ambiguous"));
    CHECK(study.listed("phi\n", true) == "phi phi/ids.csv");
    CHECK(study.warnings.say("--no-recursion"));
    CHECK(study.listed("phi\nphi/ids.csv\nraw/r.bin", true) == "phi phi/ids.csv raw raw/r.bin");
    CHECK(study.warnings.text.empty());
    CHECK(study.listed(".\nphi\nraw\nraw/r.bin\n", false) == "phi raw raw/r.bin");
    CHECK(study.warnings.text.empty());
}

TEST_CASE("paths, includes and excludes narrow each other") {
    Study study;
    CHECK(study.chosen({.includes = {{"*.csv"}}}) == "a.csv phi phi/ids.csv");
    CHECK(study.chosen({.includes = {{"*.csv"}}, .excludes = {{"phi"}}}) == "a.csv");
    CHECK(study.chosen({.only = {"raw"}, .includes = {{"cache"}}}) == "raw raw/cache raw/cache/y");
    CHECK(study.chosen({.only = {"raw"}, .includes = {{"*.csv"}}}).empty());
    CHECK(study.warnings.say("leave nothing of --only 'raw'"));
}

TEST_CASE("every listed path leads back to its own entry") {
    std::mt19937_64 random(14);
    const std::vector<std::string> pieces = {"\\", "x", "ff", "\xff", "\n", "\\xff", "\\x0a", "."};
    std::set<std::string> names;
    while (names.size() < 300) {
        std::string name = "n";
        for (uint64_t left = random() % 4; left > 0; --left)
            name += pieces[random() % pieces.size()];
        names.insert(name);
    }
    Tree tree;
    tree.add({}, "");
    for (const std::string& name : names) tree.add({.kind = EntryKind::file}, name);
    for (EntryId id = 1; id < tree.size(); ++id) {
        CHECK(find_entry(tree, listed_path(tree, id)) == id);
        CHECK(find_entry(tree, tree.path(id)) == id);
    }
}
