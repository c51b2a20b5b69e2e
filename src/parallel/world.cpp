#include "parallel/world.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "core/base/phases.hpp"
#include "parallel/launch/launcher.hpp"
#include "parallel/mpi.hpp"

namespace simeck {
namespace {

/// An error that every rank of one communicator is already throwing.
class AgreedError : public Error {
public:
    AgreedError(const Error& error, const World::Link* among) : Error(error), link(among) {}
    const World::Link* link;
};

/// Unwinds a rank that narrow() sends away. It is no failure, so it is no std::exception.
struct Dismissal {};

ByteSpan part_of(Secret& all, const Parts& parts, size_t rank) {
    return ByteSpan(all).subspan(parts.offsets[rank], parts.counts[rank]);
}

Bytes copy_of(ByteView bytes) {
    return {bytes.begin(), bytes.end()};
}

Parts parts_of(const std::vector<uint64_t>& sizes) {
    Parts parts;
    for (const uint64_t size : sizes) parts.add(size);
    if (parts.total <= INT_MAX) return parts;
    throw Error(ErrorKind::usage, "the ranks have more than 2 GiB of names to exchange at once",
                "split the largest directory");
}

}  // namespace

bool Requests::test() {
    if (requests_.empty()) return true;
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) requests_.clear();
    return done != 0;
}

void Requests::wait() {
    // It never yields: beside a busy process, each yield would cost a whole time slice.
    constexpr double spin_s = 100e-6;
    for (const Stopwatch waited; !test();) {
        // Each nap is a small part of the wait so far, so it adds little to any measurement.
        const double seconds = waited.seconds();
        if (seconds > spin_s)
            std::this_thread::sleep_for(
                std::chrono::duration<double>(std::min(seconds / 100, 0.005)));
    }
}

World::World() = default;
World::World(World&& other) noexcept = default;

World::World(std::unique_ptr<Link> link) : link_(std::move(link)) {
    if (has_mpi()) count_ranks();
}

void World::count_ranks() {
    MPI_Comm_rank(link_->comm, &rank_);
    MPI_Comm_size(link_->comm, &size_);
    std::vector<int> ranks(size_);
    std::iota(ranks.begin(), ranks.end(), 0);
    launched_ranks_.resize(size_);
    MPI_Group own = MPI_GROUP_NULL;
    MPI_Group launched = MPI_GROUP_NULL;
    MPI_Comm_group(link_->comm, &own);
    MPI_Comm_group(MPI_COMM_WORLD, &launched);
    MPI_Group_translate_ranks(own, size_, ranks.data(), launched, launched_ranks_.data());
    MPI_Group_free(&own);
    MPI_Group_free(&launched);
}

bool World::has_mpi() const {
    return link_ && link_->comm != MPI_COMM_NULL;
}

World World::start(const ReportFailure& report) {
    asked_threads();  // before OpenMP starts
    const Launcher launcher = Launcher::detect();
    const bool needs_mpi = !launcher.is_only_task && mpi_can_join(launcher);
    if (needs_mpi) start_mpi(launcher, [&](const Error& error) { std::_Exit(report(error)); });
    std::unique_ptr<Link> link = launcher.speaks_mpi ? std::make_unique<Link>() : nullptr;
    if (needs_mpi) link->comm = MPI_COMM_WORLD;
    World world(std::move(link));
    if (world.size() == 1 && launcher.tasks > 1) throw unjoined_copies_error(launcher);
    if (world.size() > 1) world.link_->channel = std::make_shared<Channel>(report);
    return world;
}

World::~World() {
    if (!has_mpi()) return;
    if (link_->comm == MPI_COMM_WORLD) {
        MPI_Finalize();
    } else {
        MPI_Comm_free(&link_->comm);
    }
}

std::optional<World> World::first(int ranks) {
    if (!link_) return World();
    auto link = std::make_unique<Link>();
    if (!has_mpi()) return World(std::move(link));
    barrier();
    MPI_Comm_split(link_->comm, rank_ < ranks ? 0 : MPI_UNDEFINED, rank_, &link->comm);
    if (rank_ >= ranks) return {};
    link->channel = link_->channel;
    return World(std::move(link));
}

void World::narrow(bool stays) {
    if (size_ == 1) return;
    barrier();
    MPI_Comm rest = MPI_COMM_NULL;
    MPI_Comm_split(link_->comm, stays ? 0 : MPI_UNDEFINED, rank_, &rest);
    if (link_->comm != MPI_COMM_WORLD) MPI_Comm_free(&link_->comm);
    link_->comm = rest;
    if (!stays) throw Dismissal();
    count_ranks();
}

void World::run_command(const std::function<void()>& command) {
    const auto is_narrowed = [this] { return has_mpi() && link_->comm != MPI_COMM_WORLD; };
    std::optional<Error> outcome;
    try {
        together(command);
        if (!is_narrowed()) return;
    } catch (const Error& error) {
        if (!is_narrowed()) throw;
        outcome = error;
    } catch (const Dismissal&) {
        // This rank has no outcome of its own.
    }
    if (has_mpi()) MPI_Comm_free(&link_->comm);
    link_->comm = MPI_COMM_WORLD;
    count_ranks();
    agree(outcome);
}

void World::together(const std::function<void()>& step) {
    std::optional<Error> mine;
    try {
        step();
    } catch (const AgreedError& error) {
        if (error.link == link_.get()) throw;
        mine = error;
    } catch (const std::exception&) {
        mine = on_this_rank(current_error(), launched_ranks_[rank_]);
    }
    agree(mine);
}

void World::leave_with(int code) {
    barrier();  // the first rank to exit with an error ends the rest
    // Once it has passed a signal on, MPICH 4.0's mpiexec exits 0 whatever the ranks do, and a
    // script would go on to delete the plaintext. An abort's code does get through.
    if (is_launched() && is_root() && stop_requested() && Launcher::detect().is_hydra) {
        std::this_thread::sleep_for(std::chrono::milliseconds(200));  // for the message to arrive
        if (size_ == 1) ask_hydra_to_abort(code);
        if (has_mpi()) MPI_Abort(link_->comm, code);
    }
}

void World::barrier() {
    agree({});
}

void World::agree(const std::optional<Error>& mine) {
    if (size_ == 1) {
        if (mine) throw Error(*mine);
        return;
    }
    // A real failure outranks a request to stop.
    int first = !mine ? INT_MAX : mine->kind() == ErrorKind::stopped ? size_ + rank_ : rank_;
    Requests requests;
    MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, link_->comm, requests.add());
    requests.wait();
    if (first == INT_MAX) return;

    Bytes message = to_wire(mine.value_or(Error()));
    uint64_t size = message.size();
    broadcast_from(first % size_, writable_bytes(size));
    message.resize(size);
    broadcast_from(first % size_, message);
    throw AgreedError(from_wire<Error>(message), link_.get());
}

void World::broadcast_bytes(ByteSpan bytes) {
    if (size_ == 1) return;
    barrier();
    broadcast_from(0, bytes);
}

void World::broadcast_from(int sender, ByteSpan bytes) {
    Channel& channel = *link_->channel;
    while (!bytes.empty()) {
        // The bytes go in slices, so that the sealed copy stays small.
        const ByteSpan slice = bytes.first(std::min<size_t>(bytes.size(), MiB));
        Secret message;
        channel.or_abort([&] {
            message = rank_ == sender ? channel.seal(slice) : Secret(slice.size() + sizeof(Stamp));
        });
        Requests requests;
        MPI_Ibcast(message.data(), static_cast<int>(message.size()), MPI_BYTE, sender, link_->comm,
                   requests.add());
        requests.wait();
        if (rank_ != sender) std::ranges::copy(channel.open(message), slice.begin());
        bytes = bytes.subspan(slice.size());
    }
}

std::vector<Bytes> World::gather(ByteView mine) {
    return gather_to(mine, /*everyone=*/false);
}

std::vector<Bytes> World::gather_to(ByteView mine, bool everyone) {
    if (size_ == 1) return {copy_of(mine)};
    const Secret sealed = link_->channel->seal(mine);
    std::vector<uint64_t> sizes(size_);
    const uint64_t my_size = sealed.size();
    Requests requests;
    barrier();
    MPI_Iallgather(&my_size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, link_->comm,
                   requests.add());
    requests.wait();

    const Parts parts = parts_of(sizes);
    const bool receives = everyone || is_root();
    Secret all(receives ? parts.total : 0);
    barrier();
    if (everyone) {
        MPI_Iallgatherv(sealed.data(), parts.counts[rank_], MPI_BYTE, all.data(),
                        parts.counts.data(), parts.offsets.data(), MPI_BYTE, link_->comm,
                        requests.add());
    } else {
        MPI_Igatherv(sealed.data(), parts.counts[rank_], MPI_BYTE, all.data(), parts.counts.data(),
                     parts.offsets.data(), MPI_BYTE, 0, link_->comm, requests.add());
    }
    requests.wait();

    std::vector<Bytes> each(receives ? size_ : 0);
    for (size_t i = 0; i < each.size(); ++i)
        each[i] = copy_of(link_->channel->open(part_of(all, parts, i)));
    return each;
}

Bytes World::scatter(const std::vector<Bytes>& each) {
    if (size_ == 1) return each.at(0);
    std::vector<uint64_t> sizes(size_);
    Secret all;
    for (size_t i = 0; i < each.size(); ++i) {
        const Secret sealed = link_->channel->seal(each[i]);
        sizes[i] = sealed.size();
        all.insert(all.end(), sealed.begin(), sealed.end());
    }
    broadcast_bytes({reinterpret_cast<uint8_t*>(sizes.data()), sizes.size() * sizeof(uint64_t)});
    const Parts parts = parts_of(sizes);
    Secret mine(sizes[rank_]);
    Requests requests;
    barrier();
    MPI_Iscatterv(all.data(), parts.counts.data(), parts.offsets.data(), MPI_BYTE, mine.data(),
                  parts.counts[rank_], MPI_BYTE, 0, link_->comm, requests.add());
    requests.wait();
    return copy_of(link_->channel->open(mine));
}

std::string mpi_version() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    std::string name(text.data());
    name.resize(std::min(name.find_first_of(",\n"), name.size()));
    std::replace(name.begin(), name.end(), '\t', ' ');
    return name;
}

}  // namespace simeck
