#pragma once

#include <optional>
#include <vector>

#include "simulation/machine.hpp"

namespace nodrop {

// Egress queues that each wait for the next, and that nothing else in the fabric can free.
struct Deadlock {
  struct Queue {
    PortId port;
    int priority;
  };

  std::vector<Queue> cycle;
  Time since;  // when the last of them stopped
};

std::optional<Deadlock> find_deadlock(Machine& machine);

}  // namespace nodrop
