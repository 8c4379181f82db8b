#pragma once

#include <optional>
#include <vector>

#include "core/value.hpp"
#include "fabric/network.hpp"

namespace nodrop {

struct Section;

// One change at one moment. A [[fault]] with a duration, or one that flaps, makes several.
struct FaultEvent {
  enum class Type { link, node, loss, link_speed, host_speed, storm };

  Time at;
  Type type = Type::link;
  bool begins = true;         // or ends
  std::vector<PortId> links;  // one end of each
  std::vector<NodeId> nodes;
  double probability = 0;
  Rate speed;
  PrioritySet priorities;

  bool changes_routes() const { return type == Type::link || type == Type::node; }
};

// In order of time. Throws InputError.
std::vector<FaultEvent> read_faults(const Value& faults, const Network& network);

std::vector<Section> fault_sections();

}  // namespace nodrop
