#pragma once

// Command-line tests, written like a shell transcript.

#include <cstdint>
#include <string>
#include <string_view>

#include "support/catch.hpp"

struct Ran {
    int code = 0;
    std::string out;
    std::string err;
    std::string transcript;

    /// Each checks that a text appears, or does not, on either stream.
    const Ran& says(std::string_view text) const;
    const Ran& never_says(std::string_view text) const;
    /// A Python expression over the JSON document `j` on standard output, printed.
    [[nodiscard]] std::string json(const std::string& expression) const;
};

/// A fresh folder that holds a key named `k`, and is removed afterwards.
///
/// A line runs in bash with -e and pipefail. `simeck-mpi` is on the PATH; `on N ARGS...` runs it on
/// N ranks; `$MPIRUN` is the launcher with the flags that tests need; `$PYTHON` has h5py; `$SOURCE`
/// is the repository and `$DATA` is tests/data.
class Sandbox {
public:
    Sandbox();
    ~Sandbox();
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;

    /// Any exit code will do. A line that hangs is ended, and gives 124.
    Ran run(const std::string& line, int timeout_s = 120) const;
    Ran ok(const std::string& line, int timeout_s = 120) const;
    /// Requires this exit code, and exactly one error message that holds `text`.
    Ran fails(int code, const std::string& line, std::string_view text = {}) const;

    /// The program, to be run by a user who is not root, and who then owns this folder.
    [[nodiscard]] std::string as_plain_user() const;

    void write(const std::string& name, std::string_view content) const;
    /// Seeded bytes that never repeat.
    void write_random(const std::string& name, uint64_t size, uint64_t seed = 1) const;
    [[nodiscard]] std::string read(const std::string& name) const;
    [[nodiscard]] bool exists(const std::string& name) const;
    /// The folder's names, sorted and joined by spaces.
    [[nodiscard]] std::string listing() const;
    [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

private:
    std::string root_;
    std::string folder_;
};
