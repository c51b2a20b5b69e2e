#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/engine/engine.hpp"
#include "manual/manual.hpp"

namespace simeck {
namespace {

// Where this offers nothing, and does not turn `default` off, bash offers file names.
constexpr const char* script = R"(# Completion for simeck-mpi, from `simeck-mpi --bash-completion`.
_simeck_mpi() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
    local command=${{COMP_WORDS[1]}} words=
    COMPREPLY=()
    # bash splits --option=value into three words.
    if [[ $current == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${{COMP_WORDS[COMP_CWORD - 2]}}
    fi
    if ((COMP_CWORD == 1)); then
        words={top}
    elif [[ $current == -* ]]; then
        case $command in
{options}        esac
    else
        case "$command $previous" in
{values}        *) return ;;
        esac
    fi
    compopt +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _simeck_mpi simeck-mpi
)";

std::string option_names(const Description& description) {
    std::string names = "-h --help";
    for (const Option& option : description.options) {
        if (!is_positional(option)) names += " " + option.names;
    }
    std::replace(names.begin(), names.end(), ',', ' ');
    return names;
}

template <class Enum>
std::vector<std::string> names_up_to(Enum last) {
    std::vector<std::string> names;
    for (int i = 0; i <= static_cast<int>(last); ++i) names.emplace_back(name_of(Enum{i}));
    return names;
}

/// Empty for a value that cannot be listed, such as a number.
std::vector<std::string> choices_of(const Option& option) {
    if (option.names == "--kernel") return names_up_to(Kernel::sliced);
    if (option.names == "--isa") return names_up_to(Isa::neon);
    if (option.names == "DIRECTION") return {"encrypt", "decrypt"};
    std::vector<std::string> choices;
    if (option.names == "--cipher") {
        for (const Cipher& cipher : ciphers()) choices.emplace_back(cipher.name);
    } else if (option.value.find('|') != std::string::npos) {
        for (const std::string_view word : split(option.value, '|')) choices.emplace_back(word);
    }
    return choices;
}

bool is_followed_by_paths(const Option& option) {
    if (option.value.empty()) return choices_of(option).empty();
    return option.value == "FILE" || option.value == "DIR" || option.value == "PATH";
}

std::string case_line(const std::string& pattern, const std::string& words) {
    return fmt::format("        {}) words={} ;;\n", pattern, shell_word(words));
}

/// A positional argument with choices comes straight after its command.
std::string value_line(const std::string& command, const Option& option) {
    std::vector<std::string> patterns;
    for (const std::string_view name : split(is_positional(option) ? command : option.names, ',')) {
        patterns.push_back(shell_word(command + " " + std::string(name)));
    }
    return case_line(join(patterns, " | "), join(choices_of(option), " "));
}

}  // namespace

std::string bash_completion(const Description& program, std::span<const Description> commands) {
    std::string top = option_names(program) + " --version";
    std::string options;
    std::string values;
    for (const Description& command : commands) {
        top += " " + command.name;
        options += case_line(command.name, option_names(command));
        for (const Option& option : command.options) {
            if (!is_followed_by_paths(option)) values += value_line(command.name, option);
        }
    }
    return fmt::format(script, fmt::arg("top", shell_word(top)), fmt::arg("options", options),
                       fmt::arg("values", values));
}

}  // namespace simeck
