#include "jobs/read_plan.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace simeck {
namespace {

void require_inside(Range range, uint64_t length, const std::string& name) {
    if (range.first <= length && range.count <= length - range.first) return;
    throw Error(ErrorKind::usage,
                fmt::format("the range {}:{} goes past the end of {}", range.first, range.count,
                            quote(name)),
                fmt::format("it holds {} bytes", length));
}

/// Where the one file that a pipe is to get lies in the data stream.
Range member_for_pipe(const Tree& tree, const PartRequest& request) {
    const Choice& choice = request.choice;
    if (choice.only.size() != 1 || !choice.includes.empty() || !choice.excludes.empty()) {
        throw Error(ErrorKind::usage,
                    quote(request.name) + " holds a tree, which cannot go to a pipe",
                    "give a new directory with -o, or choose one file with --only");
    }
    const EntryId id = tree.holder(find_entry(tree, choice.only[0]));
    if (tree[id].kind != EntryKind::file) {
        throw Error(ErrorKind::usage,
                    fmt::format("{} is a {}, which cannot go to a pipe", quote(choice.only[0]),
                                name_of(tree[id].kind)),
                    "give a new directory with -o, or choose a file that 'simeck-mpi list' shows");
    }
    const Range range = request.range.value_or(Range{0, tree[id].size});
    require_inside(range, tree[id].size, choice.only[0]);
    return {tree.data_of(id).first + range.first, range.count};
}

}  // namespace

void require_tree_for(const Choice& choice, const Header& header, const std::string& name) {
    if (header.is_tree || !choice.has_rules()) return;
    throw Error(ErrorKind::usage, quote(name) + " holds a single file, which has no paths",
                "leave out --only, --include and --exclude; 'decrypt --range' takes a part of it");
}

Subtree choose_part(const Header& header, std::optional<Tree> index, const PartRequest& request,
                    Reporter& reporter) {
    require_tree_for(request.choice, header, request.name);
    if (header.is_tree && index && request.goes_to_pipe)
        return {.ranges = RangeMap(member_for_pipe(*index, request))};
    if (header.is_tree && request.range) {
        throw Error(ErrorKind::usage, quote(request.name) + " holds a tree, which has no --range",
                    "restore part of it with --only PATH, or a part of one file with -o - as well");
    }
    if (header.is_tree && index) return choose_subtree(std::move(*index), request.choice, reporter);
    const Range range = request.range.value_or(Range{0, header.data_bytes});
    require_inside(range, header.data_bytes, request.name);
    return {std::move(index).value_or(Tree()), RangeMap(range)};
}

ReadPlan::ReadPlan(const Job& reader, SharedContainer& source, const PartRequest& request)
    : job(reader),
      container(source),
      part(
          job.world,
          [&] { return choose_part(source.header(), source.read_index(), request, job.reporter); }),
      ranges(part.decide(job.world, [](const Subtree& own) { return own.ranges; })),
      is_tree(part.decide(job.world, [&](const Subtree& own) {
          return source.header().is_tree && own.tree.size() > 0;
      })) {}

}  // namespace simeck
