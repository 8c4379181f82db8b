#pragma once

#include <cstdint>
#include <vector>

namespace nodrop {

// For each vertex, the vertices that it points to.
using Graph = std::vector<std::vector<std::uint32_t>>;

// The vertices of one cycle, in order, or none. Linear in the size of the graph.
std::vector<std::uint32_t> find_cycle(const Graph& graph);

}  // namespace nodrop
