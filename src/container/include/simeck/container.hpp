#pragma once

// Reads simeck-mpi's containers in place, and writes new ones. This header may grow, and nothing in
// it changes. Any thread may call any member. The library prints nothing, and changes no setting of
// its process.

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

/// What opens a container, or gives its holder a way into a new one. Its last copy wipes it.
class Key {
public:
    /// Every key in a key file, which may be public. `passphrase` is that of a protected private
    /// key.
    static Key from_file(const std::filesystem::path& path, std::string_view passphrase = {});
    /// Public keys alone: a file's path, or an age or SSH public key itself.
    static Key from_recipient(const std::string& recipient);
    static Key from_passphrase(std::string_view passphrase);
    static Key from_passphrase_file(const std::filesystem::path& path);

    /// False where it has only public keys.
    [[nodiscard]] bool can_open() const;

private:
    friend class Container;
    friend class ContainerWriter;
    struct State;
    explicit Key(State state);
    std::shared_ptr<const State> state_;
};

/// It and its files are cheap to copy, keep alive what they need, and work after a fork.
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

    /// The bytes of a container that is no local file, such as one in an object store. `volume` is
    /// the name of a set's volume, or is empty for the one file or the catalogue. Several threads
    /// may call it at once, and whatever it throws reaches the reader's caller unchanged.
    class Source {
    public:
        virtual ~Source() = default;
        /// How messages name the one file or the catalogue.
        [[nodiscard]] virtual std::string name() const = 0;
        /// Nothing where there is certainly no such file.
        [[nodiscard]] virtual std::optional<std::uint64_t> size(
            const std::string& volume) const = 0;
        /// Gives how many bytes came. They lie inside the file, so any other count is a failure.
        [[nodiscard]] virtual std::size_t read_at(const std::string& volume, std::uint64_t offset,
                                                  std::span<std::uint8_t> bytes) const = 0;
    };

    /// `path` is a container's file, or a set's directory.
    static Container open(const std::filesystem::path& path, const Key& key);
    /// It takes format 3 only, and asks for few and large ranges.
    static Container open(std::shared_ptr<const Source> source, const Key& key);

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

struct WriteOptions {
    /// Replace a file that has the container's name.
    bool force = false;
    bool compress = false;
    /// Empty for the default.
    std::string cipher{};
    /// In percent, from 0 to 50.
    double parity = 0;
    /// Allow a weak cipher or passphrase, or a classical key beside a post-quantum one.
    bool allow_weak = false;
};

/// A new container. It appears whole and synced at commit(), or not at all. After a write has
/// failed, or in a forked child, every call that would add to it throws.
class ContainerWriter {
    class State;

public:
    /// One member, which ends when the next begins, or at commit().
    class File {
    public:
        void write(std::span<const std::uint8_t> bytes) const;
        void write(std::span<const std::byte> bytes) const {
            write({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
        }
        void write(std::string_view text) const { write(std::as_bytes(std::span(text))); }
        /// Leaves it out, and frees its name. A container of one file is discarded with it.
        void discard() const;

    private:
        friend class ContainerWriter;
        File(std::shared_ptr<State> state, std::uint64_t number)
            : state_(std::move(state)), number_(number) {}
        std::shared_ptr<State> state_;
        std::uint64_t number_;
    };

    /// Each of the `keys` will open it, and a public key's private half.
    static ContainerWriter create(const std::filesystem::path& path, const std::vector<Key>& keys,
                                  const WriteOptions& options = {});
    ContainerWriter(ContainerWriter&& other) noexcept = default;
    ContainerWriter& operator=(ContainerWriter&& other) noexcept;
    /// Discards it, unless it was committed.
    ~ContainerWriter();

    /// Begins a member at a path such as "step/0001.bin". Its directories are implied.
    [[nodiscard]] File file(std::string_view path);
    /// Begins the one file of a container that holds no tree.
    [[nodiscard]] File file();
    void commit();
    /// Removes all that was written. After commit() it does nothing.
    void discard() noexcept;

    /// What the program would have warned of, such as a line of a key file that was not used.
    [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

private:
    ContainerWriter() = default;
    [[nodiscard]] State& state() const;

    std::shared_ptr<State> state_;
    std::vector<std::string> warnings_;
};

}  // namespace v1
}  // namespace simeck
#pragma GCC visibility pop
