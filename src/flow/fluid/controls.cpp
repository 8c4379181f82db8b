// Drives the packet engine's congestion controls with the marks, delays and telemetry of fluid queues.
#include <algorithm>
#include <array>

#include "core/limits.hpp"
#include "flow/fluid/fluid.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop {

void Fluid::make_control(Flow& flow) {
  const Link& first = links[flow.way.hops.front().link];
  const Rate line = links.speed(first.port).scaled(first.width);
  const NicSettings& nic = fabric_.nic(flow.request.header.src);
  flow.control = flow.algorithm->make({line, std::max(time_of_ps(flow.loop_ps) - flow.way.credit_time, 100_ns),
                                       nic.rdma_mtu, std::max(static_cast<int>(flow.way.back.size()) - 1, 0)});
  flow.allowed = flow.paced = per_ps(line);
  obey(flow, now());
}

// The control hears at once what a sender hears after `loop_share` of a round trip, so its changes wait for that long.
// If that is over, the step has gone by at the old rate. A cut spares the gap that is running, and a rise shortens it:
// up to half a packet's worth, on average.
void Fluid::obey(Flow& flow, Time at, double loop_share) {
  const CongestionControl& control = *flow.control;
  const double rate = std::max(control.rate, static_cast<double>(limits::min_rate.count)) / 8e12;
  if (flow.algorithm->follows_acks) {
    flow.paced = rate;
  } else if (rate != flow.allowed) {
    at += time_of_ps(loop_share * flow.loop_ps);
    flow.carry += flow.frame / 2 * (1 - std::min(rate, flow.allowed) / std::max(rate, flow.allowed));
    if (flow.coming.at != never) {
      flow.coming_later.push_back({at, rate});
    } else if (at > now()) {
      flow.coming = {at, rate};
    } else {
      const double was = rate < flow.paced ? std::clamp(flow.rate, rate, flow.paced) : flow.paced;
      flow.carry += (rate - was) * in_ps(now() - at);
      flow.paced = rate;
    }
  }
  flow.allowed = rate;
  flow.due = control.due == never ? never : control.due + flow.frozen;
  flow.due_bytes = control.due_bytes;
  if (!control.window && flow.window == boundless) return;
  const NicSettings& nic = fabric_.nic(flow.request.header.src);
  std::optional<Bytes> window = control.window;
  if (nic.window && flow.request.is_rdma && !flow.request.is_multipath)
    window = nic.window->scaled(nic.window_follows_rate ? rate / flow.line : 1);
  if (window) set_window(flow, *window);
}

// A packet's ACK may be asked for only by a later one.
void Fluid::set_window(Flow& flow, Bytes window) const {
  const NicSettings& nic = fabric_.nic(flow.request.header.src);
  const std::int64_t packets = std::max<std::int64_t>(divide_up(window.count, nic.rdma_mtu.count), 1);
  const std::int64_t ack_every = flow.algorithm->follows_acks ? 1 : ack_every_within(packets, nic.ack_every);
  flow.window = flow.frame * static_cast<double>(packets);
  flow.window_trip_ps = flow.loop_ps + static_cast<double>(ack_every - 1) * flow.frame / flow.line;
}

void Fluid::follow_timers(Flow& flow, Time from, Time until) {
  const auto sent = static_cast<std::int64_t>(flow.sent);
  while (flow.due <= until || (until == now() && flow.due_bytes <= sent)) {
    const Time at = std::clamp(flow.due, from, until);
    flow.control->on_due(at - flow.frozen, sent);
    obey(flow, at);
  }
}

void Fluid::notify(Flow& flow, Time from, Time at, int strength, double loop_share) {
  constexpr double loop_in_intervals = 4;
  if (!flow.control) {
    make_control(flow);
    if (flow.round_trip_ps > loop_in_intervals * in_ps(std::max(flow.cnp_interval, 10_us)))
      doubts.try_emplace(Doubt::long_control_loop, links[flow.way.hops.front().link].port);
  }
  follow_timers(flow, from, at);
  flow.control->on_notification(at - flow.frozen, static_cast<std::int64_t>(flow.sent), strength);
  obey(flow, at, loop_share);
  flow.next_cnp = at;
}

const Link& Fluid::marking_most(const Flow& flow) const {
  return links[std::ranges::max_element(flow.hops(), {}, [&](const Hop& hop) {
                 return links[hop.link].marking;
               })->link];
}

// A flow that is marked alone gets all of its receiver's CNPs, and each starts the timer for an increase anew. So it
// sinks far below its share, and stays there until the queue is gone.
void Fluid::note_starving(const Flow& flow, const Link& marker) {
  constexpr double far_below = 8;
  if (flow.is_sending() && far_below * flow.allowed * static_cast<double>(marker.crossings.size()) < marker.capacity)
    works[flow.first].was_starved = true;
}

// The packets that have arrived in this step roll the packet engine's dice. A receiver owes a CNP for a mark inside its
// interval, and sends it with the first packet after that. A switch that sends CNPs itself owes none, nor does a
// receiver whose interval is its port's: there a mark must also find the port free of the others' CNPs.
void Fluid::follow_marks(Flow& flow, double packets, double marks, Time from) {
  const std::uint16_t flags = flow.algorithm->packet_flags;
  if ((flags & (Packet::wants_cnp | Packet::echo)) == 0 || packets <= 0) return;
  const bool is_echoed = (flags & Packet::echo) != 0, is_fast = !is_echoed && flow.way.fast_cnp_interval > Time{};
  const double span = in_ps(now() - from), gap = std::min(span / packets, in_ps(1_ms));
  const double port_interval = in_ps(flow.cnp_interval) * (1 + cnp_jitter / 2);
  const double others = flow.shares_cnps ? links[flow.hops().back().link].passed_marked / flow.frame - marks : 0;
  const double chance = marks / packets / (1 + std::max(others, 0.0) * port_interval / span);
  const double last = (flow.sent - flow.queued) * flow.posted_frames / flow.posted, first = last - packets;
  const auto end = static_cast<std::int64_t>(last);
  const Link& marker = marking_most(flow);
  const Dice dice = router.dice_at(marker.node, flow.request.header);
  std::int64_t psn = 0;
  for (Time at = from;;) {
    if ((is_fast || flow.shares_cnps) && (at = std::max(at, flow.next_cnp)) >= now()) return;
    if (!flow.owes_cnp) {
      psn = std::max(psn, static_cast<std::int64_t>(first + packets * in_ps(at - from) / span));
      while (psn < end && dice.for_mark(psn) >= chance) ++psn;
      if (psn++ >= end) return;
      at = from + time_of_ps(span * (static_cast<double>(psn) - first) / packets);
    }
    at = std::max(at, flow.next_cnp);
    if ((flow.owes_cnp = at >= now())) return;
    notify(flow, from, at, 0, is_echoed ? 1 + wait_of_acks(flow) / flow.loop_ps : 1);
    if (flow.shares_cnps) note_starving(flow, marker);
    ++totals.cnps;
    flow.next_cnp += is_echoed          ? time_of_ps(gap + 1)
                     : is_fast          ? flow.way.fast_cnp_interval
                     : flow.shares_cnps ? time_of_ps(port_interval + 1)
                                        : flow.cnp_interval + time_of_ps(gap * flow.random.uniform() + 1);
  }
}

// Behind the data that goes their way. Those of a multipath transport have a class of their own.
double Fluid::wait_of_acks(const Flow& flow) const {
  double wait_ps = 0;
  if (flow.request.is_multipath) return wait_ps;
  for (const PortId port : flow.way.back) {
    if (const Link* link = links.queue_at(port, flow.request.priority)) wait_ps += link->wait_ps(flow.line);
  }
  return wait_ps;
}

// What nic.window lets out is even here, and in truth comes in bursts. They meet others, or end a short message early.
void Fluid::doubt_short_window(const Flow& flow) {
  constexpr double few_windows = 4;
  if (!fabric_.nic(flow.request.header.src).window || is_multipath(flow.algorithm->transport)) return;
  const auto is_tight = [&](const Hop& hop) {
    return links[hop.link].crossings.size() > 1 || links[hop.link].capacity < flow.line;
  };
  if (flow.posted - flow.sent < few_windows * flow.window ||
      (!flow.algorithm->follows_acks && std::ranges::any_of(flow.hops(), is_tight)))
    doubts.try_emplace(Doubt::short_window, links[flow.way.hops.front().link].port);
}

// ACKs take no room here. With one for each packet they do, if packets are small and the receiver is sending too.
void Fluid::doubt_many_acks(const Flow& flow) {
  constexpr double share_that_matters = 0.05;
  if ((fabric_.wire.ack + fabric_.wire.gap) / 1_B < share_that_matters * flow.frame) return;
  const PortId port = flow.way.back.front();
  const LinkId back = links.find(port, flow.request.priority);
  if (back != no_id && !links[back].crossings.empty()) doubts.try_emplace(Doubt::many_acks, port);
}

// A control that counts marks gets an ACK for each packet, and any other one for each step.
void Fluid::follow_acks(Flow& flow, double packets, double marks) {
  const auto count = static_cast<std::int64_t>(flow.unacknowledged += packets);
  flow.unechoed += marks;
  if (count == 0) return;
  flow.unacknowledged -= static_cast<double>(count);
  const std::uint16_t flags = flow.algorithm->packet_flags;
  decltype(Tail::hops) records{};
  std::size_t recorded = 0;
  double round_trip = flow.loop_ps;
  const auto in_flight = static_cast<std::int64_t>((flow.queued + flow.rate * round_trip) / flow.frame);
  for (const Hop& hop : flow.hops()) {
    const Link& link = links[hop.link];
    round_trip += link.wait_ps(flow.line);
    if ((flags & Packet::telemetry) == 0 || link.kind != Link::Kind::queue || recorded == records.size()) continue;
    if (flow.way.is_scheduled && !fabric_.is_host(fabric_.peer_node(link.port))) continue;  // cells carry none
    records[recorded++] = {static_cast<std::uint32_t>((now() - flow.frozen).count >> HopRecord::time_shift),
                           static_cast<std::uint32_t>(static_cast<std::uint64_t>(link.departed)),
                           static_cast<std::uint32_t>(std::min(links.charge(link.node) * link.queued, 4e9)),
                           static_cast<std::uint32_t>(std::max(link.capacity * 8e6, 1.0)), link.port};
  }
  round_trip += flow.ack_wait_ps;
  if (flow.ack_wait_ps > flow.round_trip_ps)
    doubts.try_emplace(Doubt::waiting_acks, links[flow.way.hops.front().link].port);
  const std::int64_t acks = (flags & Packet::echo) != 0 ? count : 1;
  const double marked_share = flow.unechoed / static_cast<double>(count);
  const std::optional<Dice> dice = (flags & Packet::echo) != 0 && marked_share > 0
                                       ? std::optional(router.dice_at(marking_most(flow).node, flow.request.header))
                                       : std::nullopt;
  for (std::int64_t left = acks; left > 0; --left) {
    flow.acknowledged += count / acks;
    AckFacts facts{.now = now() - flow.frozen,
                   .newly_acked = count / acks,
                   .in_flight = in_flight,
                   .echo = dice && dice->for_mark(flow.acknowledged - 1) < marked_share,
                   .acked = flow.acknowledged,
                   .next = flow.acknowledged + in_flight,
                   .hops = std::span(records).first(recorded)};
    if (left == 1 && now() >= flow.round_ends) {
      // The packet that is timed finds the queues as they are when it leaves, and tells of them a round trip later.
      const Time next = time_of_ps(round_trip), timed = std::exchange(flow.timed_round, next);
      facts.round = timed == Time{} || flow.request.is_multipath ? next : timed;
      flow.round_ends = std::max(flow.round_ends, now() - flow.step) + next;
    }
    flow.control->on_ack(facts);
  }
  flow.unechoed = 0;
  obey(flow, now());
}

// After the link's step, with what each flow has brought to it in `loads_`. A scheduled fabric's queues are elsewhere.
void Fluid::sample_for_qcn(const Link& link, double span) {
  const SwitchSettings& settings = fabric_.settings(link.node);
  if (settings.balance.mode == BalanceMode::cell) return;
  QcnPoint& point = qcn_points_[std::uint64_t{link.port} * priority_count + link.priority];
  double brought = 0, sampled = 0;
  for (const Load& load : loads_) brought += load.bytes;
  const Time from = now() - time_of_ps(span);
  while (sampled + static_cast<double>(point.until_sample) < brought) {
    const double when = (sampled += static_cast<double>(std::max<std::int64_t>(point.until_sample, 1))) / brought;
    const double queued =
        (link.queued_before + when * (link.queued - link.queued_before)) * links.charge(link.node) / link.width;
    const int strength =
        point.sample(settings.qcn, links.speed(link.port), static_cast<std::int64_t>(queued), samples_.uniform());
    std::size_t place = 0;
    for (double left = samples_.uniform() * brought; place + 1 < loads_.size() && (left -= loads_[place].bytes) > 0;)
      ++place;
    Flow& flow = flows[link.crossings[place].flow];
    if (strength == 0 || !flow.wants_feedback() || flow.group == no_id) continue;
    const auto hops_before = static_cast<double>(link.crossings[place].hop - flow.way.hops.data());
    notify(flow, from, from + time_of_ps(when * span), strength, hops_before / static_cast<double>(flow.hops().size()));
    ++totals.feedbacks;
  }
  point.until_sample -= static_cast<std::int64_t>(brought - sampled);
}

// Whether its rate would change even on an idle path.
bool Fluid::is_restless(const Flow& flow) const {
  if (!flow.control || !flow.is_sending()) return false;
  const bool window_may_grow = flow.control->window && flow.window < 0.98 * flow.line * flow.window_trip_ps;
  return std::min(flow.allowed, flow.paced) < 0.9999 * flow.line || window_may_grow ||
         (flow.algorithm->packet_flags & Packet::telemetry) != 0;
}

}  // namespace nodrop
