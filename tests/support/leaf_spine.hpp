#pragma once

#include "support/scenarios.hpp"

namespace nodrop::testing {

inline std::string leaf_spine(int leaves, int spines, int each) {
  return fmt::format(
      "{}[topology]\nkind = 'leaf-spine'\nleaves = {}\nspines = {}\nhosts_per_leaf = {}\nspeed = '100G'\ndelay = "
      "'1us'\n",
      bare_settings, leaves, spines, each);
}

}  // namespace nodrop::testing
