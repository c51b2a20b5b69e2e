// Runs the manual's examples as they are printed.

#include "core/base/bytes.hpp"
#include "support/faults.hpp"
#include "support/sandbox.hpp"

namespace {

/// The files that the manual's reader is taken to have.
struct ReadersFolder : Sandbox {
    ReadersFolder() {
        write_random("scan.nii", 3 * simeck::MiB);
        write_random("study/raw/frames", 4 * simeck::MiB);
        write("study/raw/run7.csv", "a,b\n1,2\n");
        write("study/scratch.tmp", "left out");
        write("study/phi/ids.csv", "left out");
        write("notes.txt", "notes");
        write("phrase.txt", "a phrase of words\n");
    }

    Ran follow(const std::string& page) const {
        return ok("\"$SOURCE/tests/support/run-page\" " + page, 300);
    }
};

}  // namespace

TEST_CASE("the README's commands work") {
    const ReadersFolder box;
    box.ok("cp -a study before");
    box.follow("README.md");
    box.ok("diff -r before study");
}

TEST_CASE("the guide's first file comes back") {
    const ReadersFolder box;
    box.follow("docs/guide/first-file.md").says("study/raw/run7.csv");
    box.ok("cmp scan.nii copy.nii; cmp -n 4K -i 1M:0 scan.nii part.nii");
}

TEST_CASE("the guide's archive outlives its original") {
    const ReadersFolder box;
    box.ok("mv k my.key; cp -a study before");
    box.follow("docs/guide/archive.md");
    CHECK(box.run("diff -r before study").out == "Only in before: scratch.tmp\n");
    CHECK(box.read("tables/raw/run7.csv") == "a,b\n1,2\n");
}

TEST_CASE("the guide's leaver keeps only what was shared") {
    const ReadersFolder box;
    box.ok("mv k my.key");
    box.follow("docs/guide/keys.md");
    box.fails(3, "simeck-mpi list study.h5 -k alice");
    box.ok("simeck-mpi list for-alice.h5 -k alice").says("raw/run7.csv").never_says("phi");
    box.ok("simeck-mpi verify study.h5 -k my.key --against study");
    box.ok("simeck-mpi list study.h5 --passphrase-file phrase.txt");
}

TEST_CASE("the guide's damaged archive is mended and salvaged") {
    const ReadersFolder box;
    box.ok("mv k my.key");
    box.follow("docs/guide/recover.md");
    box.ok("cmp study/phi/ids.csv rest/phi/ids.csv");
}

TEST_CASE("the guide's set comes back from tape with a volume lost") {
    const ReadersFolder box;
    box.ok("simeck-mpi keygen --x25519 -o lab");
    box.follow("docs/guide/tape.md");
    box.ok(
        "cmp study/raw/run7.csv part/raw/run7.csv; simeck-mpi verify study.set -k lab --against "
        "study");
}

TEST_CASE("the guide's signature and hashes hold") {
    const ReadersFolder box;
    box.ok("mv k my.key");
    box.follow("docs/guide/signing.md");
    box.ok("diff -r study back; cat SHA256SUMS").says("  raw/run7.csv");
}

TEST_CASE("the guide's study gives a report") {
    const ReadersFolder box;
    box.follow("docs/guide/scaling-study.md 1");
    box.ok("cat report.html").says("Best layout");
}

TEST_CASE("the guide's installation runs") {
    if (is_sanitized) return skip_because("a sanitized build installs nothing");
    const ReadersFolder box;
    box.ok(
        "ln -s \"$BUILD\" build; HOME=$PWD \"$SOURCE/tests/support/run-page\" "
        "docs/guide/install.md");
    CHECK(box.exists(".local/share/simeck-mpi/slurm/job.sbatch"));
}

TEST_CASE("the reference's commands work") {
    const ReadersFolder box;
    box.ok("mv k my.key");
    box.follow("docs/reference/directories.md");
    box.ok("simeck-mpi list both.h5 -k my.key").says("notes.txt").never_says("phi");
    box.follow("docs/reference/commands.md");
    CHECK(box.read("scan.ecb").size() == 3 * simeck::MiB + 16);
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

TEST_CASE("every link in the manual leads to a file, and to a heading in it") {
    const Sandbox box;
    box.write("links.py", R"py(import os, pathlib, re
top = pathlib.Path(os.environ["SOURCE"])
for page in [*top.glob("*.md"), top / "results/README.md", *top.glob("docs/*/*.md")]:
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        found = target.exists()
        if found and anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            found = anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
        print("found" if found else f"{page.name}: no {path}#{anchor}")
)py");
    CHECK(box.ok("$PYTHON links.py | sort -u").out == "found\n");
}
