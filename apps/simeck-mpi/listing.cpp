#include "listing.hpp"

#include <unistd.h>

#include <array>
#include <ctime>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/format/attributes.hpp"
#include "trees/subtree.hpp"

namespace simeck {
namespace {

class DepthFirst {
public:
    DepthFirst(const Tree& tree, const std::vector<bool>& chosen)
        : tree_(tree), chosen_(chosen), pending_{tree.children({0, 1})} {}

    std::optional<EntryId> next() {
        while (!pending_.empty()) {
            if (pending_.back().count-- == 0) {
                pending_.pop_back();
                continue;
            }
            const auto id = static_cast<EntryId>(pending_.back().first++);
            if (!chosen_[id] || tree_[id].is_left_out()) continue;
            if (tree_[id].kind == EntryKind::directory) pending_.push_back(tree_.children({id, 1}));
            return id;
        }
        return {};
    }

private:
    const Tree& tree_;
    const std::vector<bool>& chosen_;
    std::vector<Range> pending_;
};

void add_attributes(Record& row, const Entry& entry, Attributes attributes) {
    if (attributes.keeping == Keeping::group) return;
    std::vector<std::string> names;
    for (const auto& each : attributes.extended) names.push_back(escape(each.first));
    row.insert(row.end(), {{"owner", attributes.owner},
                           {"owner_name", attributes.users[attributes.owner]},
                           {"group_name", attributes.groups[entry.group]},
                           {"attributes", join(names, " ")}});
}

std::string entry_line(const Tree& tree, EntryId id) {
    const Entry& entry = tree[id];
    std::string mode = "-rwxrwxrwx";
    mode[0] = "?d-lh?pcb"[static_cast<size_t>(entry.kind)];
    for (size_t bit = 0; bit < 9; ++bit) {
        if ((entry.mode >> bit & 1) == 0) mode[9 - bit] = '-';
    }
    const auto seconds = static_cast<std::time_t>(entry.mtime_s);
    std::tm local{};
    std::array<char, 40> time{'?'};
    if (localtime_r(&seconds, &local) != nullptr) {
        std::strftime(time.data(), time.size(), "%Y-%m-%d %H:%M", &local);
    }
    const char* joint = entry.kind == EntryKind::directory   ? "/"
                        : entry.kind == EntryKind::symlink   ? " -> "
                        : entry.kind == EntryKind::hard_link ? " link to "
                                                             : "";
    const std::string size = entry.is_device()
                                 ? fmt::format("{},{}", entry.device().major, entry.device().minor)
                                 : std::to_string(tree[tree.holder(id)].size);
    return fmt::format("{} {:>13} {} {}{}{}\n", mode, size, time.data(), listed_path(tree, id),
                       joint, escape(tree.target(id)));
}

}  // namespace

Table list_left_out(Console& console, const std::vector<LeftOut>& paths) {
    Table table{"left_out"};
    for (const LeftOut& each : paths) {
        table.add({{"path", each.path}, {"path_escaped", escape(each.path)}, {"rule", each.rule}});
        console.warn("left out of the container: " + quote(each.path) + ": " + each.rule);
    }
    return table;
}

std::string hash_line(const Digest& hash, const std::string& path, ListStyle style) {
    // To sha256sum, "-" is standard input.
    const std::string name = path == "-" ? "./-" : path;
    if (style == ListStyle::exact_names) return to_hex(hash) + "  " + name + '\0';
    // sha256sum escapes only three characters, so any other control would reach a terminal.
    static const bool is_terminal = isatty(STDOUT_FILENO) == 1;
    if (is_terminal) return to_hex(hash) + "  " + escape(name) + "\n";
    std::string escaped;
    for (const char c : name)
        escaped += c == '\\' ? "\\\\" : c == '\n' ? "\\n" : c == '\r' ? "\\r" : std::string(1, c);
    return (escaped == name ? "" : "\\") + to_hex(hash) + "  " + escaped + "\n";
}

void show_entries(Console& console, const Tree& tree, const std::vector<bool>& chosen,
                  const Results& head, ListStyle style, const std::vector<Digest>& hashes) {
    const auto has_hash = [&](EntryId id) {
        return !hashes.empty() && tree[tree.holder(id)].kind == EntryKind::file;
    };
    DepthFirst entries(tree, chosen);
    console.begin_listing();
    console.json(head, "entries", [&](Record& row) {
        const auto id = entries.next();
        if (!id) return false;
        const Entry& entry = tree[*id];
        row = {{"path", tree.path(*id)},
               {"kind", name_of(entry.kind)},
               {"size", tree[tree.holder(*id)].size},
               {"mode", entry.mode},
               {"group", entry.group},
               {"mtime", entry.mtime_s},
               {"target", tree.target(*id)},
               {"path_escaped", listed_path(tree, *id)},
               {"target_escaped", escape(tree.target(*id))}};
        if (has_hash(*id)) row.emplace_back("sha256", to_hex(hashes[tree.holder(*id)]));
        if (entry.is_device()) {
            row.emplace_back("major", entry.device().major);
            row.emplace_back("minor", entry.device().minor);
        }
        if (!tree.attributes(*id).empty())
            add_attributes(row, entry, Attributes::decode(tree.attributes(*id)));
        return true;
    });
    while (const auto id = entries.next()) {
        if (has_hash(*id))
            console.print(hash_line(hashes[tree.holder(*id)], tree.path(*id), style));
        if (!hashes.empty()) continue;
        console.print(style == ListStyle::exact_names ? tree.path(*id) + '\0'
                                                      : entry_line(tree, *id));
    }
}

}  // namespace simeck
