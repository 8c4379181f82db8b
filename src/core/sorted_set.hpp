#pragma once

#include <algorithm>
#include <vector>

namespace nodrop {

// In rising order, and each once.
template <class T>
std::vector<T> sorted_set(std::vector<T> items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return items;
}

}  // namespace nodrop
