#include "container/writing/member_index.hpp"

#include <ctime>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

/// Null if nothing is wrong.
const char* fault_in_spelling(std::string_view path, const std::vector<std::string_view>& names) {
    size_t path_bytes = 0;
    for (const std::string_view name : names) {
        if (name == "..") return "has '..'";
        if (name.find('\0') != std::string_view::npos) return "has a NUL";
        if (name.size() > Tree::longest_name) return "has a name of more than 255 bytes";
        path_bytes += name.size() + 1;
    }
    if (path_bytes > Tree::longest_path + 1) return "has more than 4,095 bytes";
    if (path.starts_with('/')) return "starts with a slash";
    return names.empty() || split(path, '/').back() != names.back() ? "names no file" : nullptr;
}

}  // namespace

MemberIndex::Node MemberIndex::new_node(std::optional<Range> data) {
    Node node{data};
    clock_gettime(CLOCK_REALTIME, &node.time);
    return node;
}

void MemberIndex::require_free(std::string_view path) const {
    const auto refusal = [&](const std::string& fault, const char* advice) {
        return Error(ErrorKind::usage, "the member " + quote(path) + " " + fault, advice);
    };
    const std::vector<std::string_view> names = path_parts(path);
    if (const char* fault = fault_in_spelling(path, names))
        throw refusal(fault, "give a path from the container's top, such as 'tables/means.csv'");
    Tree::require_room(nodes_.size() + names.size(), name_bytes_ + path.size());

    const char* const rename = "give each member a name of its own";
    EntryId node = 0;
    for (const std::string_view name : names) {
        if (nodes_[node].data) throw refusal("would lie inside a file", rename);
        const auto child = children_.find({node, std::string(name)});
        if (child == children_.end()) return;
        node = child->second;
    }
    throw refusal(nodes_[node].data ? "has been written already" : "is a directory", rename);
}

void MemberIndex::add(std::string_view path, Range data) {
    EntryId node = 0;
    for (const std::string_view name : path_parts(path)) {
        const auto [child, is_new] =
            children_.try_emplace({node, std::string(name)}, static_cast<EntryId>(nodes_.size()));
        node = child->second;
        if (!is_new) continue;
        nodes_.push_back(new_node({}));
        name_bytes_ += name.size();
    }
    nodes_[node].data = data;
}

Tree MemberIndex::tree() const {
    Tree tree;
    // The tree numbers its entries breadth first. This gives the node for each of those numbers.
    std::vector<EntryId> node_of;
    const auto add = [&](EntryId node, EntryId parent, std::string_view name) {
        const auto& [data, time] = nodes_[node];
        tree.add({.size = data ? data->count : 0,
                  .mtime_s = time.tv_sec,
                  .mtime_ns = static_cast<uint32_t>(time.tv_nsec),
                  .group = unknown_id,
                  .parent = parent,
                  .mode = static_cast<uint16_t>(data ? 0600 : 0700),
                  .kind = data ? EntryKind::file : EntryKind::directory},
                 name);
        if (data) tree.place(tree.size() - 1, data->first);
        node_of.push_back(node);
    };
    add(0, 0, "");
    for (EntryId parent = 0; parent < tree.size(); ++parent) {
        for (auto child = children_.lower_bound({node_of[parent], ""});
             child != children_.end() && child->first.first == node_of[parent]; ++child)
            add(child->second, parent, child->first.second);
    }
    return tree;
}

}  // namespace simeck
