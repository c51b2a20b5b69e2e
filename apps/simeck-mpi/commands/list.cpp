#include <array>
#include <ctime>

#include <fmt/core.h>

#include "commands.hpp"
#include "core/base/text.hpp"
#include "jobs/container_streams.hpp"
#include "options/key_options.hpp"

namespace simeck {
namespace {

/// The entries below the top, each directory followed by its content.
class DepthFirst {
public:
    explicit DepthFirst(const Tree& tree) : tree_(tree), pending_{tree.children({0, 1})} {}

    std::optional<EntryId> next() {
        while (!pending_.empty() && pending_.back().count == 0) pending_.pop_back();
        if (pending_.empty()) return {};
        const auto id = static_cast<EntryId>(pending_.back().first++);
        --pending_.back().count;
        if (tree_[id].kind == EntryKind::directory) pending_.push_back(tree_.children({id, 1}));
        return id;
    }

private:
    const Tree& tree_;
    std::vector<Range> pending_;
};

uint64_t size_of(const Tree& tree, EntryId id) {
    return tree[tree.holder(id)].size;
}

std::string target_of(const Tree& tree, EntryId id) {
    return tree[id].kind == EntryKind::hard_link ? tree.path(tree[id].link)
                                                 : std::string(tree.symlink_target(id));
}

std::string line_of(const Tree& tree, EntryId id) {
    const Entry& entry = tree[id];
    std::string mode = "-rwxrwxrwx";
    mode[0] = "?d-lh"[static_cast<size_t>(entry.kind)];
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
    return fmt::format("{} {:>13} {} {}{}{}\n", mode, size_of(tree, id), time.data(),
                       escape(tree.path(id)), joint, escape(target_of(tree, id)));
}

class List : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "A container that holds a tree", &input_, true}};
        keys_.declare(options);
        return {.name = "list",
                .summary = "Show the entries of an encrypted directory",
                .details =
                    "It reads only the index. Controls and bytes that are not UTF-8 show as \\xNN.",
                .examples = {"simeck-mpi list study.h5 -k my.key"},
                .options = options,
                .reads_container = true};
    }

    void run(Session& session) override {
        World alone;
        const Job job{alone, session.console};
        ContainerStreams container(job, input_, keys_.load(session), OnDamage::stop);
        if (!container.header().is_tree) {
            throw Error(ErrorKind::usage,
                        quote(input_) + " holds a single file, which has no entries",
                        "'simeck-mpi info' shows its size");
        }
        const Tree tree = container.read_tree().value();
        DepthFirst entries(tree);
        session.console.allow_cutting_short();
        session.console.json({{{"bytes", tree.data_bytes()}}}, "entries", [&](Record& row) {
            const auto id = entries.next();
            if (!id) return false;
            const Entry& entry = tree[*id];
            row = {{"path", tree.path(*id)},        {"kind", name_of(entry.kind)},
                   {"size", size_of(tree, *id)},    {"mode", entry.mode},
                   {"group", entry.group},          {"mtime", entry.mtime_s},
                   {"target", target_of(tree, *id)}};
            return true;
        });
        while (const auto id = entries.next()) session.console.print(line_of(tree, *id));
    }

private:
    std::string input_;
    KeyOptions keys_{KeyOptions::Purpose::open};
};

}  // namespace

std::unique_ptr<Command> list_command() {
    return std::make_unique<List>();
}

}  // namespace simeck
