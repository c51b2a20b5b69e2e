#pragma once

#include "container/open.hpp"
#include "container/remote/remote_files.hpp"

namespace simeck {

/// As read_container(), in a request or two. It takes only format 3, with a descriptor in its
/// place.
StoredContainer read_remote_container(const std::shared_ptr<RemoteFiles>& remote);

}  // namespace simeck
