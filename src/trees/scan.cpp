#include "trees/scan.hpp"

#include <unistd.h>

#include <ctime>
#include <tuple>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/ownership.hpp"
#include "system/paths.hpp"
#include "trees/changes.hpp"
#include "trees/examine.hpp"
#include "trees/failures.hpp"
#include "trees/special_files.hpp"

namespace simeck {
namespace {

// These bound what is in flight, whatever the shape of the tree.
constexpr size_t folders_per_batch = 2048;
static_assert(folders_per_batch <= Workers::least_batch, "a batch of listings must stay whole");
constexpr size_t names_per_batch = 32'768;
constexpr uint64_t most_skip_warnings = 100;

/// A name in the directory `id`.
using Candidate = Workers::Item;

/// One pass over a tree. Any rank lists and examines, and rank 0 decides.
class Scanner {
public:
    Scanner(Team team, const TreeRoots& roots, Selection selection, LeftOutPaths left_out)
        : scan_{.selection = std::move(selection)},
          excludes_(selection_.excludes),
          keeps_left_out_(left_out == LeftOutPaths::keep),
          files_(&scan_.tree, roots, team.threads),
          workers_(team, files_),
          examiner_(files_, roots, selection_.keeping),
          listing_(add_task(&Scanner::list)),
          examining_(add_task(&Scanner::examine_one)) {
        // Another host may mount them elsewhere.
        const auto real = team.ranks.decide([&] { return examiner_.true_roots(); });
        for (size_t i = 0; i < real.size(); ++i)
            omit_under(roots.are_joined() ? input_name(roots.paths[i]) : ".", real[i]);
        for (const std::string& path : selection_.secrets) {
            const auto spelled = true_path(path);
            const auto status = spelled ? status_of(*spelled) : std::nullopt;
            if (status && status->is_file()) secrets_.emplace_back(*spelled, *status);
        }
    }

    void run() {
        workers_.lead([this] {
            Tree& tree = scan_.tree;
            add_top();
            for (EntryId next = 0; next < tree.size();) {
                std::vector<Workers::Item> folders;
                for (; next < tree.size() && folders.size() < folders_per_batch; ++next) {
                    if (tree[next].kind == EntryKind::directory) folders.push_back({next});
                }
                add_children(folders);
            }
        });
    }

    Scan finish(Reporter& reporter) {
        throw_all(failures_, "cannot be taken", reporter);
        for (const EntryId id : unrecordable_folders_)
            scan_.tree.leave_out(id, Omission::unreadable);
        if (!unrecordable_folders_.empty()) scan_.tree.spread_omissions();
        meet_future_outputs();
        excludes_.report_unused("--exclude", scan_.tree, selection_.on_near_miss, reporter);
        for (const std::string& warning : skip_warnings_) reporter.warn(warning);
        if (scan_.skipped > most_skip_warnings) {
            reporter.warn(
                fmt::format("skipping {} more sockets", scan_.skipped - most_skip_warnings));
        }
        const auto warn = [&](const PathTally& tally, const char* one, const char* many,
                              const char* what) {
            if (tally.count == 0) return;
            reporter.warn(fmt::format("{}, such as {}, {}", count_of(tally.count, one, many),
                                      quote(files_.path(tally.first)), what));
        };
        warn(leaving_links_, "symlink", "symlinks",
             "led out of the tree, and only the link itself counts; "
             "--dereference takes what it points to");
        warn(whole_folders_, "listed directory", "listed directories",
             "had nothing listed inside, and so counts with all its content; --no-recursion takes "
             "only what is listed");
        FileSystem{.is_posix = is_on_local_posix_, .is_local = is_on_local_posix_}
            .outwait_clock_tick(latest_change_);
        scan_.omitted = omitted_;
        return std::move(scan_);
    }

private:
    /// Each answer starts with whether the task succeeded, and holds the error if it did not.
    size_t add_task(void (Scanner::*task)(Workers::Item, unsigned, WireWriter&)) {
        return workers_.add([this, task](Workers::Item item, unsigned thread, WireWriter& answer) {
            try {
                answer.put(true);
                (this->*task)(item, thread, answer);
            } catch (const Error& error) {
                if (!is_fault_of_path(error)) throw;
                answer.bytes = to_wire(false, error);
            }
        });
    }

    void fail(const Candidate& candidate, const Error& error) {
        if (selection_.on_failure == OnFailure::stop) return failures_.push_back(error);
        Tree& tree = scan_.tree;
        // A name past the limits goes on record by its start, or else by its directory.
        const std::string_view name = tree.fitting_name(candidate.id, candidate.argument);
        const EntryId last = tree.size() - 1;
        const bool is_taken =
            last != 0 && tree[last].parent == candidate.id && tree.name(last) == name;
        if (!name.empty() && !is_taken) {
            tree.add({.parent = candidate.id,
                      .mode = static_cast<uint16_t>(omission_for(error)),
                      .kind = EntryKind::left_out},
                     name);
        } else if (!is_taken || !tree[last].is_left_out()) {
            candidate.id == 0 ? failures_.push_back(error)
                              : unrecordable_folders_.push_back(candidate.id);
        }
    }

    void fail_folder(EntryId id, const Error& error) {
        if (selection_.on_failure == OnFailure::stop || id == 0) return failures_.push_back(error);
        scan_.tree.leave_out(id, omission_for(error));
    }

    void add_top() {
        std::string unused;
        std::string attributes;
        // A top that joins inputs is private, since they may have relied on their old folders to
        // keep people out.
        Facts facts{.status = {.mtime_s = std::time(nullptr), .mode = S_IFDIR | 0700},
                    .group = getegid(),
                    .mode = 0700,
                    .is_on_local_posix = true};
        if (files_.inputs().empty())
            facts = examiner_.examine(0, ".", false, 0, unused, attributes);
        add({0, ""}, facts, "", attributes);
    }

    /// Notes where the omitted paths lie in the tree, given that `path` in it is `real` on disk.
    void omit_under(const std::string& path, const std::string& real) {
        for (const std::string& omitted : selection_.omitted) {
            if (const auto rest = path_below(real, omitted))
                omitted_[rest->empty() ? path : join_path(path, *rest)] = omitted;
        }
    }

    /// An output that is not there yet would be met by the next scan, unless a pattern names it.
    void meet_future_outputs() {
        for (const auto& [path, real] : omitted_) {
            const std::string folder = folder_of(path);
            const std::string name = name_in_folder(path);
            if (scan_.tree.find(folder) && selection_.takes_whole(folder) &&
                selection_.is_asked_for(path) &&
                excludes_.apply(excludes_.hits_for(folder, name), folder, name) == nullptr) {
                scan_.met_omitted.emplace(real, path);
            }
        }
    }

    /// A secret is found under any of its names. Some file systems give each of those an inode
    /// number of its own.
    void note_if_secret(const Candidate& candidate, const FileStatus& status) {
        for (const auto& [real, secret] : secrets_) {
            if (status.size == secret.size && status.mtime_s == secret.mtime_s &&
                status.mtime_ns == secret.mtime_ns &&
                (status.inode == secret.inode ||
                 true_path(files_.path(path_of(candidate))) == real)) {
                scan_.met_secrets.emplace(real, path_of(candidate));
            }
        }
    }

    void note_listed_folder(const std::string& path) {
        if (!selection_.listed.contains(path)) return whole_folders_.add(path);
        throw Error(ErrorKind::usage,
                    "the list is ambiguous: it names the directory " + quote(files_.path(path)) +
                        " and only some of what is in it",
                    "pass --no-recursion to take only what is listed, or list the directory alone "
                    "for all of it");
    }

    /// The names that a directory offers, and whether a list's rule made a difference there.
    std::pair<std::vector<std::string>, bool> names_in(EntryId folder, const std::string& path,
                                                       unsigned thread) {
        std::vector<std::string> names;
        if (folder == 0 && !files_.inputs().empty()) {
            for (const auto& input : files_.inputs()) names.push_back(input.first);
            return {names, false};
        }
        const auto listed = selection_.listed.find(path);
        if (listed == selection_.listed.end()) {
            if (selection_.recursive) names = files_.directory(folder, thread).names();
            const bool is_listed =
                selection_.has_list && (folder == 0 || selection_.listed.contains(folder_of(path)));
            const bool decides = is_listed && !names.empty();
            return {std::move(names), decides};
        }
        for (const std::string_view name : split(listed->second.names, '\0')) {
            if (!name.empty()) names.emplace_back(name);
        }
        if (!listed->second.is_named || !selection_.recursive) return {std::move(names), false};
        const std::vector<std::string> all = files_.directory(folder, thread).names();
        const bool decides = std::any_of(all.begin(), all.end(), [&](const std::string& name) {
            return !std::binary_search(names.begin(), names.end(), name) &&
                   !omitted_.contains(join_path(path, name)) && !excludes_.matches(path, name);
        });
        return {std::move(names), decides};
    }

    void list(Workers::Item folder, unsigned thread, WireWriter& message) {
        const std::string path = files_.tree().path(folder.id);
        const auto [names, list_decides] = names_in(folder.id, path, thread);
        message.put(list_decides);
        for (const std::string& name : names) {
            if (!selection_.only.empty() && !selection_.is_asked_for(join_path(path, name)))
                continue;
            message.put(static_cast<uint16_t>(std::min<size_t>(name.size(), Tree::longest_path)));
            message.put_raw(bytes_of(std::string_view(name).substr(0, Tree::longest_path)));
            for (const Matcher::Hit hit : excludes_.hits_for(path, name)) message.put(true, hit);
            message.put(false);
        }
    }

    void add_children(const std::vector<Workers::Item>& folders) {
        std::vector<Candidate> candidates;
        std::vector<Matcher::Hit> hits;
        // The names point into the listings, which last until the last is taken.
        const auto take_listing = [&](const Workers::Item& folder, WireReader& wire) {
            if (!wire.take<bool>()) {
                fail_folder(folder.id, wire.take<Error>());
            } else if (wire.take<bool>()) {
                note_listed_folder(scan_.tree.path(folder.id));
            }
            const std::string path = selection_.excludes.empty() ? "" : scan_.tree.path(folder.id);
            while (!wire.at_end()) {
                const Candidate candidate{folder.id, text_of(wire.take_raw(wire.take<uint16_t>()))};
                for (hits.clear(); wire.take<bool>();) hits.push_back(wire.take<Matcher::Hit>());
                if (const Pattern* pattern = excludes_.apply(hits, path, candidate.argument)) {
                    if (keeps_left_out_) leave_out(candidate, "--exclude " + quote(pattern->glob));
                } else if (!is_omitted(candidate)) {
                    candidates.push_back(candidate);
                }
                if (candidates.size() == names_per_batch) examine(std::exchange(candidates, {}));
            }
            if (&folder == &folders.back()) examine(candidates);
        };
        workers_.run(listing_, folders, take_listing);
    }

    [[nodiscard]] std::string path_of(const Candidate& candidate) const {
        return scan_.tree.child_path(candidate.id, candidate.argument);
    }

    void leave_out(const Candidate& candidate, const std::string& rule) {
        if (keeps_left_out_) scan_.left_out.push_back({path_of(candidate), rule});
    }

    bool is_omitted(const Candidate& candidate) {
        const auto found = omitted_.empty() ? omitted_.end() : omitted_.find(path_of(candidate));
        if (found == omitted_.end()) return false;
        scan_.met_omitted.emplace(found->second, found->first);
        leave_out(candidate, "the job's own output");
        return true;
    }

    void examine_one(Candidate candidate, unsigned thread, WireWriter& message) {
        const bool is_listed =
            selection_.has_list && selection_.listed.contains(files_.tree().path(candidate.id));
        std::string link;
        std::string attributes;
        const Facts facts = examiner_.examine(candidate.id, candidate.argument, is_listed, thread,
                                              link, attributes);
        message.put_raw(raw_bytes(facts));
        message.put(link, attributes);
    }

    void examine(const std::vector<Candidate>& candidates) {
        workers_.run(examining_, candidates, [&](const Candidate& candidate, WireReader& wire) {
            if (!wire.take<bool>()) return fail(candidate, wire.take<Error>());
            Facts facts;
            wire.take_into(writable_bytes(facts));
            const auto link = wire.take<std::string_view>();
            add(candidate, facts, link, wire.take<std::string_view>());
        });
    }

    void skip_socket(const Candidate& candidate) {
        if (++scan_.skipped <= most_skip_warnings) {
            skip_warnings_.push_back("skipping " + quote(files_.path(path_of(candidate))) +
                                     ": it is a socket");
        }
        leave_out(candidate, "socket");
    }

    void add(const Candidate& candidate, const Facts& facts, std::string_view link,
             std::string_view attributes) {
        Tree& tree = scan_.tree;
        const FileStatus& status = facts.status;
        if (!status.is_directory() && selection_.has_list &&
            selection_.listed.contains(path_of(candidate))) {
            throw Error(ErrorKind::usage,
                        "a listed path leads through " + quote(path_of(candidate)) +
                            ", which is not a directory",
                        "list the path that a symlink points to, or pass --dereference");
        }
        if (!status.is_symlink() && !link.empty()) {
            omit_under(path_of(candidate), std::string(link));
            if (is_omitted(candidate)) return;
            if (status.is_directory()) scan_.followed.emplace_back(link);
        }
        if (status.is_socket()) return skip_socket(candidate);
        if (selection_.on_failure == OnFailure::leave_out &&
            tree.fitting_name(candidate.id, candidate.argument) != candidate.argument)
            return fail(candidate,
                        system_error("take", files_.path(path_of(candidate)), ENAMETOOLONG));
        Entry entry{.mtime_s = status.mtime_s,
                    .change_stamp = facts.change_stamp,
                    .mtime_ns = status.mtime_ns,
                    .group = facts.group,
                    .parent = candidate.id,
                    .mode = facts.mode,
                    .mode_on_disk = static_cast<uint16_t>(status.mode & 07777)};
        if (status.is_file()) {
            note_if_secret(candidate, status);
            entry.link = tree.size();
            if (status.links > 1) {
                // The key is more than the inode number, which some file systems give to two files
                // at once.
                const auto key = std::tuple(status.device, status.inode, status.ctime_ns,
                                            status.size, status.mtime_s, status.mtime_ns);
                entry.link = linked_.try_emplace(key, tree.size()).first->second;
            }
            const bool is_first = entry.link == tree.size();
            entry.kind = is_first ? EntryKind::file : EntryKind::hard_link;
            entry.size = is_first ? status.size : 0;
        } else if (status.is_symlink()) {
            entry.kind = EntryKind::symlink;
            if (facts.leaves_tree) leaving_links_.add(path_of(candidate));
        } else {
            describe_special(entry, status);
        }
        scan_.may_hide_changes |= facts.change_stamp != change_stamp_of(status);
        tree.add(entry, candidate.argument, status.is_symlink() ? link : "", attributes);
        if (facts.has_unknown_account) scan_.unknown_accounts.add(tree.path(tree.size() - 1));
        is_on_local_posix_ = is_on_local_posix_ && facts.is_on_local_posix;
        if (!status.is_directory()) latest_change_ = std::max(latest_change_, status.ctime_ns);
    }

    Scan scan_;
    const Selection& selection_ = scan_.selection;
    Matcher excludes_;
    bool keeps_left_out_;
    TreeFiles files_;
    Workers workers_;
    Examiner examiner_;
    size_t listing_;
    size_t examining_;
    /// The true path of each omitted path in the tree.
    std::map<std::string, std::string> omitted_;
    std::map<std::tuple<uint64_t, uint64_t, uint64_t, uint64_t, int64_t, uint32_t>, EntryId>
        linked_;
    std::vector<Error> failures_;
    std::vector<std::string> skip_warnings_;
    PathTally leaving_links_;
    PathTally whole_folders_;
    /// Directories that hold a name which cannot go on record.
    std::vector<EntryId> unrecordable_folders_;
    /// Each secret's true path and status.
    std::vector<std::pair<std::string, FileStatus>> secrets_;
    uint64_t latest_change_ = 0;
    bool is_on_local_posix_ = true;
};

}  // namespace

OnRoot<Scan> scan_tree(Team team, const std::vector<std::string>& inputs, Selection selection,
                       Reporter& reporter, LeftOutPaths left_out) {
    selection = team.ranks.decide([&] {
        selection.anchor_patterns(inputs);
        return std::move(selection);
    });
    const TreeRoots roots{inputs, selection.dereference};
    Scanner scanner(team, roots, std::move(selection), left_out);
    scanner.run();
    return {team.ranks, [&] { return scanner.finish(reporter); }};
}

Scan scan_file(const std::string& path, const std::string& name, Keeping keeping) {
    const File file(path, O_RDONLY);
    const FileStatus status = file.status();
    const Access access = access_of(File::working_directory(), path, status, keeping);
    const FileSystem file_system = FileSystem::of(path);
    Scan scan{.may_hide_changes = file_system.may_hide_changes()};
    scan.tree.add({.mode = 0700}, "");
    scan.tree.add({.size = file.size(),
                   .mtime_s = status.mtime_s,
                   .change_stamp = change_stamp_of(file_system.lasting(status)),
                   .mtime_ns = status.mtime_ns,
                   .group = access.group,
                   .mode = access.mode,
                   .mode_on_disk = static_cast<uint16_t>(status.mode & 07777),
                   .kind = EntryKind::file},
                  name, {}, access.attributes.encode());
    // Only an archive gives a lone file its owner and group back.
    if (keeping == Keeping::archive && access.has_unknown_account())
        scan.unknown_accounts.add(path);
    return scan;
}

std::vector<LeftOut> omissions_in(const Tree& tree) {
    std::vector<LeftOut> all;
    for (EntryId id = 0; all.size() < tree.left_out_count(); ++id) {
        if (tree[id].is_left_out())
            all.push_back({tree.path(id), std::string(name_of(tree[id].omission()))});
    }
    return all;
}

void warn_of_losses(const Scan& scan, Reporter& reporter) {
    if (scan.tree.size() == 1 && scan.selection.has_rules())
        reporter.warn("nothing was chosen, so the container holds an empty directory");
    if (scan.unknown_accounts.count == 0) return;
    reporter.warn(fmt::format(
        "this user namespace hides the owner or group of {}, such as {}; each is stored as "
        "unknown, and a restore gives its rights to nobody",
        count_of(scan.unknown_accounts.count, "entry", "entries"),
        quote(scan.unknown_accounts.first)));
}

}  // namespace simeck
