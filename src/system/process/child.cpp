#include "system/process/child.hpp"

#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "core/base/phases.hpp"
#include "system/process/process.hpp"
#include "system/process/signals.hpp"

extern char** environ;

namespace simeck {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
    std::vector<char*> pointers;
    pointers.reserve(texts.size() + 1);
    for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace

/// What posix_spawn needs.
class Child::Launch {
public:
    Launch() {
        posix_spawn_file_actions_init(&actions);
        posix_spawnattr_init(&attributes_);
    }
    ~Launch() {
        posix_spawnattr_destroy(&attributes_);
        posix_spawn_file_actions_destroy(&actions);
    }
    Launch(const Launch&) = delete;
    Launch& operator=(const Launch&) = delete;

    pid_t start(const std::vector<std::string>& words, Role role,
                const std::optional<std::vector<std::string>>& environment, int more_flags = 0) {
        const std::vector<char*> arguments = pointers_to(words);
        const std::vector<char*> variables =
            environment ? pointers_to(*environment) : std::vector<char*>();
        sigset_t signals;
        sigemptyset(&signals);
        const sigset_t blocked = role == Role::helper ? stop_signal_set() : signals;
        posix_spawnattr_setsigmask(&attributes_, &blocked);
        sigaddset(&signals, SIGPIPE);
        sigaddset(&signals, SIGXFSZ);
        posix_spawnattr_setsigdefault(&attributes_, &signals);
        posix_spawnattr_setflags(
            &attributes_,
            static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | more_flags));

        // posix_spawn cannot set a umask, so the program inherits it.
        const std::optional<mode_t> mask =
            role == Role::user_command ? users_umask() : std::nullopt;
        const mode_t own_mask = mask ? umask(*mask) : 0;
        pid_t id = 0;
        const int failure =
            posix_spawnp(&id, arguments[0], &actions, &attributes_, arguments.data(),
                         environment ? variables.data() : environ);
        if (mask) umask(own_mask);
        if (failure != 0) throw system_error("start", words[0], failure);
        return id;
    }

    posix_spawn_file_actions_t actions{};

private:
    posix_spawnattr_t attributes_{};
};

Child::Child(const std::vector<std::string>& words, Role role,
             const std::optional<std::vector<std::string>>& environment) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("make a pipe for", words[0]);
    output_ = File::adopt(ends[0], "the output of " + words[0]);
    const File childs_end = File::adopt(ends[1], output_.path());
    Launch launch;
    posix_spawn_file_actions_adddup2(&launch.actions, ends[1], STDOUT_FILENO);
    if (role == Role::helper) {
        posix_spawn_file_actions_addopen(&launch.actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_addopen(&launch.actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    }
    id_ = launch.start(words, role, environment);
}

Child::Child(const std::vector<std::string>& words, std::span<const File> files,
             bool keeps_terminal, const std::optional<std::vector<std::string>>& environment) {
    Launch launch;
    int number = 0;
    for (const File& file : files)
        posix_spawn_file_actions_adddup2(&launch.actions, file.descriptor(), number++);
    id_ = launch.start(words, Role::user_command, environment,
                       keeps_terminal ? 0 : POSIX_SPAWN_SETSID);
}

Child::~Child() {
    send(SIGKILL);
    // The wait is limited, since a read from a dead server can outlast even SIGKILL.
    has_ended(5);
}

bool Child::has_ended(double seconds) {
    for (const Stopwatch waited; !ended_;) {
        int status = 0;
        const pid_t reaped = waitpid(id_, &status, WNOHANG);
        if (reaped == id_) status_ = status;
        ended_ = reaped != 0;
        if (ended_ || waited.seconds() >= seconds) break;
        std::this_thread::sleep_for(std::chrono::duration<double>(50e-6 + waited.seconds() / 20));
    }
    return ended_;
}

void Child::send(int signal) {
    // Once it is reaped, its number may be another process's.
    if (!has_ended()) kill(id_, signal);
}

std::optional<int> Child::exit_code() const {
    if (!status_) return {};
    return WIFSIGNALED(*status_) ? 128 + WTERMSIG(*status_) : WEXITSTATUS(*status_);
}

std::string Child::failure() const {
    if (!status_) return "ended, and its exit code is unknown";
    if (WIFSIGNALED(*status_)) return "was killed by signal " + std::to_string(WTERMSIG(*status_));
    return WEXITSTATUS(*status_) == 0 ? ""
                                      : "exited with code " + std::to_string(WEXITSTATUS(*status_));
}

}  // namespace simeck
