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
    if (bool* const* flag = std::get_if<bool*>(&option.target)) {
        app.add_flag(option.names, **flag);
        return;
    }
    CLI::Option* added = nullptr;
    if (std::string* const* text = std::get_if<std::string*>(&option.target)) {
        added = app.add_option(option.names, **text);
    } else {
        // Values are kept as typed: CLI11's own lists would split one such as the glob "[a,b]".
        std::vector<std::string>* list = std::get<std::vector<std::string>*>(option.target);
        const auto keep = [list](const CLI::results_t& values) {
            *list = values;
            return true;
        };
        added = app.add_option(option.names, keep, "")->take_all();
        if (is_positional(option)) added->expected(1, -1)->allow_extra_args();
    }
    // An unset shell variable must not turn into a default.
    const auto not_empty = [](const std::string& value) {
        return std::string(as_typed(value).empty() ? "the value is empty" : "");
    };
    if (!option.takes_empty) added->check(not_empty);
    added->transform(as_typed)->required(option.required);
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

Description describe_program(bool& wants_man_page, bool& wants_completion) {
    return {.name = "simeck-mpi",
            .summary = program_summary,
            .examples = {"simeck-mpi keygen -o my.key",
                         "mpirun -np 2 simeck-mpi encrypt study -o study.h5 -k my.key --verify",
                         "simeck-mpi decrypt study.h5 -o restored -k my.key",
                         "simeck-mpi encrypt --help"},
            .options = {{"--man-page", "", "Print the manual, for 'man -l -'", &wants_man_page},
                        {"--bash-completion", "", "Print the completion script for bash",
                         &wants_completion}}};
}

/// A command's description, with the options that every command has.
Description describe_fully(Command& command, ConsoleFlags& flags) {
    Description description = command.describe();
    add_options(description.options, Topic::messages,
                {{"--json", "", "Print one JSON document instead of text", &flags.json},
                 {"-q,--quiet", "", "Print no summary, notes or progress", &flags.quiet},
                 {"--progress", "", "Show progress even with --quiet or --json", &flags.progress}});
    return description;
}

}  // namespace

Invocation parse_command_line(const std::vector<std::string>& arguments, ConsoleFlags& flags) {
    CLI::App app(program_summary, "simeck-mpi");
    app.set_version_flag("--version",
                         fmt::format("simeck-mpi {} ({})", program_version(), mpi_version()));
    app.require_subcommand(0, 1);
    bool wants_man_page = false;
    bool wants_completion = false;
    const Description program = describe_program(wants_man_page, wants_completion);
    for (const Option& option : program.options) declare(app, option);

    std::vector<Description> descriptions;
    std::vector<std::string> names;
    for (const auto& [place, command] : all_commands()) {
        const Description description = describe_fully(*command, flags);
        CLI::App* sub = app.add_subcommand(description.name, description.summary);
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
        const std::vector<CLI::App*> named = app.get_subcommands();
        for (const Description& description : descriptions) {
            if (!named.empty() && named[0]->get_name() == description.name)
                return {.text = command_help(program, description)};
        }
        return {.text = program_help(program, descriptions)};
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
    return {std::next(all_commands().begin(), chosen - names.begin())->second.get(),
            descriptions[chosen - names.begin()]};
}

std::string Session::command_line() const {
    std::vector<std::string> words;
    words.reserve(arguments.size());
    for (const std::string& argument : arguments) words.push_back(shell_word(argument));
    return join(words, " ");
}

}  // namespace simeck
