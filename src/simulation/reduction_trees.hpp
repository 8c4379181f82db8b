#pragma once

#include <vector>

#include "nic/host.hpp"
#include "switching/mechanism.hpp"

namespace nodrop {

struct Model;

// Lays a tree of switches over each reduction group, as an aggregation manager would, and shares out the switches'
// slots. Throws InputError for a group that no switch can serve.
void plan_reductions(const Model& model, std::vector<EntryPlan>& entries, SwitchingPlan& plan);

}  // namespace nodrop
