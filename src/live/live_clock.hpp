#pragma once

#include <algorithm>
#include <chrono>

#include "core/histogram.hpp"
#include "core/units.hpp"

namespace nodrop {

// How well the process kept up. These are times on the wall.
struct Timekeeping {
  Time elapsed;
  Time slipped;     // given up, because the fabric's events took longer to work out than they last
  Time overloaded;  // while endpoints sent faster than their frames could be read
  Time longest_stall;
  Histogram lateness;  // ps, of each real frame that left the fabric
};

// Ties the fabric's time to the wall's. A short delay is made up for; time that cannot be is given up, and counted.
class LiveClock {
 public:
  explicit LiveClock(double slowdown) : slowdown_(slowdown) {}

  Time wall() const { return std::chrono::nanoseconds(Clock::now() - started_).count() * 1_ns; }
  Time fabric_time() const { return (wall() - slipped_).scaled(1 / slowdown_); }

  // When the wall's clock will show a time of the fabric.
  Time wall_at(Time time) const {
    return time > never.scaled(0.5 / slowdown_) ? never : time.scaled(slowdown_) + slipped_;
  }

  void slip_to(Time time) { slipped_ += std::max(wall() - wall_at(time), Time{}); }
  Time slipped() const { return slipped_; }

 private:
  using Clock = std::chrono::steady_clock;

  double slowdown_;
  Clock::time_point started_ = Clock::now();
  Time slipped_;
};

}  // namespace nodrop
