#pragma once

#include <optional>
#include <vector>

#include "fabric/faults.hpp"

namespace nodrop {

// A [[fault]], or one failure of a link that flaps.
struct FaultSpan {
  FaultEvent start;
  std::optional<Time> duration;
};

// The spans' starts and ends in order of time. Of the faults of one type that stand on a link or node, the latest
// holds, but pause storms add up. When one runs out, the others remain; a link-up or switch-up ends them all.
std::vector<FaultEvent> events_of(const std::vector<FaultSpan>& spans, const Network& network);

}  // namespace nodrop
