#pragma once

// Reads simeck-mpi's containers in place. Within version 1 this may grow, and nothing in it
// changes. Objects are cheap to copy, keep alive what they need, and may be used from any thread
// and after fork. The library prints nothing, and changes no setting of its process.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace simeck {
inline namespace v1 {

/// All that this library throws, but for std::bad_alloc.
class ContainerError : public std::runtime_error {
public:
    enum class Kind { usage, no_key, damaged, not_found, system };

    ContainerError(Kind kind, const std::string& message, int error_number = 0)
        : std::runtime_error(message), kind_(kind), error_number_(error_number) {}
    [[nodiscard]] Kind kind() const { return kind_; }
    /// The errno of a failed system call, or 0.
    [[nodiscard]] int error_number() const { return error_number_; }

private:
    Kind kind_;
    int error_number_;
};

/// What opens a container. Its last copy wipes it.
class Key {
public:
    /// Every key in a key file. `passphrase` is that of a protected private key.
    static Key from_file(const std::filesystem::path& path, std::string_view passphrase = {});
    static Key from_passphrase(std::string_view passphrase);

private:
    friend class Container;
    struct State;
    explicit Key(std::shared_ptr<const State> state) : state_(std::move(state)) {}
    std::shared_ptr<const State> state_;
};

class Container {
    struct State;

public:
    struct Entry {
        enum class Kind {
            directory,
            file,
            symlink,
            hard_link,
            fifo,
            character_device,
            block_device
        };
        std::string path;  // from the top, which is "."
        Kind kind;
        std::uint64_t size;
        std::uint32_t mode;
        std::uint32_t group;
        std::int64_t mtime_s;
        std::uint32_t mtime_ns;
        std::string target;  // of a symlink, or the path that a hard link shares its bytes with
    };

    class File {
    public:
        [[nodiscard]] std::uint64_t size() const { return size_; }
        /// Fills `bytes` unless the file ends first, and gives the count. Every byte is
        /// authenticated: after an error, `bytes` holds none of the container's.
        std::size_t read_at(std::uint64_t offset, std::span<std::uint8_t> bytes) const;
        /// The warnings that reads of its container have added since the last call, such as that
        /// the parity has stood in for damage. It is cheap enough to call after each read.
        [[nodiscard]] std::vector<std::string> take_warnings() const;

    private:
        friend class Container;
        File(std::shared_ptr<const State> state, std::uint64_t start, std::uint64_t size)
            : state_(std::move(state)), start_(start), size_(size) {}
        std::shared_ptr<const State> state_;
        std::uint64_t start_;
        std::uint64_t size_;
    };

    /// `path` is a container's file, or a set's directory.
    static Container open(const std::filesystem::path& path, const Key& key);

    /// What the program would have warned of so far, such as a weak cipher or damage that was
    /// read around.
    [[nodiscard]] std::vector<std::string> warnings() const;

    /// Hexadecimal digits that no other container has. A copy has the same, and `rekey` keeps them.
    [[nodiscard]] std::string id() const;

    /// False where it holds one file, and no entries.
    [[nodiscard]] bool is_tree() const;
    [[nodiscard]] std::optional<Entry> find(std::string_view path) const;
    /// The entry that `path` reaches through symlinks and "..". It throws `not_found` for a path
    /// that leads nowhere, in a loop, or out of the container.
    [[nodiscard]] Entry resolve(std::string_view path) const;
    /// What lies directly in a directory, by name.
    [[nodiscard]] std::vector<Entry> list(std::string_view directory = ".") const;

    /// Describes the one file that it holds, which has an empty path and is private. Where it
    /// stores no time, this gives the container's.
    [[nodiscard]] Entry entry() const;
    /// The one file that it holds.
    [[nodiscard]] File file() const;
    /// A file or a hard link of its tree. Symlinks are not followed.
    [[nodiscard]] File file(std::string_view path) const;

private:
    explicit Container(std::shared_ptr<const State> state) : state_(std::move(state)) {}
    std::shared_ptr<const State> state_;
};

}  // namespace v1
}  // namespace simeck
#pragma GCC visibility pop
