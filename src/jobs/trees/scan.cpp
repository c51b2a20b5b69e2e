#include "jobs/trees/scan.hpp"

#include <atomic>
#include <map>
#include <tuple>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "jobs/streams/file_ends.hpp"
#include "system/file_system.hpp"

namespace simeck {
namespace {

// These bound what is in flight, whatever the shape of the tree.
constexpr size_t folders_per_batch = 2048;
constexpr size_t names_per_batch = 32'768;
constexpr uint64_t most_skip_warnings = 100;

/// Differs if the file was changed, or if another made in the same clock tick took its name.
uint64_t change_stamp_of(const FileStatus& status) {
    return status.ctime_ns ^ (status.inode * 0x9e3779b97f4a7c15);
}

const char* special_kind_of(const FileStatus& status) {
    if (S_ISSOCK(status.mode)) return "socket";
    return S_ISFIFO(status.mode) ? "named pipe" : "device";
}

struct Candidate {
    EntryId parent;
    std::string_view name;
};

class Scanner {
public:
    Scanner(const Workers& workers, const std::string& top, const Selection& selection,
            Reporter& reporter)
        : workers_(workers),
          files_(scan_.tree, top, workers.threads),
          top_status_(files_.top().status()),
          selection_(selection),
          reporter_(reporter) {}

    Scan run() {
        Tree& tree = scan_.tree;
        add({0, ""}, workers_.ranks.broadcast_value(top_status_), "");
        for (EntryId next = 0; next < tree.size();) {
            std::vector<EntryId> folders;
            for (; next < tree.size() && folders.size() < folders_per_batch; ++next) {
                if (tree[next].kind == EntryKind::directory) folders.push_back(next);
            }
            add_children(folders);
        }
        FileSystem::of(files_.top().path()).outwait_clock_tick(latest_change_);
        return std::move(scan_);
    }

private:
    /// Shares `count` items out, and gives every rank the messages for all of them, in order.
    std::vector<Bytes> exchange(
        size_t count, const std::function<void(size_t, unsigned, WireWriter&)>& describe) {
        std::vector<WireWriter> messages(count);
        workers_.for_each({0, count},
                          [&](EntryId i, unsigned thread) { describe(i, thread, messages[i]); });
        WireWriter mine;
        for (WireWriter& message : messages) mine.put_raw(std::exchange(message.bytes, {}));
        return workers_.ranks.all_gather(mine.bytes);
    }

    void list(EntryId folder, unsigned thread, WireWriter& names) {
        const std::string path = scan_.tree.path(folder);
        const auto take = [&](const std::string& name) {
            if (!selection_.rejects(path, name)) {
                names.put_raw(bytes_of({name.c_str(), name.size() + 1}));
            }
        };
        if (const auto listed = selection_.listed.find(path); listed != selection_.listed.end()) {
            for (const std::string_view name : split(listed->second, '\0')) {
                if (!name.empty()) take(std::string(name));
            }
        } else {
            for (const std::string& name : files_.directory(folder, thread).names()) take(name);
        }
        names.put<uint8_t>(0);  // an empty name ends the folder
    }

    void add_children(const std::vector<EntryId>& folders) {
        const std::vector<Bytes> listings = exchange(
            folders.size(),
            [&](size_t i, unsigned thread, WireWriter& names) { list(folders[i], thread, names); });
        std::vector<Candidate> candidates;
        auto folder = folders.begin();
        for (const Bytes& listing : listings) {
            for (std::string_view rest = text_of(listing); !rest.empty();) {
                const std::string_view name = rest.substr(0, rest.find('\0'));
                rest.remove_prefix(name.size() + 1);
                if (name.empty()) {
                    ++folder;
                } else {
                    candidates.push_back({*folder, name});
                }
                if (candidates.size() == names_per_batch) examine(std::exchange(candidates, {}));
            }
        }
        examine(candidates);
    }

    void describe(const Candidate& candidate, unsigned thread, WireWriter& message) {
        const File& folder = files_.directory(candidate.parent, thread);
        const std::string name(candidate.name);
        std::optional<FileStatus> status = folder.status_inside(name);
        if (!status && selection_.listed.contains(scan_.tree.path(candidate.parent))) {
            throw Error(ErrorKind::system,
                        "the listed path " + quote(folder.path_inside(name)) + " does not exist",
                        "list paths from the top of the directory, one on a line or NUL-separated");
        }
        if (!status) throw input_changed_error(folder.path_inside(name));
        // Each host numbers its mounts in its own way.
        if (status->device == top_status_.device) status->device = 0;
        message.put_raw(raw_bytes(*status));
        message.put_text(status->is_symlink() ? folder.read_link_inside(name) : "");
    }

    void examine(const std::vector<Candidate>& candidates) {
        auto candidate = candidates.begin();
        for (const Bytes& messages :
             exchange(candidates.size(), [&](size_t i, unsigned thread, WireWriter&message) {
                 describe(candidates[i], thread, message);
             })) {
            for (WireReader wire(messages); !wire.at_end(); ++candidate) {
                FileStatus status;
                wire.take_into(writable_bytes(status));
                add(*candidate, status, text_of(wire.take_sized()));
            }
        }
    }

    void add(const Candidate& candidate, const FileStatus& status, std::string_view target) {
        Tree& tree = scan_.tree;
        const auto path = [&] { return tree.child_path(candidate.parent, candidate.name); };
        if (!status.is_directory() && !selection_.listed.empty() &&
            selection_.listed.contains(path())) {
            throw Error(
                ErrorKind::usage,
                "a listed path leads through " + quote(path()) + ", which is not a directory",
                "symlinks are never followed; list the path that it points to");
        }
        Entry entry{.mtime_s = status.mtime_s,
                    .change_stamp = change_stamp_of(status),
                    .mtime_ns = status.mtime_ns,
                    .group = status.group,
                    .parent = candidate.parent,
                    .mode = static_cast<uint16_t>(status.mode & 07777)};
        if (status.is_file()) {
            entry.link = tree.size();
            if (status.links > 1) {
                const auto key = std::tuple(status.device, status.inode, status.ctime_ns);
                entry.link = linked_.try_emplace(key, tree.size()).first->second;
            }
            const bool is_first = entry.link == tree.size();
            entry.kind = is_first ? EntryKind::file : EntryKind::hard_link;
            entry.size = is_first ? status.size : 0;
        } else if (status.is_symlink()) {
            entry.kind = EntryKind::symlink;
        } else if (!status.is_directory()) {
            if (++scan_.skipped <= most_skip_warnings) {
                reporter_.warn("skipping " + quote(files_.top().path_inside(path())) +
                               ": it is a " + special_kind_of(status));
            }
            return;
        }
        tree.add(entry, candidate.name, target);
        if (!status.is_directory()) latest_change_ = std::max(latest_change_, status.ctime_ns);
    }

    const Workers& workers_;
    Scan scan_;
    TreeFiles files_;
    FileStatus top_status_;
    const Selection& selection_;
    Reporter& reporter_;
    std::map<std::tuple<uint64_t, uint64_t, uint64_t>, EntryId> linked_;
    uint64_t latest_change_ = 0;
};

}  // namespace

Scan scan_tree(const Workers& workers, const std::string& top, const Selection& selection,
               Reporter& reporter) {
    if (workers.ranks.size() == 1) return Scanner(workers, top, selection, reporter).run();
    WireWriter message;
    put(message, selection);
    workers.ranks.broadcast(message.bytes);
    WireReader wire(message.bytes);
    return Scanner(workers, top, take_selection(wire), reporter).run();
}

Digest tree_fingerprint(const Tree& tree) {
    Sha256 hash;
    WireWriter facts;
    for (EntryId id = 0; id < tree.size(); ++id) {
        const Entry& entry = tree[id];
        facts.bytes.clear();
        facts.put(entry.parent);
        facts.put(static_cast<uint8_t>(entry.kind));
        facts.put_text(tree.name(id));
        // A directory's times change with the job's own output, and its names are covered anyway.
        if (entry.kind != EntryKind::directory) {
            facts.put(entry.size);
            facts.put(entry.mtime_s);
            facts.put(entry.mtime_ns);
            facts.put(entry.change_stamp);
        }
        hash.add(facts.bytes);
    }
    return hash.finish();
}

void require_tree_unchanged(const Workers& workers, TreeFiles& files, Reporter& reporter) {
    const Tree& tree = files.tree();
    files.close();  // an open directory may have been moved away since
    std::atomic<uint64_t> busy_folders{0};
    workers.for_each({0, tree.size()}, [&](EntryId id, unsigned thread) {
        const Entry& entry = tree[id];
        const auto now = files.parent_of(id, thread).status_inside(files.name(id));
        if (now && change_stamp_of(*now) == entry.change_stamp && now->mtime_s == entry.mtime_s &&
            now->mtime_ns == entry.mtime_ns &&
            (entry.kind != EntryKind::file || now->size == entry.size)) {
            return;
        }
        if (!now || entry.kind != EntryKind::directory) throw input_changed_error(files.path(id));
        ++busy_folders;
    });
    if (const uint64_t count = workers.total(busy_folders); count > 0) {
        reporter.warn(count_of(count, "directory", "directories") +
                      " changed during the job, and whatever is new there was not taken");
    }
}

}  // namespace simeck
