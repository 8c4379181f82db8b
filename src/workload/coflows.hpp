#pragma once

#include <vector>

#include "workload/traffic.hpp"

// Co-flow scheduling. The order is by iteration, and then by smallest bottleneck as in Varys (Chowdhury, Zhong and
// Stoica, 2014). As in Sincronia (Agarwal and others, 2018) the first co-flows each get a strict priority and the rest
// share the last. The order is fixed before the run: a co-flow does not move up when one ahead of it ends.
namespace nodrop {

struct Coflow {
  const Traffic* traffic = nullptr;
  std::int64_t iteration = 0;  // of the entry's first; each of its iterations is a co-flow
  Place place;
};

// For each of them, the priority of each iteration; the last one holds from there on. Throws InputError if the fabric
// has no two priorities to tell them apart by.
std::vector<std::vector<int>> coflow_priorities(const std::vector<Coflow>& coflows, const Fabric& fabric);

}  // namespace nodrop
