#pragma once

#include <array>
#include <memory>
#include <optional>

#include "scenario/switch_settings.hpp"

namespace nodrop {

// One priority of one switch port, in numbers. Sizes of buffer are in whole cells.
struct QueueProfile {
  Bytes reserve;                  // ingress
  std::optional<Bytes> pause_at;  // the reserve included
  std::optional<double> alpha;
  Bytes resume_offset;
  Bytes headroom;
  Bytes needed_headroom;  // the worst case

  Bytes egress_reserve;
  std::optional<Bytes> egress_limit;
  std::optional<double> egress_alpha;

  EcnMode ecn = EcnMode::off;
  Bytes ecn_min;
  Bytes ecn_max;
  double ecn_probability = 0;

  std::shared_ptr<const SwitchSettings> settings;  // with the overrides for this priority
};

// A port's settings in numbers. Ports that are alike share one. A host's port has no `settings` and no `queues`.
struct PortProfile {
  FlowControl flow_control = FlowControl::off;
  PrioritySet lossless;  // after DCBX, and with the priorities that prevention and isolation add
  Time reaction;         // to a pause that it receives
  Time latency;          // of a packet that it receives
  PrioritySet strict;
  std::array<int, priority_count> weights{};
  Bytes largest_frame;

  // Deadlock prevention: a packet that comes from above or beside and goes up changes to this priority.
  std::array<int, priority_count> after_bounce{0, 1, 2, 3, 4, 5, 6, 7};
  std::optional<int> isolation_priority;

  std::shared_ptr<const SwitchSettings> settings;
  std::array<QueueProfile, priority_count> queues;
};

// How a switch's buffer is divided.
struct BufferPlan {
  Bytes total;
  Bytes reserved;       // guaranteed to ingress groups and egress queues
  Bytes headroom;       // the sum over ports and priorities
  Bytes headroom_pool;  // what is set aside for it
  Bytes shared;
  bool overcommitted = false;  // the headroom did not fit, so its pool was cut down
};

}  // namespace nodrop
