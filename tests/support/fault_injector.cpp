// A library for LD_PRELOAD that makes chosen system calls of simeck-mpi go wrong.
//
// FAULT       rules, separated by ';', each "CALL GLOB WHEN ACTION"
//   CALL      read, write, sync, close, rename, link, remove, reserve, resize, lock or stat; or
//             "change" for all but read, close, lock and stat; or "direct" for a read or a write
//             with O_DIRECT
//   GLOB      a path below the working directory, in which * also matches /
//   WHEN      N for the Nth matching call, or N+ for that one and all after it
//   ACTION    an errno such as EIO; a signal such as KILL, raised before the call; "short" to move
//             half of the bytes; "torn" to do so and die; "sleep MS"; "doom US" to be killed after
//             that long; "bad OFFSET" to fail a transfer over that byte; "run COMMAND" before the
//             call; or "buffer" to ignore O_DIRECT
// FAULT_RANK  the only rank that the rules apply to, or "parser" for the HDF5 parser's process
// FAULT_HOST  the real path of a program that uses the library, which the rules then apply to
// FAULT_FS    a statfs number, in hex, that everything below the working directory claims
// FAULT_STALE if set, statx repeats its first answer about a file unless it is told to ask the
//             server, as an NFS client does
// FAULT_LOG   a file that gets a line per call: rank, function, path and details, between tabs

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <list>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

namespace {

struct Rule {
    std::string call;
    std::string glob;
    std::string when;
    std::string action;
    std::string argument;
    std::atomic<long> seen{0};
};

struct Plan {
    std::list<Rule> rules;
    std::string rank = "0";
    std::string top;
    int log = -1;
    std::map<std::string, int> errors = {{"EIO", EIO},
                                         {"ENOSPC", ENOSPC},
                                         {"EDQUOT", EDQUOT},
                                         {"EINTR", EINTR},
                                         {"EINVAL", EINVAL},
                                         {"ENOSYS", ENOSYS},
                                         {"EACCES", EACCES},
                                         {"EPERM", EPERM},
                                         {"ESTALE", ESTALE},
                                         {"ENODATA", ENODATA},
                                         {"EXDEV", EXDEV},
                                         {"EMLINK", EMLINK},
                                         {"ETIMEDOUT", ETIMEDOUT}};
    std::map<std::string, int> signals = {{"KILL", SIGKILL}, {"TERM", SIGTERM}, {"INT", SIGINT},
                                          {"HUP", SIGHUP},   {"USR1", SIGUSR1}, {"STOP", SIGSTOP},
                                          {"SEGV", SIGSEGV}};
};

// Null in every other program. Never freed, since calls go on after main().
Plan* plan = nullptr;

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::string link_target(const std::string& link) {
    std::array<char, 4096> target{};
    return readlink(link.c_str(), target.data(), target.size() - 1) > 0 ? target.data() : "";
}

void load_plan(bool is_parser) {
    auto* loaded = new Plan;
    for (const char* name : {"PMIX_RANK", "PMI_RANK"}) {
        if (!variable(name).empty()) loaded->rank = variable(name);
    }
    if (is_parser) loaded->rank = "parser";
    loaded->top = link_target("/proc/self/cwd");
    if (const std::string log = variable("FAULT_LOG"); !log.empty()) {
        loaded->log = open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    }
    const std::string chosen = variable("FAULT_RANK");
    const bool applies = chosen.empty() ? !is_parser : chosen == loaded->rank;
    std::istringstream rules(applies ? variable("FAULT") : "");
    for (std::string text; std::getline(rules, text, ';');) {
        Rule& rule = loaded->rules.emplace_back();
        std::istringstream words(text);
        if (!(words >> rule.call >> rule.glob >> rule.when >> rule.action)) std::abort();
        std::getline(words, rule.argument);
    }
    plan = loaded;
}

[[gnu::constructor]] void start() {
    const std::string program = link_target("/proc/self/exe");
    const bool is_parser = program.ends_with("/simeck-parse");
    const char* host = std::getenv("FAULT_HOST");
    if (is_parser || program.ends_with("/simeck-mpi") || program.ends_with("/growing_index") ||
        (host != nullptr && program == host))
        load_plan(is_parser);
}

/// Relative to the working directory, and empty for anything outside it.
std::string path_of(int descriptor, const std::string& name = {}) {
    if (plan == nullptr) return {};
    std::string path = name;
    if (!name.starts_with('/')) {
        path = descriptor == AT_FDCWD ? plan->top
                                      : link_target("/proc/self/fd/" + std::to_string(descriptor));
        if (!name.empty()) path += "/" + name;
    }
    if (path == plan->top) return ".";
    return path.starts_with(plan->top + "/") ? path.substr(plan->top.size() + 1) : "";
}

void record(const std::string& function, const std::string& path, const std::string& details = {}) {
    if (path.empty() || plan->log < 0) return;
    const std::string line = plan->rank + "\t" + function + "\t" + path + "\t" + details + "\n";
    if (write(plan->log, line.data(), line.size()) < 0) std::abort();
}

void die_after(long microseconds) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGKILL;
    const itimerspec delay{{}, {microseconds / 1'000'000, microseconds % 1'000'000 * 1000 + 1}};
    timer_t timer{};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &delay, nullptr);
}

struct Verdict {
    int error = 0;
    bool is_short = false;
    bool is_torn = false;
    bool is_buffered = false;
    off_t bad_offset = -1;
};

void act(const Rule& rule, Verdict& verdict) {
    if (plan->errors.contains(rule.action)) {
        verdict.error = plan->errors.at(rule.action);
    } else if (plan->signals.contains(rule.action)) {
        raise(plan->signals.at(rule.action));
    } else if (rule.action == "short" || rule.action == "torn") {
        verdict.is_short = true;
        verdict.is_torn = rule.action == "torn";
    } else if (rule.action == "bad") {
        verdict.bad_offset = std::stol(rule.argument);
    } else if (rule.action == "buffer") {
        verdict.is_buffered = true;
    } else if (rule.action == "sleep") {
        usleep(1000 * std::stoi(rule.argument));
    } else if (rule.action == "doom") {
        die_after(std::stol(rule.argument));
    } else if (rule.action != "run" || std::system(("FAULT=;" + rule.argument).c_str()) < 0) {
        std::abort();
    }
}

Verdict judge(const std::string& call, const std::string& path, bool is_direct = false) {
    Verdict verdict;
    if (path.empty()) return verdict;
    const bool changes = call != "read" && call != "close" && call != "lock" && call != "stat";
    for (Rule& rule : plan->rules) {
        if (rule.call != call && (rule.call != "change" || !changes) &&
            (rule.call != "direct" || !is_direct))
            continue;
        if (fnmatch(rule.glob.c_str(), path.c_str(), 0) != 0) continue;
        const long number = ++rule.seen;
        const long first = std::stol(rule.when);
        if (number < first || (number > first && !rule.when.ends_with('+'))) continue;
        record("fault", path, rule.action);
        act(rule, verdict);
    }
    return verdict;
}

int fail_with(int error) {
    errno = error;
    return -1;
}

template <class Result, class... Arguments>
Result call_real(const char* function, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, function))(arguments...);
}

/// A call that gives 0 or -1. It is logged once it has succeeded.
template <class... Arguments>
int intercept(const char* call, const char* function, const std::string& path,
              const std::string& details, Arguments... arguments) {
    const Verdict verdict = judge(call, path);
    if (verdict.is_torn) raise(SIGKILL);
    if (verdict.error != 0) return fail_with(verdict.error);
    const int result = call_real<int>(function, arguments...);
    if (result == 0) record(function, path, details);
    return result;
}

/// A read or a write. It is logged first, since a kill may come in the middle of it.
ssize_t transfer(const char* call, const char* function, int descriptor, const void* bytes,
                 size_t size, off_t offset) {
    const std::string path = path_of(descriptor);
    const int flags = fcntl(descriptor, F_GETFL);
    const bool is_direct = (flags & O_DIRECT) != 0;
    const Verdict verdict = judge(call, path, is_direct);
    if (verdict.error != 0) return fail_with(verdict.error);
    if (verdict.is_buffered) fcntl(descriptor, F_SETFL, flags & ~O_DIRECT);
    if (verdict.bad_offset >= offset && verdict.bad_offset < offset + static_cast<off_t>(size)) {
        return fail_with(EIO);
    }
    if (verdict.is_short) size -= size / 2;
    record(call, path,
           std::to_string(offset) + "\t" + std::to_string(size) + (is_direct ? "\tdirect" : ""));
    const auto result = call_real<ssize_t>(function, descriptor, bytes, size, offset);
    if (verdict.is_torn) raise(SIGKILL);
    return result;
}

}  // namespace

// Defines the C symbol NAME without clashing with the C library's own declaration of it.
#define REPLACE(Result, NAME, ...)                      \
    Result replaced_##NAME(__VA_ARGS__) __asm__(#NAME); \
    Result replaced_##NAME(__VA_ARGS__)

REPLACE(ssize_t, pread64, int file, void* bytes, size_t size, off_t offset) {
    return transfer("read", "pread64", file, bytes, size, offset);
}
REPLACE(ssize_t, pread, int file, void* bytes, size_t size, off_t offset) {
    return replaced_pread64(file, bytes, size, offset);
}
REPLACE(ssize_t, pwrite64, int file, const void* bytes, size_t size, off_t offset) {
    return transfer("write", "pwrite64", file, bytes, size, offset);
}
REPLACE(ssize_t, pwrite, int file, const void* bytes, size_t size, off_t offset) {
    return replaced_pwrite64(file, bytes, size, offset);
}
REPLACE(int, fsync, int file) {
    record("began", path_of(file));  // a sync covers only the writes before this
    return intercept("sync", "fsync", path_of(file), {}, file);
}
REPLACE(int, syncfs, int file) {
    record("began", path_of(file));
    return intercept("sync", "syncfs", path_of(file), {}, file);
}
REPLACE(int, flock, int file, int operation) {
    return intercept("lock", "flock", path_of(file), {}, file, operation);
}
REPLACE(int, fallocate64, int file, int mode, off_t offset, off_t size) {
    return intercept("reserve", "fallocate64", path_of(file), {}, file, mode, offset, size);
}
REPLACE(int, ftruncate64, int file, off_t size) {
    return intercept("resize", "ftruncate64", path_of(file), {}, file, size);
}
REPLACE(int, rename, const char* from, const char* to) {
    return intercept("rename", "rename", path_of(AT_FDCWD, from), path_of(AT_FDCWD, to), from, to);
}
REPLACE(int, renameat2, int folder, const char* from, int other, const char* to, unsigned flags) {
    return intercept("rename", "renameat2", path_of(folder, from), path_of(other, to), folder, from,
                     other, to, flags);
}
REPLACE(int, link, const char* from, const char* to) {
    return intercept("link", "link", path_of(AT_FDCWD, from), path_of(AT_FDCWD, to), from, to);
}
REPLACE(int, linkat, int folder, const char* from, int other, const char* to, int flags) {
    return intercept("link", "linkat", path_of(other, to), {}, folder, from, other, to, flags);
}
REPLACE(int, unlink, const char* path) {
    return intercept("remove", "unlink", path_of(AT_FDCWD, path), {}, path);
}
REPLACE(int, rmdir, const char* path) {
    return intercept("remove", "rmdir", path_of(AT_FDCWD, path), {}, path);
}

// As on NFS, it fails only for a file that was open for writing, and closes it all the same.
REPLACE(int, close, int file) {
    const bool writable = plan != nullptr && (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
    const Verdict verdict = judge("close", writable ? path_of(file) : "");
    const int result = call_real<int>("close", file);
    return verdict.error != 0 ? fail_with(verdict.error) : result;
}

REPLACE(int, statfs64, const char* path, struct statfs* facts) {
    const int result = call_real<int>("statfs64", path, facts);
    if (result == 0 && !path_of(AT_FDCWD, path).empty() && !variable("FAULT_FS").empty()) {
        facts->f_type = std::stol(variable("FAULT_FS"), nullptr, 16);
    }
    return result;
}

REPLACE(int, statx, int folder, const char* path, int flags, unsigned mask, struct statx* facts) {
    static std::mutex mutex;
    static auto* const cache = new std::map<uint64_t, struct statx>;
    const int result = call_real<int>("statx", folder, path, flags, mask, facts);
    if (result != 0 || plan == nullptr) return result;
    judge("stat", path_of(folder, path));
    if (variable("FAULT_STALE").empty()) return 0;
    const std::lock_guard lock(mutex);
    struct statx& cached = cache->try_emplace(facts->stx_ino, *facts).first->second;
    if ((flags & AT_STATX_FORCE_SYNC) != 0) cached = *facts;
    *facts = cached;
    return 0;
}
