// One step of a group. Flows offer bytes, and the links pass them on, tier by tier.
#include <algorithm>
#include <array>

#include "fabric/profile.hpp"
#include "flow/fluid/fluid.hpp"

namespace nodrop {
namespace {

// The area under RED's curve up to a length of the queue.
double marked_area(const Link& link, double queued) {
  const double rising = std::clamp(queued, link.marks_from, link.marks_all_from) - link.marks_from;
  const double slope = link.mark_probability / std::max(link.marks_all_from - link.marks_from, 1.0);
  return slope * rising * rising / 2 + std::max(queued - link.marks_all_from, 0.0);
}

double marked_share(const Link& link, double asking) {
  const double low = std::min(link.queued_before, link.queued) + asking,
               high = std::max(link.queued_before, link.queued) + asking + 1;
  return high <= link.marks_from + 1 ? 0 : (marked_area(link, high) - marked_area(link, low)) / (high - low);
}

// In the step that ends now, with the changes that reach it until then.
double paced_bytes(Flow& flow, Time now, double span) {
  double bytes = flow.paced * span;
  while (flow.coming.at < now) {
    const RateChange change = std::exchange(flow.coming, {});
    bytes += (change.rate - std::exchange(flow.paced, change.rate)) * std::min(in_ps(now - change.at), span);
    if (flow.coming_later.empty()) break;
    flow.coming = flow.coming_later.front();
    flow.coming_later.erase(flow.coming_later.begin());
  }
  return bytes;
}

}  // namespace

void Fluid::note_share(const Flow& flow) {
  Chain::Tie& tie = chains_[flow.chain].ties[flow.tie];
  tie.share = 1 - (flow.posted - flow.sent + flow.queued) / tie.size;
}

double Fluid::offer(Flow& flow, Time from, double span) {
  if (!flow.is_sending()) return 0;
  if (flow.since > from) span = in_ps(now() - flow.since);
  const double allowed = paced_bytes(flow, now(), span) + flow.carry;
  double bytes = std::min(allowed, std::min(flow.line, flow.limit) * span);
  flow.carry = std::min(allowed - std::max(bytes, 0.0), std::max(flow.carry, 0.0));
  const double paced = bytes;
  if (flow.window != boundless || flow.algorithm->follows_acks) flow.ack_wait_ps = wait_of_acks(flow);
  if (flow.window != boundless) {
    const double trip = flow.window_trip_ps + flow.ack_wait_ps, room = flow.window - flow.queued;
    bytes =
        std::min(bytes, flow.queued > 0 && span > trip ? room + flow.arrival_rate * (span - trip) : room * span / trip);
  }
  if (flow.chain != no_id) {
    const Chain& chain = chains_[flow.chain];
    const Chain::Tie& tie = chain.ties[flow.tie];
    double share = 1;
    // What the others deliver in this very step is not known yet, and must not hold it back.
    const double unseen = 2 * flow.line * in_ps(flow.step) / tie.size;
    for (const Chain::Feed& feed : tie.feeds)
      share = std::min(share, chain.ties[feed.tie].share + std::max(feed.lead, unseen));
    bytes = std::min({bytes, flow.posted - flow.sent - (1 - share) * tie.size, chain.pace * tie.size * span});
    if (flow.queued > 0) bytes = std::min(bytes, tie.window - flow.queued + flow.arrival_rate * span);
  }
  flow.rate = std::max(bytes, 0.0) / span;
  // A pace puts gaps between packets, and none after the last.
  const double short_by = flow.posted - flow.sent - bytes;
  if (bytes == paced && short_by > 0 && short_by <= flow.frame * (1 - flow.paced / flow.line)) {
    flow.carry -= short_by;
    bytes += short_by;
    flow.rate = bytes / span;
  }
  return std::clamp(bytes, 0.0, flow.posted - flow.sent);
}

// A link may send what has left the next node's buffer, and use the room that is left there: all of it if it has the
// credits, and half if it waits for pauses.
double Fluid::room_of(const Link& link, double span) const {
  const double room = link.capacity * span;
  if (link.held == 0) return room;
  const double share = link.needs_credits ? 1 : std::min(span / link.pause_span, 1.0) / 2;
  return std::clamp(link.drain * span + share * link.pause_room, 0.0, room);
}

// Strict priorities first, from the highest, and then the others by their weights.
double Fluid::share_of_cable(LinkId id, double span) {
  const Link& own = links[id];
  std::array<double, priority_count> wanted{};
  LinkId other = id;
  do {
    const Link& link = links[other];
    // One that has been served in this step has its bytes further on.
    wanted[link.priority] = link.crossings.empty() ? 0
                            : link.stamp == stamp_ ? link.passed
                                                   : std::min(link.waiting(), room_of(link, span));
    other = link.sibling;
  } while (other != id);
  wanted[own.priority] = room_of(own, span);
  const PortProfile* profile = own.port == no_id ? nullptr : &fabric_.profile(own.port);
  double left = own.capacity * span, weights = 0;
  const auto weight_of = [&](int priority) {
    return profile == nullptr ? 1.0 : std::max(profile->weights[priority], 1);
  };
  for (int priority = priority_count - 1; priority >= 0; --priority) {
    if (profile != nullptr && profile->strict.has(priority)) {
      if (priority == own.priority) return std::min(wanted[priority], left);
      left -= std::min(std::exchange(wanted[priority], 0), left);
    } else if (wanted[priority] > 0) {
      weights += weight_of(priority);
    }
  }
  for (bool any = true; any && wanted[own.priority] > 0;) {
    any = false;
    for (int priority = 0; priority < priority_count; ++priority) {
      if (wanted[priority] == 0 || wanted[priority] > left * weight_of(priority) / weights) continue;
      if (priority == own.priority) return wanted[priority];
      left -= std::exchange(wanted[priority], 0);
      weights -= weight_of(priority);
      any = true;
    }
  }
  return wanted[own.priority] > 0 ? left * weight_of(own.priority) / weights : 0;
}

// Queue pairs take turns, which is max-min.
void Fluid::serve_nic(Link& link, double room, double span) {
  double level = room;
  if (link.crossings.size() > 1) {
    level = room / static_cast<double>(link.crossings.size());
    for (std::size_t below = 0;;) {
      double used = 0;
      std::size_t count = 0;
      for (const Link::Crossing& crossing : link.crossings) {
        used += crossing.hop->bytes <= level ? crossing.hop->bytes : 0;
        count += crossing.hop->bytes <= level ? 1 : 0;
      }
      if (count == link.crossings.size()) level = std::max(level, room - used + used / static_cast<double>(count));
      if (count <= std::exchange(below, count) || count == link.crossings.size()) break;
      level = (room - used) / static_cast<double>(link.crossings.size() - count);
    }
  }
  link.passed = 0;
  for (const Link::Crossing& crossing : link.crossings) {
    Hop* hop = crossing.hop;
    const double out = std::min(hop->bytes, level);
    hop->bytes -= out;
    hop[1].bytes += out;
    link.passed += out;
  }
  link.service = room / span;
}

void Fluid::serve_queue(Link& link, double room, double span) {
  const double waiting = link.waiting();
  link.service = room / span;
  link.queued_before = link.queued;
  link.inflow_before = std::exchange(link.inflow, std::max(waiting - link.queued, 0.0) / span);
  link.marking = link.passed_marked = 0;
  const double asking = link.kind == Link::Kind::voq ? asking_at(link) : 0;
  if (waiting <= room * (1 + 1e-9) && link.queued == 0 && link.backlog.bytes() == 0 && asking <= link.marks_from) {
    for (const Link::Crossing& crossing : link.crossings) {
      Hop* hop = crossing.hop;
      hop[1].bytes += std::exchange(hop->bytes, 0);
      link.passed_marked += hop->marked;
      hop[1].marked += std::exchange(hop->marked, 0);
      hop->kept = 0;
    }
    link.departed += link.passed = waiting;
    return;
  }
  constexpr double averaged_ps = 1e8;
  if (link.queued == 0) link.pace = link.capacity;
  link.pace += (link.service - link.pace) * span / (span + averaged_ps);
  link.queued = waiting - room > no_bytes ? waiting - room : 0;
  link.departed += link.passed = waiting - link.queued;
  link.marking = marked_share(link, asking);
  const double early = link.marks_on_enqueue ? link.marking : 0, late = link.marking - early;
  double marked = 0;
  loads_.clear();
  for (const Link::Crossing& crossing : link.crossings) {
    Hop* hop = crossing.hop;
    const double fresh = early * (hop->bytes - hop->marked);
    loads_.push_back({std::exchange(hop->bytes, 0), std::exchange(hop->marked, 0) + fresh});
    marked += fresh;
  }
  if (has_qcn_ && link.kind == Link::Kind::queue) sample_for_qcn(link, span);
  link.backlog.push(loads_);
  std::ranges::fill(loads_, Load{});
  link.backlog.pop(link.queued == 0 ? boundless : room, loads_);
  for (std::size_t place = 0; place < loads_.size(); ++place) {
    Hop* hop = link.crossings[place].hop;
    const Load& out = loads_[place];
    const double fresh = late * (out.bytes - out.marked);
    hop->kept = static_cast<float>(link.backlog.bytes_of(place));
    hop[1].bytes += out.bytes;
    hop[1].marked += out.marked + fresh;
    link.passed_marked += out.marked + fresh;
    marked += fresh;
  }
  link.marked += marked;
  link.waited += (link.queued_before + link.queued) / 2 * span;
  link.peak_queued = std::max(link.peak_queued, std::min(link.queued, link.trims_from));
  totals.has_trimmed |= link.queued > link.trims_from;
  links.buffered[link.node] += (link.queued - link.queued_before) * link.node_share;
  const auto port = [&] { return link.kind == Link::Kind::intake ? fabric_.nodes[link.node].first_port : link.port; };
  if (link.queued > link.pace * least_timeout_ps_) doubts.try_emplace(Doubt::needless_timeouts, port());
  if (link.queued > link.drops_from) doubts.try_emplace(Doubt::overflow, port());
}

// Sets each link's limit for the next step, from what the next node holds of its bytes.
void Fluid::watch_pauses(FlowGroup& group, double span) {
  double most_paused = 0;
  for (const LinkId id : group.links) {
    Link& link = links[id];
    if (link.kind == Link::Kind::intake || link.kind == Link::Kind::voq) continue;
    double held = 0;
    for (const Link::Crossing& crossing : link.crossings) held += crossing.hop[1].kept;
    const double room = link.held > 0 ? room_of(link, span) : boundless;
    if (room < link.capacity * span && link.passed >= room * (1 - 1e-9)) {
      const double paused = span - room / link.capacity;
      link.paused_ps += paused;
      most_paused = std::max(most_paused, paused);
      note_pause(link);
    }
    // A short step says little about how fast the buffer drains, but credits come back as it does.
    const double drained = std::max(link.held + link.passed - held, 0.0) / span,
                 whole = link.needs_credits ? span : std::max(in_ps(group.step), span);
    link.drain = link.held > 0 ? link.drain + (drained - link.drain) * std::min(2 * span / whole, 1.0) : drained;
    link.pause_span = whole;
    if ((link.held = held) > 0) link.pause_room = links.pause_level(link) - held;
  }
  group.paused_ps += most_paused;
}

void Fluid::note_pause(const Link& link) {
  totals.has_paused = true;
  const double unforeseen = link.capacity - (link.needs_credits ? link.drain : 0);  // the level allows for the rest
  if (unforeseen * 2 * in_ps(fabric_.ports[link.port].delay) > link.held + link.pause_room)
    doubts.try_emplace(Doubt::long_pause_loop, link.port);
  const Flow& flow = flows[link.crossings.front().flow];
  if (!flow.way.is_tiered) doubts.try_emplace(Doubt::possible_deadlock, link.port);
  // A pause that outlasts a balancer's gap starts a new flowlet, which may overtake the last.
  if (flow.way.keeps_for != never && flow.way.placed_after == never && flow.request.is_rdma &&
      link.held > link.drain * in_ps(flow.way.keeps_for) &&
      fabric_.nic(flow.request.header.src).recovery == Recovery::go_back_n)
    doubts.try_emplace(Doubt::moved_past_queue, links[flow.way.hops.front().link].port);
}

// Books what the flow has sent and what has arrived, and tells its control.
void Fluid::account(FlowId id, FlowGroup& group, Time from) {
  Flow& flow = flows[id];
  Hop &first = flow.way.hops.front(), &last = flow.way.hops.back();
  const Link& link = links[first.link];
  const double sent = flow.offered - (link.kind == Link::Kind::nic ? std::exchange(first.bytes, 0) : 0);
  const double arrived = std::exchange(last.bytes, 0), marked = std::exchange(last.marked, 0);
  const Time began = std::max(from, flow.since);
  const double before = flow.sent;
  flow.sent = std::min(flow.sent + sent, flow.posted);
  flow.queued = std::max(flow.queued + sent - arrived, 0.0);
  if (sent < flow.offered) {
    flow.rate = sent / std::max(in_ps(now() - began), 1.0);
    flow.carry = std::min(flow.carry, 0.0);
  }
  flow.arrival_rate = arrived / in_ps(now() - from);
  if (flow.chain != no_id) {
    note_share(flow);
    if (arrived > no_bytes) chains_[flow.chain].moved = now();
  }
  while (flow.is_sending() && works[flow.first].end - flow.sent <= no_bytes + 1e-14 * flow.posted) {
    // It had its turns with the others on its NIC until then.
    const double bytes = works[flow.first].end - before;
    const double with_others =
        link.kind == Link::Kind::nic
            ? std::min(link.passed, bytes * static_cast<double>(link.crossings.size())) / link.service
            : 0;
    flow.sent = std::max(flow.sent, works[flow.first].end);
    end_sending(flow, std::min(began + time_of_ps(std::max(bytes / std::max(flow.rate, 1e-30), with_others)), now()),
                &group);
  }
  if (arrived > 0) totals.horizon = std::max(totals.horizon, now());
  if (flow.algorithm->follows_acks) {
    follow_acks(flow, arrived / flow.frame, marked / flow.frame);
  } else if (marked > 0 || flow.owes_cnp) {
    follow_marks(flow, arrived / flow.frame, marked / flow.frame, from);
  }
  if (flow.due <= now() || flow.sent >= static_cast<double>(flow.due_bytes)) follow_timers(flow, from, now());
  if ((!flow.is_sending() || is_held_up(flow)) && flow.queued < flow.frame / 4) leaving_.push_back(id);
}

bool Fluid::step(std::uint32_t id) {
  tidy(id);
  FlowGroup& group = groups_[id];
  const Time from = std::exchange(group.clock, now());
  const double span = in_ps(now() - from);
  totals.steps += std::ssize(group.flows);
  for (const FlowId each : group.flows) {
    Flow& flow = flows[each];
    flow.way.hops.front().bytes += flow.offered = flow.since < now() ? offer(flow, from, span) : 0;
  }
  bool has_queue = false, is_calm = true;
  ++stamp_;
  bool has_credits = false;
  for (const LinkId& each : group.links) {
    Link& link = links[each];
    const bool shares_cable = links.shares_cable(each), is_voq = link.kind == Link::Kind::voq;
    if (is_voq && !std::exchange(has_credits, true)) {
      const std::span<const LinkId> rest(&each, group.links.data() + group.links.size());
      grant_credits(
          {rest.begin(), std::ranges::find_if(rest, [&](LinkId later) { return links[later].kind != link.kind; })},
          span);
    }
    const double room = is_voq ? link.spare : shares_cable ? share_of_cable(each, span) : room_of(link, span);
    is_calm = is_calm && !shares_cable;
    link.stamp = stamp_;
    if (link.kind == Link::Kind::nic) {
      serve_nic(link, room, span);
      continue;
    }
    const double taken = link.has_bystanders() && !is_voq ? std::min(link.load * span, room) : 0;
    link.departed += taken;
    serve_queue(link, room - taken, span);
    link.group_load = link.passed / span;
    has_queue = has_queue || link.queued > 0 || link.marking > 0;
    if (!link.has_bystanders() || !link.is_overloaded()) continue;
    for (const Link::Crossing& crossing : link.crossings) {
      if (flows[crossing.flow].group == no_id) fresh_.push_back(crossing.flow);
    }
  }
  if (std::exchange(group.holds_bytes, has_queue) || has_queue) watch_pauses(group, span);
  leaving_.clear();
  for (const FlowId each : group.flows) {
    account(each, group, from);
    is_calm = is_calm && !has_queue && !is_restless(flows[each]) && !is_in_broken_chain(flows[each]) &&
              flows[each].queued < no_bytes && flows[each].since <= now();
  }
  if (!group.tails.empty()) move_tails(group, from, span);
  for (const FlowId each : leaving_) {
    if (flows[each].tails == 0) leave(each);
  }
  return is_calm && group.tails.empty();
}

}  // namespace nodrop
