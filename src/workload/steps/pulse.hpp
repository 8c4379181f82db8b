#pragma once

#include <array>
#include <cstdint>

#include "core/units.hpp"

// What the ranks of a job tell an approximate run, which looks for time to skip.
namespace nodrop {

// Messages that cross the network.
struct Sent {
  std::int64_t flows = 0;
  Bytes bytes;

  void add(const Sent& other, std::int64_t times = 1) {
    flows += times * other.flows;
    bytes += times * other.bytes;
  }
};

// How often something has happened, and when last. For several things side by side both are sums. Between two readings
// the period is the change of `time_ps` over that of `count`, at whatever phase they were taken.
struct Pace {
  std::int64_t count = 0;
  double time_ps = 0;
};

// Running sums over the ranks of one job that share a thread, so that looking at a job costs the same for any size.
struct alignas(64) Pulse {
  static constexpr std::size_t most_cycles = 3;

  struct InCycle {  // numbers of ranks
    std::int64_t inside = 0;
    std::int64_t lapped = 0;  // have been through a whole period
    std::int64_t entered = 0;
  };

  std::int64_t acts = 0;  // steps ended and rounds begun: a fine measure of progress
  Time last_act;
  std::int64_t recurring_events = 0;  // starts and ends of the messages of pipelines
  std::int64_t pipelines_begun = 0;
  std::int64_t pipelines_ended = 0;
  std::int64_t reused_collectives = 0;
  std::array<InCycle, most_cycles> cycles;

  void add(const Pulse& other) {
    acts += other.acts;
    if (other.last_act > last_act) last_act = other.last_act;
    recurring_events += other.recurring_events;
    pipelines_begun += other.pipelines_begun;
    pipelines_ended += other.pipelines_ended;
    reused_collectives += other.reused_collectives;
    for (std::size_t i = 0; i < most_cycles; ++i) {
      cycles[i].inside += other.cycles[i].inside;
      cycles[i].lapped += other.cycles[i].lapped;
      cycles[i].entered += other.cycles[i].entered;
    }
  }
};

}  // namespace nodrop
