// The only file that includes CLI11, which is slow to compile.

#include "command_line.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "core/base/text.hpp"
#include "manual/manual.hpp"
#include "study/machine.hpp"

namespace simeck {
namespace {

constexpr size_t help_width = 100;
constexpr size_t help_indent = 32;
constexpr bool cli11_wraps_options = CLI11_VERSION_MAJOR * 100 + CLI11_VERSION_MINOR >= 205;

std::string wrap(std::string_view text, size_t indent) {
    std::string wrapped;
    size_t column = indent;
    for (const std::string_view word : split(text, ' ')) {
        if (column > indent) {
            const bool fits = column + 1 + word.size() <= help_width;
            wrapped += fits ? " " : "\n";
            column = fits ? column + 1 : indent;
        }
        wrapped += word;
        column += word.size();
    }
    return wrapped;
}

/// The arguments as CLI11 wants them: reversed, and with a NUL, which no argument can hold, where
/// it would misread one. It splits "[a,b]", ends a command at "++", and takes nothing after "--"
/// once a list has its first value.
std::vector<std::string> disguise(const std::vector<std::string>& arguments,
                                  const std::vector<Option>& options) {
    const auto takes_value = [&](const std::string& word) {
        return std::any_of(options.begin(), options.end(), [&](const Option& option) {
            return !is_positional(option) && !option.value.empty() &&
                   ("," + option.names + ",").find("," + word + ",") != std::string::npos;
        });
    };
    std::vector<std::string> words;
    bool flags_ended = false;
    for (size_t i = 1; i < arguments.size(); ++i) {
        std::string word = arguments[i];
        if (word == "--" && !flags_ended && !takes_value(arguments[i - 1])) {
            flags_ended = true;
            continue;
        }
        if (flags_ended || word == "++") word.insert(0, 1, '\0');
        words.push_back(word.ends_with(']') ? word + '\0' : word);
    }
    return {words.rbegin(), words.rend()};
}

std::string as_typed(std::string value) {
    std::erase(value, '\0');
    return value;
}

void declare(CLI::App& app, const Option& option) {
    std::string help = option.help;
    if (option.required && !is_positional(option)) help += " (required)";
    if (!cli11_wraps_options) help = wrap(help, help_indent);
    if (bool* const* flag = std::get_if<bool*>(&option.target)) {
        app.add_flag(option.names, **flag, help);
        return;
    }
    CLI::Option* added = nullptr;
    if (std::string* const* text = std::get_if<std::string*>(&option.target)) {
        added = app.add_option(option.names, **text, help);
    } else {
        // Taken as typed: CLI11's own lists would split a value such as the glob "[a,b]".
        std::vector<std::string>* list = std::get<std::vector<std::string>*>(option.target);
        const auto keep = [list](const CLI::results_t& values) {
            *list = values;
            return true;
        };
        added = app.add_option(option.names, keep, help)->take_all();
        if (is_positional(option)) added->expected(1, -1)->allow_extra_args();
    }
    // An unset shell variable must not turn into a default.
    const auto not_empty = [](const std::string& value) {
        return std::string(as_typed(value).empty() ? "the value is empty" : "");
    };
    if (!option.takes_empty) added->check(not_empty);
    added->transform(as_typed)->required(option.required);
    added->option_text(is_positional(option) ? " " : option.value);
}

/// CLI11's own words for these faults are hard to follow, and differ between its versions.
std::string cause_of(const CLI::ParseError& error, const CLI::App& app) {
    std::string said = escape(error.what());
    const std::vector<std::string> extras = app.remaining(/*recurse=*/true);
    if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr && !extras.empty()) {
        return quote(as_typed(extras.front())) + " was not expected";
    }
    if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr) {
        const bool repeated = to_lower(said).find("at most") != std::string::npos;
        return said.substr(0, said.find(':')) +
               (repeated ? " may be given only once" : " needs a value");
    }
    return said;
}

std::string footer_of(const Description& description) {
    std::string footer = description.details.empty() ? "" : wrap(description.details, 0) + "\n\n";
    footer += "Examples:";
    for (const std::string& example : description.examples) footer.append("\n  ").append(example);
    return footer;
}

Description describe_program(bool& wants_man_page, bool& wants_completion) {
    return {.name = "simeck-mpi",
            .summary = program_summary,
            .examples = {"simeck-mpi keygen -o my.key",
                         "mpirun -np 2 simeck-mpi encrypt scan.nii -o scan.h5 -k my.key",
                         "simeck-mpi decrypt scan.h5 -o back.nii -k my.key",
                         "simeck-mpi encrypt --help"},
            .options = {{"--man-page", "", "Print the manual, for 'man -l -'", &wants_man_page},
                        {"--bash-completion", "", "Print the completion script for bash",
                         &wants_completion}}};
}

}  // namespace

Description describe_fully(Command& command, ConsoleFlags& flags) {
    Description description = command.describe();
    description.options.insert(
        description.options.end(),
        {{"--json", "", "Print one JSON document instead of text", &flags.json},
         {"-q,--quiet", "", "Print no summary, notes or progress", &flags.quiet},
         {"--progress", "", "Show progress even with --quiet or --json", &flags.progress}});
    return description;
}

Invocation parse_command_line(std::span<const std::unique_ptr<Command>> commands,
                              const std::vector<std::string>& arguments, ConsoleFlags& flags) {
    CLI::App app(program_summary, "simeck-mpi");
    app.get_formatter()->column_width(help_indent);
#if CLI11_VERSION_MAJOR * 100 + CLI11_VERSION_MINOR >= 206
    app.get_formatter()->enable_footer_formatting(false);  // it would break the examples' lines
#endif
    app.set_version_flag("--version",
                         fmt::format("simeck-mpi {} ({})", program_version(), mpi_version()));
    app.require_subcommand(0, 1);
    bool wants_man_page = false;
    bool wants_completion = false;
    const Description program = describe_program(wants_man_page, wants_completion);
    for (const Option& option : program.options) declare(app, option);
    app.footer(footer_of(program) + "\n\n" + wrap(std::string("Exit codes: ") + exit_code_help, 0));

    std::vector<Description> descriptions;
    std::vector<std::string> names;
    for (const auto& command : commands) {
        const Description description = describe_fully(*command, flags);
        CLI::App* sub = app.add_subcommand(description.name, description.summary);
        sub->footer(footer_of(description));
        for (const Option& option : description.options) declare(*sub, option);
        descriptions.push_back(description);
        names.push_back(description.name);
    }

    const std::string first = arguments.size() > 1 ? arguments[1] : "";
    const auto chosen = std::find(names.begin(), names.end(), first);
    const Error no_command(
        ErrorKind::usage,
        first.empty() ? "no command was given" : quote(first) + " is not a command",
        "start with one of " + join(names, ", ") + ", or --help");
    try {
        std::vector<std::string> reversed = disguise(
            arguments,
            chosen == names.end() ? program.options : descriptions[chosen - names.begin()].options);
        if (first == "help") {
            reversed.pop_back();
            reversed.insert(reversed.begin(), "--help");
        }
        app.parse(reversed);
    } catch (const CLI::CallForHelp&) {
        return {.text = app.help()};
    } catch (const CLI::CallForVersion& version) {
        return {.text = std::string(version.what()) + "\n"};
    } catch (const CLI::ParseError& error) {
        if (chosen == names.end()) throw Error(no_command);
        flags.json = std::find(arguments.begin(), arguments.end(), "--json") != arguments.end();
        throw Error(ErrorKind::usage, cause_of(error, app),
                    "see 'simeck-mpi " + first + " --help'");
    }
    if (wants_man_page) return {.text = man_page(program, descriptions)};
    if (wants_completion) return {.text = bash_completion(program, descriptions)};
    if (chosen == names.end()) throw Error(no_command);
    return {commands[chosen - names.begin()].get(), descriptions[chosen - names.begin()]};
}

std::string Session::command_line() const {
    std::vector<std::string> words;
    words.reserve(arguments.size());
    for (const std::string& argument : arguments) words.push_back(shell_word(argument));
    return join(words, " ");
}

}  // namespace simeck
