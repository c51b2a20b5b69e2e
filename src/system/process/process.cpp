#include "system/process/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <thread>

#include "core/base/error.hpp"
#include "system/machine/kernel_files.hpp"

namespace simeck {
namespace {

std::optional<mode_t> first_umask;

std::string process_folder(int process) {
    return "/proc/" + std::to_string(process);
}

/// The parts of one of a process's files.
std::vector<std::string> records_in(int process, const char* name, char separator) {
    std::vector<std::string> records;
    std::ifstream file(process_folder(process) + "/" + name);
    for (std::string record; std::getline(file, record, separator);) records.push_back(record);
    return records;
}

void* pass_gate(void* gate) {
    const std::lock_guard lock(*static_cast<std::mutex*>(gate));
    return nullptr;
}

}  // namespace

void forbid_core_dumps() {
    const rlimit none{0, 0};
    setrlimit(RLIMIT_CORE, &none);
}

void raise_open_file_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 32'768));
    setrlimit(RLIMIT_NOFILE, &limit);
}

void unmask_owner() {
    const mode_t mask = umask(0077);
    umask(mask & 0077);
    if ((mask & 0700) != 0) first_umask = mask;
}

std::optional<mode_t> users_umask() {
    return first_umask;
}

void require_room_for_threads(unsigned count, size_t stack_bytes) {
    const uint64_t before = count_threads(getpid());
    std::vector<pthread_t> started;
    started.reserve(count);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_bytes > 0) pthread_attr_setstacksize(&attributes, stack_bytes);
    std::mutex gate;
    gate.lock();
    for (pthread_t thread{};
         started.size() < count && pthread_create(&thread, &attributes, pass_gate, &gate) == 0;) {
        started.push_back(thread);
    }
    gate.unlock();
    for (const pthread_t thread : started) pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
    if (started.size() < count) {
        throw Error(ErrorKind::system,
                    "cannot start " + std::to_string(count) + " more threads: the limits allow " +
                        std::to_string(started.size()),
                    Cure::more_threads);
    }
    // A joined thread counts against the limits until the kernel has let go of it.
    for (int turn = 0; turn < 1000 && count_threads(getpid()) > before; ++turn) {
        std::this_thread::sleep_for(std::chrono::microseconds(10));
    }
}

bool has_terminal() {
    const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0) close(terminal);
    return terminal >= 0;
}

std::optional<int> ancestor_named(std::initializer_list<std::string_view> names) {
    for (int process = getppid(); process > 0; process = parent_of(process)) {
        const std::string own = program_name_of(process);
        const auto fits = [&](std::string_view name) { return own.starts_with(name); };
        if (std::any_of(names.begin(), names.end(), fits)) return process;
    }
    return {};
}

int parent_of(int process) {
    return static_cast<int>(kernel_number(process_folder(process) + "/status", "PPid"));
}

std::string program_name_of(int process) {
    return kernel_value(process_folder(process) + "/comm");
}

uint64_t count_threads(int process) {
    return kernel_number(process_folder(process) + "/status", "Threads");
}

bool was_started_with(int process, const std::string& variable) {
    return std::ranges::any_of(records_in(process, "environ", '\0'), [&](const auto& entry) {
        return entry.starts_with(variable + "=");
    });
}

bool memory_map_shows(int process, std::string_view text) {
    return std::ranges::any_of(records_in(process, "maps", '\n'),
                               [&](const auto& line) { return line.find(text) != line.npos; });
}

int count_children(int process) {
    int count = 0;
    std::error_code unseen;
    for (const auto& thread :
         std::filesystem::directory_iterator(process_folder(process) + "/task", unseen)) {
        std::ifstream children(thread.path() / "children");
        for (int child = 0; children >> child;) ++count;
    }
    return count;
}

std::vector<std::string> arguments_of(int process) {
    std::vector<std::string> words = records_in(process, "cmdline", '\0');
    if (!words.empty()) words.erase(words.begin());
    return words;
}

}  // namespace simeck
