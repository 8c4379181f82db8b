#pragma once

#include <string>
#include <vector>

#include "live/live_fabric.hpp"

namespace nodrop {

// The ports that are down or have done anything, with their rates since the table was last made.
class PortTable {
 public:
  explicit PortTable(LiveFabric& live) : live_(live), before_(live.fabric().ports.size()) {}

  // With more ports than `most_rows`, those in trouble and then the busiest.
  std::string text(std::size_t most_rows);

 private:
  LiveFabric& live_;
  std::vector<PortCounters> before_;
  Time made_at_;
};

}  // namespace nodrop
