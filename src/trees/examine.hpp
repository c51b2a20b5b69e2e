#pragma once

#include <map>
#include <mutex>
#include <string>

#include "trees/tree_files.hpp"

namespace simeck {

/// What a scan learns of one entry. It travels between ranks as it is.
struct Facts {
    FileStatus status;
    uint64_t change_stamp = 0;
    /// These two are as a container stores them.
    uint32_t group = 0;
    uint16_t mode = 0;
    bool has_unknown_account = false;
    bool is_on_local_posix = false;
    /// A symlink that is kept, to something that exists outside the inputs.
    bool leaves_tree = false;
};

/// Looks at single entries for a scan, on any thread.
class Examiner {
public:
    Examiner(TreeFiles& files, const TreeRoots& roots, Keeping keeping);

    /// Throws if the entry cannot be taken. `link` gets a kept symlink's target, or the true path
    /// that a followed one leads to, and `attributes` those that are kept.
    Facts examine(EntryId parent, std::string_view name, bool is_listed, unsigned thread,
                  std::string& link, std::string& attributes);

    /// Each input's true path.
    [[nodiscard]] const std::vector<std::string>& true_roots() const { return true_roots_; }

private:
    FileSystem file_system_of(const FileStatus& status, const std::string& path);
    FileStatus follow(EntryId parent, const TreeFiles::Place& place, std::string& link) const;
    [[nodiscard]] bool leaves_tree(EntryId parent, const TreeFiles::Place& place,
                                   std::string_view target) const;

    TreeFiles& files_;
    std::vector<std::string> true_roots_;
    Keeping keeping_;
    uint32_t user_;
    uint64_t first_device_;
    FileSystem first_file_system_;
    std::mutex mutex_;
    std::map<uint64_t, FileSystem> file_systems_;
};

}  // namespace simeck
