#pragma once

#include "jobs/destination.hpp"
#include "jobs/encrypt_plan.hpp"

namespace simeck {

/// With --resume, compares an output that exists with the input. If that shows the job to be done,
/// it gives the summary. Throws if the output differs and may not be replaced. Collective.
std::optional<Summary> find_finished_container(const Job& job, const EncryptRequest& request,
                                               const EncryptPlan& plan, Input& input,
                                               Destination& destination);

}  // namespace simeck
