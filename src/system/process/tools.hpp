#pragma once

#include "core/keys/tool.hpp"

namespace simeck {

/// Runs programs from the PATH, with no shell. Unless they `may_ask`, they have no terminal and no
/// dialog, so a prompt fails rather than waits.
RunTool tool_runner(bool may_ask);

}  // namespace simeck
