#pragma once

#include <string>
#include <vector>

#include "core/diagnostic.hpp"

namespace nodrop {

// A key and the values that it takes, each as --set would be given it.
struct Axis {
  std::string key;
  std::vector<std::string> values;
  Place place;
};

// KEY=A,B,C. An item may be a range: 1..8, 100KB..1MB:100KB with a step, or 1MB..64MB:x2 with a factor. Commas inside
// brackets, braces or quotes belong to the value. Throws InputError.
Axis read_axis(std::string_view text, const Place& place);

// From the options --vary.
std::vector<Axis> read_axes(const std::vector<std::string>& texts);

}  // namespace nodrop
