#include "simulation/approximate/steady_skips.hpp"

#include <cmath>

#include "workload/steps/rank_runner.hpp"

namespace nodrop {

SteadySkips::SteadySkips(Stage& stage) : stage_(stage) {
  for (const Port& port : stage.machine.fabric().ports) least_age_ = std::max(least_age_, 24 * port.delay);
}

// Messages of a pipeline come and go all the time, and only the pipeline's own start and end are changes.
std::int64_t SteadySkips::count_changes() const {
  std::int64_t count =
      stage_.machine.tally().flows_started + stage_.results.flows.total - stage_.results.skipped->flows;
  for (const Stage::RunningJob& job : stage_.jobs) {
    const Pulse pulse = job.pulse();
    count += pulse.pipelines_begun + pulse.pipelines_ended - pulse.recurring_events;
  }
  return count;
}

void SteadySkips::start_again() {
  changed_at_ = stage_.engine_now();
  next_sample_ = changed_at_ + stage_.tick;
  samples_.clear();
  rates_.reset();
}

void SteadySkips::on_fault() {
  start_again();
  calm_casts_.clear();
}

bool SteadySkips::review(bool is_sending) {
  if (const std::int64_t changes = count_changes(); std::exchange(changes_, changes) != changes) start_again();
  const Tally tally = stage_.machine.tally();
  if (const std::int64_t losses = tally.all_dropped() + tally.timeouts; std::exchange(losses_, losses) != losses)
    on_fault();
  if (!is_sending) return false;
  // Looking at every port must remain a small part of the work.
  const std::int64_t packets = tally.made;
  const bool is_due = stage_.engine_now() >= next_sample_ &&
                      packets - packets_at_sample_ >= std::ssize(stage_.machine.fabric().ports) / 2;
  if (!is_due && (!rates_ || reach_ < stage_.tick)) return false;

  const Movers movers(stage_);
  if (movers.cast != std::exchange(cast_, movers.cast) && !samples_.empty()) start_again();
  if (is_due) {
    packets_at_sample_ = packets;
    next_sample_ = stage_.engine_now() + std::max(stage_.tick, (stage_.engine_now() - changed_at_) / 4);
    if (movers.is_complete && !movers.all.empty()) take_sample(movers);
  }
  return rates_ && movers.is_complete && !movers.is_in_transit && skip(movers);
}

void SteadySkips::take_sample(const Movers& movers) {
  const std::size_t casts_kept =
      std::clamp<std::size_t>(500'000 / stage_.machine.fabric().ports.size(), 2, 256);  // 32 MB
  if (samples_.size() == steady_samples) samples_.pop_front();
  samples_.push_back({stage_.engine_now(), movers, stage_.books.read_simulated()});
  const Time age = stage_.engine_now() - changed_at_;
  if (samples_.size() > 1 && samples_.size() < steady_samples) recall(movers);
  if (samples_.size() < steady_samples || age < least_age_) return;

  std::optional<SteadyRates> measured = measure_steady_rates(samples_, age, stage_);
  if (!measured) {
    // A window that is still too short to measure a pipeline's rounds says nothing against what was recalled.
    if (rates_ && rates_->is_calm && samples_.back().at - samples_.front().at < rates_->span) return recall(movers);
    return rates_.reset();
  }
  if (!rates_) owed_.assign(movers.all.size(), 0);
  rates_ = std::make_shared<SteadyRates>(std::move(*measured));
  reach_ = rates_->reach;
  std::erase_if(calm_casts_, [&](const auto& known) { return known.first == cast_; });
  if (rates_->is_calm) calm_casts_.emplace_front(cast_, rates_);
  if (calm_casts_.size() > casts_kept) calm_casts_.pop_back();
}

// Senders that did not disturb each other before go at the same rates again, if the fabric is as calm as it was then.
void SteadySkips::recall(const Movers& movers) {
  const auto known = std::ranges::find_if(calm_casts_, [&](const auto& entry) { return entry.first == cast_; });
  if (known == calm_casts_.end() || !fits_known_rates(samples_.end()[-2], samples_.back(), *known->second, stage_))
    return rates_.reset();
  if (rates_) return;
  rates_ = known->second;
  reach_ = rates_->reach;
  owed_.assign(movers.all.size(), 0);
}

bool SteadySkips::skip(const Movers& movers) {
  const Time now = stage_.now();
  const Time room = std::min({reach_, stage_.barrier - now, movers.hosts.next_alarm - now});
  auto time_ps = static_cast<double>(room.count);
  for (std::size_t i = 0; i < movers.all.size(); ++i) {
    const std::int64_t spare = movers.all[i].spare / movers.all[i].stride * movers.all[i].stride;
    if (spare <= 0) return rates_.reset(), false;
    time_ps = std::min(time_ps, (static_cast<double>(spare) - owed_[i]) * rates_->periods_ps[i]);
  }
  const Time time = std::min(Time{static_cast<std::int64_t>(time_ps)}, room);
  if (time < stage_.tick) return false;

  std::map<std::uint32_t, Sent> sent;
  Bytes shortened;
  for (std::size_t i = 0; i < movers.all.size(); ++i) {
    const Movers::Mover& mover = movers.all[i];
    owed_[i] += static_cast<double>(time.count) / rates_->periods_ps[i];
    const std::int64_t strides = std::llround(owed_[i] / static_cast<double>(mover.stride));
    const std::int64_t units = std::clamp<std::int64_t>(strides, 0, mover.spare / mover.stride) * mover.stride;
    owed_[i] -= static_cast<double>(units);
    for (const Movers::Member& member : mover.members)
      sent[mover.entry].add(member.runner->skip_rounds(member.task, mover.channel, units, now + time));
    if (!mover.members.empty()) continue;
    const LongMessage& message = movers.hosts.messages[i];
    stage_.machine.host(message.head.src).shorten(message, units);
    shortened += units * Bytes{message.head.payload};
  }
  for (const Stage::RunningJob& job : stage_.jobs) {
    for (RankRunner* runner : job.runners) runner->skip_steady_time(time);
  }
  stage_.books.credit(rates_->change, time / rates_->span, sent, shortened);
  stage_.move_hosts(time, false, stage_.engine_now() - changed_at_);
  reach_ -= time;
  return true;
}

}  // namespace nodrop
