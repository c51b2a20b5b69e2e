#include "system/process/tools.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/text.hpp"
#include "system/process/child.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

/// Moves a descriptor above the numbers that a child's files get, so that placing one of them never
/// closes another.
File with_high_descriptor(int descriptor, const char* name) {
    if (descriptor < 0) throw system_error("make", name);
    const File low = File::adopt(descriptor, name);
    const int high = fcntl(descriptor, F_DUPFD_CLOEXEC, 3 + static_cast<int>(tool_files.size()));
    if (high < 0) throw system_error("make", name);
    return File::adopt(high, name);
}

File file_in_memory(ByteView content = {}) {
    File file = with_high_descriptor(memfd_create("tool", MFD_CLOEXEC), "a file in memory");
    // ssh-keygen refuses a key that others could read.
    fchmod(file.descriptor(), 0600);
    file.write_at(0, content);
    return file;
}

Secret content_of(const File& file) {
    Secret content(std::min(file.size(), 4 * MiB));
    content.resize(file.read_at(0, content));
    return content;
}

/// Gives the end that a program reads, and leaves the `keyboard` open.
File terminal_with(ByteView typed, File& keyboard) {
    keyboard = with_high_descriptor(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "a terminal");
    std::array<char, 64> name{};
    if (unlockpt(keyboard.descriptor()) != 0 ||
        ptsname_r(keyboard.descriptor(), name.data(), name.size()) != 0)
        throw system_error("make", keyboard.path());
    File terminal =
        with_high_descriptor(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC), "a terminal");
    keyboard.write(typed);
    // A second question gets the end of the input.
    keyboard.write(bytes_of("\n\x04"));
    return terminal;
}

std::vector<std::string> environment_without_dialogs() {
    std::vector<std::string> variables = {"SSH_ASKPASS_REQUIRE=never"};
    for (char** each = environ; *each != nullptr; ++each) {
        const std::string_view variable = *each;
        if (!variable.starts_with("SSH_ASKPASS") && !variable.starts_with("DISPLAY="))
            variables.emplace_back(variable);
    }
    return variables;
}

std::string complaint_in(const File& errors) {
    const Secret text = content_of(errors);
    std::vector<std::string> lines;
    for (const std::string_view line : text_lines(text_of(text))) {
        if (!trim(line).empty() && line.find("report unexpected") == std::string_view::npos)
            lines.push_back(escape(trim(line).substr(0, 300)));
    }
    lines.resize(std::min<size_t>(lines.size(), 4));
    return join(lines, "; ");
}

Error missing_tool_error(const std::string& program) {
    return {
        ErrorKind::system,
        "this key or signature needs the program " + quote(program) + ", which is not on the PATH",
        program == "ssh-keygen"
            ? "install OpenSSH 8.2 or newer, such as Debian's openssh-client"
            : "install age 1.3 or newer, such as with 'conda install -c conda-forge age'"};
}

ToolResult run_tool(const ToolCall& call, bool may_ask) {
    File keyboard;
    std::vector<File> files;
    files.push_back(call.asking == ToolCall::Asking::typed ? terminal_with(call.input, keyboard)
                                                           : file_in_memory(call.input));
    files.push_back(file_in_memory());
    files.push_back(file_in_memory());
    for (const ByteView content : call.files) files.push_back(file_in_memory(content));

    may_ask = may_ask && call.asking == ToolCall::Asking::user;
    std::optional<Child> child;
    try {
        child.emplace(call.words, files, may_ask,
                      may_ask ? std::nullopt : std::optional(environment_without_dialogs()));
    } catch (const Error& error) {
        if (error.error_number() != ENOENT) throw;
        throw missing_tool_error(call.words[0]);
    }
    while (!child->has_ended(0.1)) throw_if_stopped();
    return {child->exit_code(), content_of(files[1]), complaint_in(files[2]),
            call.files.empty() ? Secret() : content_of(files[3])};
}

}  // namespace

RunTool tool_runner(bool may_ask) {
    return [may_ask](const ToolCall& call) { return run_tool(call, may_ask); };
}

}  // namespace simeck
