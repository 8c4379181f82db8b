#pragma once

#include <cstddef>
#include <cstdint>

#include "wire/packet.hpp"

namespace nodrop {

// Events at one node and time run in the order of their rank: timers, then frames, then messages. A rank depends on
// nothing but the event, so neither windows nor threads can change the order. Equal ranks come from one sender, and
// keep the order in which it sent them.
using EventRank = std::uint32_t;

constexpr EventRank first_frame_rank = 1U << 30;  // lower ranks are timer ids
constexpr EventRank first_message_rank = 2U << 30;

// Frames that arrive together are shuffled anew at each time, so that no port is always first.
constexpr EventRank frame_rank(std::int64_t time, PortIndex port) {
  const std::uint64_t spread = (static_cast<std::uint64_t>(time) << 16 | port) * 0x9e3779b97f4a7c15;
  const auto shuffle = static_cast<std::uint32_t>((spread ^ spread >> 32) * 0xd1342543de82ef95 >> 50);
  return first_frame_rank | shuffle << 16 | port;
}

struct Event {
  std::uint64_t order;  // time into the window x 2^32 + rank
  Packet* packet;
};

// Stable. `scratch` has room for `count` events.
void sort_events(Event* events, std::size_t count, Event* scratch);

}  // namespace nodrop
