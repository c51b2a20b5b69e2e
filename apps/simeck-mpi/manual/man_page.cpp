#include <map>

#include <fmt/core.h>

#include "command_line.hpp"
#include "core/base/text.hpp"
#include "manual/manual.hpp"
#include "study/machine.hpp"

namespace simeck {
namespace {

constexpr const char* description_section = R"(.PP
A command behaves the same alone, under \fBmpirun\fR and under \fBsrun\fR, and only rank 0 prints.
Every rank must be given the same job, though threads and kernels may differ.
The launcher must belong to the MPI that \fB\-\-version\fR names.
.PP
Sizes take K, M, G and T, which are powers of 1024.
)";

constexpr const char* closing_sections = R"(.SH ENVIRONMENT
.TP
.B OMP_NUM_THREADS
The threads per rank, where \fB\-\-threads\fR is not given.
.TP
.B OMP_THREAD_LIMIT
The most threads per rank, whatever else is asked for.
.TP
.B OMP_WAIT_POLICY
Idle threads sleep, unless this is \fBactive\fR.
.TP
.B SIMECK_MPI_ALONE
If set, each copy that a launcher starts is a job of its own.
.TP
.B SIMECK_RESUME_COMMAND
For a wrapper script: what a stopped job tells its user to run.
.SH FILES
Under the prefix of the installation:
.TP
.I share/doc/simeck\-mpi
The full documentation.
.TP
.I share/simeck\-mpi
SLURM scripts and examples.
.SH SEE ALSO
.BR mpirun (1),
.BR srun (1),
.BR h5dump (1)
)";

/// Text that roff prints as it is, and that can be copied from the page into a shell.
std::string roff(std::string_view text) {
    static const std::map<char, std::string> names = {
        {'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"}, {'`', "\\(ga"},
        {'~', "\\(ti"}, {'^', "\\(ha"}, {'\n', " "}};
    std::string escaped = text.starts_with('.') ? "\\&" : "";
    for (const char c : text) escaped += names.contains(c) ? names.at(c) : std::string(1, c);
    return escaped;
}

std::string bold(std::string_view text) {
    return "\\fB" + roff(text) + "\\fR";
}

std::string italic(std::string_view text) {
    return "\\fI" + roff(text) + "\\fR";
}

constexpr Markup fonts{bold, italic};

std::string definition(const std::string& term, std::string_view text) {
    return fmt::format(".TP\n{}\n{}\n", term, roff(text));
}

/// Filled, so that a long line wraps on a narrow terminal.
std::string example_lines(const Description& description) {
    std::string text;
    for (const std::string& example : description.examples) text += roff(example) + "\n.br\n";
    return text;
}

std::string command_section(const Description& program, const Description& command) {
    std::string text =
        fmt::format(".SS {}\n{}.\n.PP\nExamples:\n.RS 4\n{}.RE\n.PP\n{}\n.PP\n{}\n",
                    roff(command.name), roff(command.summary), example_lines(command),
                    synopsis(program, command, fonts), roff(command.details));
    for (const auto& [heading, items] : by_topic(command.options)) {
        text += fmt::format(".PP\n{}:\n.RS 4\n", heading);
        for (const Option* option : items)
            text += definition(usage_of(*option, ", ", fonts), option->help);
        text += ".RE\n";
    }
    return text;
}

std::string exit_status_section() {
    std::string text = ".SH EXIT STATUS\n";
    for (const std::string_view part : split(exit_code_help, ';')) {
        const std::string_view entry = trim(part);
        const size_t space = entry.find(' ');
        text += definition(bold(entry.substr(0, space)), entry.substr(space + 1));
    }
    return text;
}

}  // namespace

std::string man_page(const Description& program, std::span<const Description> commands) {
    std::string page = fmt::format(
        ".TH SIMECK\\-MPI 1 \"\" \"{0} {1}\" \"User Commands\"\n.nh\n.ad l\n"
        ".SH NAME\n{0} \\- parallel file encryption\n.SH SYNOPSIS\n",
        roff(program.name), program_version());
    for (const Description& command : commands)
        page += synopsis(program, command, fonts) + "\n.br\n";
    page += ".SH EXAMPLES\n" + example_lines(program);
    page += ".SH DESCRIPTION\n" + roff(program.summary) + "\n" + description_section;
    page += ".SH OPTIONS\n" + definition(bold("-h") + ", " + bold("--help"), help_help) +
            definition(bold("--version"), version_help);
    for (const Option& option : program.options)
        page += definition(usage_of(option, ", ", fonts), option.help);
    for (const auto& [heading, items] : by_task(commands)) {
        page += fmt::format(".SH COMMANDS: {}\n", heading);
        for (const Description* command : items) page += command_section(program, *command);
    }
    return page + exit_status_section() + closing_sections;
}

}  // namespace simeck
