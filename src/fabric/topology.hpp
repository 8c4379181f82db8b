#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fabric/network_builder.hpp"
#include "scenario/section.hpp"

namespace nodrop {

// A value of topology.kind. A file topologies/NAME_topology.cpp defines `TopologyKind NAME_topology()`.
struct TopologyKind {
  Section section;
  // Reads [topology], with the kind's own keys added to the shared ones, and returns the generator.
  std::function<std::function<void(NetworkBuilder&)>(const Value&, Parameters&)> read;
};

// `Generator` has `declare(Parameters&)` and `build(NetworkBuilder&) const`.
template <class Generator>
TopologyKind topology_kind(const std::string& name, const std::string& about) {
  return {section_of<Generator>("topology", name, about), [](const Value& table, Parameters& parameters) {
            Generator generator;
            generator.declare(parameters);
            parameters.read(table, "topology");
            return [generator](NetworkBuilder& builder) { generator.build(builder); };
          }};
}

std::vector<TopologyKind> topology_kinds();
std::vector<Section> topology_sections();

Network build_network(const Value& topology);

}  // namespace nodrop
