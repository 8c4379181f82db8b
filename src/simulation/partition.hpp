#pragma once

#include <cstdint>
#include <vector>

#include "fabric/network.hpp"

namespace nodrop {

// The thread of each node. With `threads` 0, there are as many as the machine has and the fabric's size pays for.
std::vector<std::uint16_t> partition(const Network& network, int threads);

// The cores that this process may use.
int available_cores();

}  // namespace nodrop
