#pragma once

#include <string>

#include "simulation/results.hpp"

namespace nodrop {

// The summary that a person reads in five seconds.
std::string terminal_summary(const Model& model, const Results& results);

}  // namespace nodrop
