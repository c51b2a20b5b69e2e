#pragma once

// Private to this layer. MPI_Init aborts or hangs where it cannot work, so the causes that a user
// can cure are looked for here.

#include <functional>

#include "core/base/error.hpp"
#include "parallel/launch/launcher.hpp"

namespace simeck {

/// False where the linked MPI is known not to speak this launcher's protocol.
bool mpi_can_join(const Launcher& launcher);
Error unjoined_copies_error(const Launcher& launcher);

/// MPI_Init. If it can never return, another thread calls `give_up`, which must end the process.
void start_mpi(const Launcher& launcher, const std::function<void(const Error&)>& give_up);

}  // namespace simeck
