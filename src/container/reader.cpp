#include "container/reader.hpp"

#include "core/base/text.hpp"

namespace simeck {

ContainerLayout inspect_container(const File& file, OnDamage on_damage) {
    ContainerLayout layout = read_layout(file);
    if (layout.mac == Digest{}) {
        throw Error(ErrorKind::damaged, quote(file.path()) + " is an unfinished container",
                    Cure::resume);
    }
    if (layout.cut_short && on_damage == OnDamage::stop) {
        throw Error(ErrorKind::damaged, quote(file.path()) + " was cut short", Cure::salvage);
    }
    return layout;
}

Secret unlock_container(const ContainerLayout& layout, std::span<const Credential> keys,
                        const std::string& path) {
    Secret file_key = open_slots(layout.slots, keys, path);
    if (!equal_in_constant_time(layout.header.mac(file_key), layout.mac)) {
        throw Error(ErrorKind::damaged,
                    "the header of " + quote(path) + " is damaged or was tampered with",
                    "restore it from another copy");
    }
    return file_key;
}

}  // namespace simeck
