#include "mount/mount.hpp"

#include <syslog.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "system/file.hpp"

namespace simeck {

std::vector<int> inherited_descriptors() {
    std::vector<int> found;
    for (const std::string& name : File("/proc/self/fd", O_RDONLY | O_DIRECTORY).names()) {
        // Our own descriptors are close-on-exec. One that survived an exec cannot be.
        const int descriptor = std::stoi(name);
        if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
            found.push_back(descriptor);
    }
    return found;
}

pid_t fork_into_background(const std::vector<int>& inherited) {
    const File nothing("/dev/null", O_RDWR);
    // The parent waits for this pipe's end, or its terminal's hangup could still reach the child.
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("make a pipe for", "the mount");
    const File from_child = File::adopt(ends[0], "the mount");
    File to_parent = File::adopt(ends[1], "the mount");

    const pid_t child = fork();
    if (child < 0) throw system_error("start a process for", "the mount");
    if (child > 0) {
        to_parent.close();
        uint8_t none = 0;
        std::ignore = from_child.read({&none, 1});
        return child;
    }
    setsid();
    if (chdir("/") != 0) throw system_error("enter", "/");
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        dup2(nothing.descriptor(), stream);
    for (const int descriptor : inherited) close(descriptor);
    return 0;
}

void SystemLog::warn(const std::string& message) {
    syslog(LOG_USER | LOG_WARNING, "%s", message.c_str());
}

}  // namespace simeck
