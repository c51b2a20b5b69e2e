#pragma once

// What must happen before shared libraries run their constructors, and so before main.

namespace simeck {

/// Ignores SIGHUP again if it was ignored at the start. UCX, which an MPI may load, takes it over.
void restore_ignored_hangup();

}  // namespace simeck
