#pragma once

#include <memory>

#include "simulation/approximate/steadiness.hpp"

namespace nodrop {

// Watches the rates of whatever is sending and, once they have settled, moves it on to just before the next change:
// the end of a message or of a collective, an application's alarm, or the stage's barrier.
class SteadySkips {
 public:
  explicit SteadySkips(Stage& stage);

  // Returns whether it skipped.
  bool review(bool is_sending);
  void on_fault();

 private:
  std::int64_t count_changes() const;
  void start_again();
  void take_sample(const Movers& movers);
  void recall(const Movers& movers);
  bool skip(const Movers& movers);

  Stage& stage_;
  Time least_age_;
  std::int64_t changes_ = 0;
  std::int64_t losses_ = 0;
  Time changed_at_;  // these two are on the engine's clock
  Time next_sample_;
  std::int64_t packets_at_sample_ = 0;
  std::deque<SteadySample> samples_;

  std::shared_ptr<const SteadyRates> rates_;
  std::uint64_t cast_ = 0;
  Time reach_;                // what is left of it
  std::vector<double> owed_;  // units, by mover: what rounding has left over
  std::deque<std::pair<std::uint64_t, std::shared_ptr<const SteadyRates>>> calm_casts_;
};

}  // namespace nodrop
