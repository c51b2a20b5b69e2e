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
        return {
            .name = "list",
            .task = UserTask::read,
            .summary = "Show the entries of an encrypted directory",
            .details =
                "It reads only the index. Controls and bytes that are not UTF-8 show as \\xNN, "
                "which --only takes as it is.",
            .examples = {"simeck-mpi list study.h5 -k my.key",
                         "simeck-mpi list study.h5 -k my.key --only raw --include '*.csv' --null"},
            .options = options};
    }

    void run(Session& session) override {
        if (null_ && session.console.flags.json) {
            throw Error(ErrorKind::usage, "--null and --json are two forms of the listing",
                        "pass one of them");
        }
        const Choice choice = choice_.load(excludes_.load(session));
        const auto container = open_container(input_, keys_.load(session), session.console);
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
        container.warn_if_spare_was_needed(session.console);
        show_entries(
            session.console, tree, chosen,
            {{{"bytes", part.ranges.bytes()}}, {list_left_out(session.console, part.left_out)}},
            null_ ? ListStyle::exact_names : ListStyle::long_lines);
    }

private:
    std::string input_;
    bool null_ = false;
    ChoiceOptions choice_;
    ExcludeOptions excludes_;
    KeyOptions keys_{KeyOptions::Purpose::open};
};

const Listed<List> listed_list(6);

}  // namespace
}  // namespace simeck
