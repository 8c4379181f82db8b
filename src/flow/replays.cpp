// Calls meet each other and strangers on their links. That decides whether they are replayed, and at what pace.
#include <algorithm>

#include "core/sorted_set.hpp"
#include "flow/phases.hpp"

namespace nodrop {

// Another entry's flow counts for as long as its bytes wait.
bool Phases::has_stranger(LinkId link, std::uint32_t entry) const {
  return has_plain_works() && std::ranges::any_of(fluid_.links[link].crossings, [&](const Link::Crossing& crossing) {
           const Flow& flow = fluid_.flows[crossing.flow];
           return flow.calls == 0 &&
                  (flow.is_sending() || (flow.tails > 0 && fluid_.works[flow.last].notice.entry != entry));
         });
}

// A member whose scale-up port another entry has used since then, if any. Only messages take their turns there.
HostId Phases::shared_scale_up(const Kind& kind, Time since) const {
  const auto shared = std::ranges::find_if(
      kind.scale_up_users, [&](HostId host) { return host_(host).scale_up_shared_until(kind.entry) > since; });
  return shared == kind.scale_up_users.end() ? no_id : *shared;
}

// What is learning its time must feel its neighbours. A call whose first member is only joining is expected to be as
// crowded as the last one was.
bool Phases::can_replay(const Kind& kind, bool begins_now) const {
  if (kind.must_be_followed || kind.memo->is_owed_samples() || kind.memo->least_time() == never) return false;
  if (shared_scale_up(kind, begins_now ? now() - kind.period : std::min(kind.last_began, now())) != no_id) return false;
  std::size_t meetings = 0;
  for (const LinkId link : kind.plan->links) {
    bool is_watched = has_stranger(link, kind.entry);
    on_link_.for_each(link, [&](std::uint32_t other) {
      ++meetings;
      is_watched = is_watched || calls_[other].is_unknown;
    });
    if (is_watched) return false;
  }
  return kind.memo->known_from(begins_now ? PhaseMemo::crowding(meetings, kind.plan->links.size())
                                          : kind.last_crowding) >= 0;
}

void Phases::enter_links(std::uint32_t id) {
  Call& call = calls_[id];
  const bool is_followed = call.mode != Mode::replay;
  std::vector<std::uint32_t> met;
  for (const LinkId link : call.plan->links) {
    on_link_.for_each(link, [&](std::uint32_t other) {
      if (met.empty() || met.back() != other) met.push_back(other);
      ++calls_[other].meetings;
      ++call.meetings;
      if (!is_followed && calls_[other].kind->entry != call.kind->entry && fluid_.links[link].kind == Link::Kind::nic)
        fluid_.doubts.try_emplace(Doubt::replays_share_nic, fluid_.links[link].port);
    });
    on_link_.add(link, id);
    if (is_followed && has_stranger(link, call.kind->entry)) call.has_met_stranger = true;
  }
  call.is_on_links = true;
  call.kind->last_crowding = call.crowding = PhaseMemo::crowding(call.meetings, call.plan->links.size());
  if (is_followed)
    call.is_unknown =
        std::exchange(call.kind->must_be_followed, false) || call.kind->memo->known_from(call.crowding) < 0;
  for (const std::uint32_t each : sorted_set(std::move(met))) {
    Call& other = calls_[each];
    other.crowding = std::max(other.crowding, PhaseMemo::crowding(other.meetings, other.plan->links.size()));
    if (other.mode == Mode::replay) is_followed ? follow_replay(each) : keep_replaying(each);
  }
}

void Phases::leave_links(std::uint32_t id) {
  if (!std::exchange(calls_[id].is_on_links, false)) return;
  for (const LinkId link : calls_[id].plan->links) {
    on_link_.remove(link, id);
    on_link_.for_each(link, [&](std::uint32_t other) { --calls_[other].meetings; });
  }
}

void Phases::meet_stranger(FlowId flow) {
  met_.clear();
  for (const Hop& hop : fluid_.flows[flow].hops())
    on_link_.for_each(hop.link, [&](std::uint32_t id) { met_.push_back(id); });
  for (const std::uint32_t id : met_) {
    calls_[id].has_met_stranger = true;
    if (calls_[id].mode == Mode::replay) follow_replay(id);
  }
}

double Phases::share_done(const Call& call) const {
  return call.due == never
             ? 0
             : call.done + (1 - call.done) * (in_ps(now() - call.since) / (in_ps(call.due - call.since) + 1));
}

// It goes on at the pace of calls that were as crowded. It is due when its first member ends.
void Phases::keep_replaying(std::uint32_t id) {
  Call& call = calls_[id];
  if (call.recalled >= call.crowding) return;
  const int crowding = call.plan == call.kind->plan ? call.kind->memo->known_from(call.crowding) : -1;
  if (crowding < 0) {
    call.stands_for_messages = call.plan == call.kind->plan && call.kind->memo->has_often_missed(call.crowding);
    call.kind->must_be_followed = !call.stands_for_messages;
    return follow_replay(id);
  }
  call.done = share_done(call);
  const PhaseMemo::Ends ends = call.kind->memo->recall(call.recalled = crowding);
  call.ends.assign(ends.begin(), ends.end());
  call.since = now();
  call.due = now() + std::ranges::min(call.ends).scaled(1 - call.done);
  totals.horizon = std::max(totals.horizon, call.due);
  agenda_.add(call.due, FlowEvent::call_due, id);
}

// Its messages are not known, so those of a collective flow evenly for the time that it had left.
void Phases::follow_replay(std::uint32_t id) {
  Call& call = calls_[id];
  const double done = share_done(call);
  const Time whole = call.ends.empty() ? call.least_time : std::ranges::max(call.ends);
  const Time left = call.due == never ? whole : call.due - now() + (whole - std::ranges::min(call.ends));
  totals.replaying -= call.plan->links.empty() ? 0 : 1;
  const bool is_as_if_followed = call.is_send() || (call.kind->shape == PhaseCall::Shape::pipeline && done == 0);
  if (call.is_sample && !call.has_met_stranger && !call.is_send() && call.kind->shape == PhaseCall::Shape::messages)
    call.kind->memo->note_turned();
  call.is_sample = call.is_sample && (is_as_if_followed || call.stands_for_messages);
  start_flows(id, done, left);
}

FlowRecord Phases::record_of_replay(const Call& call) const {
  const HostId first = call.members.front().host;
  return {.start = call.began,
          .size = call.plan->payload,
          .src = first,
          .dst = first,
          .entry = call.kind->entry,
          .poster = first,
          .serial = serial_,
          .form = FlowRecord::Form::call,
          .messages = call.plan->messages};
}

void Phases::end_replay(std::uint32_t id) {
  Call& call = calls_[id];
  totals.replaying -= call.plan->links.empty() ? 0 : 1;
  totals.replays += call.plan->links.empty() ? 0 : 1;
  if (call.plan == call.kind->plan) {
    ++call.kind->uncounted;
    if (call.crowding != call.recalled) call.kind->memo->want(call.crowding);
  } else {
    count(*call.plan, 1, fluid_.carried);
  }
  if (call.is_send()) return on_replay_arrived(id);
  ++totals.replayed_collectives;
  note_bursts(call);
  const Time first = std::ranges::min(call.ends);
  call.mode = Mode::ending;
  totals.horizon = std::max(totals.horizon, call.due = now() + (std::ranges::max(call.ends) - first));
  agenda_.add(call.due, FlowEvent::call_due, id);
  for (std::size_t member = 0; member < call.members.size(); ++member) {
    const Time end = call.ends[std::min(member, call.ends.size() - 1)];
    agenda_.add(now() + (end - first), FlowEvent::member_ends, endings_.add({call.members[member], call.kind->entry}));
  }
  if (call.plan->parts.empty()) return;
  tally_.delivered += call.plan->payload;
  FlowRecord& record = around_.ended_flows.emplace_back(record_of_replay(call));
  ++serial_;
  record.end = now();
  record.acknowledged = record.size;
  record.outcome = FlowRecord::Outcome::completed;
}

void Phases::count(const PhasePlan& plan, double times, std::vector<Fluid::Carried>& carried) const {
  for (const PhasePlan::Part& part : plan.parts)
    fluid_.count(fluid_.flows[part.flow], times * part.size, times * part.frames, carried);
}

Bytes Phases::count_replays(std::vector<Fluid::Carried>& carried) const {
  for (const Kind& kind : kinds_) {
    if (kind.uncounted > 0) count(*kind.plan, kind.uncounted, carried);
  }
  Bytes delivered;
  calls_.for_each([&](const Call& call) {
    if (call.mode != Mode::replay || call.began == never) return;
    count(*call.plan, share_done(call), carried);
    delivered += call.plan->payload.scaled(share_done(call));
  });
  return delivered;
}

void Phases::forget() {
  for (const std::uint32_t id : calls_.ids()) {
    if (calls_[id].mode == Mode::replay && calls_[id].began != never && !calls_[id].plan->links.empty())
      follow_replay(id);
  }
  for (Kind& kind : kinds_) {
    if (!kind.plan || kind.plan->parts.empty()) continue;
    count(*kind.plan, std::exchange(kind.uncounted, 0), fluid_.carried);
    kind.disturbed = now();
    kind.plan = nullptr;
    kind.memo = std::make_shared<PhaseMemo>();
  }
  memos_.clear();
}

}  // namespace nodrop
