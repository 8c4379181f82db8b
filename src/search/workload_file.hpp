#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"

namespace nodrop {

struct Scenario;

// The scenario's fabric with the traffic, faults, `stop`, [expect] and any [server] of the file at `path`, and then the
// --set `assignments`. The result is named after that file, since the traffic's paths are relative to it.
Scenario with_workload(const Scenario& scenario, const Value& path, const std::vector<std::string>& assignments,
                       std::vector<Finding>& findings);

}  // namespace nodrop
