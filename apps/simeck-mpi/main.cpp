#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "command_line.hpp"
#include "commands.hpp"
#include "failures.hpp"
#include "system/process.hpp"
#include "system/signals.hpp"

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
    hold_stop_signals();
}

void dispatch(Session& session) {
    const auto commands = all_commands();
    const Invocation invocation =
        parse_command_line(commands, session.arguments, session.console.flags);
    if (session.world.is_root()) set_stop_notice("simeck-mpi: stopping on a signal\n");
    release_stop_signals(invocation.description.stops_on_signal
                             ? std::optional(exit_code_of(stopped_error()))
                             : std::nullopt);
    if (invocation.command == nullptr) {
        session.console.print(invocation.text);
    } else if (session.world.is_root() || invocation.description.ranks == Ranks::all) {
        invocation.command->run(session);
    }
    session.console.flush();
}

int run(const std::vector<std::string>& arguments) {
    std::optional<World> world;
    try {
        world.emplace(World::start());
    } catch (const std::exception&) {
        // Every copy speaks, since the launcher may kill any of them first.
        Console(true).fail(current_error());
        return exit_code_of(current_error());
    }
    Console console(world->is_root());
    Session session{*world, console, arguments};
    try {
        world->together([&] { dispatch(session); });
        return 0;
    } catch (const Error& error) {
        console.fail(error);
        world->leave_with(exit_code_of(error));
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
        return 1;
    }
}
