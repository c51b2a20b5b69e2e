#include "command.hpp"
#include "container/open.hpp"
#include "core/base/text.hpp"
#include "listing.hpp"
#include "options/key_options.hpp"
#include "options/selection_options.hpp"

namespace simeck {
namespace {

class List : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "A container that holds a tree", &input_, true}};
        keys_.declare(options);
        choice_.declare(options);
        excludes_.declare(options);
        options.push_back(
            {"--null", "", "Print only the exact paths, each ended by a NUL", &null_});
        options.push_back(
            {"--volumes", "", "Print the volumes of a set that hold these entries", &volumes_});
        return {
            .name = "list",
            .task = UserTask::read,
            .summary = "Show the entries of an encrypted directory",
            .details =
                "It reads only the index. Controls and bytes that are not UTF-8 show as \\xNN, "
                "which --only takes as it is.",
            .examples = {"simeck-mpi list study.h5 -k my.key",
                         "simeck-mpi list study.h5 -k my.key --only raw --include '*.csv' --null",
                         "simeck-mpi list project.set -k lab --only raw/run7.h5 --volumes"},
            .options = options};
    }

    void run(Session& session) override {
        if (null_ && session.console.flags.json) {
            throw Error(ErrorKind::usage, "--null and --json are two forms of the listing",
                        "pass one of them");
        }
        const Choice choice = choice_.load(excludes_.load(session));
        const auto container = open_container(input_, keys_.load(session), session.console);
        if (volumes_ && !container.layout().is_set()) {
            throw Error(ErrorKind::usage, quote(input_) + " is one file, and has no volumes",
                        "leave out --volumes");
        }
        if (volumes_ && !container.header().is_tree && !choice.has_rules())
            return show_volumes(session.console, container,
                                RangeMap({0, container.header().data_bytes}));
        if (!container.header().is_tree) {
            throw Error(ErrorKind::usage,
                        quote(input_) + " holds a single file, which has no entries",
                        "'simeck-mpi info' shows its size");
        }
        const Tree tree = container.read_tree().value();
        const std::vector<bool> chosen = mark_chosen(tree, choice, session.console);
        const Subtree part = choice.has_rules() || tree.left_out_count() > 0
                                 ? take_subtree(tree, chosen)
                                 : Subtree{.ranges = RangeMap({0, tree.data_bytes()})};
        if (volumes_)
            return show_volumes(session.console, container, take_subtree(tree, chosen).ranges);
        container.warn_of_detours(session.console);
        show_entries(
            session.console, tree, chosen,
            {{{"bytes", part.ranges.bytes()}}, {list_left_out(session.console, part.left_out)}},
            null_ ? ListStyle::exact_names : ListStyle::long_lines);
    }

private:
    void show_volumes(Console& console, const ChunkStore& container, const RangeMap& ranges) const {
        const std::set<FileId> volumes =
            container.volumes_of(ranges.chunks(container.header().chunk_size));
        container.warn_of_detours(console);
        std::vector<std::string> names;
        for (const FileId volume : volumes) names.push_back(volume.name());
        console.begin_listing();
        console.json("volumes", names);
        for (const std::string& name : names) console.print(name + (null_ ? '\0' : '\n'));
    }

    std::string input_;
    bool volumes_ = false;
    bool null_ = false;
    ChoiceOptions choice_;
    ExcludeOptions excludes_;
    KeyOptions keys_{KeyOptions::Purpose::open};
};

const Listed<List> listed_list(7);

}  // namespace
}  // namespace simeck
