#include "core/format/attributes.hpp"

#include <algorithm>

#include "core/base/wire.hpp"

namespace simeck {
namespace {

enum RecordKind : uint8_t { user_name = 1, group_name, extended_attribute };

// Any Keeping but `archive` is stored as a user record, with a name that no account can have.
constexpr const char* group_mark = ":group";
constexpr const char* attributes_mark = ":attributes";

}  // namespace

Attributes Attributes::kept_as(Keeping wanted, uint32_t group) const {
    if (wanted != Keeping::group && keeping != Keeping::group)
        return {owner, users, groups, extended, std::max(keeping, wanted)};
    Attributes kept{.owner = unknown_id, .keeping = Keeping::group};
    if (const auto name = groups.find(group); name != groups.end()) kept.groups.insert(*name);
    return kept;
}

std::string Attributes::encode() const {
    WireWriter wire;
    const auto put_record = [&](RecordKind kind, const std::string& name, size_t number) {
        wire.put<uint8_t>(kind);
        wire.put(static_cast<uint8_t>(name.size()));
        wire.put(static_cast<uint32_t>(number));
        wire.put_raw(bytes_of(name));
    };
    wire.put(owner);
    for (const auto& [id, name] : users) put_record(user_name, name, id);
    if (keeping != Keeping::archive)
        put_record(user_name, keeping == Keeping::group ? group_mark : attributes_mark, unknown_id);
    for (const auto& [id, name] : groups) put_record(group_name, name, id);
    for (const auto& [name, value] : extended) {
        put_record(extended_attribute, name, value.size());
        wire.put_raw(bytes_of(value));
    }
    return std::string(text_of(wire.bytes));
}

Attributes Attributes::decode(std::string_view set) {
    WireReader wire(bytes_of(set), "a set of attributes in the tree's index");
    if (set.size() > largest_set) wire.fail("it is larger than 1 MiB");
    Attributes attributes{wire.take<uint32_t>()};
    while (!wire.at_end()) {
        const auto kind = wire.take<uint8_t>();
        const auto name_bytes = wire.take<uint8_t>();
        const auto number = wire.take<uint32_t>();
        const std::string_view name = text_of(wire.take_raw(name_bytes));
        if (name.empty() || name.find('\0') != std::string_view::npos)
            wire.fail("it has an impossible name");
        bool is_new = false;
        if (kind == user_name || kind == group_name) {
            is_new = (kind == user_name ? attributes.users : attributes.groups)
                         .emplace(number, name)
                         .second;
        } else if (kind == extended_attribute && number <= largest_value) {
            is_new = attributes.extended.emplace(name, text_of(wire.take_raw(number))).second;
        }
        if (!is_new) wire.fail("a record is unknown, repeated, or larger than 64 KiB");
    }
    if (const auto mark = attributes.users.extract(unknown_id))
        attributes.keeping = mark.mapped() == group_mark ? Keeping::group : Keeping::attributes;
    return attributes;
}

}  // namespace simeck
