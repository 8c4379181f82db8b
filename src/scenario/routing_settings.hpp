#pragma once

#include "core/units.hpp"
#include "core/value.hpp"

namespace nodrop {

class Parameters;

enum class RoutingMode { shortest, up_down };

struct RoutingSettings {
  RoutingMode mode = RoutingMode::shortest;
  Time detect = 1_ms;
  Time converge = 100_ms;
  Value static_routes;  // a list of tables, which fabric/static_routes.hpp reads

  void declare(Parameters& p);
};

}  // namespace nodrop
