#pragma once

#include <cstdint>

#include "fabric/routing/dice.hpp"
#include "wire/packet.hpp"

namespace nodrop {

// RED's curve, as DCQCN uses it: no marks up to `min`, a straight rise to `probability` at `max`, and all above.
struct Marker {
  std::int64_t min = INT64_MAX;
  std::int64_t max = INT64_MAX;
  double slope = 0;

  Marker() = default;
  Marker(std::int64_t from, std::int64_t to, double probability)
      : min(from), max(to), slope(to > from ? probability / static_cast<double>(to - from) : 0) {}

  double chance(std::int64_t queued) const { return slope * static_cast<double>(queued - min); }

  bool picks(std::int64_t queued, const Packet& packet, std::uint64_t dice_key) const {
    return queued > min && (queued > max || Dice(dice_key, packet).for_mark(packet.psn) < chance(queued));
  }

  // For a drop, since a packet that is resent must not meet the same luck.
  bool picks(std::int64_t queued, Random& random) const {
    return queued > min && (queued > max || random.chance(chance(queued)));
  }
};

}  // namespace nodrop
