// The life of a call. sends.cpp has what is particular to a message, and replays.cpp what a call does to others.
#include "flow/phases.hpp"

#include <algorithm>

namespace nodrop {

using Shape = PhaseCall::Shape;

Phases::Phases(const Model& model, Fluid& fluid, Agenda& agenda, HostSurroundings& around, FindHost host)
    : model_(model), fluid_(fluid), agenda_(agenda), around_(around), tally_(around.tally), host_(std::move(host)) {}

void Phases::keep_to(const std::vector<HostId>& hosts) {
  is_absent_.assign(model_.fabric.host_count, true);
  for (const HostId host : hosts) is_absent_[host] = false;
}

Phases::Kind Phases::new_kind(std::uint32_t entry, const PhaseCall& phase) const {
  const auto runs = [&](HostId host) { return is_absent_.empty() || !is_absent_[host]; };
  const auto members = static_cast<std::uint32_t>(std::ranges::count_if(phase.members, runs));
  const bool may_share = phase.uses_scale_up && fluid_.is_real() && model_.workload.size() > 1;
  return {.shape = members < phase.members.size() ? Shape::pipeline : phase.shape(),
          .entry = entry,
          .members = members,
          .operation = phase.operation,
          .scale_up_users = may_share ? phase.members : std::span<const HostId>()};
}

void Phases::lay_out(Kind& kind) {
  if (kind.plan) return;
  PhasePlan plan = plan_phase(model_, kind.entry, *kind.pattern, kind.shape == Shape::pipeline, fluid_);
  if (!is_absent_.empty() && kind.shape == Shape::pipeline) leave_out(is_absent_, fluid_, plan);
  adopt(kind, std::move(plan));
}

// Kinds that are alike learn together, so a job with a thousand groups follows no more calls than one with a few.
void Phases::adopt(Kind& kind, PhasePlan plan) {
  if (plan.is_open && !plan.parts.empty()) {
    const bool by_member = kind.shape == Shape::messages && kind.members > 0;
    std::shared_ptr<PhaseMemo>& shared =
        memos_[key_of(likeness_of(plan, fluid_, by_member), kind.entry, kind.operation, kind.members, kind.shape)];
    if (!shared) shared = std::make_shared<PhaseMemo>();
    kind.memo = shared;
  } else {
    kind.memo = std::make_shared<PhaseMemo>();
  }
  kind.plan = std::make_shared<PhasePlan>(std::move(plan));
}

bool Phases::join(HostId host, std::uint32_t entry, const PhaseCall& phase, std::uint64_t token) {
  const std::uint64_t key = key_of(phase.number, entry) >> 1;
  const std::uint32_t* known = open_calls_.find(key);
  std::uint32_t id = known != nullptr ? *known : no_id;
  if (id == no_id) {
    Kind*& kind = by_key_[key_of(phase.kind, entry) >> 1];
    if (kind == nullptr) kind = &kinds_.emplace_back(new_kind(entry, phase));
    if (kind->shape == Shape::irregular) return false;
    if (!kind->pattern && (std::exchange(kind->was_called, true) || kind->shape == Shape::pipeline))
      kind->pattern = std::make_unique<Pattern>(phase.pattern());
    if (kind->pattern) lay_out(*kind);
    // Where a way is broken, only messages find out what happens.
    const bool is_whole = kind->plan && kind->plan->is_open;
    const bool is_pipeline = is_whole && kind->shape == Shape::pipeline;
    Call call{kind, is_whole ? kind->plan : nullptr,
              is_pipeline                            ? Mode::flows
              : is_whole && can_replay(*kind, false) ? Mode::replay
                                                     : Mode::messages,
              key};
    call.open = kind->members;
    if (is_whole) call.least_time = kind->memo->least_time();
    call.members.resize(call.mode == Mode::messages ? 0 : kind->members);
    if (call.mode == Mode::messages && is_whole) {
      kind->memo->note_followed();
      call.ends.resize(kind->members);
      for (const PhasePlan::Part& part : call.plan->parts) ++fluid_.flows[part.flow].calls;
    }
    open_calls_[key] = id = calls_.add(std::move(call));
  }
  Call& call = calls_[id];
  const bool is_taken = call.mode != Mode::messages;
  if (is_taken) call.members[call.members.size() < phase.members.size() ? call.joined : phase.member] = {host, token};
  if (++call.joined < call.kind->members) return is_taken;
  if (is_taken) open_calls_.erase(key);
  if (call.plan) begin(id);
  return is_taken;
}

void Phases::leave(std::uint32_t entry, std::uint64_t number, std::uint32_t member) {
  const std::uint32_t* known = open_calls_.find(key_of(number, entry) >> 1);
  if (known == nullptr) return;
  const std::uint32_t id = *known;
  Call& call = calls_[id];
  if (call.plan && call.began == never) call.is_sample = false;  // a replay would make it wait for the last
  if (call.plan && call.is_sample) call.ends[member] = now() - call.began;
  if (--call.open > 0) return;
  open_calls_.erase(call.key);
  if (call.plan) {
    for (const PhasePlan::Part& part : call.plan->parts) --fluid_.flows[part.flow].calls;
    learn(call);
  }
  leave_links(id);
  calls_.take(id);
}

// A replay on the same connection turns into flows first, and so stays ahead.
void Phases::post(WorkId id) {
  const FlowId flow = fluid_.works[id].flow;
  if (fluid_.flows[flow].calls == 0) {
    fluid_.find_way(flow, fluid_.works[id].size);
    meet_stranger(flow);
  }
  fluid_.start(id);
}

void Phases::begin(std::uint32_t id) {
  Call& call = calls_[id];
  Kind& kind = *call.kind;
  call.began = call.since = now();
  if (kind.last_began != never) kind.period = now() - kind.last_began;
  kind.last_began = now();
  if (call.is_send()) kind.memo->trust_brief(kind.period);
  if (call.mode == Mode::flows && call.plan == kind.plan && !call.plan->links.empty() && can_replay(kind, true))
    call.mode = Mode::replay;
  if (call.mode == Mode::replay && call.plan == kind.plan) call.least_time = kind.memo->least_time();
  if (call.mode != Mode::messages && !call.is_send()) {
    tally_.offered += call.plan->payload;
    tally_.flows_started += call.plan->messages;
    totals.unfollowed_messages += call.plan->messages;
  }
  if (call.mode == Mode::replay) totals.replaying += call.plan->links.empty() ? 0 : 1;
  enter_links(id);
  if (calls_[id].mode == Mode::replay) return keep_replaying(id);
  if (calls_[id].mode == Mode::flows && calls_[id].due == never) start_flows(id, 0, Time{});
}

// With `time_left`, no flow is to end before that.
void Phases::start_flows(std::uint32_t id, double done, Time time_left) {
  Call& call = calls_[id];
  call.mode = Mode::flows;
  call.due = now();
  own_works_ += call.plan->parts.size();
  if (call.is_send()) return start_parts(id, done);
  const PhasePlan& plan = *call.plan;
  const bool is_pipeline = call.kind->shape == Shape::pipeline;
  call.open = plan.parts.size();
  call.ends = {is_pipeline ? call.began + plan.least_time : now() + time_left};
  if (plan.parts.empty()) {
    totals.horizon = std::max(totals.horizon, call.due = std::max(call.ends.front(), now()));
    return agenda_.add(call.due, FlowEvent::call_due, id);
  }
  std::vector<WorkId> works;
  works.reserve(plan.parts.size());
  for (std::uint32_t index = 0; index < plan.parts.size(); ++index) {
    Work work = plan.parts[index].work;
    work.flow = open_stand_in(fluid_, plan.parts[index].opening);
    if (work.flow == no_id) work.flow = plan.parts[index].flow;  // it will time out
    work.call = id;
    work.handle = index;
    works.push_back(fluid_.add(work));
    ++fluid_.flows[work.flow].calls;
  }
  for (Chain chain : plan.chains) {
    for (Chain::Tie& tie : chain.ties) {
      tie.flow = fluid_.works[works[tie.flow]].flow;
      tie.share = done;
    }
    fluid_.add_chain(std::move(chain));
  }
  for (std::uint32_t index = 0; index < works.size(); ++index) {
    const PhasePlan::Part& part = plan.parts[index];
    fluid_.start(works[index], is_pipeline ? part.limit : part.size * (1 - done) / (in_ps(time_left) + 1), done);
  }
}

void Phases::on_arrived(WorkId id) {
  const Work& work = fluid_.works[id];
  Call& call = calls_[work.call];
  if (call.is_send()) return on_part_arrived(work.call);
  call.ends.front() = std::max(call.ends.front(), now() + call.plan->parts[work.handle].after);
}

FlowRecord Phases::record_of(const Call& call, const Work& work) const {
  const PhasePlan::Part& part = call.plan->parts[work.handle];
  const bool is_first = work.handle == 0 || call.plan->parts[work.handle - 1].edge != part.edge;
  return {.start = call.began,
          .idle_time = part.idle_time,
          .size = work.payload,
          .src = part.opening.from,
          .dst = part.opening.to,
          .entry = call.kind->entry,
          .poster = part.opening.from,
          .serial = serial_,
          .entropy = part.opening.entropy,
          .priority = static_cast<std::uint8_t>(part.opening.priority),
          .form = call.kind->shape == Shape::pipeline ? FlowRecord::Form::edge : FlowRecord::Form::call,
          .messages = is_first ? work.messages : 0};
}

void Phases::on_ended(const Work& work, bool delivered) {
  const std::uint32_t id = work.call;
  Call& call = calls_[id];
  --fluid_.flows[work.flow].calls;
  --own_works_;
  if (call.is_send()) return on_part_ended(id, delivered);
  FlowRecord& record = around_.ended_flows.emplace_back(record_of(call, work));
  ++serial_;
  record.end = now();
  record.acknowledged = delivered ? work.payload : 0_B;
  record.outcome = delivered ? FlowRecord::Outcome::completed : FlowRecord::Outcome::failed;
  call.has_failed = call.has_failed || !delivered;
  if (--call.open > 0) return;
  leave_links(id);
  totals.horizon = std::max(totals.horizon, call.due = std::max(call.ends.front(), now()));
  agenda_.add(call.due, FlowEvent::call_due, id);
}

// Whether a rate is still climbing back from cuts that the kind did not bring on itself.
bool Phases::is_recovering(const Call& call) const {
  constexpr double nearly_back = 0.9;
  return std::ranges::any_of(call.plan->parts, [&](const PhasePlan::Part& part) {
    const Flow& flow = fluid_.flows[part.flow];
    return flow.allowed < nearly_back * flow.line && flow.next_cnp - 2 * flow.cnp_interval <= call.kind->disturbed;
  });
}

void Phases::learn(Call& call) {
  constexpr int intervals_to_settle = 1600;
  if (call.has_met_stranger && model_.workload.size() > 1) call.kind->disturbed = now();
  if (call.kind->disturbed >= Time{} && is_recovering(call)) {
    call.kind->must_be_followed = true;
    return;
  }
  if (!call.is_sample || call.has_met_stranger || call.has_failed || call.plan != call.kind->plan) return;
  if (shared_scale_up(*call.kind, call.began) != no_id) return;
  Time settling;
  bool has_queued = false;
  for (const PhasePlan::Part& part : call.plan->parts) {
    const Flow& flow = fluid_.flows[part.flow];
    has_queued = has_queued || flow.last_queued >= call.began;
    if (flow.next_cnp > call.began)
      settling = std::max(settling, intervals_to_settle * std::max(flow.cnp_interval, 10_us));
  }
  const bool is_exact = call.is_send() && call.crowding == 0 && settling == Time{} &&
                        call.ends.back() <= call.kind->posted.idle_time.scaled(1.01);
  // Calls that follow each other at once, and whose messages meet, fall out of step by a packet at a time.
  constexpr std::int64_t messages_to_drift = 2000;
  const bool may_drift = has_queued && !call.is_send() && call.kind->shape == Shape::messages &&
                         call.kind->period < 2 * (now() - call.began);
  totals.may_drift = totals.may_drift || may_drift;
  const std::int64_t fewest = may_drift ? messages_to_drift / call.plan->messages : 0;
  call.kind->memo->add(call.crowding, {call.ends, call.began, settling, is_exact, fewest}, call.kind->period);
}

void Phases::note_bursts(const Call& call) {
  if (call.plan->has_bursts)
    fluid_.blurs[call.kind->entry].burst_ps += in_ps(now() - call.began) * static_cast<double>(call.members.size());
}

// All members end together.
void Phases::end(std::uint32_t id) {
  note_bursts(calls_[id]);
  const Kind& kind = *calls_[id].kind;
  if (const HostId host = shared_scale_up(kind, calls_[id].began); host != no_id && kind.shape == Shape::pipeline)
    fluid_.doubts.try_emplace(Doubt::shared_scale_up, model_.fabric.nodes[host].first_port);
  calls_[id].ends.assign(kind.shape == Shape::pipeline ? 1 : kind.members, now() - calls_[id].began);
  if (!calls_[id].plan->parts.empty()) learn(calls_[id]);
  leave_links(id);
  const Call call = calls_.take(id);
  for (const Member& member : call.members)
    host_(member.host).on_phase_end(call.kind->entry, member.token, !call.has_failed);
}

void Phases::handle(const FlowEvent& event) {
  if (event.type == FlowEvent::member_ends) {
    const Ending ending = endings_.take(event.id);
    return host_(ending.member.host).on_phase_end(ending.entry, ending.member.token, true);
  }
  Call& call = calls_[event.id];
  if (call.due != event.at || (call.mode == Mode::flows && call.open > 0)) return;
  if (call.mode == Mode::flows) return end(event.id);
  if (call.mode == Mode::replay) return end_replay(event.id);
  if (call.is_send()) return on_replay_acknowledged(event.id);
  leave_links(event.id);
  calls_.take(event.id);
}

void Phases::append_unfinished(std::vector<FlowRecord>& flows) const {
  fluid_.works.for_each([&](const Work& work) {
    if (work.call == no_id || calls_[work.call].is_send()) return;
    flows.push_back(record_of(calls_[work.call], work));
    flows.back().acknowledged = work.payload.scaled(fluid_.share_arrived(work));
  });
  calls_.for_each([&](const Call& call) {
    if (call.mode != Mode::replay || call.is_send() || call.began == never || call.plan->parts.empty()) return;
    flows.push_back(record_of_replay(call));
    flows.back().acknowledged = call.plan->payload.scaled(share_done(call));
  });
}

}  // namespace nodrop
