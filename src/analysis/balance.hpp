#pragma once

#include "analysis/hash_collisions.hpp"

namespace nodrop {

// Fills results.groups, and adds the finding `hash-collision` or `imbalance`.
void add_balance_results(const Model& model, const CollisionWatch& watch, Results& results);

}  // namespace nodrop
