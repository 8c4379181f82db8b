#pragma once

#include <string>
#include <vector>

#include "core/diagnostic.hpp"

namespace nodrop {

struct Fabric;
struct Scenario;

// The simulator's flow file, for the entries that list their flows. Others are left out, with a finding.
std::string ns3_flow_text(const Scenario& scenario, const Fabric& fabric, std::vector<Finding>& findings);

}  // namespace nodrop
