#pragma once

#include "container/layout.hpp"

namespace simeck {

/// What reading does about a chunk that fails its tag.
enum class OnDamage { stop, go_on };

/// A container's structure, with a clear error for one that was cut short or never finished.
ContainerLayout inspect_container(const File& file, OnDamage on_damage = OnDamage::stop);

/// The file key, once a key has opened a slot and the header's MAC has been checked.
Secret unlock_container(const ContainerLayout& layout, std::span<const Credential> keys,
                        const std::string& path);

}  // namespace simeck
