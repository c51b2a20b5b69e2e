#pragma once

#include <functional>
#include <string>

#include "container/layout.hpp"

namespace simeck::hdf5 {

/// Asks for more seconds of CPU time, for work whose size has been bounded.
using MoreTime = std::function<void(unsigned seconds)>;

/// Reads a container's structure in this process. Use read_layout() for an untrusted file.
ContainerLayout parse_container(
    const std::string& path, const MoreTime& more_time = [](unsigned) {});

/// For simeck-parse alone: adds a container's layout, or a file's results, to `answer`.
void parse_untrusted(bool is_container, const std::string& path, const MoreTime& more_time,
                     WireWriter& answer);

/// For simeck-parse alone: makes a StructureCall of the library's, and adds its result to `answer`.
void answer_structure_call(const std::string& path, ByteView call, WireWriter& answer);

}  // namespace simeck::hdf5
