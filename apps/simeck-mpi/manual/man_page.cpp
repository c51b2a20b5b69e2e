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
    std::string escaped = text.starts_with('.') ? "\\&" : "";
    for (const char c : text) {
        switch (c) {
            case '\\':
                escaped += "\\e";
                break;
            case '-':
                escaped += "\\-";
                break;
            case '\'':
                escaped += "\\(aq";
                break;
            case '`':
                escaped += "\\(ga";
                break;
            case '~':
                escaped += "\\(ti";
                break;
            case '^':
                escaped += "\\(ha";
                break;
            case '\n':
                escaped += ' ';
                break;
            default:
                escaped += c;
        }
    }
    return escaped;
}

std::string bold(std::string_view text) {
    return "\\fB" + roff(text) + "\\fR";
}

std::string italic(std::string_view text) {
    return "\\fI" + roff(text) + "\\fR";
}

std::string usage_of(const Option& option, std::string_view between_names) {
    const bool repeats = std::holds_alternative<std::vector<std::string>*>(option.target);
    if (is_positional(option)) return italic(option.names) + (repeats ? "..." : "");
    std::vector<std::string> names;
    for (const std::string_view name : split(option.names, ',')) names.push_back(bold(name));
    return join(names, between_names) + (option.value.empty() ? "" : " " + italic(option.value));
}

std::string synopsis(const Description& program, const Description& command) {
    std::string line = bold(program.name + " " + command.name);
    for (const Option& option : command.options) {
        if (option.required) {
            line += " " + usage_of(option, "|");
        } else if (is_positional(option)) {
            line += " [" + usage_of(option, "|") + "]";
        }
    }
    return line + " [" + italic("OPTION") + "]...\n";
}

std::string options_and_examples(const Description& description) {
    std::string text;
    for (const Option& option : description.options) {
        text += fmt::format(".TP\n{}\n{}\n", usage_of(option, ", "), roff(option.help));
    }
    text += ".PP\nExamples:\n.RS 4\n";
    // Filled, so that a long line wraps on a narrow terminal.
    for (const std::string& example : description.examples) text += roff(example) + "\n.br\n";
    return text + ".RE\n";
}

std::string exit_status_section() {
    std::string text = ".SH EXIT STATUS\n";
    for (const std::string_view part : split(exit_code_help, ';')) {
        const std::string_view entry = trim(part);
        const size_t space = entry.find(' ');
        text += fmt::format(".TP\n{}\n{}\n", bold(entry.substr(0, space)),
                            roff(entry.substr(space + 1)));
    }
    return text;
}

}  // namespace

std::string man_page(const Description& program, std::span<const Description> commands) {
    std::string page = fmt::format(
        ".TH SIMECK\\-MPI 1 \"\" \"{0} {1}\" \"User Commands\"\n.nh\n.ad l\n"
        ".SH NAME\n{0} \\- parallel file encryption\n.SH SYNOPSIS\n",
        roff(program.name), program_version());
    for (const Description& command : commands) page += synopsis(program, command) + ".br\n";
    page += ".SH DESCRIPTION\n" + roff(program.summary) + "\n" + description_section;
    page += ".SH OPTIONS\n.TP\n" + bold("-h") + ", " + bold("--help") +
            "\nPrint help for the program, or for the command before it\n.TP\n" +
            bold("--version") + "\nPrint the version, and the MPI in use\n";
    page += options_and_examples(program) + ".SH COMMANDS\n";
    for (const Description& command : commands) {
        page += fmt::format(".SS {}\n{}.PP\n{}.\n", roff(command.name), synopsis(program, command),
                            roff(command.summary));
        if (!command.details.empty()) page += roff(command.details) + "\n";
        page += options_and_examples(command);
    }
    return page + exit_status_section() + closing_sections;
}

}  // namespace simeck
