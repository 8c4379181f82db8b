#pragma once

#include <algorithm>
#include <utility>

#include "scenario/switch_settings.hpp"

namespace nodrop {

// The congestion point of QCN (802.1Qau) at one queue, with the defaults of IEEE8021-CN-MIB.
struct QcnPoint {
  std::int64_t until_sample = 0;  // bytes that arrive
  std::int64_t last_queued = 0;

  // Returns the strength of the feedback, from 0 for none to 63. `roll` is in [0, 1).
  int sample(const QcnSettings& qcn, Rate speed, std::int64_t queued, double roll) {
    const std::int64_t set_point = qcn.set_point.value_or((2600_B).scaled(gbps(speed)) + 1_B).count;
    const std::int64_t excess = queued - set_point + qcn.weight * (queued - std::exchange(last_queued, queued));
    const std::int64_t strength = std::clamp<std::int64_t>(64 * excess / (set_point * (2 * qcn.weight + 1)), 0, 63);
    // A congested queue is sampled up to eight times as often, and jitter keeps flows from hiding between samples.
    until_sample = (qcn.sample / (1 + strength / 8)).scaled(0.85 + 0.3 * roll).count;
    return static_cast<int>(strength);
  }
};

}  // namespace nodrop
