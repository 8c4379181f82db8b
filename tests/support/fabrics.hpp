#pragma once

#include <string>
#include <vector>

#include "fabric/fabric.hpp"
#include "scenario/scenario.hpp"

namespace nodrop::testing {

// From TOML text, as the file "test.toml", with --set assignments.
Scenario scenario_of(const std::string& toml, const std::vector<std::string>& assignments = {});
Fabric fabric_of(const std::string& toml, const std::vector<std::string>& assignments = {});

}  // namespace nodrop::testing
