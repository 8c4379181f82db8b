#pragma once

#include "simulation/approximate/period_skips.hpp"
#include "simulation/approximate/steady_skips.hpp"

namespace nodrop {

// Looks at a run between windows, and skips the time in which it would only do more of the same. After Wormhole's two
// ideas, steady rates and reused phases, but for the fabric as a whole: its parts are not skipped separately.
//
// It acts at times that depend on the scenario alone, so neither threads nor observers change the results.
class Approximator {
 public:
  // Before the run starts.
  Approximator(Machine& machine, Results& results);

  // On the engine's clock.
  Time next_review();

  // At that time, with every flow that has ended in the results. It never skips more than `room`. Returns the skip.
  Time review(Time room);
  void on_fault();

  // The books at a time of the run's clock that is no earlier than the start of the last skip.
  const Probe& probe_at(Time time);
  Time run_time_of(Time engine_time) const;

  // Completes results that were gathered from the machine.
  void settle();

 private:
  struct Skip {
    Time at;     // on the engine's clock
    Time total;  // with all before it
  };

  bool is_sending() const;

  Stage stage_;
  SteadySkips steady_;
  PeriodSkips periods_;
  Time due_ = never;
  bool follows_skip_ = false;
  std::vector<Skip> skips_;
  Time last_skip_;
  Time steady_since_review_;
};

}  // namespace nodrop
