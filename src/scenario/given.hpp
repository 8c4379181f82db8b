#pragma once

#include <string_view>

#include "core/value.hpp"

namespace nodrop {

// The table that settings were read from, for messages that point at a key.
struct Given {
  Value table;

  bool has(std::string_view key) const { return !table.at_path(key).is_null(); }
  const Place& place_of(std::string_view key) const { return has(key) ? table.at_path(key).place : table.place; }
};

}  // namespace nodrop
