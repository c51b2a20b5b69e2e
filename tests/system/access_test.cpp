#include "system/access.hpp"

#include "core/base/wire.hpp"
#include "support/catch.hpp"

namespace {

/// Each entry is a tag and its rights: 1 owner, 2 user, 4 owning group, 8 group, 16 mask, 32
/// others.
uint32_t plain_mode(uint32_t mode, const std::vector<std::pair<uint16_t, uint16_t>>& entries) {
    simeck::WireWriter acl;
    acl.put<uint32_t>(2);
    for (const auto& [tag, rights] : entries) {
        acl.put(tag);
        acl.put(rights);
        acl.put<uint32_t>(1234);
    }
    return simeck::mode_without_acl(mode, acl.bytes);
}

}  // namespace

TEST_CASE("dropping an ACL gives nobody more") {
    CHECK(plain_mode(0660, {{1, 6}, {2, 6}, {4, 0}, {16, 6}, {32, 0}}) == 0600);
    CHECK(plain_mode(02775, {{1, 7}, {2, 7}, {4, 5}, {16, 7}, {32, 5}}) == 02755);
    // A user or a group that was shut out by name.
    CHECK(plain_mode(0644, {{1, 6}, {2, 0}, {4, 4}, {16, 4}, {32, 4}}) == 0600);
    CHECK(plain_mode(0644, {{1, 6}, {4, 4}, {8, 0}, {16, 4}, {32, 4}}) == 0640);
    CHECK(plain_mode(0640, {{1, 6}, {4, 7}, {16, 4}, {32, 0}}) == 0640);
}

TEST_CASE("changing a group gives nobody more") {
    CHECK(simeck::mode_for_another_group(0660) == 0600);
    CHECK(simeck::mode_for_another_group(0604) == 0600);
    CHECK(simeck::mode_for_another_group(01775) == 01755);
}
