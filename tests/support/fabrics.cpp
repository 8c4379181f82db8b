#include "support/fabrics.hpp"

#include "core/toml.hpp"

namespace nodrop::testing {

Scenario scenario_of(const std::string& toml, const std::vector<std::string>& assignments) {
  return make_scenario(parse_toml(toml, "test.toml"), "test.toml", assignments);
}

Fabric fabric_of(const std::string& toml, const std::vector<std::string>& assignments) {
  return build_fabric(scenario_of(toml, assignments));
}

}  // namespace nodrop::testing
