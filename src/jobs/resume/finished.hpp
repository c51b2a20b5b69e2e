#pragma once

#include <functional>

#include "jobs/destination.hpp"

namespace simeck {

/// With --resume and an output that exists, asks `is_whole` to compare it with the input. True if
/// the job is thereby done. Throws if the output differs and may not be replaced. Collective.
bool finds_finished(const Job& job, Destination& destination,
                    const std::function<bool()>& is_whole);

}  // namespace simeck
