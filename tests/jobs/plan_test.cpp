#include "jobs/encrypt.hpp"
#include "jobs/read_plan.hpp"
#include "support/scratch.hpp"

using namespace simeck;

namespace {

struct Planning : Scratch {
    Planning() { write("in/a"); }

    EncryptPlan plan(const InputOutline& input) {
        return plan_encryption({alone, warnings, {}, options}, request, input);
    }
    bool refuses(const InputOutline& input) {
        return failure_of([&] { plan(input); }) == ErrorKind::usage;
    }

    World alone;
    Warnings warnings;
    JobOptions options;
    EncryptRequest request{
        .inputs = {path("in/a")}, .output = path("out"), .keys = {shared_key(Secret(32, 1))}};
    const InputOutline file{.paths = {path("in/a")}};
    const InputOutline tree{.paths = {path("in")}, .is_tree = true};
    const InputOutline command{.is_repeatable = false};
    const InputOutline pipe{.is_repeatable = false, .is_verifiable = false};
};

/// The files a, d/b and d/c have 10, 20 and 30 bytes.
Tree three_files() {
    Tree tree;
    tree.add({}, "");
    tree.add({.size = 10, .kind = EntryKind::file}, "a");
    tree.add({}, "d");
    tree.add({.size = 20, .parent = 2, .kind = EntryKind::file}, "b");
    tree.add({.size = 30, .parent = 2, .kind = EntryKind::file}, "c");
    return tree;
}

/// The bytes of the data stream that a request would read.
std::vector<Range> bytes_for(bool is_tree, const PartRequest& request) {
    Reporter silent;
    const Subtree part =
        choose_part({.is_tree = is_tree, .data_bytes = 60},
                    is_tree ? std::optional(three_files()) : std::nullopt, request, silent);
    return part.ranges.chunks(1);
}

}  // namespace

TEST_CASE("a plan says how a job can resume, and writes nothing") {
    Planning job;
    job.request.compression = 3;
    const EncryptPlan plan = job.plan(job.tree);
    CHECK((plan.header.is_tree && plan.header.is_compressed && plan.engine));
    CHECK(plan.resuming == Resuming::with_holders_keys);
    CHECK(job.plan(job.pipe).resuming == Resuming::never);

    job.request.keys = {x25519_recipient(x25519_public_key(Secret(32, 1)))};
    CHECK(job.plan(job.file).resuming == Resuming::never);
    job.options.resume = true;
    CHECK(job.plan(job.file).resuming == Resuming::with_job_key);
    CHECK(File(job.path(), O_RDONLY).names() == std::vector<std::string>{"in"});
}

TEST_CASE("a plan refuses options that do not fit the input or the output") {
    Planning job;
    SECTION("reading twice") {
        job.request.verify = true;
        CHECK((job.refuses(job.pipe) && !job.refuses(job.command)));
        job.options.resume = true;
        CHECK((job.refuses(job.command) && !job.refuses(job.file)));
    }
    SECTION("patterns") {
        job.request.selection.excludes = {{"*.tmp"}};
        CHECK((job.refuses(job.file) && !job.refuses(job.tree)));
    }
    SECTION("the output") {
        for (const std::string& output : {job.path("in/a"), std::string("-")}) {
            job.request.output = output;
            CHECK(job.refuses(job.file));
        }
    }
    SECTION("a flag that can do nothing") {
        job.request.selection.on_failure = OnFailure::leave_out;
        CHECK((!job.refuses(job.tree) && job.warnings.text.empty()));
        CHECK((!job.refuses(job.file) && job.warnings.say("--keep-going")));
    }
}

TEST_CASE("a read plan takes just the bytes that were asked for") {
    using Ranges = std::vector<Range>;
    CHECK(bytes_for(false, {}) == Ranges{{0, 60}});
    CHECK(bytes_for(false, {.range = Range{5, 55}}) == Ranges{{5, 55}});
    CHECK(bytes_for(true, {.choice = {.only = {"d"}}}) == Ranges{{10, 50}});
    CHECK(bytes_for(true, {.choice = {.excludes = {{"b"}}}}) == Ranges{{0, 10}, {30, 30}});
    CHECK(bytes_for(true, {"c", {.only = {"d/c"}}, Range{1, 2}, true}) == Ranges{{31, 2}});

    const std::vector<std::pair<bool, PartRequest>> impossible = {
        {false, {.range = Range{5, 56}}},
        {false, {.choice = {.only = {"a"}}}},
        {true, {.range = Range{0, 1}}},
        {true, {.goes_to_pipe = true}},
        {true, {.choice = {.only = {"d"}}, .goes_to_pipe = true}},
        {true, {"c", {.only = {"a"}}, Range{0, 11}, true}}};
    for (const auto& each : impossible)
        CHECK(failure_of([&] { bytes_for(each.first, each.second); }) == ErrorKind::usage);
}
