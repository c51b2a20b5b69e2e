#include <map>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "listing.hpp"

namespace simeck {

void show_dry_run(Console& console, const Job& job, const EncryptRequest& request) {
    std::optional<Scan> scan = rehearse_encrypt(job, request);
    if (!scan) {
        console.json({{{"dry_run", true}}, {{"entries"}}});
        console.summarize("would encrypt what " + quote(request.inputs[0]) +
                          " gives, which a dry run cannot know");
        return;
    }
    for (LeftOut& each : omissions_in(scan->tree)) scan->left_out.push_back(std::move(each));
    Table left_out{"left_out"};
    std::map<std::string, uint64_t> by_rule;
    for (const LeftOut& each : scan->left_out) {
        ++by_rule[each.rule];
        if (console.flags.json) {
            left_out.add(
                {{"path", each.path}, {"path_escaped", escape(each.path)}, {"rule", each.rule}});
        } else {
            console.note("leaving out " + quote(each.path) + ": " + each.rule);
        }
    }
    const Tree& tree = scan->tree;
    const uint64_t entries = tree.size() - 1 - tree.left_out_count();
    show_entries(console, tree, std::vector<bool>(tree.size(), true),
                 {{{"dry_run", true},
                   {"bytes", tree.data_bytes()},
                   {"entry_count", entries},
                   {"skipped", scan->skipped}},
                  {left_out}});
    console.summarize(fmt::format(
        "would encrypt {} ({}), and leave out {}{}", count_of(entries, "entry", "entries"),
        format_size(tree.data_bytes()), count_of(scan->left_out.size(), "path"),
        by_rule.empty() ? "" : ", with all that is under them:"));
    for (const auto& [rule, count] : by_rule)
        console.summarize(fmt::format("{:>10}  {}", count, rule));
}

}  // namespace simeck
