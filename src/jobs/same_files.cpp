#include "jobs/same_files.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include "core/base/text.hpp"
#include "core/base/wire.hpp"
#include "system/file.hpp"
#include "system/file_system.hpp"
#include "system/machine/host.hpp"
#include "system/paths.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

/// The identity is empty where there is no data to compare. A stream is never opened, which could
/// use it up.
FileIdentity local_identity_of(const std::string& path) {
    static const std::string host = host_identity();
    const auto status = real_path(path) ? status_of(path) : std::nullopt;
    if (path == "-" || !status || status->is_stream()) return {};
    return {sha256(to_wire(host, status->device, status->inode))};
}

void add_file(Sha256& hash, const File& file, bool with_bytes) {
    const uint64_t size = file.size();
    hash.add(raw_bytes(size));
    Secret piece(with_bytes ? std::min(size, MiB) : 0);
    for (uint64_t offset = 0; with_bytes && offset < size; offset += piece.size()) {
        throw_if_stopped();
        hash.add(ByteView(piece).first(file.read_at(offset, piece)));
    }
}

/// The digest covers names, kinds, sizes and link targets. It is all zeros for an empty directory.
Digest content_of(const std::string& path, bool with_bytes) {
    const File top(path, O_RDONLY | O_NONBLOCK);
    Sha256 hash;
    if (!top.status().is_directory()) {
        add_file(hash, top, with_bytes);
        return hash.finish();
    }
    std::vector<std::string> pending = top.names();
    if (pending.empty()) return {};
    while (!pending.empty()) {
        throw_if_stopped();
        const std::string name = std::move(pending.back());
        pending.pop_back();
        const FileStatus status = top.status_inside(name).value_or(FileStatus{});
        hash.add(to_wire(name, status.mode & S_IFMT,
                         status.is_symlink() ? top.read_link_inside(name) : ""));
        if (!status.is_file() && !status.is_directory()) continue;
        File file;
        try {
            file = top.open_inside(name, O_RDONLY | O_NONBLOCK);
        } catch (const Error& error) {
            if (error.error_number() == EACCES) continue;  // the job fails on it, or excludes it
            throw;
        }
        if (status.is_file()) {
            add_file(hash, file, with_bytes);
        } else {
            for (const std::string& inner : file.names())
                pending.push_back(std::string(name).append("/").append(inner));
        }
    }
    return hash.finish();
}

/// Settles paths with ever costlier tests, each run only on what some rank still doubts.
class RankComparison {
public:
    RankComparison(World& world, std::span<const std::string> paths)
        : world_(world),
          paths_(paths),
          verdicts_(paths.size(), Likeness::same),
          doubted_(paths.size(), 1),
          doubted_anywhere_(doubted_) {}

    /// An outcome without a verdict leaves the doubt. True while any rank has one.
    bool test(const std::function<FileIdentity(const std::string&)>& identify,
              std::optional<Likeness> if_equal, std::optional<Likeness> if_unequal) {
        std::vector<FileIdentity> own(paths_.size());
        for (size_t i = 0; i < paths_.size(); ++i) {
            const Bytes& wanted = world_.is_root() ? doubted_anywhere_ : doubted_;
            if (wanted[i] != 0) own[i] = identify(paths_[i]);
        }
        const std::vector<FileIdentity> roots = world_.decide([&] { return own; });
        for (size_t i = 0; i < paths_.size(); ++i) {
            const FileIdentity& root = roots[i];
            std::optional<Likeness> verdict = own[i].matches(root) ? if_equal : if_unequal;
            if (own[i].facts == Digest{} || (root.facts == Digest{} && !verdict))
                verdict = Likeness::absent;
            if (doubted_[i] == 0 || !verdict) continue;
            verdicts_[i] = *verdict;
            doubted_[i] = 0;
        }
        return share_doubts();
    }

    [[nodiscard]] const std::vector<Likeness>& verdicts() const { return verdicts_; }

private:
    bool share_doubts() {
        doubted_anywhere_ = doubted_;
        for (const Bytes& doubts : world_.all_gather(doubted_)) {
            for (size_t i = 0; i < doubts.size(); ++i) doubted_anywhere_[i] |= doubts[i];
        }
        return std::count(doubted_anywhere_.begin(), doubted_anywhere_.end(), 1) > 0;
    }

    World& world_;
    std::span<const std::string> paths_;
    std::vector<Likeness> verdicts_;
    Bytes doubted_;
    Bytes doubted_anywhere_;
};

Digest facts_of(const File& file) {
    const FileStatus status = file.status();
    // No copy keeps both the inode and the change time. The device number differs between hosts.
    WireWriter facts;
    facts.put(status.inode, status.ctime_ns);
    if (status.is_directory()) return sha256(facts.bytes);
    const uint64_t size = file.size();
    facts.put(size, status.mtime_s, status.mtime_ns);
    if (!status.is_file()) facts.put(host_identity());  // a device belongs to its host
    Secret sample(4 * KiB);
    for (const uint64_t offset : {uint64_t{0}, size / 2, size - std::min(size, 4 * KiB)}) {
        facts.put_raw(sha256(ByteView(sample).first(file.read_at(offset, sample))));
    }
    return sha256(facts.bytes);
}

}  // namespace

FileIdentity identity_of(const std::string& path) {
    const File file(path, O_RDONLY | O_NONBLOCK);
    if (!FileSystem::of(path).is_local) return {facts_of(file)};
    return {facts_of(file), sha256(to_wire(boot_id(), file.status().device))};
}

std::vector<Likeness> compare_with_root(World& world, std::span<const std::string> paths,
                                        Reporter& reporter) {
    const auto outline = [](const std::string& path) {
        return FileIdentity{content_of(path, false)};
    };
    const auto content = [&](const std::string& path) {
        const FileStatus status = status_of(path).value_or(FileStatus{});
        if (!status.is_file() || status.size > 64 * MiB) {
            reporter.note("the ranks may have copies of " + quote(path) +
                          ", so each reads all of it to compare them");
        }
        return FileIdentity{content_of(path, true)};
    };
    RankComparison comparison(world, paths);
    if (comparison.test(local_identity_of, Likeness::same, {}) &&
        comparison.test(identity_of, Likeness::same, {}) &&
        comparison.test(outline, {}, Likeness::different)) {
        comparison.test(content, Likeness::equal_content, Likeness::different);
    }
    return comparison.verdicts();
}

}  // namespace simeck
