#pragma once

#include "container/open.hpp"
#include "container/remote/remote_files.hpp"

namespace simeck {

/// Does what read_container() does, in a request or two. It takes only format 3, and only if a
/// descriptor lies where it was written.
StoredContainer read_remote_container(const std::shared_ptr<RemoteFiles>& remote);

}  // namespace simeck
