// What a rank does for an approximate run. Both kinds of skip rename its state and change nothing in it: every member
// of a collective, or every rank of a job, is declared to be the same number of rounds or periods further on.
#include <algorithm>

#include "core/random.hpp"
#include "workload/steps/job.hpp"
#include "workload/steps/rank_runner.hpp"

namespace nodrop {
namespace {

enum Cue : std::uint64_t { member_ready, everyone_ready };

}  // namespace

void RankRunner::approximate(Pulse& pulse) {
  pulse_ = &pulse;
  if (rank_ != no_id) laps_.resize(job_.cycles.size());
}

RankRunner::Totals RankRunner::totals(Time now) const { return {now, acts_, sent_, ledger_.totals()}; }

void RankRunner::Totals::add(const Totals& other, std::int64_t times) {
  time += times * other.time;
  acts += times * other.acts;
  sent.add(other.sent, times);
  ledger.add(other.ledger, times);
}

void RankRunner::count_acts(std::int64_t count, Time now) {
  acts_ += count;
  pulse_->acts += count;
  pulse_->last_act = std::max(pulse_->last_act, now);
}

void RankRunner::count_laps(Time now) {
  constexpr std::int64_t fewest_periods = 3;
  for (std::size_t cycle = 0; cycle < laps_.size(); ++cycle) {
    Laps& laps = laps_[cycle];
    Pulse::InCycle& ranks = pulse_->cycles[cycle];
    const Stretch stretch = job_.stretch(cycle, rank_, block_index_);
    const bool waits = stretch.stride == 0;
    const bool inside =
        waits || (stretch.first <= block_index_ && block_index_ < stretch.end && stretch.periods() >= fewest_periods);
    if (laps.inside && (!inside || stretch.first != laps.stretch.first)) {
      --ranks.inside;
      if (laps.done.count > 0) --ranks.lapped;
      laps = {};
    }
    if (!inside) continue;
    if (!std::exchange(laps.inside, true)) {
      laps.stretch = stretch;
      ++ranks.inside;
      ++ranks.entered;
    }
    if (waits && std::exchange(laps.done.count, 1) == 0) ++ranks.lapped;
    if (waits || (block_index_ - stretch.first) % stretch.stride != 0) continue;
    if (laps.began) {
      laps.last = totals(now);
      laps.last.add(*laps.began, -1);
      laps.done.time_ps += static_cast<double>(laps.last.time.count);
      if (laps.done.count++ == 0) ++ranks.lapped;
    }
    laps.began = totals(now);
  }
}

RankRunner::CycleState RankRunner::cycle_state(std::size_t cycle) const {
  const Laps& laps = laps_[cycle];
  const Stretch& stretch = laps.stretch;
  if (stretch.stride == 0) return {.spare = INT64_MAX};
  bool lags = false;  // a step that outlasts a period, such as a checkpoint, does not repeat with it
  tasks_.for_each([&](const Task& task) { lags = lags || task.block + stretch.stride < block_index_; });
  const bool is_stuck = lags || lost_to_ != no_id;
  return {is_stuck ? 0 : (stretch.end - 1 - block_index_) / stretch.stride, laps.last.acts, laps.last.time, laps.done};
}

Sent RankRunner::skip_periods(std::size_t cycle, std::int64_t count, Time time, Time now) {
  skipped_ += time;
  delay_transfers(time);
  if (rank_ == no_id || laps_[cycle].stretch.stride == 0) return {};
  const Totals lap = laps_[cycle].last, before = totals(now);
  const std::int64_t blocks = count * laps_[cycle].stretch.stride;
  block_index_ += blocks;
  tasks_.for_each([&](Task& task) {
    task.block += blocks;
    task.began += time;
  });
  last_member_ready_ += time;
  ledger_.repeat(lap.ledger, count, time);
  count_acts(count * lap.acts, now + time);
  sent_.add(lap.sent, count);

  // A longer cycle's period includes what was skipped, and the others' do not.
  Totals skipped = totals(now + time);
  skipped.add(before, -1);
  for (std::size_t inner = 0; inner <= cycle; ++inner) {
    if (laps_[inner].began) laps_[inner].began->add(skipped, 1);
  }
  return skipped.sent;
}

void RankRunner::append_pipelines(std::vector<PipelineState>& states) const {
  for (const std::uint32_t id : pipelines_) {
    const Task& task = tasks_[id];
    const Step& step = task.step;
    const Stretch rounds = task.plan->even_rounds();
    const std::size_t first = states.size();
    for (std::uint32_t channel = 0; channel < task.plan->channels; ++channel) {
      states.push_back({.group = step.group,
                        .call = task.key,
                        .channel = channel,
                        .kind = key_of(step.group, step.op, step.size.count, step.peer, step.priority, channel),
                        .task = id,
                        .stride = rounds.stride,
                        .keeps_step = task.plan->keeps_step});
    }
    for (std::uint32_t index = 0; index < task.strands.size(); ++index) {
      const Strand& strand = task.strands[index];
      if (!strand.has_transfers) continue;
      PipelineState& state = states[first + index % task.plan->channels];
      state.spare = std::min(state.spare, strand.next_round < rounds.first ? 0 : rounds.end - strand.next_round);
      ++state.strands;
      state.pace.count += strand.simulated.count;
      state.pace.time_ps += strand.simulated.time_ps;
    }
  }
}

void RankRunner::skip_steady_time(Time time) {
  skipped_ += time;
  delay_transfers(time);
}

Sent RankRunner::skip_rounds(std::uint32_t id, std::uint32_t channel, std::int64_t count, Time now) {
  Task& task = tasks_[id];
  const CollectiveGroup& group = job_.group(task.step.group);
  Sent skipped;
  for (std::uint32_t index = channel; index < task.strands.size(); index += task.plan->channels) {
    Strand& strand = task.strands[index];
    if (!strand.has_transfers) continue;
    for (std::int64_t done = 0; done < count; ++done) {
      round_.clear();
      task.plan->fill(index, strand.next_round++, round_);
      for (const Transfer& transfer : round_) {
        if (transfer.kind == Transfer::send) skipped.add(on_network(group.hosts[transfer.peer], transfer.data.size));
      }
    }
    count_acts(count, now);
  }
  sent_.add(skipped);
  return skipped;
}

// Each member knows the shortest time that the call has taken it. The least of those is that of a member who came
// last, and so waited for nobody.
bool RankRunner::reuse_collective(HostServices& host, std::uint32_t id) {
  constexpr int calls_to_simulate = 2;
  const Step& step = tasks_[id].step;
  if (!job_.isolated_groups.contains(step.group)) return false;
  KnownCall& known = known_calls_[{step.op, step.size}];
  if (known.simulated < calls_to_simulate) return false;
  reused_task_ = id;
  const HostId first = job_.group(step.group).hosts.front();
  if (first == self_) {
    on_member_ready(host, host.now(), known.shortest);
  } else {
    cue(host, first, member_ready, known.shortest.count);
  }
  return true;
}

void RankRunner::remember_collective(const Task& task, Time now) {
  if (task.plan == nullptr || !job_.isolated_groups.contains(task.step.group)) return;
  KnownCall& known = known_calls_[{task.step.op, task.step.size}];
  ++known.simulated;
  known.shortest = std::min(known.shortest, now - task.began);
}

void RankRunner::on_member_ready(HostServices& host, Time since, Time shortest) {
  last_member_ready_ = std::max(last_member_ready_, since);
  shortest_of_members_ = std::min(shortest_of_members_, shortest);
  ++members_ready_;
  if (reused_task_ == no_id) return;
  const CollectiveGroup& group = job_.group(tasks_[reused_task_].step.group);
  if (members_ready_ < group.size()) return;
  const Time left = last_member_ready_ + std::exchange(shortest_of_members_, never) - host.now();
  members_ready_ = 0;
  ++pulse_->reused_collectives;
  for (const HostId member : group.hosts) {
    if (member != self_) cue(host, member, everyone_ready, (left - job_.server.scale_up_latency).count);
  }
  end_reused_after(host, left);
}

void RankRunner::on_cue(HostServices& host, std::uint64_t what, std::int64_t value) {
  if (what == everyone_ready) return end_reused_after(host, Time{value});
  on_member_ready(host, host.now() - job_.server.scale_up_latency, Time{value});
}

}  // namespace nodrop
