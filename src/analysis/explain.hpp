#pragma once

#include "simulation/results.hpp"

namespace nodrop {

// Adds findings that say in plain words what went wrong or what cost time, and puts the gravest first.
void explain(const Model& model, Results& results);

}  // namespace nodrop
