#pragma once

#include <cstdint>

namespace nodrop {

// Rounds of a collective, or blocks of a rank, from `first` up to `end`, of which each is like the one `stride` before.
struct Stretch {
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t stride = 1;

  std::int64_t periods() const { return (end - first) / stride; }
};

}  // namespace nodrop
