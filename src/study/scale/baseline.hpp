#pragma once

#include "jobs/encrypt.hpp"

namespace simeck {

/// Makes `request` also time one rank and one thread, and store /speedup in its container. The
/// time that this adds goes to `extra_s`. The arguments must stay in place until the job ends.
void measure_speedup(const Job& job, EncryptRequest& request, double& extra_s);

}  // namespace simeck
