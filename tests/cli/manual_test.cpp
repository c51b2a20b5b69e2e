// Runs the manual's examples as they are printed.

#include <sstream>

#include "core/base/bytes.hpp"
#include "support/sandbox.hpp"

namespace {

/// Runs each line of a page's `sh` blocks in turn, and gives how many there were.
int run_examples(const Sandbox& box, const std::string& page) {
    box.write_random("scan.nii", 3 * simeck::MiB);
    box.write("study/raw/run7.csv", "a,b\n1,2\n");
    box.write("study/scratch.tmp", "left out");
    box.write("study/phi/ids.csv", "left out");
    box.write("notes.txt", "notes");
    box.write("phrase.txt", "a phrase\n");
    std::istringstream text(box.ok("cat \"$SOURCE/" + page + "\"").out);
    int count = 0;
    bool in_block = false;
    for (std::string line; std::getline(text, line);) {
        if (line.starts_with("```")) {
            in_block = line == "```sh";
        } else if (in_block && !line.empty() && !line.starts_with("scripts/")) {
            box.ok("mpirun() { command \"$MPIRUN\" \"$@\"; }\n" + line, 300);
            ++count;
        }
    }
    return count;
}

}  // namespace

TEST_CASE("the README's commands work") {
    const Sandbox box;
    CHECK(run_examples(box, "README.md") >= 5);
    box.ok("cmp scan.nii back.nii");
}

TEST_CASE("the usage page's commands work") {
    const Sandbox box;
    box.ok("simeck-mpi keygen -o my.key");
    CHECK(run_examples(box, "docs/usage.md") >= 10);
    box.ok("cmp scan.nii copy.nii; cmp study/raw/run7.csv restored/raw/run7.csv");
}

// The README's other script, scripts/test, is what runs these tests.
TEST_CASE("quickstart takes a file through a round trip") {
    const Sandbox box;
    if (box.run("test \"$BUILD\" -ef \"$SOURCE/build\"").code != 0) {
        return skip_because("quickstart would make a second build");
    }
    box.write_random("my scan", 3 * simeck::MiB);
    box.ok("\"$SOURCE/scripts/quickstart\" 'my scan'", 500)
        .says("3145728 bytes")
        .says("cipher_s")
        .says("same bytes");
}

TEST_CASE("every link in the manual leads to a file") {
    const Sandbox box;
    const Ran ran = box.ok(R"sh(cd "$SOURCE"
        for page in README.md docs/*.md results/README.md; do
            { grep -oP '\]\(\K(?!https?:)[^)#]+' "$page" || true; } | while read -r target; do
                test -e "$(dirname "$page")/$target" && echo found || echo "$page: no $target"
            done
        done | sort -u)sh");
    CHECK(ran.out == "found\n");
}
