#include "workload/steps/stage_runner.hpp"

#include <algorithm>

#include "core/random.hpp"
#include "workload/steps/job.hpp"
#include "workload/steps/nccl_phase.hpp"

namespace nodrop {
namespace {

enum class StageEvent : std::uint64_t { launched, prepared, stepped, acknowledged };

std::uint64_t stage_token(std::uint32_t call, StageEvent event, std::uint64_t stage = 0) {
  return std::uint64_t{1} << 63 | stage << 34 | static_cast<std::uint64_t>(event) << 32 | call;
}

// Different for every pair of stages in a call. The topic of their grants is the next one.
std::uint64_t topic_between(const CollectiveOrder& order, std::uint64_t from, std::uint64_t to) {
  return Envelope::nccl_topics | 2 * (key_of(order.number, 0) + (from << 12) + to) % (Envelope::collective_topics / 2);
}

std::uint64_t inbox_key(const Envelope& envelope) { return Label{0, envelope}.tag(); }

bool has_buffer(const StageLink& link, CollectiveGroup::Member self) {
  return link.chunks == StageLink::every && link.peer != self;
}

bool carries(const StageLink& link, std::int64_t chunk, std::int64_t chunks) {
  return link.chunks == StageLink::every ? chunk < chunks : chunk == (link.chunks == StageLink::first ? 0 : chunks - 1);
}

// The chunks that a source must have brought before a step.
std::int64_t needed_for(const StageLink& source, const Stage& stage, std::int64_t step) {
  if (source.chunks == StageLink::every) return step + 1 - stage.lead;
  return carries(source, step, stage.chunks) ? 1 : 0;
}

}  // namespace

void StageRunner::start_stages(HostServices& host, const CollectiveOrder& order, std::uint32_t waiter) {
  auto plan = std::make_unique<const NcclPlan>(*job_.communicator(order.group, order.call.op), order.call);
  const Time launch_time = plan->launch_time();
  const CollectiveGroup::Member member = plan->group.member_on(self_);
  wait(host, launch_time, stage_token(calls_.add({order, waiter, member, std::move(plan)}), StageEvent::launched));
}

void StageRunner::on_stage_done(HostServices& host, std::uint64_t token) {
  const auto id = static_cast<std::uint32_t>(token);
  const auto index = static_cast<std::uint32_t>(token << 1 >> 35);
  switch (static_cast<StageEvent>(token >> 32 & 3)) {
    case StageEvent::launched: return launch(host, id);
    case StageEvent::prepared: calls_[id].stages[index].is_working = false; return try_step(host, id, index);
    case StageEvent::stepped: end_step(host, id, index); break;
    case StageEvent::acknowledged: --calls_[id].unacknowledged; break;
  }
  go_on(host, id);
}

void StageRunner::on_stage_arrival(HostServices& host, const Envelope& envelope) {
  Inbox& inbox = inboxes_[inbox_key(envelope)];
  if (inbox.call == no_id) {
    ++inbox.early;
    return;
  }
  ++calls_[inbox.call].stages[inbox.stage].links[inbox.link].count;
  try_step(host, inbox.call, inbox.stage);
}

void StageRunner::launch(HostServices& host, std::uint32_t id) {
  const Call& call = calls_[id];
  if (!join(host, NcclPhase(job_, call.order, *call.plan, call.member), call.waiter)) return go_on(host, id);
  calls_.take(id);
}

// To the next wave, or to the end of the call, once the stages have ended.
void StageRunner::go_on(HostServices& host, std::uint32_t id) {
  Call& call = calls_[id];
  const NcclPlan& plan = *call.plan;
  while (call.stages_left == 0 && call.next_wave < plan.waves(call.member)) {
    call.stages.clear();
    const bool is_in_domain = plan.group.servers.size() == 1 && !plan.is_chain();
    for (Stage& stage :
         is_in_domain ? stages_in_domain(job_, call.order, call.member) : plan.stages(call.member, call.next_wave)) {
      if (stage.chunks > 0) call.stages.push_back({std::move(stage)});
    }
    ++call.next_wave;
    call.stages_left = call.stages.size();
    for (std::uint32_t index = 0; index < call.stages.size(); ++index) open(host, id, index);
  }
  if (call.stages_left > 0 || call.unacknowledged > 0) return;
  const Call ended = calls_.take(id);
  host.leave(ended.order.number, ended.member);
  on_ended(host, ended.waiter);
}

template <class Visit>
void StageRunner::for_each_inbox(const Call& call, const Stage& stage, Visit visit) const {
  const std::vector<HostId>& hosts = call.plan->group.hosts;
  std::uint32_t place = 0;
  for (const StageLink& source : stage.sources)
    visit(inbox_key({hosts[source.peer], topic_between(call.order, source.peer_stage, stage.id)}), place++);
  for (const StageLink& sink : stage.sinks) {
    if (has_buffer(sink, call.member))
      visit(inbox_key({hosts[sink.peer], topic_between(call.order, stage.id, sink.peer_stage) + 1}), place);
    ++place;
  }
}

// A receiver on the network grants its whole buffer at once, which it does while the call is being launched. Inside a
// domain the sender knows that the buffer is empty. A send fills its first slot without waiting for the grant, so its
// peers are served in the order of NCCL's rounds. In the order of their grants, all would send to the same one.
void StageRunner::open(HostServices& host, std::uint32_t id, std::uint32_t index) {
  Call& call = calls_[id];
  const NcclPlan& plan = *call.plan;
  Running& running = call.stages[index];
  const Stage& stage = running.stage;
  running.links.resize(stage.sources.size() + stage.sinks.size());
  for_each_inbox(call, stage, [&](std::uint64_t key, std::uint32_t place) {
    running.links[place].count = std::exchange(inboxes_[key], Inbox{0, id, index, place}).early;
  });
  auto state = running.links.begin();
  for (const StageLink& source : stage.sources) {
    const HostId sender = plan.group.hosts[source.peer];
    if (plan.crosses_network(call.member, source.peer)) {
      state->grant_delay = job_.latency_between(plan.nic_of(source.peer, source), self_);
      const Time head_start = call.next_wave == 1 ? plan.launch_time() : 0_ns;
      grant(host, sender, topic_between(call.order, source.peer_stage, stage.id) + 1, state->grant_delay - head_start);
    }
    ++state;
  }
  for (const StageLink& sink : stage.sinks) {
    if (plan.crosses_network(call.member, sink.peer)) {
      state->nic = plan.nic_of(call.member, sink);
    } else {
      ++state->count;
    }
    ++state;
  }
  running.is_working = running.is_prepared = plan.is_point_to_point() && running.links.front().nic != no_id;
  if (running.is_prepared) return wait(host, stage.step, stage_token(id, StageEvent::prepared, index));
  try_step(host, id, index);
}

bool StageRunner::can_step(const Call& call, const Running& running) const {
  const Stage& stage = running.stage;
  const std::int64_t step = running.steps_done;
  if (running.is_working || step == stage.chunks + stage.lead) return false;
  auto state = running.links.begin();
  for (const StageLink& source : stage.sources) {
    if ((state++)->count < needed_for(source, stage, step)) return false;
  }
  for (const StageLink& sink : stage.sinks) {
    const std::int64_t grants = (state++)->count;
    if (step < stage.chunks && has_buffer(sink, call.member) && (grants == 0 || step >= stage.window + grants - 1))
      return false;
  }
  return true;
}

// The chunk streams to the peers while the stage works on it.
void StageRunner::try_step(HostServices& host, std::uint32_t id, std::uint32_t index) {
  Call& call = calls_[id];
  Running& running = call.stages[index];
  if (!can_step(call, running)) return;
  running.is_working = true;
  const NcclPlan& plan = *call.plan;
  const Stage& stage = running.stage;
  const std::int64_t chunk = running.steps_done;
  const Time now = host.now();
  const Time step = std::exchange(running.is_prepared, false) ? 0_ns : stage.step;
  Time ends = now + (chunk < stage.chunks ? step : stage.last_step);
  if (stage.switched > 0_B) {
    const Time duration = wire_time(stage.switched / stage.chunks, job_.server.scale_up_speed);
    ends = std::max(
        {ends, host.scale_up_port().send(now, duration).ends, host.scale_up_port().receive(now, duration).ends});
  }
  const Time first_out = stage.switched > 0_B ? ends - now : stage.first_out;
  auto state = running.links.begin() + std::ssize(stage.sources);
  for (const StageLink& sink : stage.sinks) {
    const HostId nic = (state++)->nic;
    if (sink.peer == call.member || !carries(sink, chunk, stage.chunks)) continue;
    Parcel parcel{.to = plan.group.hosts[sink.peer],
                  .topic = topic_between(call.order, stage.id, sink.peer_stage),
                  .size = sink.message(chunk, stage.chunks),
                  .priority = call.order.priority,
                  .nic = nic,
                  .making = nic == no_id ? first_out : step + plan.network_delay()};
    if (nic == no_id) {
      ends = std::max(ends, send_in_domain(host, parcel));
      continue;
    }
    const auto turn = static_cast<std::uint32_t>((plan.first_turn(stage.channel) + chunk) % plan.communicator.turns);
    parcel.lane = plan.keeps_queue_pairs() ? Parcel::nccl_lane(stage.channel, turn) : Parcel::no_lane;
    ++call.unacknowledged;
    send(host, parcel, stage_token(id, StageEvent::acknowledged));
  }
  wait(host, ends - now, stage_token(id, StageEvent::stepped, index));
}

void StageRunner::end_step(HostServices& host, std::uint32_t id, std::uint32_t index) {
  Call& call = calls_[id];
  Running& running = call.stages[index];
  const Stage& stage = running.stage;
  const std::int64_t step = running.steps_done++;
  const std::int64_t taken = step - stage.lead;
  running.is_working = false;
  for (std::size_t place = 0; place < stage.sources.size() && taken >= 0 && taken + stage.window < stage.chunks;
       ++place) {
    const StageLink& source = stage.sources[place];
    if (!has_buffer(source, call.member)) continue;
    grant(host, call.plan->group.hosts[source.peer], topic_between(call.order, source.peer_stage, stage.id) + 1,
          running.links[place].grant_delay);
  }
  for (const StageLink& sink : stage.sinks) {
    if (sink.peer == call.member && carries(sink, step, stage.chunks))
      on_stage_arrival(host, {self_, topic_between(call.order, stage.id, sink.peer_stage)});
  }
  if (running.steps_done < stage.chunks + stage.lead) return try_step(host, id, index);
  for_each_inbox(call, stage, [&](std::uint64_t key, std::uint32_t /*place*/) { inboxes_.erase(key); });
  --call.stages_left;
}

std::optional<StageRunner::Awaited> StageRunner::awaited_chunk() const {
  std::optional<Awaited> found;
  calls_.for_each([&](const Call& call) {
    for (const Running& running : call.stages) {
      const Stage& stage = running.stage;
      for (std::size_t place = 0; place < stage.sources.size() && running.steps_done < stage.chunks + stage.lead;
           ++place) {
        const StageLink& source = stage.sources[place];
        if (found || source.peer == call.member ||
            running.links[place].count >= needed_for(source, stage, running.steps_done))
          continue;
        found = {{call.plan->group.hosts[source.peer], Envelope::nccl_topics}, call.waiter, 0};
      }
    }
  });
  return found;
}

}  // namespace nodrop
