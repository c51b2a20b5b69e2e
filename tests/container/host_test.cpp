// The public library, inside a program that has its own ideas about its process.

#include <hdf5.h>
#include <mpi.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

#include <simeck/container.hpp>

#include "support/sandbox.hpp"

// MPI keeps memory until the process ends.
extern "C" const char* __asan_default_options() {
    return "detect_leaks=0";
}

using simeck::Container;
using simeck::ContainerWriter;
using simeck::Key;
using Failure = simeck::ContainerError::Kind;

namespace {

const std::string samples = SIMECK_SOURCE_DIR "/tests/data/";

Container open_sample(const std::string& name) {
    return Container::open(samples + name, Key::from_file(samples + "test.key"));
}

std::string text_in(const Container::File& file, uint64_t offset = 0, size_t count = 1 << 20) {
    std::vector<uint8_t> bytes(count);
    bytes.resize(file.read_at(offset, bytes));
    return {bytes.begin(), bytes.end()};
}

/// Whether a file has the samples' bytes from `offset` on.
bool has_sample_bytes(const Container::File& file, uint64_t offset = 0) {
    std::string expected;
    for (uint64_t i = offset; i < 10'000; ++i) expected += static_cast<char>(i % 251);
    return text_in(file, offset, 10'000) == expected;
}

template <class Action>
std::optional<Failure> thrown_by(Action action) {
    try {
        action();
    } catch (const simeck::ContainerError& error) {
        return error.kind();
    }
    return {};
}

std::string process_state() {
    std::string state;
    for (const auto& entry : std::filesystem::directory_iterator("/dev/fd"))
        state += entry.path().string();
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int number = 1; number < 32; ++number) {
        struct sigaction action {};
        sigaction(number, nullptr, &action);
        state += std::to_string(reinterpret_cast<uintptr_t>(action.sa_handler) +
                                sigismember(&blocked, number));
    }
    for (const int resource : {RLIMIT_CORE, RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_CPU}) {
        rlimit limit{};
        getrlimit(resource, &limit);
        state += " " + std::to_string(limit.rlim_cur);
    }
    const mode_t mask = umask(0);
    umask(mask);
    return state + " " + std::to_string(mask);
}

/// A container in memory, whose replies can be made to fall short.
struct InMemory : Container::Source {
    [[nodiscard]] std::string name() const override { return "in memory"; }
    [[nodiscard]] std::optional<uint64_t> size(const std::string& /*volume*/) const override {
        return content.size();
    }
    [[nodiscard]] size_t read_at(const std::string& /*volume*/, uint64_t offset,
                                 std::span<uint8_t> bytes) const override {
        ++requests;
        return content.copy(reinterpret_cast<char*>(bytes.data()), bytes.size() - shortfall,
                            offset);
    }

    std::string content;
    size_t shortfall = 0;
    mutable std::atomic<int> requests{0};
};

}  // namespace

TEST_CASE("the library opens the released samples, with each kind of key") {
    for (const char* name : {"written-v1.h5", "aes-256-gcm.h5", "speck128-256.h5"})
        CHECK(has_sample_bytes(open_sample(name).file()));
    CHECK(open_sample("empty.h5").file().size() == 0);
    const Sandbox box;
    const Key passphrase = Key::from_passphrase(box.ok("cat \"$DATA/test.passphrase\"").out);
    CHECK(has_sample_bytes(Container::open(samples + "passphrase.h5", passphrase).file(), 4000));

    box.ok(
        "echo text >f; simeck-mpi keygen --x25519 -o a; simeck-mpi encrypt f -r a.pub; openssl "
        "pkey -in a -aes256 -passout pass:words -out locked");
    CHECK(text_in(Container::open(box.path("f.h5"), Key::from_file(box.path("locked"), "words"))
                      .file()) == "text\n");
    CHECK(thrown_by([&] {
              return Container::open(box.path("f.h5"), Key::from_file(box.path("a.pub")));
          }) == Failure::usage);
}

TEST_CASE("the library gives a tree's entries and files, and typed errors") {
    const Sandbox box;
    box.write("d/raw/a", "first");
    box.write("d/raw/b", "second");
    box.ok(
        "ln d/raw/b d/raw/c; ln -s raw/a d/link; chmod 640 d/raw/a; touch -d @77.5 d/raw/a; "
        "simeck-mpi encrypt d -k k; simeck-mpi keygen -o other; head -c 9000 "
        "\"$DATA/written-v1.h5\" >cut");
    const Key key = Key::from_file(box.path("k"));
    const auto tree = Container::open(box.path("d.h5"), key);
    REQUIRE(tree.is_tree());
    std::string seen;
    for (const char* folder : {".", "raw"}) {
        for (const auto& entry : tree.list(folder))
            seen += entry.path + ":" + std::to_string(entry.size) + ":" + entry.target + " ";
    }
    CHECK(seen == "link:0:raw/a raw:0: raw/a:5: raw/b:6: raw/c:6:raw/b ");
    const auto a = tree.find("raw/a").value();
    CHECK(std::tuple(a.kind, a.mode, a.mtime_s, a.mtime_ns) ==
          std::tuple(Container::Entry::Kind::file, 0640U, 77L, 500'000'000U));
    CHECK(tree.find("raw/c").value().kind == Container::Entry::Kind::hard_link);
    CHECK(!tree.find("raw/z"));
    CHECK(tree.resolve("raw/../link").path == "raw/a");
    CHECK(thrown_by([&] { return tree.resolve("../link"); }) == Failure::not_found);
    CHECK(text_in(tree.file("raw/a"), 2) == "rst");
    CHECK(text_in(tree.file("raw/a"), 6).empty());
    CHECK(text_in(tree.file("raw/c")) == "second");

    CHECK(thrown_by([&] { return tree.file("raw/z"); }) == Failure::not_found);
    CHECK(thrown_by([&] { return tree.file("link"); }) == Failure::usage);
    box.ok("mkdir p; mkfifo p/pipe; simeck-mpi encrypt p -k k");
    const auto pipes = Container::open(box.path("p.h5"), key);
    CHECK(pipes.find("pipe").value().kind == Container::Entry::Kind::fifo);
    CHECK(thrown_by([&] { return pipes.file("pipe"); }) == Failure::usage);
    CHECK(thrown_by([&] { return tree.file(); }) == Failure::usage);
    CHECK(thrown_by([&] { return Container::open(box.path("none"), key); }) == Failure::system);
    CHECK(thrown_by([&] { return Container::open(box.path("cut"), key); }) == Failure::damaged);
    CHECK(thrown_by([&] {
              return Container::open(box.path("d.h5"), Key::from_file(box.path("other")));
          }) == Failure::no_key);
}

TEST_CASE("the library writes a container that the program restores") {
    const Sandbox box;
    box.write_random("d/step/0001.bin", 5'000'001);
    box.write("d/a", "text");
    box.write("d/step/empty", "");
    box.ok("simeck-mpi keygen --x25519 -o lab");
    const std::string noise = box.read("d/step/0001.bin");
    const simeck::WriteOptions options =
        GENERATE(simeck::WriteOptions{}, simeck::WriteOptions{.compress = true, .parity = 5});

    auto out =
        ContainerWriter::create(box.path("out.h5"), {Key::from_file(box.path("lab.pub"))}, options);
    const auto first = out.file("step/0001.bin");
    first.write(std::vector<uint8_t>(noise.begin(), noise.begin() + 7));
    first.write(std::as_bytes(std::span(noise).subspan(7)));
    out.file("step/empty").write("");
    CHECK(thrown_by([&] { first.write("late"); }) == Failure::usage);
    CHECK(thrown_by([&] { return out.file("step/empty"); }) == Failure::usage);
    CHECK(thrown_by([&] { return out.file("../a"); }) == Failure::usage);
    const auto regretted = out.file("a");
    regretted.write(noise);
    regretted.discard();
    out.file("a").write("text");
    CHECK(!box.exists("out.h5"));
    out.commit();
    CHECK(thrown_by([&] { out.commit(); }) == Failure::usage);
    box.ok("on 2 decrypt out.h5 -k lab -o back; diff -r d back; simeck-mpi verify out.h5 -k lab "
           "--against back")
        .never_says("warning");
}

TEST_CASE("a discarded member leaves none of its bytes in the container") {
    const Sandbox box;
    box.write_random("noise", 9'000'000);
    const std::string noise = box.read("noise");
    const std::string zeros(noise.size(), '\0');
    const bool compress = GENERATE(false, true);
    const auto create = [&](const std::string& name) {
        return ContainerWriter::create(box.path(name), {Key::from_file(box.path("k"))},
                                       {.compress = compress});
    };
    auto out = create("out.h5");
    auto twin = create("twin.h5");
    const auto keep = [&](const std::string& name, std::string_view content) {
        out.file(name).write(content);
        twin.file(name).write(content);
        box.write("kept/" + name, content);
    };
    const auto regret = [&](std::string_view content, int copies_of_zeros = 0) {
        const auto member = out.file("regretted");
        for (int i = 0; i < copies_of_zeros; ++i) member.write(zeros);
        member.write(content);
        member.discard();
    };

    // Members start at the very front, on a chunk's edge, and inside a chunk.
    for (const size_t size : {262'144U, 0U, 7U, 262'137U, 5'000'001U, 600'000U}) {
        for (const size_t regretted : {3U, 262'144U, 8'000'000U})
            regret(std::string_view(noise).substr(size / 8 + 1, regretted));
        const std::string_view content = size == 600'000 ? zeros : noise;
        keep(std::to_string(size), content.substr(size % 1000, size));
    }
    // This one reaches the table's second page.
    regret(noise, compress ? 30 : 0);
    out.commit();
    twin.commit();

    box.ok(
        "simeck-mpi decrypt out.h5 -k k -o back; diff -r kept back; simeck-mpi verify out.h5 "
        "--checksums");
    const auto sizes_of = [&](const std::string& name) {
        return box.ok("simeck-mpi info --json " + name).json("j['bytes'], j['container_bytes']");
    };
    CHECK(sizes_of("out.h5") == sizes_of("twin.h5"));
}

TEST_CASE("without a commit nothing appears, and the host is as it was") {
    const Sandbox box;
    box.write("old.h5", "older");
    const Key key = Key::from_file(box.path("k"));
    const std::string before = process_state();
    CHECK(thrown_by([&] { return ContainerWriter::create(box.path("old.h5"), {key}); }) ==
          Failure::usage);
    CHECK(thrown_by([&] { return ContainerWriter::create(box.path("new.h5"), {}); }) ==
          Failure::usage);
    auto out = ContainerWriter::create(box.path("old.h5"), {key}, {.force = true});
    const auto orphan = out.file();
    orphan.write(std::vector<uint8_t>(9'000'000));
    out = ContainerWriter::create(box.path("new.h5"), {key});
    CHECK(thrown_by([&] { orphan.write("more"); }) == Failure::usage);
    out.discard();
    CHECK(box.listing() == "k old.h5");
    CHECK(box.read("old.h5") == "older");
    CHECK(process_state() == before);
}

TEST_CASE("a source of the host's own is asked for few ranges, and may fall short") {
    const Sandbox box;
    box.write_random("d/a", 3'000'000);
    box.write_random("d/b", 1'000'000, 2);
    box.ok("simeck-mpi encrypt d -k k --chunk-size 4K --parity 5");
    const auto source = std::make_shared<InMemory>();
    source->content = box.read("d.h5");
    const auto container = Container::open(source, Key::from_file(box.path("k")));
    CHECK(text_in(container.file("b")) == box.read("d/b"));
    CHECK(source->requests == 2);

    source->shortfall = 1;
    CHECK(thrown_by([&] { return text_in(container.file("a"), 2'000'000); }) == Failure::system);
    source->shortfall = 0;
    CHECK(text_in(container.file("a"), 0, 3'000'000) == box.read("d/a"));
    CHECK(container.warnings().empty());
}

TEST_CASE("threads read at once, and so do children that are forked meanwhile") {
    const Container::File file = open_sample("simeck64-128.h5").file();
    std::atomic<int> wrong{0};
    std::atomic<bool> done{false};
    std::vector<std::thread> threads(3);
    for (std::thread& thread : threads) {
        thread = std::thread([&] {
            for (uint64_t offset = 0; !done; offset = (offset + 997) % 10'000)
                wrong += has_sample_bytes(file, offset) ? 0 : 1;
        });
    }
#ifndef SIMECK_SANITIZED  // ASan's own allocator does not survive a fork among threads
    for (int turn = 0; turn < 30; ++turn) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(has_sample_bytes(file, turn) ? 0 : 1);
        }
        int status = -1;
        waitpid(child, &status, 0);
        if (status != 0) ++wrong;
    }
#endif
    CHECK(has_sample_bytes(open_sample("aes-256-gcm.h5").file()));
    done = true;
    for (std::thread& thread : threads) thread.join();
    CHECK(wrong == 0);
}

TEST_CASE("the library leaves its host as it was, even one that ignores SIGCHLD") {
    const auto usual = std::signal(SIGCHLD, SIG_IGN);
    const std::string before = process_state();
    CHECK(has_sample_bytes(open_sample("written-v1.h5").file()));
    CHECK(thrown_by([] { return open_sample("blocks.txt"); }) == Failure::damaged);
    CHECK(process_state() == before);
    std::signal(SIGCHLD, usual);
}

TEST_CASE("the library works beside the host's own HDF5 and MPI") {
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "self", 1);
    REQUIRE(MPI_Init(nullptr, nullptr) == MPI_SUCCESS);
    const hid_t own = H5Fopen((samples + "written-v1.h5").c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
    CHECK(has_sample_bytes(open_sample("written-v1.h5").file()));
    const Sandbox box;
    const Key key = Key::from_file(box.path("k"));
    auto out = ContainerWriter::create(box.path("new.h5"), {key});
    out.file().write("text");
    out.commit();
    CHECK(text_in(Container::open(box.path("new.h5"), key).file()) == "text");
    CHECK(H5Lexists(own, "keys", H5P_DEFAULT) > 0);
    CHECK(H5Fclose(own) == 0);
    CHECK(MPI_Finalize() == MPI_SUCCESS);
}

TEST_CASE("a parser that is missing or of another version is named") {
    const Sandbox box;
    const std::string info = "./simeck-mpi info \"$DATA/empty.h5\"";
    box.fails(5, "cp \"$BUILD/simeck-mpi\" .; " + info,
              "libexec/simeck-mpi/simeck-parse' is missing")
        .says("install");
    box.write("libexec/simeck-mpi/simeck-parse", "#!/bin/sh\necho simeck-parse 999\n");
    box.fails(5, "chmod +x libexec/*/*; " + info, "of another version");
}
