#include "container/parser.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "container/hdf5/container_parser.hpp"
#include "container/hdf5/tables.hpp"
#include "core/base/phases.hpp"
#include "core/base/text.hpp"
#include "system/paths.hpp"
#include "system/process.hpp"
#include "system/signals.hpp"

extern char** environ;

namespace simeck {
namespace {

constexpr const char* container_flag = "--internal-parse-container";
constexpr const char* results_flag = "--internal-parse-results";
constexpr unsigned cpu_seconds = 2;
constexpr double wall_seconds = 300;  // a file on tape or a busy server is slow, not damaged

std::string program_name;
bool is_child = false;

void lower_limit(int resource, rlim_t value) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min(value, limit.rlim_max);
    setrlimit(resource, &limit);
}

void parse(Parse what, const std::string& path, WireWriter& wire) {
    try {
        if (what == Parse::container) {
            put(wire, hdf5::parse_container(path));
            return;
        }
        extend_parser_time(20);
        const hdf5::Handle access = hdf5::file_access();
        const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
        put(wire, hdf5::read_results(file));
    } catch (const hdf5::Failure& failure) {
        if (failure.error_number() == EIO) throw system_error("read", path, EIO);
        if (std::string_view(failure.what()).find("signature not found") != std::string::npos) {
            throw Error(ErrorKind::damaged, quote(path) + " is not an HDF5 file",
                        "give a file that simeck-mpi wrote");
        }
        throw Error(ErrorKind::damaged, quote(path) + " is damaged: " + failure.what(),
                    "restore it from another copy");
    }
}

[[noreturn]] void serve(Parse what, const std::string& path) {
    is_child = true;
    forbid_core_dumps();
    lower_limit(RLIMIT_CPU, cpu_seconds);
#ifndef SIMECK_SANITIZED  // ASan maps terabytes of shadow memory
    lower_limit(RLIMIT_AS, GiB);
#endif
    const File out = File::adopt(STDOUT_FILENO, "the parser's pipe");
    out.write(bytes_of("+"));  // tells a crash in HDF5 from a failure to start

    WireWriter answer;
    try {
        answer.put(true);
        parse(what, path, answer);
    } catch (const Error& error) {
        answer.bytes = {0};
        put(answer, error);
    }
    WireWriter length;
    length.put<uint64_t>(answer.bytes.size());
    out.write(length.bytes);
    out.write(answer.bytes);
    _exit(0);
}

/// A forked copy that waits for one request on a socket, and answers on it.
struct Spare {
    pid_t id = 0;
    File socket;
} spare;

[[noreturn]] void wait_as_spare(int socket) {
    dup2(socket, STDOUT_FILENO);
    const int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDERR_FILENO);
    Bytes request(64 * KiB);
    request.resize(File::adopt(socket, "the parser's socket").read(request));
    if (request.empty()) _exit(0);
    serve(static_cast<Parse>(request[0]), std::string(text_of(request).substr(1)));
}

/// The spare if it is still unused. A later fork would copy keys and MPI's state, so any other is
/// spawned.
class Child {
public:
    Child(Parse what, const std::string& path) {
        if (spare.socket.is_open()) {
            id_ = spare.id;
            pipe_ = std::move(spare.socket);
            pipe_.write(bytes_of(static_cast<char>(what) + path));
            shutdown(pipe_.descriptor(), SHUT_WR);
            return;
        }
        std::array<int, 2> ends{};
        if (pipe(ends.data()) != 0) throw system_error("make a pipe to parse", path);
        pipe_ = File::adopt(ends[0], "the parser's pipe");
        const File childs_end = File::adopt(ends[1], "the parser's pipe");

        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_addclose(&actions, ends[0]);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
        // A signal to the whole job must not look like a crash on a damaged file.
        sigset_t blocked = stop_signal_set();
        posix_spawnattr_t attributes;
        posix_spawnattr_init(&attributes);
        posix_spawnattr_setsigmask(&attributes, &blocked);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

        const std::string program = own_executable(program_name);
        const std::array<const char*, 4> arguments = {
            program.c_str(), what == Parse::container ? container_flag : results_flag,
            path.c_str()};
        const int failure = posix_spawnp(&id_, program.c_str(), &actions, &attributes,
                                         const_cast<char**>(arguments.data()), environ);
        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&actions);
        if (failure != 0) throw system_error("start", program, failure);
    }
    ~Child() {
        if (waitpid(id_, nullptr, WNOHANG) != 0) return;
        kill(id_, SIGKILL);
        waitpid(id_, nullptr, 0);
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    /// All that it wrote before it ended or ran out of time.
    [[nodiscard]] Bytes output() const {
        Bytes output;
        std::array<uint8_t, 16 * KiB> piece{};
        for (const Stopwatch waited; waited.seconds() < wall_seconds && output.size() < GiB;) {
            throw_if_stopped();
            pollfd request{.fd = pipe_.descriptor(), .events = POLLIN};
            if (poll(&request, 1, /*milliseconds=*/100) <= 0) continue;
            const ssize_t count = read(pipe_.descriptor(), piece.data(), piece.size());
            if (count <= 0) break;
            output.insert(output.end(), piece.begin(), piece.begin() + count);
        }
        return output;
    }

private:
    pid_t id_ = 0;
    File pipe_;
};

}  // namespace

void serve_parser_if_asked(int argc, char** argv) {
    program_name = argv[0];
    if (argc != 3) return;
    if (std::string_view(argv[1]) == container_flag) serve(Parse::container, argv[2]);
    if (std::string_view(argv[1]) == results_flag) serve(Parse::results, argv[2]);
}

void keep_parser_ready() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return;
    spare.socket = File::adopt(ends[0], "the parser's socket");
    spare.id = fork();
    if (spare.id <= 0) spare.socket = File();
    if (spare.id == 0) {
        try {
            wait_as_spare(ends[1]);
        } catch (const std::exception&) {
            _exit(1);
        }
    }
    close(ends[1]);
}

Bytes parse_in_child(Parse what, const File& file) {
    const std::string& path = file.path();
    // A name such as /dev/fd/3 would mean something else to the child.
    const bool names_descriptor = path.starts_with("/dev/fd/") || path.starts_with("/proc/self/");
    const Bytes output =
        Child(what, names_descriptor ? real_path(path).value_or(path) : path).output();
    if (output.empty()) {
        throw Error(ErrorKind::system, "cannot start the process that parses " + quote(path),
                    "check the limits on memory and processes");
    }
    if (!file.status().is_same_file(status_of(path).value_or(FileStatus{}))) {
        throw Error(ErrorKind::system, quote(path) + " was replaced while it was being opened",
                    "run the command again");
    }
    constexpr size_t head_bytes = 1 + sizeof(uint64_t);
    WireReader wire(ByteView(output).subspan(1));
    if (output.size() <= head_bytes || wire.take<uint64_t>() != output.size() - head_bytes) {
        throw Error(ErrorKind::damaged, quote(path) + " is damaged: HDF5 could not parse it",
                    "restore it from another copy");
    }
    if (!wire.take<bool>()) throw take_error(wire);
    return {output.begin() + head_bytes + 1, output.end()};
}

void extend_parser_time(unsigned seconds) {
    rlimit limit{};
    if (is_child && getrlimit(RLIMIT_CPU, &limit) == 0) {
        lower_limit(RLIMIT_CPU, limit.rlim_cur + seconds);
    }
}

}  // namespace simeck
