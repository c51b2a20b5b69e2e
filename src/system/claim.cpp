#include "system/claim.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "system/machine/host.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

using namespace std::chrono_literals;

constexpr auto heartbeat_period = 2s;
constexpr double dead_after_s = 20;
// This is long enough for the ranks of a killed job to die, or for a rekey to finish.
constexpr double patience_s = 3;

std::string this_host() {
    return to_hex(ByteView(sha256(bytes_of(host_identity()))).first(8));
}

}  // namespace

ClaimShare::ClaimShare(const std::string& path, int extra_flags)
    : file_(path, O_RDWR | O_NOFOLLOW | extra_flags, 0600),
      checked_at_(std::chrono::steady_clock::now()) {
    flock(file_.descriptor(), LOCK_SH);
}

void ClaimShare::require_held() const {
    // open, unlike stat, makes NFS ask the server.
    const File again = File::adopt(open(file_.path().c_str(), O_RDONLY | O_CLOEXEC), file_.path());
    if (again.is_open()) return;
    if (errno != ENOENT && errno != ESTALE) throw system_error("open", file_.path());
    throw Error(ErrorKind::system,
                "this job no longer holds its work folder " + quote(folder_of(file_.path())),
                "another job took it over, or it was removed; run one job for each output");
}

void ClaimShare::require_still_held() const {
    const auto now = std::chrono::steady_clock::now();
    if (now - checked_at_.load() < 1s) return;
    require_held();
    checked_at_ = now;
}

Claim::Claim(std::string folder, const std::string& subject, bool many_hosts, Reporter& reporter)
    : folder_(std::move(folder)) {
    std::array<uint8_t, 16> token{};
    random_bytes(token);
    path_ = folder_ + "/" + std::string(claim_prefix) + to_hex(token) + "-" +
            (many_hosts ? "many" : this_host());

    const Stopwatch waited;
    for (bool told = false;;) {
        Rival rival = Rival::alive;
        try {
            if (place()) rival = sweep_rivals();
        } catch (...) {
            withdraw();
            throw;
        }
        if (rival == Rival::none && status_of(path_)) break;
        withdraw();
        throw_if_stopped();
        if (waited.seconds() > (rival == Rival::alive ? patience_s : 2 * dead_after_s)) {
            throw Error(ErrorKind::usage, "another job is writing " + quote(subject),
                        "wait for it to end, or choose another output");
        }
        if (waited.seconds() > patience_s && !std::exchange(told, true)) {
            reporter.note("waiting up to 20 s to see whether the last job on " + quote(subject) +
                          " is still alive");
        }
        // The pause is random, so that two jobs that start together stop meeting.
        random_bytes(token);
        std::this_thread::sleep_for(10ms + token[0] * 300us);
    }
    try {
        heartbeat_ = std::thread([this] { beat(); });
    } catch (...) {
        withdraw();
        throw;
    }
}

Claim::~Claim() {
    {
        const std::lock_guard lock(mutex_);
        releasing_ = true;
    }
    released_.notify_one();
    heartbeat_.join();
    withdraw();
}

/// Creates the claim file. It gives false if a job that was ending removed the folder meanwhile.
bool Claim::place() {
    if (mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) {
        throw system_error("write in", folder_of(folder_));
    }
    const auto folder = status_of(folder_, Links::keep);
    if (!folder) return false;
    if (folder->is_directory()) {
        try {
            share_.emplace(path_, O_CREAT | O_EXCL);
        } catch (const Error&) {
            const auto now = status_of(folder_, Links::keep);
            if (!now || now->ctime_ns != folder->ctime_ns) return false;
            throw;
        }
        // The owner is compared with our new file's, because some file systems map user ids.
        if (share_->file().status().owner == folder->owner) return true;
    }
    throw Error(ErrorKind::usage,
                quote(folder_) + " is in the way, and is not a work folder of yours",
                "remove it, or choose another output");
}

void Claim::withdraw() {
    // The file is closed first, since NFS keeps an unlinked open file under a hidden name.
    share_.reset();
    unlink(path_.c_str());
    rmdir(folder_.c_str());
}

Claim::Rival Claim::watch(const std::string& name, const FileStatus& status) {
    const Sighting& seen = sightings_.try_emplace(name, Sighting{status}).first->second;
    if (status.mtime_s != seen.first.mtime_s || status.mtime_ns != seen.first.mtime_ns)
        return Rival::alive;
    return seen.since.seconds() > dead_after_s ? Rival::none : Rival::unknown;
}

Claim::Rival Claim::sweep_rivals() {
    const File folder(folder_, O_RDONLY | O_DIRECTORY);
    Rival found = Rival::none;
    for (const std::string& name : folder.names()) {
        const std::string path = folder.path_inside(name);
        if (!name.starts_with(claim_prefix) || name == name_in_folder(path_)) continue;
        File other = File::adopt(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW), path);
        if (!other.is_open() && errno == ENOENT) continue;
        if (!other.is_open()) throw system_error("open", path);

        const bool unlocked = flock(other.descriptor(), LOCK_EX | LOCK_NB) == 0;
        if (!unlocked && errno == EWOULDBLOCK) return Rival::alive;
        const Rival rival =
            unlocked && name.ends_with(this_host()) ? Rival::none : watch(name, other.status());
        if (rival == Rival::alive) return rival;
        if (rival == Rival::none) {
            // We remove it under our lock, so an owner who has yet to lock it sees that it is gone.
            unlink(path.c_str());
        } else {
            found = Rival::unknown;
        }
    }
    return found;
}

void Claim::beat() {
    std::unique_lock lock(mutex_);
    while (!released_.wait_for(lock, heartbeat_period, [this] { return releasing_; })) {
        futimens(share_->file().descriptor(), nullptr);
    }
}

}  // namespace simeck
