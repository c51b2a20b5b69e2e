#include "jobs/streams/command_source.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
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
    size_t count = 0;
    while (!ended_ && count < buffer.size()) count += read_some(buffer.subspan(count));
    if (hash_) hash_->add(buffer.first(count));
    return count;
}

/// The pipe's end cannot be waited for: what a failed program left behind may hold it open.
size_t CommandSource::read_some(ByteSpan buffer) {
    throw_if_stopped();
    throw_if_failed();
    pollfd output{.fd = child_.output().descriptor(), .events = POLLIN};
    if (poll(&output, 1, /*milliseconds=*/100) <= 0) return 0;
    const ssize_t count = ::read(output.fd, buffer.data(), buffer.size());
    if (count > 0) return static_cast<size_t>(count);
    if (count < 0 && errno == EINTR) return 0;
    if (count < 0) throw system_error("read", child_.output().path());
    while (!child_.has_ended(0.1)) throw_if_stopped();
    throw_if_failed();
    ended_ = true;
    return 0;
}

void CommandSource::throw_if_failed() {
    if (!child_.has_ended() || child_.failure().empty()) return;
    throw_if_stopped();  // Ctrl-C reaches the program too
    throw Error(ErrorKind::system,
                quote(name_) + " " + child_.failure() + ", so what it printed was not kept",
                "see its own messages, then run the command again");
}

}  // namespace simeck
