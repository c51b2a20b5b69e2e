#include "jobs/streams/command_source.hpp"

#include <unistd.h>

#include <csignal>

#include "core/base/text.hpp"
#include "parallel/launch/launcher.hpp"

namespace simeck {
namespace {

std::vector<std::string> first_environment() {
    std::vector<std::string> variables;
    for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
    if (asked_threads()) variables.push_back("OMP_NUM_THREADS=" + *asked_threads());
    return variables;
}

Child start(const std::vector<std::string>& words) {
    // Whoever started us may have ignored it, and the program's exit code would then be lost.
    std::signal(SIGCHLD, SIG_DFL);
    try {
        return {words, Child::Role::users, first_environment()};
    } catch (const Error& error) {
        if (error.error_number() != ENOENT) throw;
        throw Error(ErrorKind::system, error.what(),
                    "give a program on the PATH, and each argument as a word of its own; for a "
                    "shell, use: -- sh -c '...'");
    }
}

}  // namespace

CommandSource::CommandSource(const std::vector<std::string>& words, bool digests)
    : name_(words.at(0)), child_(start(words)) {
    enlarge_pipe(child_.output());
    if (digests) hash_.emplace();
}

CommandSource::~CommandSource() {
    child_.send(stop_requested() ? stop_signal() : SIGTERM);
    child_.output() = File();
    child_.has_ended(10);
}

size_t CommandSource::read(uint64_t /*offset*/, ByteSpan buffer, unsigned /*thread*/) {
    if (ended_) return 0;
    const size_t count = child_.output().read(buffer);
    if (hash_) hash_->add(buffer.first(count));
    if (count == buffer.size()) return count;
    ended_ = true;
    while (!child_.has_ended(0.1)) throw_if_stopped();
    if (child_.failure().empty()) return count;
    throw_if_stopped();  // Ctrl-C reaches the program too
    throw Error(ErrorKind::system,
                quote(name_) + " " + child_.failure() + ", so what it printed was not kept",
                "see its own messages, then run the command again");
}

}  // namespace simeck
