// The public writer, in terms of StreamWriter.

#include <fmt/core.h>
#include <unistd.h>

#include <mutex>

#include "container/library/boundary.hpp"
#include "container/writing/member_index.hpp"
#include "container/writing/stream_writer.hpp"
#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

StreamWriter::Settings settings_for(const WriteOptions& options, std::vector<Credential> keys) {
    const Cipher& cipher = options.cipher.empty() ? ciphers()[0] : parse_cipher(options.cipher);
    if (!options.allow_weak) cipher.require_strong();
    if (keys.empty())
        throw Error(ErrorKind::usage, "no key was given",
                    "give a public key, a key or a passphrase");
    judge_new_holders(keys, options.allow_weak);
    const uint32_t permille =
        parse_permille(fmt::format("{}", options.parity), "parity", Packaging::most_permille);
    return {std::move(keys),
            {.cipher = &cipher, .is_compressed = options.compress},
            {.parity_permille = permille},
            options.force};
}

}  // namespace

class ContainerWriter::State {
public:
    State(const std::string& path, const StreamWriter::Settings& settings, KeptWarnings& said)
        : name_(quote(path)), stream_(std::in_place, absolute_path(path), settings, said) {}

    /// A forked child has none of the writer's threads, and must leave its files alone.
    [[nodiscard]] bool is_in_own_process() const { return getpid() == process_; }

    /// Ends the previous member, and gives the new one's number. A container's one file has no
    /// `path`.
    uint64_t begin_member(std::optional<std::string_view> path) {
        const auto lock = enter();
        if (begun_ > 0 && (holds_one_file_ || !path)) {
            throw Error(ErrorKind::usage, name_ + " holds either one file, or members with names",
                        "give each member a name");
        }
        end_member();
        if (path) index_.require_free(*path);
        holds_one_file_ = !path;
        open_ = {std::string(path.value_or("file")), stream_->size()};
        stream_->mark();
        return ++begun_;
    }

    void write(uint64_t member, ByteView bytes) {
        const auto lock = enter();
        require_open(member);
        end_all_on_failure([&] { stream_->append(bytes); });
    }

    void discard_member(uint64_t member) {
        if (!is_in_own_process()) return;
        const std::lock_guard lock(mutex_);
        if (!stream_) return;
        require_open(member);
        open_.reset();
        if (holds_one_file_) return end("lost its one file, and was not made");
        end_all_on_failure([&] { stream_->rewind(); });
    }

    void commit() {
        const auto lock = enter();
        end_all_on_failure([&] {
            end_member();
            stream_->commit(index_.tree(), !holds_one_file_);
        });
        end("is finished");
    }

    void discard() {
        if (!is_in_own_process()) return;
        const std::lock_guard lock(mutex_);
        if (stream_) end("was discarded");
    }

private:
    struct OpenMember {
        std::string path;
        uint64_t start = 0;
    };

    [[nodiscard]] std::unique_lock<std::mutex> enter() {
        if (!is_in_own_process()) {
            throw Error(ErrorKind::usage, name_ + " belongs to the process that created it",
                        "let each process create a container of its own");
        }
        std::unique_lock lock(mutex_);
        if (!stream_) throw Error(ErrorKind::usage, name_ + " " + fate_, "create it anew");
        return lock;
    }

    void require_open(uint64_t member) const {
        if (open_ && member == begun_) return;
        throw Error(ErrorKind::usage, "that member of " + name_ + " has ended",
                    "write each member whole before you begin the next");
    }

    void end_member() {
        if (open_) index_.add(open_->path, {open_->start, stream_->size() - open_->start});
        open_.reset();
    }

    /// A caller who goes on after an error must not get a container that lacks some bytes.
    template <class Step>
    void end_all_on_failure(Step step) {
        try {
            step();
        } catch (const std::exception& error) {
            end(std::string("was not made, since a write failed: ") + error.what());
            throw;
        }
    }

    void end(const std::string& fate) {
        stream_.reset();
        index_ = {};
        fate_ = fate;
    }

    const pid_t process_ = getpid();
    const std::string name_;
    std::mutex mutex_;
    std::optional<StreamWriter> stream_;
    /// Why there is no stream any more.
    std::string fate_;
    MemberIndex index_;
    std::optional<OpenMember> open_;
    uint64_t begun_ = 0;
    bool holds_one_file_ = false;
};

ContainerWriter ContainerWriter::create(const std::filesystem::path& path,
                                        const std::vector<Key>& keys, const WriteOptions& options) {
    return translated([&] {
        const std::string output = plain_path(path);
        if (output.empty()) throw Error(ErrorKind::usage, "the container's path is empty");
        KeptWarnings said;
        std::vector<Credential> holders;
        for (const Key& key : keys) {
            if (!key.state_->path.empty()) refuse_overwriting(output, key.state_->path, "key file");
            for (const Credential& holder : key.state_->keys) add_once(holders, holder);
            for (const std::string& warning : key.state_->warnings) said.warn(warning);
        }
        ContainerWriter writer;
        writer.state_.reset(new State(output, settings_for(options, std::move(holders)), said),
                            [](State* state) {
                                if (state->is_in_own_process()) delete state;
                            });
        writer.warnings_ = std::move(said.warnings);
        return writer;
    });
}

ContainerWriter::~ContainerWriter() {
    discard();
}

ContainerWriter& ContainerWriter::operator=(ContainerWriter&& other) noexcept {
    ContainerWriter taken(std::move(other));
    std::swap(state_, taken.state_);
    std::swap(warnings_, taken.warnings_);
    return *this;
}

ContainerWriter::State& ContainerWriter::state() const {
    if (state_) return *state_;
    throw Error(ErrorKind::usage, "this writer has been moved from");
}

ContainerWriter::File ContainerWriter::file(std::string_view path) {
    return {state_, translated([&] { return state().begin_member(path); })};
}

ContainerWriter::File ContainerWriter::file() {
    return {state_, translated([&] { return state().begin_member({}); })};
}

void ContainerWriter::commit() {
    translated([&] { state().commit(); });
}

void ContainerWriter::discard() noexcept {
    if (state_) state_->discard();
}

void ContainerWriter::File::write(std::span<const uint8_t> bytes) const {
    translated([&] { state_->write(number_, bytes); });
}

void ContainerWriter::File::discard() const {
    translated([&] { state_->discard_member(number_); });
}

}  // namespace simeck
