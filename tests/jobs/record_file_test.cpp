#include "jobs/resume/record_file.hpp"

#include "support/scratch.hpp"

using namespace simeck;

TEST_CASE("a checkpoint's record opens only for its own job and key") {
    const Scratch scratch;
    const Secret file_key = random_secret(file_key_bytes);
    const std::vector<Credential> keys = {shared_key(random_secret(key_file_bytes))};
    const ResumeRecord saved{.encrypting = true,
                             .header = {.data_bytes = GiB},
                             .fingerprint = {1},
                             .chunks_done = 7,
                             .slots = make_slots(file_key, keys)};
    save_record(scratch.path(), saved, file_key);
    const auto load = [&](const ResumeRecord& now, const std::vector<Credential>& given) {
        return failure_of([&] {
            Secret found;
            const auto loaded = load_record(scratch.path(), {now, given}, found);
            CHECK(loaded.chunks_done == 7);
            CHECK((found == file_key));
        });
    };
    CHECK(!load(saved, keys));
    CHECK(load(saved, {shared_key(random_secret(key_file_bytes))}) == ErrorKind::no_key);

    ResumeRecord other = saved;
    other.fingerprint = {2};
    CHECK(load(other, keys) == ErrorKind::usage);
    other = saved;
    other.header.chunk_size *= 2;
    CHECK(load(other, keys) == ErrorKind::usage);

    save_record(scratch.path(), saved, random_secret(file_key_bytes));
    CHECK(load(saved, keys) == ErrorKind::damaged);
    scratch.write("resume", "");
    CHECK(load(saved, keys) == ErrorKind::damaged);
}

TEST_CASE("only an older release's record is outdated") {
    const Scratch scratch;
    save_record(scratch.path(), {}, random_secret(file_key_bytes));
    CHECK(!has_outdated_record(scratch.path()));
    for (const std::string start :
         {"simeck-resume/1\n", "simeck-resume/2\n", "simeck-resume/9\n", ""}) {
        scratch.write("resume", start);
        CHECK(has_outdated_record(scratch.path()) ==
              (start.ends_with("1\n") || start.ends_with("2\n")));
    }
}
