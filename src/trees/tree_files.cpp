#include "trees/tree_files.hpp"

#include "system/paths.hpp"
#include "system/process/process.hpp"
#include "trees/selection.hpp"

namespace simeck {

TreeFiles::TreeFiles(const Tree* tree, const TreeRoots& roots, unsigned threads)
    : tree_(tree != nullptr ? tree : &slice_),
      dereference_(roots.dereference),
      top_(std::make_shared<File>(roots.are_joined()
                                      ? File::working_directory()
                                      : File(roots.paths.at(0), O_RDONLY | O_DIRECTORY))),
      cursors_(threads) {
    raise_open_file_limit();
    if (!roots.are_joined()) return;
    for (const std::string& path : roots.paths) inputs_[input_name(path)] = tidy_path(path);
}

TreeFiles::TreeFiles(const TreeFiles& whole, Tree slice)
    : tree_(&slice_),
      slice_(std::move(slice)),
      dereference_(whole.dereference_),
      inputs_(whole.inputs_),
      top_(whole.top_),
      cursors_(whole.cursors_.size()) {}

std::string TreeFiles::from_top(const std::string& inside) const {
    const std::string_view first = std::string_view(inside).substr(0, inside.find('/'));
    const auto input = inputs_.find(first);
    return input == inputs_.end() ? inside : input->second + inside.substr(first.size());
}

TreeFiles::Place TreeFiles::place(EntryId parent, std::string_view name, unsigned thread) {
    if (parent == 0) return {*top_, from_top(std::string(name)), links_in(0)};
    return {directory(parent, thread), std::string(name), links_in(parent)};
}

const File& TreeFiles::directory(EntryId id, unsigned thread) {
    if (id == 0) return *top_;
    Cursor& cursor = cursors_[thread];
    if (!cursor.directory.is_open() || cursor.directory_id != id) {
        cursor.directory = top_->open_inside(from_top(tree().path(id)), O_RDONLY | O_DIRECTORY,
                                             links_in(tree()[id].parent));
        cursor.directory_id = id;
    }
    return cursor.directory;
}

const File& TreeFiles::file(EntryId id, int flags, unsigned thread) {
    Cursor& cursor = cursors_[thread];
    if (!cursor.file.is_open() || cursor.file_id != id) {
        cursor.file.close();
        // Non-blocking, in case a named pipe has taken the file's place.
        cursor.file = place(id, thread).open(flags | O_NONBLOCK);
        cursor.file_id = id;
    }
    return cursor.file;
}

void TreeFiles::close(unsigned thread) {
    cursors_[thread].file.close();
    cursors_[thread].directory.close();
}

void TreeFiles::close() {
    for (unsigned thread = 0; thread < cursors_.size(); ++thread) close(thread);
}

File TreeFiles::open(const std::string& inside, int flags) const {
    const bool is_in_top = inside.find('/') == std::string::npos;
    return top_->open_inside(from_top(inside), flags | O_NONBLOCK, links_in(is_in_top ? 0 : 1));
}

void TreeFiles::adopt(Tree slice) {
    close();
    slice_ = std::move(slice);
    tree_ = &slice_;
}

}  // namespace simeck
