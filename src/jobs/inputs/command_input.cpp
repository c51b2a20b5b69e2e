#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "core/base/text.hpp"
#include "jobs/inputs/stream_input.hpp"
#include "parallel/launch/launcher.hpp"
#include "system/process/child.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

std::vector<std::string> users_environment() {
    std::vector<std::string> variables;
    for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
    if (asked_threads()) variables.push_back("OMP_NUM_THREADS=" + *asked_threads());
    return variables;
}

Child start_program(const std::vector<std::string>& words) {
    // Whoever started us may have ignored SIGCHLD, and the program's exit code would then be lost.
    std::signal(SIGCHLD, SIG_DFL);
    try {
        return {words, Child::Role::user_command, users_environment()};
    } catch (const Error& error) {
        if (error.error_number() != ENOENT) throw;
        throw Error(ErrorKind::system, error.what(),
                    "give a program on the PATH, and each argument as a word of its own; for a "
                    "shell, use: -- sh -c '...'");
    }
}

/// What a program prints. Its end is an error unless the program then exits 0.
class CommandSource : public Source {
public:
    /// If there is a `hash`, it gets all that is read.
    CommandSource(const std::vector<std::string>& words, Sha256* hash)
        : name_(words.at(0)), child_(start_program(words)), hash_(hash) {
        enlarge_pipe(child_.output());
    }

    /// Passes on the signal that stopped the job, and gives the program time to tidy up.
    ~CommandSource() override {
        child_.send(stop_requested() ? stop_signal() : SIGTERM);
        child_.output() = File();
        child_.has_ended(10);
    }

    size_t read(uint64_t /*offset*/, ByteSpan buffer, unsigned /*thread*/) override {
        size_t count = 0;
        while (!ended_ && count < buffer.size()) count += read_some(buffer.subspan(count));
        if (hash_ != nullptr) hash_->add(buffer.first(count));
        return count;
    }

    [[nodiscard]] bool is_ordered() const override { return true; }

private:
    /// The pipe's end cannot be waited for: what a failed program left behind may hold it open.
    size_t read_some(ByteSpan buffer) {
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

    void throw_if_failed() {
        if (!child_.has_ended() || child_.failure().empty()) return;
        throw_if_stopped();  // Ctrl-C reaches the program too
        throw Error(ErrorKind::system,
                    quote(name_) + " " + child_.failure() + ", so what it printed was not kept",
                    "see its own messages, then run the command again");
    }

    DeferredStop deferred_stop_;
    std::string name_;
    Child child_;
    Sha256* hash_;
    bool ended_ = false;
};

struct DigestSink : Sink {
    void write(uint64_t /*offset*/, ByteView bytes, unsigned /*thread*/) override {
        hash.add(bytes);
    }
    [[nodiscard]] bool is_ordered() const override { return true; }

    Sha256 hash;
};

class CommandInput : public StreamInput {
public:
    using StreamInput::StreamInput;

    void open() override {
        if (!read_ahead(program_.emplace(request_.inputs, request_.verify ? &printed_ : nullptr)))
            job_.reporter.warn(quote(request_.inputs[0]) + " printed nothing");
    }

    /// A program cannot be asked twice, so a digest stands for what it printed.
    std::optional<std::string> find_mismatch(SharedContainer& container) override {
        DigestSink stored;
        read_into(&stored, container);
        if (stored.hash.finish() == printed_.finish()) return {};
        return "what the program printed";
    }

private:
    Sha256 printed_;
    std::optional<CommandSource> program_;
};

}  // namespace

std::unique_ptr<Input> command_input(const Job& job, const EncryptRequest& request) {
    return std::make_unique<CommandInput>(job, request, InputOutline{.is_repeatable = false});
}

}  // namespace simeck
