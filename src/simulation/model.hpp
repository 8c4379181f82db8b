#pragma once

#include <memory>

#include "fabric/fabric.hpp"
#include "scenario/scenario.hpp"
#include "workload/traffic.hpp"

namespace nodrop {

// A scenario with everything in it read and checked: what a run, a check or a sweep starts from.
struct Model {
  // Throws InputError.
  explicit Model(Scenario description);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  Scenario scenario;
  Fabric fabric;
  Workload workload;
};

}  // namespace nodrop
