#pragma once

#include <string>
#include <vector>

#include "flow/fluid/fluid.hpp"
#include "results/results.hpp"

// The limits of the flow engine.
namespace nodrop {

// A part of a scenario that it leaves out, or does not follow closely.
struct Unmodelled {
  std::string what;
  bool needs_congestion = false;  // to make a difference
};

std::vector<Unmodelled> unmodelled_in(const Model& model);

// Adds a cause to the finding `approximation-doubtful`.
void add_doubt(const std::string& cause, Results& results);
bool is_doubted(const Results& results);

// Adds those that a finished run has met.
void add_doubts(const Model& model, const Fluid& fluid, Results& results);

}  // namespace nodrop
