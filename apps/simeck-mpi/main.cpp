#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "before_libraries.hpp"
#include "command_line.hpp"
#include "console.hpp"
#include "options/key_options.hpp"
#include "parallel/launch/launcher.hpp"
#include "system/process/process.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

void prepare_process() {
    // With a standard stream closed, the next file opened would take its place and its messages.
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
        const int wrong_way = descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY;
        if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", wrong_way);
    }
    // These become ordinary write errors, so that the job can clean up.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    forbid_core_dumps();  // a core would hold keys and plaintext
    unmask_owner();
    hold_stop_signals();
}

void dispatch(Session& session, const Invocation& invocation) {
    if (session.world.is_root()) set_stop_notice("simeck-mpi: stopping on a signal\n");
    restore_hangup();
    release_stop_signals(invocation.description.stops_on_signal
                             ? std::optional(exit_code_of(stopped_error()))
                             : std::nullopt);
    require_one_job(session, invocation);
    if (invocation.command == nullptr) {
        session.console.print(invocation.text);
    } else if (session.world.is_root() || invocation.description.ranks == Ranks::all) {
        invocation.command->run(session);
    }
    session.console.flush();
}

/// Where the ranks cannot agree on an error, each speaks, since the launcher may kill any first.
int fail_unjoined(const Error& error) {
    Console(true).fail(error);
    return exit_code_of(error);
}

int run(const std::vector<std::string>& arguments) {
    ConsoleFlags flags;
    Invocation invocation;
    std::optional<Error> misuse;
    try {
        invocation = parse_command_line(arguments, flags);
    } catch (const Error& error) {
        misuse = error;  // It is thrown once MPI has started, so that every rank learns of it.
    }
    try {
        // This outranks any other fault, whose message might quote the secret.
        for (const std::string& argument : arguments) refuse_typed_secret(argument);
    } catch (const Error& error) {
        misuse = error;
    }
    // A launch can start MPI only once. So printing help does not start it, unless the launch runs
    // other programs, which would wait for this one.
    const Launcher launcher = Launcher::detect();
    const bool stays_alone =
        !misuse && invocation.command == nullptr && !launcher.runs_several_programs;
    World world = stays_alone ? World() : World::start(fail_unjoined);
    Console console(stays_alone ? launcher.rank == 0 : world.is_root());
    console.flags = flags;
    Session session{world, console, arguments};
    try {
        world.run_command([&] {
            if (misuse) throw Error(*misuse);
            dispatch(session, invocation);
        });
        return 0;
    } catch (const Error& error) {
        console.fail(error);
        world.leave_with(exit_code_of(error));
        return exit_code_of(error);
    }
}

}  // namespace
}  // namespace simeck

int main(int argc, char** argv) {
    try {
        simeck::prepare_process();
        return simeck::run({argv, argv + argc});
    } catch (const std::exception&) {
        return simeck::fail_unjoined(simeck::current_error());
    }
}
