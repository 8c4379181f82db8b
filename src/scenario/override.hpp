#pragma once

#include <optional>
#include <string>

#include "scenario/codec.hpp"

namespace nodrop {

class Parameters;

// An [[override]]: switch or NIC settings for some nodes, ports or priorities. Later ones win.
struct Override {
  Value nodes;
  Value ports;
  Value peers;
  std::optional<Rate> speed;
  std::optional<PrioritySet> priority;
  Value switch_settings;
  Value nic_settings;
  Place place;

  bool selects_ports() const { return !ports.is_null() || !peers.is_null() || speed.has_value(); }
  void declare(Parameters& p);
};

// Refuses a setting that cannot vary as finely as the override selects.
Override read_override(const Value& table);

}  // namespace nodrop
