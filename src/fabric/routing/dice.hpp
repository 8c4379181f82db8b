#pragma once

#include "core/random.hpp"
#include "core/units.hpp"
#include "fabric/routing/flow_header.hpp"

namespace nodrop {

// What chance has in store for one connection at one switch. A roll follows from the seed and the packet, not from the
// rolls before it, so both engines, and two settings under one seed, meet the same luck.
class Dice {
 public:
  static constexpr std::uint64_t key_for(std::uint64_t seed, NodeId node) {
    return key_of(seed, purpose("dice"), node);
  }

  constexpr Dice(std::uint64_t switch_key, const FlowHeader& flow)
      : key_(mix(mix(switch_key + (std::uint64_t{flow.src} << 32 | flow.dst)) + flow.entropy)) {}

  // In [0, 1). The packet is marked if this is below RED's probability.
  constexpr double for_mark(std::uint32_t psn) const { return Random(key_ + psn * golden_gamma).uniform(); }

  // Among links that are equally good, the one with the lowest roll is taken. Each flowlet rolls anew, or a packet that
  // is resent would take the same dead path again.
  constexpr std::uint64_t for_link(PortIndex port, Time now, Time flowlet_gap) const {
    return key_of(~key_, now.count / (flowlet_gap.count + 1), port);
  }

 private:
  std::uint64_t key_;
};

}  // namespace nodrop
