#pragma once

#include <string>

#include "core/value.hpp"
#include "fabric/fabric.hpp"

namespace nodrop {

// "leaf-spine, 4 leaves and 2 spines: 16 hosts, 6 switches, 24 links at 100G".
std::string one_line(const Fabric& fabric);

// What `nodrop show` prints. The text groups switches and ports that are alike.
Value to_value(const Fabric& fabric);
std::string to_text(const Fabric& fabric);

}  // namespace nodrop
