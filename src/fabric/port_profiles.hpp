#pragma once

#include "fabric/fabric.hpp"
#include "fabric/overrides.hpp"

namespace nodrop {

// Fills fabric.profiles, from the nodes' settings and what the two ends of each link agree on.
void resolve_port_profiles(Fabric& fabric, Overrides& overrides);

}  // namespace nodrop
