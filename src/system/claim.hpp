#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/base/phases.hpp"
#include "system/file.hpp"
#include "system/process/signals.hpp"
#include "system/reporter.hpp"

namespace simeck {

inline constexpr std::string_view claim_prefix = "claim-";

/// One rank's hold on a job's claim file. Its random name also proves that the rank sees the same
/// folder as rank 0.
class ClaimShare {
public:
    explicit ClaimShare(const std::string& path, int extra_flags = 0);

    [[nodiscard]] const File& file() const { return file_; }

    /// Throws if another job has taken over, as it may while this one is suspended.
    void require_held() const;
    /// The same at most once a second, cheap enough for any thread to call before each write.
    void require_still_held() const;

private:
    File file_;
    mutable std::atomic<std::chrono::steady_clock::time_point> checked_at_;
};

/// Exclusive use of a work folder, which is made if it is missing and removed if it ends up empty.
///
/// Each job puts a claim file in the folder, then looks for others. Another claim is alive if it is
/// locked. It is dead if it is unlocked and comes from this host alone. Otherwise locks prove
/// nothing, as many cluster file systems lack them, and it is dead once we have watched it go
/// without a heartbeat for a while. Its time alone proves nothing, since clocks differ.
class Claim {
public:
    /// Throws a usage error, which names `subject`, if another job holds the folder.
    Claim(std::string folder, const std::string& subject, bool many_hosts, Reporter& reporter);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

    [[nodiscard]] const std::string& folder() const { return folder_; }
    [[nodiscard]] const std::string& path() const { return path_; }
    void require_held() const { share_->require_held(); }
    void require_still_held() const { share_->require_still_held(); }

private:
    enum class Rival { none, alive, unknown };
    struct Sighting {
        FileStatus first;
        Stopwatch since;
    };

    bool place();
    void withdraw();
    Rival sweep_rivals();
    Rival watch(const std::string& name, const FileStatus& status);
    void beat();

    DeferredStop deferred_stop_;
    std::string folder_;
    std::string path_;
    std::optional<ClaimShare> share_;
    std::map<std::string, Sighting> sightings_;
    std::mutex mutex_;
    std::condition_variable released_;
    bool releasing_ = false;
    std::thread heartbeat_;
};

}  // namespace simeck
