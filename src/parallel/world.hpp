#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/error.hpp"
#include "core/base/secret.hpp"
#include "core/base/wire.hpp"

namespace simeck {

/// The ranks of a job, or this process alone with no MPI.
///
/// Any rank may throw at any time inside together(). Every collective here starts by asking
/// whether a rank has failed, so the others learn of it at their next one, and all throw the same
/// error: none hangs, and none leaves early. Whatever they send each other is sealed.
class World {
public:
    /// This process alone.
    World();
    /// Tells the user of an error that the ranks cannot agree on, and gives the code with which
    /// the process then ends. Any thread may call it.
    using ReportFailure = std::function<int(const Error&)>;
    /// Starts MPI if a launcher started other copies too, and ends it with this object.
    static World start(const ReportFailure& report);
    World(World&& other) noexcept;
    ~World();

    /// The first `ranks` ranks as a world of their own, and nothing on the others. Collective.
    std::optional<World> first(int ranks);
    /// Goes on with the ranks that stay, of which rank 0 must be one. The others unwind to
    /// run_command(), past every handler of std::exception. Collective.
    void narrow(bool stays);
    /// The launcher's number for each rank of this world.
    [[nodiscard]] const std::vector<int>& launched_ranks() const { return launched_ranks_; }

    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return size_; }
    [[nodiscard]] bool is_root() const { return rank_ == 0; }
    /// Whether a launcher owns the standard streams.
    [[nodiscard]] bool is_launched() const { return link_ != nullptr; }

    /// Runs `step` on every rank. If it throws on any, it throws on all, with the lowest rank's
    /// error.
    void together(const std::function<void()>& step);
    /// The outermost together(), on the world that start() gave. Ranks that narrow() sent away
    /// wait here asleep, and then share the outcome.
    void run_command(const std::function<void()>& command);
    /// Waits for every rank, asleep.
    void barrier();
    /// The last call before every rank exits with this error's code. It may not return.
    void leave_with(int code);

    /// Runs `decision` on rank 0 alone, and gives every rank its result: a plain value, a Secret,
    /// or any type that wire.hpp can send.
    template <class Decision>
    auto decide(Decision decision) {
        using Result = std::remove_cvref_t<decltype(decision())>;
        Result result = is_root() ? Result(decision()) : Result{};
        if constexpr (std::is_trivially_copyable_v<Result>) {
            broadcast_bytes(writable_bytes(result));
        } else if constexpr (ByteString<Result>) {
            broadcast(result);
        } else if (size_ > 1) {
            Bytes message = is_root() ? to_wire(result) : Bytes();
            broadcast(message);
            if (!is_root()) result = from_wire<Result>(message);
        }
        return result;
    }
    /// Every rank's value, by rank. Together they must stay under 2 GiB.
    template <class Value>
    std::vector<Value> all_gather(const Value& mine) {
        std::vector<Value> all;
        for (const Bytes& each : gather_to(to_wire(mine), /*everyone=*/true))
            all.push_back(from_wire<Value>(each));
        return all;
    }
    /// Every rank's bytes, on rank 0 alone.
    std::vector<Bytes> gather(ByteView mine);
    /// This rank's own of rank 0's parts, which have the same limit.
    Bytes scatter(const std::vector<Bytes>& each);

    struct Link;
    /// Null without a launcher.
    [[nodiscard]] const Link* link() const { return link_.get(); }

private:
    explicit World(std::unique_ptr<Link> link);

    void count_ranks();
    [[nodiscard]] bool has_mpi() const;
    void agree(const std::optional<Error>& mine);
    std::vector<Bytes> gather_to(ByteView mine, bool everyone);
    template <class Text>
    void broadcast(Text& text) {
        text.resize(decide([&] { return text.size(); }));
        broadcast_bytes({reinterpret_cast<uint8_t*>(text.data()), text.size()});
    }
    void broadcast_bytes(ByteSpan bytes);
    void broadcast_from(int sender, ByteSpan bytes);

    std::unique_ptr<Link> link_;
    int rank_ = 0;
    int size_ = 1;
    std::vector<int> launched_ranks_{0};
};

/// The MPI library's name and version. It does not start MPI.
std::string mpi_version();

}  // namespace simeck
