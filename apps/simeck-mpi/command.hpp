#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "console.hpp"
#include "parallel/world.hpp"

namespace simeck {

/// The headings that --help and the man page put options under, in their order.
enum class Topic { general, keys, holders, entries, format, safety, sweep, file, speed, messages };

/// The headings that they put commands under.
enum class UserTask { protect, read, share, study, other };

/// One flag or argument. The parser, --help, the man page and the completions all come from these.
struct Option {
    std::string names;  // "-o,--output", or "INPUT" for a positional argument
    /// "FILE", "N" or "a|b|c"; empty for a flag or a positional argument. The ranks compare the
    /// files that a FILE or a positional argument names.
    std::string value;
    std::string help;
    /// A string stays as it is when the option is absent. An empty value is refused.
    std::variant<bool*, std::string*, std::vector<std::string>*> target;
    bool required = false;
    /// Allows empty values, as the arguments of another program may be. The command checks them.
    bool takes_empty = false;
    Topic topic = Topic::general;
};

inline void add_options(std::vector<Option>& options, Topic topic, std::vector<Option> more) {
    for (Option& option : more) {
        option.topic = topic;
        options.push_back(std::move(option));
    }
}

enum class Ranks {
    first,  // rank 0 runs the command while the others sleep
    all,
};

struct Description {
    std::string name;
    UserTask task = UserTask::other;
    std::string summary;
    std::string details;
    std::vector<std::string> examples;
    std::vector<Option> options;
    Ranks ranks = Ranks::first;
    /// Whether a signal asks the command to stop with exit 75, rather than killing it.
    bool stops_on_signal = false;
};

struct Session {
    World& world;
    Console& console;
    std::vector<std::string> arguments;

    /// The command as it could be typed again.
    [[nodiscard]] std::string command_line() const;
};

/// A subcommand. Every one also gets --json, --quiet and --progress. It fails by throwing Error.
class Command {
public:
    virtual ~Command() = default;
    virtual Description describe() = 0;
    virtual void run(Session& session) = 0;
};

/// The key is a command's place in --help.
using Commands = std::map<int, std::unique_ptr<Command>>;

inline Commands& all_commands() {
    static Commands commands;
    return commands;
}

/// A file in commands/ defines one of these, and nothing else has to know of it.
template <class Kind>
struct Listed {
    explicit Listed(int place) noexcept { all_commands()[place] = std::make_unique<Kind>(); }
};

}  // namespace simeck
