#include "before_libraries.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

namespace simeck {
namespace {

bool hangup_was_ignored = false;

void note_hangup() {
    struct sigaction action {};
    hangup_was_ignored = sigaction(SIGHUP, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

[[gnu::used, gnu::section(".preinit_array")]] void (*const run_first)() = note_hangup;

char* find_variable(const char* name) {
    const size_t size = std::strlen(name);
    for (char** entry = environ; size > 0 && entry != nullptr && *entry != nullptr; ++entry) {
        if (std::strncmp(*entry, name, size) == 0 && (*entry)[size] == '=')
            return *entry + size + 1;
    }
    return nullptr;
}

}  // namespace

void restore_hangup() {
    std::signal(SIGHUP, hangup_was_ignored ? SIG_IGN : SIG_DFL);
}

}  // namespace simeck

// GCC's idle OpenMP threads spin for milliseconds, and so keep a thread with work off a busy CPU.
// libgomp takes another count only from getenv, in its constructor, and glibc drops a setenv that
// comes earlier. So the program has its own getenv, which supplies a default.
extern "C" char* getenv(const char* name) noexcept {
    static char few_spins[] = "1000";  // NOLINT(*-avoid-c-arrays)
    char* value = simeck::find_variable(name);
    const bool takes_default = value == nullptr && std::strcmp(name, "GOMP_SPINCOUNT") == 0 &&
                               simeck::find_variable("OMP_WAIT_POLICY") == nullptr;
    return takes_default ? few_spins : value;
}
