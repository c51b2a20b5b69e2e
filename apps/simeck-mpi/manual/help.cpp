#include <array>

#include <fmt/core.h>

#include "command_line.hpp"
#include "core/base/text.hpp"
#include "manual/manual.hpp"

namespace simeck {
namespace {

constexpr std::array task_headings{"Encrypt and restore", "Look inside", "Share", "Study", "Other"};
static_assert(task_headings.size() == static_cast<size_t>(UserTask::other) + 1);

constexpr std::array topic_headings{
    "Input and output",    "Keys",         "Who may open it", "Choosing entries", "What is stored",
    "Safety and resuming", "What to vary", "On a file",       "How it runs",      "Messages"};
static_assert(topic_headings.size() == static_cast<size_t>(Topic::messages) + 1);

template <class Item, class Kind>
std::vector<HelpSection<Item>> sections_of(std::span<const Item> items, Kind Item::*kind,
                                           std::span<const char* const> headings) {
    std::vector<HelpSection<Item>> sections;
    for (const char* heading : headings) sections.push_back({heading, {}});
    for (const Item& item : items) sections[static_cast<size_t>(item.*kind)].items.push_back(&item);
    std::erase_if(sections, [](const HelpSection<Item>& section) { return section.items.empty(); });
    return sections;
}

constexpr auto unmarked = [](std::string_view text) { return std::string(text); };
constexpr Markup plain{unmarked, unmarked};
constexpr size_t help_width = 100;
constexpr size_t command_column = 13;
constexpr size_t option_column = 30;

/// The first line is taken to start at `indent` already.
std::string wrap(std::string_view text, size_t indent = 0) {
    std::string wrapped;
    size_t column = indent;
    for (const std::string_view word : split(text, ' ')) {
        if (column > indent) {
            const bool fits = column + 1 + word.size() <= help_width;
            wrapped += fits ? " " : "\n" + std::string(indent, ' ');
            column = fits ? column + 1 : indent;
        }
        wrapped += word;
        column += word.size();
    }
    return wrapped + "\n";
}

std::string row(const std::string& name, std::string_view text, size_t column) {
    const std::string start = "  " + name + " ";
    return (start.size() <= column ? fmt::format("{:{}}", start, column)
                                   : fmt::format("  {}\n{:{}}", name, "", column)) +
           wrap(text, column);
}

std::string option_row(const Option& option) {
    const bool says_required = option.required && !is_positional(option);
    return row(usage_of(option, ", ", plain), option.help + (says_required ? " (required)" : ""),
               option_column);
}

std::string examples_of(const Description& description) {
    return "\nExamples:\n  " + join(description.examples, "\n  ") + "\n";
}

}  // namespace

std::vector<HelpSection<Description>> by_task(std::span<const Description> commands) {
    return sections_of(commands, &Description::task, task_headings);
}

std::vector<HelpSection<Option>> by_topic(std::span<const Option> options) {
    return sections_of(options, &Option::topic, topic_headings);
}

std::string usage_of(const Option& option, std::string_view between_names, Markup markup) {
    const bool repeats = std::holds_alternative<std::vector<std::string>*>(option.target);
    if (is_positional(option)) return markup.value(option.names) + (repeats ? "..." : "");
    std::vector<std::string> names;
    for (const std::string_view name : split(option.names, ',')) names.push_back(markup.name(name));
    return join(names, between_names) +
           (option.value.empty() ? "" : " " + markup.value(option.value));
}

std::string synopsis(const Description& program, const Description& command, Markup markup) {
    std::string line = markup.name(program.name + " " + command.name);
    for (const Option& option : command.options) {
        if (option.required) line += " " + usage_of(option, "|", markup);
    }
    return line + " [" + markup.value("OPTION") + "]...";
}

std::string program_help(const Description& program, std::span<const Description> commands) {
    std::string help = wrap(program.summary) + examples_of(program);
    for (const auto& [heading, items] : by_task(commands)) {
        help += fmt::format("\n{}:\n", heading);
        for (const Description* command : items)
            help += row(command->name, command->summary, command_column);
    }
    help += "\nOptions:\n" + row("-h, --help", help_help, option_column) +
            row("--version", version_help, option_column);
    for (const Option& option : program.options) help += option_row(option);
    return help + "\n" + wrap(std::string("Exit codes: ") + exit_code_help);
}

std::string command_help(const Description& program, const Description& command) {
    std::string help = wrap(command.summary) + examples_of(command) +
                       "\nUsage: " + synopsis(program, command, plain) + "\n\n" +
                       wrap(command.details);
    for (const auto& [heading, items] : by_topic(command.options)) {
        help += fmt::format("\n{}:\n", heading);
        for (const Option* option : items) help += option_row(*option);
    }
    return help;
}

}  // namespace simeck
