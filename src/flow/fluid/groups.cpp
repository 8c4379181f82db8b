// Groups form around an overload, merge, split and dissolve. A link belongs to one group at most.
#include <algorithm>
#include <array>
#include <numeric>

#include "flow/fluid/fluid.hpp"

namespace nodrop {

// Visits the flows on its wanted cables and in its chain, but not those of a cable or chain that was visited under this
// stamp.
template <class IsWanted, class Visit>
void Fluid::for_each_neighbour(const Flow& flow, IsWanted is_wanted, Visit visit) {
  for (const Hop& hop : flow.hops()) {
    if (!is_wanted(hop.link)) continue;
    for (LinkId id = hop.link; std::exchange(links[id].stamp, stamp_) != stamp_; id = links[id].sibling) {
      for (const Link::Crossing& crossing : links[id].crossings) visit(crossing.flow);
    }
  }
  if (flow.chain == no_id || std::exchange(chains_[flow.chain].stamp, stamp_) == stamp_) return;
  for (const Chain::Tie& tie : chains_[flow.chain].ties) {
    if (tie.flow != no_id && flows[tie.flow].is_on_links) visit(tie.flow);
  }
}

std::uint32_t Fluid::new_group() {
  if (free_groups_.empty()) {
    free_groups_.push_back(groups_.size());
    groups_.emplace_back();
  }
  const std::uint32_t id = free_groups_.back();
  free_groups_.pop_back();
  FlowGroup& group = groups_[id];
  group = {.flows = std::move(group.flows),
           .links = std::move(group.links),
           .tails = std::move(group.tails),
           .clock = now(),
           .began = now()};
  return id;
}

void Fluid::free_group(std::uint32_t id) {
  FlowGroup& group = groups_[id];
  set_gear(group, Gear::steps);
  group.flows.clear();
  group.links.clear();
  group.tails.clear();
  group.next_tick = never;
  free_groups_.push_back(id);
}

void Fluid::admit(std::uint32_t id, FlowId flow) {
  FlowGroup& group = groups_[id];
  flows[flow].group = id;
  group.flows.push_back(flow);
  for (const Hop& hop : flows[flow].hops()) {
    if (std::exchange(links[hop.link].group, id) != id) group.links.push_back(hop.link);
  }
  group.is_tidy = false;
  group.has_changed = true;
}

// Both are in the same gear, and if they are stepped, at about the same time.
void Fluid::merge(std::uint32_t into, std::uint32_t from) {
  FlowGroup &kept = groups_[into], &gone = groups_[from];
  for (const FlowId flow : gone.flows) {
    if (flows[flow].group != from) continue;
    admit(into, flow);
    flows[flow].measured_from = boundless;
  }
  kept.tails.insert(kept.tails.end(), gone.tails.begin(), gone.tails.end());
  kept.holds_bytes = kept.holds_bytes || gone.holds_bytes;
  if (gone.next_tick != never) plan_tick(into, gone.next_tick);
  free_group(from);
}

// Drops the flows and links that have left, and puts the links in the order of their tiers.
void Fluid::tidy(std::uint32_t id) {
  FlowGroup& group = groups_[id];
  if (std::exchange(group.is_tidy, true)) return;
  const std::uint32_t stamp = ++stamp_;
  std::erase_if(group.flows, [&](FlowId flow) {
    return flows[flow].group != id || std::exchange(flows[flow].stamp, stamp) == stamp;
  });
  std::array<std::uint32_t, 20> starts{};
  sorted_links_.clear();
  for (const LinkId link : group.links) {
    if (links[link].group != id || std::exchange(links[link].stamp, stamp) == stamp) continue;
    sorted_links_.push_back(link);
    ++starts[links[link].tier + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  group.links.resize(sorted_links_.size());
  for (const LinkId link : sorted_links_) group.links[starts[links[link].tier]++] = link;
}

void Fluid::catch_up(std::uint32_t id) {
  if (groups_[id].gear == Gear::steps && groups_[id].clock < now()) step(id);
}

// Whether the link can have no bystanders.
bool Fluid::binds(LinkId id) const {
  const Link& link = links[id];
  return link.kind == Link::Kind::nic || link.is_overloaded() || links.shares_cable(id) ||
         (link.group != no_id && !groups_[link.group].is_open);
}

// Finds the free flows and the groups that must be one group with the seed. An open search fails at a closed group.
bool Fluid::find_joined(FlowId seed, bool is_open) {
  found_.clear();
  searched_.clear();
  met_.clear();
  ++stamp_;
  const auto meet = [&](std::uint32_t id) {
    if (id == no_id || std::ranges::find(met_, id) != met_.end()) return;
    met_.push_back(id);
    if (is_open || !groups_[id].is_open) return;
    std::ranges::copy_if(groups_[id].flows, std::back_inserter(searched_),
                         [&](FlowId flow) { return flows[flow].group == id; });
  };
  const auto visit = [&](FlowId id) {
    if (std::exchange(flows[id].stamp, stamp_) == stamp_) return;
    if (flows[id].group != no_id) return meet(flows[id].group);
    found_.push_back(id);
    searched_.push_back(id);
  };
  const auto is_wanted = [&](LinkId id) {
    meet(links[id].group);
    return is_open ? binds(id) : links[id].has_bystanders() || links.shares_cable(id);
  };
  visit(seed);
  for (std::size_t next = 0; next < searched_.size(); ++next)  // NOLINT(modernize-loop-convert): it grows
    for_each_neighbour(flows[searched_[next]], is_wanted, visit);
  return !is_open || std::ranges::all_of(met_, [&](std::uint32_t id) { return groups_[id].is_open; });
}

// Bytes cross cables at once here, so those from far away would meet those from nearby too soon. A message that is only
// beginning, and holds up no other at its NIC, can spend the difference before it sends, and not after.
void Fluid::wait_for_nearer(Flow& flow) {
  constexpr std::size_t most_looked_at = 8;
  const auto is_of_this_message = [&](const Link::Crossing& crossing) {
    const Flow& part = flows[crossing.flow];
    return part.is_sending() && works[part.first].posted == now() && part.request.header.dst == flow.request.header.dst;
  };
  if (flow.chain != no_id || !std::ranges::all_of(links[flow.way.hops.front().link].crossings, is_of_this_message))
    return;
  const Time own = latency(flow, flow.frame);
  const Link& last = links[flow.hops().back().link];
  for (const Link::Crossing& crossing :
       std::span(last.crossings).first(std::min(last.crossings.size(), most_looked_at))) {
    const Flow& other = flows[crossing.flow];
    flow.waited = std::max(flow.waited, own - (latency(other, other.frame) - other.waited));
  }
  flow.since = now() + flow.waited;
}

// Puts the flow, and all that it is joined to, into one group.
void Fluid::gather(FlowId seed, bool is_open) {
  if (!find_joined(seed, is_open)) find_joined(seed, is_open = false);
  std::ranges::stable_sort(met_, std::greater{}, [&](std::uint32_t id) { return groups_[id].flows.size(); });
  const std::uint32_t id = met_.empty() ? new_group() : met_.front();
  FlowGroup& group = groups_[id];
  const bool was_large = is_large(group);
  group.is_open = is_open;

  // A short flow sets a small group moving again. In a large one it takes the price that it finds.
  const bool stays_priced =
      group.gear != Gear::steps && !is_in_broken_chain(flows[seed]) &&
      (is_large(group) || (group.gear == Gear::prices && met_.size() == 1 &&
                           std::ranges::all_of(found_, [&](FlowId flow) { return is_long(flows[flow]); })));
  if (stays_priced && group.gear == Gear::held) set_gear(group, Gear::fair);
  for (const std::uint32_t other : met_) {
    FlowGroup& met = groups_[other];
    if (stays_priced && met.gear == Gear::steps) {
      catch_up(other);
      empty_queues(met);
      for (const FlowId each : met.flows) {
        if (flows[each].group == other) set_rate(each, flows[each].rate);
      }
    } else if (!stays_priced && met.gear != Gear::steps) {
      start_stepping(other);
    } else if (other != id || now() - met.clock >= met.least_step) {
      catch_up(other);
    }
  }
  for (const std::uint32_t other : met_) {
    if (other != id) merge(id, other);
  }
  for (const FlowId each : found_) {
    Flow& flow = flows[each];
    const double rate = flow.rate;
    set_rate(each, 0);
    admit(id, each);
    for (const Hop& hop : flow.hops()) {
      ++links[hop.link].grouped;
      links[hop.link].group_load += rate;
    }
    flow.timer = never;
    flow.measured_from = boundless;
    if (stays_priced) {
      double share = flow.most_rate();
      for (const Hop& hop : flow.hops())
        share = std::min(share, links[hop.link].capacity / static_cast<double>(links[hop.link].crossings.size()));
      set_rate(each, share);
    } else {
      flow.rate = rate;
      if (flow.chain != no_id) note_share(flow);
      wait_for_nearer(flow);
    }
  }
  if (!was_large && is_large(group)) group.next_look = now();
  if (stays_priced && !is_large(group)) return plan_tick(id, now());
  if (stays_priced) return;
  if (met_.size() == 1 && group.clock < now()) {
    for (const FlowId flow : found_) hasten(id, flows[flow]);
  } else {
    plan_step(id);
  }
}

// A flow of the group has begun to send.
void Fluid::hasten(std::uint32_t id, const Flow& newcomer) {
  FlowGroup& group = groups_[id];
  if (group.gear != Gear::steps || !newcomer.is_sending()) return;
  const Time sending = time_of_ps((works[newcomer.first].end - newcomer.sent) / newcomer.most_rate());
  plan_tick(id, std::max(now() + std::min(sending, newcomer.step), group.clock + group.least_step));
}

void Fluid::plan_tick(std::uint32_t id, Time at) {
  if (at >= groups_[id].next_tick) return;
  agenda_.add(groups_[id].next_tick = std::max(at, now()), FlowEvent::tick, id);
}

// A step ends early where a short message does, since that one's time would otherwise be off by a part of a step. The
// more flows a step costs, the less it may be shortened.
void Fluid::plan_step(std::uint32_t id) {
  constexpr double flows_for_whole_steps = 1024, steps_while_young = 20;
  constexpr std::size_t few_flows = 16;
  tidy(id);
  FlowGroup& group = groups_[id];
  double step = boundless, soonest = boundless, shortest = boundless, latency = boundless;
  Time nearest = never, farthest;
  const auto slack_of = [&](const Work& work, const Flow& flow) {
    const double age = in_ps(now() - work.posted);
    return age < steps_while_young * step ? 0 : in_ps(flow.way.flight) + age / 1000;
  };
  for (const FlowId each : group.flows) {
    const Flow& flow = flows[each];
    step = std::min(step, in_ps(flow.step));
    nearest = std::min(nearest, flow.way.flight);
    farthest = std::max(farthest, flow.way.flight);
    if (!flow.is_sending()) continue;
    const Work& work = works[flow.first];
    const double rate =
        flow.rate > 0 ? flow.rate
                      : flow.most_rate() / static_cast<double>(links[flow.way.hops.front().link].crossings.size());
    const double left = work.end - flow.sent;
    if (left > rate * step) continue;
    soonest = std::min(soonest, left / rate + slack_of(work, flow) + in_ps(std::max(flow.since - now(), Time{})));
    shortest = std::min(shortest, work.size / flow.line);
    latency = std::min(latency, in_ps(flow.way.flight));
  }
  for (const FlowGroup::Tail& tail : group.tails) {
    const Work& work = works[tail.work];
    const Flow& flow = flows[work.flow];
    const double service = std::max(links[flow.way.hops[tail.hop].link].service, 1e-12);
    soonest = std::min(soonest, tail.ahead / service + slack_of(work, flow));
    shortest = std::min(shortest, work.size / flow.line);
    latency = std::min(latency, in_ps(flow.way.flight));
  }
  // Where steps are cheap, finer ones follow the first cuts of short flows better.
  if (group.flows.size() <= few_flows && now() - group.began < time_of_ps(steps_while_young * step)) step /= 4;
  const double by_cost = std::min(step * static_cast<double>(group.flows.size()) / flows_for_whole_steps, latency);
  group.least_step = time_of_ps(std::clamp(std::max(std::min(shortest, step) / 4, by_cost), 1.0, step));
  group.flight_spread = in_ps(farthest - nearest);
  group.step = time_of_ps(step);
  group.next_tick = never;
  plan_tick(id,
            std::max(group.clock + std::clamp(time_of_ps(soonest + 1), group.least_step, group.step), now() + Time{1}));
}

void Fluid::on_tick(std::uint32_t id) {
  FlowGroup& group = groups_[id];
  group.next_tick = never;
  if (group.gear != Gear::steps) return reprice(id);
  const bool is_calm = group.clock < now() && step(id);
  tidy(id);
  if (is_calm || group.flows.empty()) return dissolve(id);
  if (now() >= group.next_look && must_close(group)) return gather(group.flows.front(), false);
  if (now() >= group.next_look) look_at_gear(id);
  if (group.gear != Gear::steps) return;
  if (2 * group.departures > group.flows.size() + 2) return split(id);
  plan_step(id);
}

// It is tidy, and has nothing in its queues.
void Fluid::dissolve(std::uint32_t id) {
  for (const LinkId link : groups_[id].links) links[link].leave_group();
  for (const FlowId each : groups_[id].flows) {
    Flow& flow = flows[each];
    flow.group = no_id;
    flow.rate = 0;
    flow.since = now();
    unshared_.push_back(each);
  }
  free_group(id);
}

// Gives each part that is no longer joined to the rest a clock of its own.
void Fluid::split(std::uint32_t id) {
  FlowGroup& group = groups_[id];
  group.departures = 0;
  const auto any_link = [](LinkId) { return true; };
  met_.clear();
  ++stamp_;
  for (const FlowId seed : group.flows) {
    if (std::exchange(flows[seed].stamp, stamp_) == stamp_) continue;
    found_ = {seed};
    for (std::size_t next = 0; next < found_.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
      for_each_neighbour(flows[found_[next]], any_link, [&](FlowId other) {
        if (flows[other].group == id && std::exchange(flows[other].stamp, stamp_) != stamp_) found_.push_back(other);
      });
    }
    const std::uint32_t part = met_.emplace_back(met_.empty() ? id : new_group());
    if (part == id) continue;
    groups_[part].began = group.began;
    groups_[part].is_open = group.is_open;
    groups_[part].holds_bytes = group.holds_bytes;
    for (const FlowId flow : found_) admit(part, flow);
  }
  group.is_tidy = met_.size() == 1;
  std::erase_if(group.tails, [&](const FlowGroup::Tail& tail) {
    const std::uint32_t part = flows[works[tail.work].flow].group;
    if (part != id) groups_[part].tails.push_back(tail);
    return part != id;
  });
  for (const std::uint32_t part : met_) plan_step(part);
}

}  // namespace nodrop
