#pragma once

// What must happen before shared libraries run their constructors, and so before main.

namespace simeck {

/// Makes SIGHUP do what it did at the start. UCX, which an MPI may load, takes it over.
void restore_hangup();

}  // namespace simeck
