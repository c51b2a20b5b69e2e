#include "mount/mount.hpp"

#include <unistd.h>

#include <map>
#include <mutex>
#include <utility>

#include "core/base/page_buffer.hpp"
#include "core/base/text.hpp"
#include "system/ownership.hpp"
#include "system/paths.hpp"
#include "trees/attributes.hpp"
#include "trees/special_files.hpp"

namespace simeck {
namespace {

/// A container of one file gets a top, and the name and mode that `decrypt` would give the file.
Tree tree_around_one_file(const Contents& contents) {
    const std::string path = tidy_path(contents.store().stored().path());
    const std::string name = without_container_suffix(name_in_folder(path));
    const Container::Entry file = contents.describe();
    Entry entry{
        .mtime_s = file.mtime_s, .mtime_ns = file.mtime_ns, .group = file.group, .mode = 0700};
    Tree tree;
    tree.add(entry, "");
    entry.kind = EntryKind::file;
    entry.mode = static_cast<uint16_t>(file.mode);
    entry.size = file.size;
    tree.add(entry, tree.fitting_name(0, name).empty() ? "file" : name);
    return tree;
}

/// An inode is an entry's number plus one, and a hard link has its file's.
class ContainerFiles : public ReadOnlyFiles {
public:
    ContainerFiles(const Contents& contents, Reporter& reporter, Reporter& detours)
        : contents_(contents),
          reporter_(reporter),
          detours_(detours),
          stand_in_(contents.is_tree() ? Tree() : tree_around_one_file(contents)),
          tree_(contents.is_tree() ? contents.tree() : stand_in_),
          links_(tree_.size()) {
        for (EntryId id = 0; id < tree_.size(); ++id) {
            ++links_[tree_.holder(id)];
            if (!groups_.contains(group_key(id))) groups_[group_key(id)] = look_up_group(id);
            if (tree_[id].kind != EntryKind::directory) continue;
            ++links_[id];                             // its "."
            if (id != 0) ++links_[tree_[id].parent];  // its ".."
        }
    }

    [[nodiscard]] struct stat status(Inode inode) const override {
        const EntryId id = id_of(inode);
        const Entry& entry = tree_[id];
        struct stat status {};
        status.st_ino = inode;
        // `cp -a` copies what is shown, so a group that is unknown here must let nobody in.
        const std::optional<uint32_t> group = groups_.at(group_key(id));
        unsigned mode = entry.is_left_out() ? 0 : restored_mode(entry.kind, entry.mode);
        if (is_private_device(entry)) mode &= 07700;
        status.st_mode = (group ? mode : mode_for_another_group(mode)) | file_type_of(entry);
        status.st_rdev = system_device_of(entry);
        status.st_nlink = links_[id];
        status.st_uid = owner_;
        status.st_gid = group.value_or(own_group_);
        status.st_size = static_cast<off_t>(entry.size + tree_.symlink_target(id).size());
        // cp and tar take a file with fewer blocks for a sparse one.
        status.st_blocks = static_cast<blkcnt_t>(divide_up(entry.size, 512));
        status.st_mtim.tv_sec = entry.mtime_s;
        status.st_mtim.tv_nsec = entry.mtime_ns;
        status.st_atim = status.st_ctim = status.st_mtim;
        return status;
    }

    [[nodiscard]] std::optional<Inode> find(Inode folder, std::string_view name) const override {
        const auto id = tree_.child(id_of(folder), name);
        // A failed look-up passes for an absent name in os.path.isfile(), and so in Zarr 2. An
        // entry that was left out with a size was a file, so it is found, and fails when opened.
        if (id && contents_.is_tree() && tree_[*id].size == 0) contents_.require_held(*id);
        return id ? std::optional(inode_of(*id)) : std::nullopt;
    }

    void list(Inode folder, uint64_t first, const Visit& visit) const override {
        if (first == 0 && !visit(".", folder, 1)) return;
        if (first <= 1 && !visit("..", inode_of(tree_[id_of(folder)].parent), 2)) return;
        const Range children = tree_.children({id_of(folder), 1});
        for (uint64_t i = std::max<uint64_t>(first, 2) - 2; i < children.count; ++i) {
            const auto id = static_cast<EntryId>(children.first + i);
            if (!tree_[id].is_left_out() && !visit(tree_.name(id), inode_of(id), i + 3)) return;
        }
    }

    [[nodiscard]] std::string link_target(Inode inode) const override {
        return std::string(tree_.symlink_target(id_of(inode)));
    }

    void check_readable(Inode inode) const override { std::ignore = read(inode, 0, 0); }

    [[nodiscard]] ByteView read(Inode inode, uint64_t offset, size_t count) const override {
        thread_local PageBuffer buffer;
        try {
            const Range file = contents_.is_tree() ? contents_.bytes_of_file(id_of(inode))
                                                   : contents_.bytes_of_file();
            const ByteSpan bytes = buffer.first(count);
            const size_t found = contents_.read_at(file, offset, bytes);
            for (const std::string& warning : contents_.take_warnings()) {
                const std::lock_guard lock(telling_);
                detours_.warn(warning);
            }
            return bytes.first(found);
        } catch (const Error& error) {
            tell("cannot read " + quote(tree_.path(id_of(inode))) + ": " + error.what());
            throw;
        }
    }

    [[nodiscard]] uint64_t total_bytes() const override { return tree_.data_bytes(); }
    [[nodiscard]] uint64_t total_entries() const override { return tree_.size(); }

private:
    static EntryId id_of(Inode inode) { return static_cast<EntryId>(inode - 1); }
    [[nodiscard]] Inode inode_of(EntryId id) const { return Inode{tree_.holder(id)} + 1; }

    using GroupKey = std::pair<uint32_t, uint32_t>;
    [[nodiscard]] GroupKey group_key(EntryId id) const {
        return {tree_[id].attribute_set, tree_[id].group};
    }

    /// The group that has the stored name on this host, as in a restore.
    [[nodiscard]] std::optional<uint32_t> look_up_group(EntryId id) const {
        const std::string_view stored = tree_.attributes(id);
        if (tree_[id].group == unknown_id) return {};
        if (stored.empty()) return tree_[id].group;
        return local_group(Attributes::decode(stored), tree_[id].group);
    }

    /// The kernel tries a failed read several times.
    void tell(const std::string& failure) const {
        const std::lock_guard lock(telling_);
        if (std::exchange(last_told_, failure) != failure) reporter_.warn(failure);
    }

    const Contents& contents_;
    Reporter& reporter_;
    Reporter& detours_;
    Tree stand_in_;
    const Tree& tree_;
    std::vector<uint32_t> links_;
    std::map<GroupKey, std::optional<uint32_t>> groups_;
    uid_t owner_ = geteuid();
    gid_t own_group_ = getegid();
    mutable std::mutex telling_;
    mutable std::string last_told_;
};

}  // namespace

std::unique_ptr<ReadOnlyFiles> files_of(const Contents& contents, Reporter& reporter,
                                        Reporter& detours) {
    return std::make_unique<ContainerFiles>(contents, reporter, detours);
}

}  // namespace simeck
