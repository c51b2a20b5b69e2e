#pragma once

// The help, the man page and the completions are made from the same descriptions as the parser,
// so they cannot drift apart.

#include <span>
#include <string>

#include "command.hpp"

namespace simeck {

inline bool is_positional(const Option& option) {
    return !option.names.starts_with('-');
}

/// Commands or options under a heading.
template <class Item>
struct HelpSection {
    std::string heading;
    std::vector<const Item*> items;
};

std::vector<HelpSection<Description>> by_task(std::span<const Description> commands);
std::vector<HelpSection<Option>> by_topic(std::span<const Option> options);

/// How a page sets off what is typed as it stands, and what stands for a value.
struct Markup {
    std::string (*name)(std::string_view);
    std::string (*value)(std::string_view);
};

std::string usage_of(const Option& option, std::string_view between_names, Markup markup);
std::string synopsis(const Description& program, const Description& command, Markup markup);

inline constexpr const char* help_help = "Print help for the program, or for the command before it";
inline constexpr const char* version_help = "Print the version, and the MPI in use";

/// What --help prints.
std::string program_help(const Description& program, std::span<const Description> commands);
std::string command_help(const Description& program, const Description& command);

/// simeck-mpi(1), in roff.
std::string man_page(const Description& program, std::span<const Description> commands);

std::string bash_completion(const Description& program, std::span<const Description> commands);

}  // namespace simeck
