#pragma once

#include "simulation/approximate/cycle_watch.hpp"

namespace nodrop {

// Skips whole iterations, repeats or micro-batches, when every job that is running has shown its period and no other
// traffic is.
class PeriodSkips {
 public:
  explicit PeriodSkips(Stage& stage);

  // What the jobs did since the last review came after `from`. Returns whether it skipped.
  bool review(Time from);
  void forget();

 private:
  struct Choice {
    std::size_t job;
    std::size_t cycle;
    CycleWatch::Period period;
    std::int64_t count = 0;
  };

  std::optional<std::vector<std::size_t>> running_jobs() const;
  static Time fit_counts(std::vector<Choice>& choices, Time room);
  bool skip();

  Stage& stage_;
  std::vector<std::vector<CycleWatch>> watches_;  // by job and cycle
  std::vector<Time> starts_;                      // of the entries that have not started, the latest first
  std::int64_t unfinished_ = 0;
};

}  // namespace nodrop
