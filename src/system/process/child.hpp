#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "system/file.hpp"

namespace simeck {

/// Another program, whose standard output we read. It is killed if it is still running when this
/// object ends.
class Child {
public:
    enum class Role {
        user_command,  // it shares our standard input and error, and can be signalled
        helper,        // it has neither, and a signal to the whole job passes it by
    };

    /// The first word is looked up on the PATH, and no shell runs. With no `environment`, it gets
    /// ours.
    Child(const std::vector<std::string>& words, Role role,
          const std::optional<std::vector<std::string>>& environment = {});
    /// It gets these `files` as its descriptors from 0, and nothing comes to output().
    Child(const std::vector<std::string>& words, std::span<const File> files, bool keeps_terminal,
          const std::optional<std::vector<std::string>>& environment);
    ~Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    [[nodiscard]] File& output() { return output_; }

    /// Waits for its end, up to `seconds`.
    bool has_ended(double seconds = 0);
    void send(int signal);
    /// Once it has ended: how it failed, such as "exited with code 1", or empty if it did not.
    [[nodiscard]] std::string failure() const;
    /// The code as a shell gives it, or nothing where it is unknown.
    [[nodiscard]] std::optional<int> exit_code() const;

private:
    class Launch;

    pid_t id_ = 0;
    bool ended_ = false;
    /// As waitpid gives it. Unknown where this process ignores SIGCHLD, or reaps children itself.
    std::optional<int> status_;
    File output_;
};

}  // namespace simeck
