#pragma once

#include <map>

#include "core/ids.hpp"

namespace nodrop {

// What the flow engine has met that it does not model well.
enum class Doubt : std::uint8_t {
  overflow,
  possible_deadlock,
  long_pause_loop,
  long_credit_loop,
  long_control_loop,
  reordering,
  moved_past_queue,
  outage,
  needless_timeouts,
  priced_pauses,
  replays_share_nic,
  shared_scale_up,
  short_window,
  sprayed_telemetry,
  waiting_acks,
  many_acks,
};

constexpr bool may_drop(Doubt doubt) {
  return doubt == Doubt::overflow || doubt == Doubt::reordering || doubt == Doubt::moved_past_queue ||
         doubt == Doubt::outage || doubt == Doubt::needless_timeouts;
}

// Each with a port where it was first seen.
using Doubts = std::map<Doubt, PortId>;

}  // namespace nodrop
