// Flows come and go on their links. Those that meet no overload keep their rates from one event to the next.
#include "flow/fluid/fluid.hpp"

#include "scenario/nic_settings.hpp"

#include <algorithm>

namespace nodrop {

Fluid::Fluid(const Model& model, NetworkView view, std::uint64_t draw, Agenda& agenda)
    : links(model.fabric, view),
      router(model, view, draw, links),
      blurs(model.workload.size()),
      model_(model),
      fabric_(model.fabric),
      view_(view),
      draw_(draw),
      agenda_(agenda),
      samples_(key_of(fabric_.seed, purpose("samples"), draw)),
      opened_(fabric_.host_count),
      routes_are_final_(fabric_.host_count) {
  for (const auto& nic : fabric_.nics) least_timeout_ps_ = std::min(least_timeout_ps_, in_ps(nic->timeout));
}

void Fluid::handle(const FlowEvent& event) {
  if (event.type == FlowEvent::send_ends) {
    if (flows[event.id].timer == event.at) on_send_ends(event.id);
  } else if (event.type == FlowEvent::tick) {
    if (groups_[event.id].next_tick == event.at) on_tick(event.id);
  } else if (event.type == FlowEvent::ack_moves) {
    move_ack(event.id);
  } else if (event.type == FlowEvent::learnt) {
    on_learnt(event.id);
  } else if (flows[event.id].timeout_at == event.at) {
    on_timeout(event.id);
  }
}

// A flow whose last bytes still wait in a queue is on its links already.
void Fluid::enter(FlowId id) {
  Flow& flow = flows[id];
  flow.since = now();
  if (flow.control) follow_timers(flow, now(), now());
  flow.carry = 0;
  fresh_.push_back(id);
  if (std::exchange(flow.is_on_links, true)) return;
  ++totals.flows_on_links;
  flow.rate = 0;
  flow.waited = {};
  for (Hop& hop : flow.hops()) {
    Link& link = links[hop.link];
    hop.place = link.crossings.size();
    link.crossings.push_back({&hop, id});
    link.peak += flow.line;
  }
  if (!is_real() || flow.epoch == no_id) return;
  if (flow.window < flow.line * flow.window_trip_ps) doubt_short_window(flow);
  if (flow.algorithm->follows_acks) doubt_many_acks(flow);
}

void Fluid::leave(FlowId id) {
  Flow& flow = flows[id];
  if (flow.group == no_id) {
    set_rate(id, 0);
  } else {
    FlowGroup& group = groups_[flow.group];
    empty_queues(flow);
    group.is_tidy = false;
    group.has_changed = true;
    ++group.departures;
    if (group.gear != Gear::steps) thaw(flow);
    if (group.gear != Gear::steps && !is_large(group)) plan_tick(flow.group, now());
  }
  for (Hop& hop : flow.hops()) {
    Link& link = links[hop.link];
    link.backlog.drop(hop.place);
    link.backlog.move(link.crossings.size() - 1, hop.place);
    link.crossings[hop.place] = link.crossings.back();
    link.crossings[hop.place].hop->place = hop.place;
    link.crossings.pop_back();
    link.peak -= flow.line;
    if (flow.group != no_id && --link.grouped == 0) link.leave_group();
    if (link.crossings.size() == link.grouped) link.load = 0;
    if (link.crossings.empty()) {
      link.peak = 0;
    } else if (link.kind == Link::Kind::nic && flow.group == no_id) {
      unshared_.push_back(link.crossings.front().flow);
    }
  }
  flow.group = no_id;
  flow.is_on_links = false;
  --totals.flows_on_links;
  flow.timer = never;
  close_if_done(id);
}

void Fluid::advance(Flow& flow) {
  flow.sent = std::min(flow.sent + flow.rate * in_ps(now() - std::exchange(flow.since, now())), flow.posted);
}

// The flow's timer is set unless its work ends after `arm_until`.
void Fluid::set_rate(FlowId id, double rate, Time arm_until) {
  Flow& flow = flows[id];
  advance(flow);
  if (flow.group == no_id && rate != flow.rate) {
    for (const Hop& hop : flow.hops()) {
      Link& link = links[hop.link];
      if (view_ == NetworkView::ideal && link.kind == Link::Kind::intake) {
        link.queued =
            std::max(link.queued + (link.load - link.capacity) * in_ps(now() - std::exchange(link.since, now())), 0.0);
      }
      link.load += rate - flow.rate;
    }
  }
  flow.rate = rate;
  if (rate <= 0 || !flow.is_sending()) return;
  const Time ends = now() + time_of_ps(std::max(works[flow.first].end - flow.sent, 0.0) / rate);
  if (ends >= flow.timer || ends > arm_until) return;
  totals.horizon = std::max(totals.horizon, ends);
  agenda_.add(flow.timer = ends, FlowEvent::send_ends, id);
}

void Fluid::on_send_ends(FlowId id) {
  Flow& flow = flows[id];
  flow.timer = never;
  advance(flow);
  // Times are whole picoseconds.
  while (flow.is_sending() && works[flow.first].end - flow.sent <= flow.rate + 1e-14 * flow.posted) {
    flow.sent = std::max(flow.sent, works[flow.first].end);
    end_sending(flow, now(), nullptr);
  }
  if (!flow.is_sending()) return leave(id);
  set_rate(id, flow.rate);
}

// Only steps know of priorities, and of controls that are at work.
bool Fluid::needs_group(const Flow& flow) const {
  if (view_ != NetworkView::real) return false;
  for (const Hop& hop : flow.hops()) {
    if (links[hop.link].group != no_id ? binds(hop.link) : links.shares_cable(hop.link)) return true;
  }
  return is_restless(flow) || is_in_broken_chain(flow) || (flow.chain != no_id && chains_[flow.chain].has_sources);
}

void Fluid::settle() {
  while (!is_settled()) {
    for (std::size_t next = 0; next < fresh_.size(); ++next) {  // gathering can add others
      const FlowId id = fresh_[next];
      const Flow& flow = flows[id];
      if (!flow.is_on_links) continue;
      if (flow.group != no_id) {
        hasten(flow.group, flow);
      } else if (needs_group(flow)) {
        gather(id);
      } else {
        unshared_.push_back(id);
      }
    }
    fresh_.clear();
    share_nics();
  }
}

// Shares out the NICs of the flows in `unshared_`, and of all that they share a NIC or a chain with.
void Fluid::share_nics() {
  sharing_.clear();
  const std::uint32_t stamp = ++stamp_;
  const auto add = [&](FlowId id) {
    if (id == no_id) return;
    Flow& flow = flows[id];
    if (flow.is_on_links && flow.group == no_id && std::exchange(flow.stamp, stamp) != stamp) sharing_.push_back(id);
  };
  for (const FlowId id : unshared_) add(id);
  unshared_.clear();
  for (std::size_t next = 0; next < sharing_.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
    const Flow& flow = flows[sharing_[next]];
    Link& first = links[flow.way.hops.front().link];
    if (first.kind == Link::Kind::nic && std::exchange(first.stamp, stamp) != stamp) {
      for (const Link::Crossing& crossing : first.crossings) add(crossing.flow);
    }
    if (flow.chain != no_id && std::exchange(chains_[flow.chain].stamp, stamp) != stamp) {
      for (const Chain::Tie& tie : chains_[flow.chain].ties) add(tie.flow);
    }
  }
  share_fairly(sharing_, false, rates_);
  for (std::size_t i = 0; i < sharing_.size(); ++i) set_rate(sharing_[i], rates_[i]);
  if (view_ != NetworkView::real) return;
  const auto is_overloaded = [&](const Hop& hop) { return links[hop.link].is_overloaded(); };
  for (const FlowId id : sharing_) {
    const Flow& flow = flows[id];
    if (flow.is_on_links && flow.group == no_id && std::ranges::any_of(flow.hops(), is_overloaded)) gather(id);
  }
}

}  // namespace nodrop
