#include "trees/restore.hpp"

#include <unistd.h>

#include "support/scratch.hpp"
#include "trees/attributes.hpp"
#include "trees/changes.hpp"
#include "trees/compare.hpp"
#include "trees/tree_streams.hpp"

using namespace simeck;

namespace {

/// A tree with each kind of entry, and its scan.
struct Scanned : Scratch {
    Scanned() {
        write("in/a");
        write("in/d/b", "longer");
        REQUIRE(symlink("../a", path("in/d/soft").c_str()) == 0);
        REQUIRE(link(path("in/a").c_str(), path("in/d/hard").c_str()) == 0);
        REQUIRE(chmod(path("in/d/b").c_str(), 0440) == 0);
        stored = scan("in");
    }

    OnRoot<Scan> scan(const std::string& name) {
        return scan_tree(team, {path(name)}, {}, warnings);
    }

    /// How a directory differs from the first scan, in all but its bytes.
    std::string differences_in(const std::string& name) {
        Comparison result;
        compare_structure(*tree_of(stored), {}, *scan(name).get(), {{path(name)}}, result,
                          warnings);
        std::string text = result.retimed > 0 ? "retimed;" : "";
        for (const Difference& each : result.differences) text += each.kind + " " + each.path + ";";
        return text;
    }

    World alone;
    Team team{alone, 2};
    Warnings warnings;
    OnRoot<Scan> stored;
};

}  // namespace

TEST_CASE("a restored tree compares equal to its scan, but only once it is finished") {
    Scanned tree;
    REQUIRE(mkdir(tree.path("out").c_str(), 0700) == 0);
    TreeFiles files(tree_of(tree.stored), {{tree.path("out")}}, 2);
    CHECK(make_entries(tree.team, files).empty());
    CHECK(tree.differences_in("out").find("differs d/b;") != std::string::npos);
    const std::vector<Range> all = {{0, files.tree().data_bytes()}};
    reopen_entries(tree.team, files, all);
    CHECK(finish_entries(tree.team, files, {.sync = false}, tree.warnings).empty());
    CHECK(tree.differences_in("out").empty());

    REQUIRE(truncate(tree.path("out/a").c_str(), 1) == 0);
    CHECK(failure_of([&] { reopen_entries(tree.team, files, all); }) == ErrorKind::damaged);
    CHECK_NOTHROW(
        reopen_entries(tree.team, files, {files.tree().data_of(*files.tree().find("d/b"))}));
}

TEST_CASE("a small file has its length once any of its bytes has come") {
    Scanned tree;
    tree.write("small/ends-in-zeros", "x" + std::string(9000, '\0'));
    tree.write("small/half", "first half, second half");
    tree.write("small/hole", std::string(5000, '\0'));
    tree.write("small/whole", "all of it");
    const OnRoot<Scan> scan = tree.scan("small");
    const Tree& stored = *tree_of(scan);
    REQUIRE(mkdir(tree.path("out").c_str(), 0700) == 0);
    TreeFiles files(&stored, {{tree.path("out")}}, 2);
    REQUIRE(make_entries(tree.team, files, large_member_bytes).empty());
    CHECK(status_of(tree.path("out/whole"))->size == 0);

    tree.write("claim");
    TreeSink sink(&stored, tree.path("out"), tree.path("claim"), 1, Caching::usual);
    const auto data_of = [&](const char* name) { return stored.data_of(*stored.find(name)); };
    sink.write(data_of("ends-in-zeros").first, bytes_of("x" + std::string(9000, '\0')), 0);
    sink.write(data_of("half").first, bytes_of("first half"), 0);
    sink.write_zeros(data_of("hole"), 0);
    sink.write(data_of("whole").first, bytes_of("all of it"), 0);
    for (const char* name : {"ends-in-zeros", "half", "hole", "whole"})
        CHECK(status_of(tree.path("out/") + name)->size == data_of(name).count);
}

TEST_CASE("a restore never goes through a name that is taken") {
    Scanned tree;
    tree.write("elsewhere/kept");
    tree.write("out/other");
    REQUIRE(symlink("../elsewhere", tree.path("out/d").c_str()) == 0);
    TreeFiles files(tree_of(tree.stored), {{tree.path("out")}}, 2);
    const std::vector<Refusal> refusals = make_entries(tree.team, files);
    REQUIRE(refusals.size() == 1);
    CHECK((files.tree().path(refusals[0].id) == "d" && refusals[0].error_number == EEXIST));
    CHECK(File(tree.path("elsewhere"), O_RDONLY).names() == std::vector<std::string>{"kept"});
}

TEST_CASE("a comparison names each kind of difference") {
    Scanned tree;
    CHECK(tree.differences_in("in").empty());
    std::string expected;
    SECTION("a new name") {
        tree.write("in/d/new");
        expected = "extra d/new;";
    }
    SECTION("a missing name") {
        REQUIRE(unlink(tree.path("in/d/b").c_str()) == 0);
        expected = "missing d/b;";
    }
    SECTION("a mode") {
        REQUIRE(chmod(tree.path("in/d/b").c_str(), 0444) == 0);
        expected = "differs d/b;";
    }
    SECTION("a copy in place of a hard link") {
        REQUIRE(unlink(tree.path("in/d/hard").c_str()) == 0);
        tree.write("in/d/hard");
        expected = "differs d/hard;";
    }
    SECTION("a time") {
        std::filesystem::last_write_time(tree.path("in/d/b"), {});
        expected = "retimed;";
    }
    CHECK(tree.differences_in("in") == expected);
}

TEST_CASE("a second look finds what has appeared or changed since a scan") {
    Scanned tree;
    const TreeRoots roots{{tree.path("in")}};
    CHECK(recheck_tree(tree.team, tree.stored, roots).empty());
    tree.write("in/d/new");
    const EntryId folder = tree_of(tree.stored)->find("d").value();
    CHECK((recheck_tree(tree.team, tree.stored, roots) == std::vector<Newcomer>{{folder, "new"}}));
    tree.write("in/a", "other text");
    CHECK(failure_of([&] { recheck_tree(tree.team, tree.stored, roots); }) ==
          ErrorKind::input_changed);
}

TEST_CASE("newcomers are found in every folder of a tree too large to list at once") {
    Scanned tree;
    tree.team.threads = 1;
    const std::vector<std::string> folders = {"a", "b", "c", "c/last"};
    for (const std::string& folder : folders) {
        tree.write("many/" + folder + "/0");
        const std::string prefix = tree.path("many/" + folder + "/");
        for (int i = 1; i < 9000; ++i)
            REQUIRE(link((prefix + "0").c_str(), (prefix + std::to_string(i)).c_str()) == 0);
    }
    const OnRoot<Scan> scan = tree.scan("many");
    std::vector<Newcomer> made;
    for (const std::string& folder : folders) {
        tree.write("many/" + folder + "/new");
        made.push_back({*tree_of(scan)->find(folder), "new"});
    }
    CHECK((recheck_tree(tree.team, scan, {{tree.path("many")}}) == made));
}
