#include "trees/slice.hpp"

#include <random>

#include "support/catch.hpp"

using namespace simeck;

TEST_CASE("a slice has the paths and targets of its entries, and little else") {
    std::mt19937_64 random(16);
    Tree tree;
    tree.add({}, "");
    EntryId last_file = 0;
    for (EntryId parent = 0; parent < tree.size() && tree.size() < 3000; ++parent) {
        for (char name = 'a'; name < 'm' && tree[parent].kind == EntryKind::directory; ++name) {
            auto kind = static_cast<EntryKind>(name == 'a'   ? 1
                                               : name == 'b' ? 2
                                                             : 1 + random() % 4);
            tree.add({.size = kind == EntryKind::file ? random() % 9 : 0,
                      .parent = parent,
                      .link = last_file,
                      .kind = kind},
                     {&name, 1}, kind == EntryKind::symlink ? "target" : "");
            if (kind == EntryKind::file) last_file = tree.size() - 1;
        }
    }
    for (int turn = 0; turn < 50; ++turn) {
        std::vector<EntryId> wanted(10);
        for (EntryId& id : wanted) id = random() % tree.size();
        WireWriter message;
        const std::vector<EntryId> ids = put_slice(message, tree, wanted);
        WireReader wire(message.bytes);
        const Tree slice = take_slice(wire);
        CHECK(slice.size() < 100);
        for (const EntryId id : wanted) {
            const EntryId own = number_in_slice(ids, id);
            CHECK(std::tuple(slice.path(own), slice.target(own), slice[slice.holder(own)].size) ==
                  std::tuple(tree.path(id), tree.target(id), tree[tree.holder(id)].size));
        }
    }
}
