#include "simulation/approximate/approximator.hpp"

namespace nodrop {

Approximator::Approximator(Machine& machine, Results& results)
    : stage_(machine, results), steady_(stage_), periods_(stage_) {
  results.skipped.emplace();
}

bool Approximator::is_sending() const {
  return stage_.machine.tally().flows_started != stage_.results.flows.total - stage_.results.skipped->flows;
}

// A review that follows no event changes nothing while nothing is sent, so those can be left out.
Time Approximator::next_review() {
  if (follows_skip_) return due_;
  const Time now = stage_.engine_now();
  const Time from = is_sending() ? now : std::max(now, stage_.machine.engine().next_event_bound());
  if (from < never) due_ = std::min(due_, (from.count / stage_.tick.count + 1) * stage_.tick);
  return due_;
}

Time Approximator::review(Time room) {
  due_ = never;
  const Time now = stage_.now(), before = stage_.results.skipped->time();
  stage_.barrier = now + room;
  stage_.books.rewind(0);
  const Time from = now - stage_.tick - std::exchange(steady_since_review_, Time{});
  if (!periods_.review(from) && steady_.review(is_sending())) steady_since_review_ = stage_.now() - now;
  const Time time = stage_.now() - now;
  follows_skip_ = time > Time{};
  if (!follows_skip_) return time;
  skips_.push_back({stage_.engine_now(), before + time});
  last_skip_ = time;
  due_ = stage_.engine_now() + stage_.tick / 3;  // what ended the skip is often over by then
  return time;
}

void Approximator::on_fault() {
  stage_.on_fault();
  steady_.on_fault();
  periods_.forget();
  due_ = std::min(due_, stage_.engine_now() + stage_.tick);
}

const Probe& Approximator::probe_at(Time time) {
  const Time to_come = skips_.empty() ? Time{} : skips_.back().at + skips_.back().total - time;
  stage_.books.rewind(to_come > Time{} ? std::min(to_come / last_skip_, 1.0) : 0);
  return stage_.books;
}

Time Approximator::run_time_of(Time engine_time) const {
  const auto later = std::ranges::upper_bound(skips_, engine_time, {}, &Skip::at);
  return later == skips_.begin() ? engine_time : engine_time + later[-1].total;
}

void Approximator::settle() {
  Results& results = stage_.results;
  stage_.books.rewind(0);
  stage_.books.settle();
  for (AlarmRecord& alarm : results.alarms) alarm.at = run_time_of(alarm.at);
  for (const Stage::RunningJob& job : stage_.jobs) results.skipped->collectives += job.pulse().reused_collectives;
}

}  // namespace nodrop
