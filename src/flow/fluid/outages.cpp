// Faults, and connections whose way is broken. Such a connection sends into the void. If it is still sending when its
// way is mended, the receiver sees the gap and it goes on at once; otherwise it waits for its timeout.
#include <algorithm>

#include "flow/fluid/fluid.hpp"
#include "scenario/nic_settings.hpp"
#include "transport/retries.hpp"

namespace nodrop {

void Fluid::apply(const FaultEvent& event) {
  using Type = FaultEvent::Type;
  if (event.type != Type::link_speed && event.type != Type::host_speed && event.type != Type::storm) return;
  for (const PortId link : event.links) {
    for (const PortId port : {link, fabric_.ports[link].peer})
      links.set_speed(port, event.begins && (!event.one_way || port == link) ? event.speed : fabric_.ports[port].speed);
  }
  for (const NodeId host : event.nodes) {
    if (event.type == Type::storm) links.set_storm(host, event.begins ? event.priorities : PrioritySet{});
    if (event.type == Type::host_speed)
      links.set_host_rate(host, event.begins ? std::optional(event.speed) : std::nullopt);
  }
  router.forget_ways();
  multipath.forget_speeds();
}

void Fluid::set_routes(NodeId node, const Routes& routes, bool final) {
  router.set_routes(node, routes);
  if (fabric_.is_host(node)) routes_are_final_[node] = final;
}

// Bytes that are still on the cables before a link that has just become slow have not crossed it, as fluid has.
void Fluid::call_back(Flow& flow, const Hop& slowed) {
  if (!flow.is_sending() || flow.chain != no_id || flow.rate <= links[slowed.link].capacity) return;
  if (flow.group == no_id) advance(flow);
  const double share_of_way =
      static_cast<double>(&slowed - flow.way.hops.data()) / static_cast<double>(flow.hops().size());
  const Work& work = works[flow.first];
  const double arrived = flow.sent - flow.queued - std::max(work.end - work.size, flow.counted);
  flow.sent -= std::clamp(arrived, 0.0, flow.rate * share_of_way * in_ps(latency(flow, flow.frame)));
}

void Fluid::review_ways() {
  for (std::uint32_t id = 0; id < groups_.size(); ++id) {
    if (groups_[id].flows.empty()) continue;
    catch_up(id);
    if (groups_[id].gear != Gear::steps) start_stepping(id);
    groups_[id].began = now();
    plan_tick(id, now());
  }
  for (const LinkId slowed : links.update_capacities()) {
    for (const Link::Crossing& crossing : links[slowed].crossings) call_back(flows[crossing.flow], *crossing.hop);
  }
  reviewed_epoch_ = router.epoch();
  Way way;
  for (FlowId id = 0; id < flows.size(); ++id) {
    Flow& flow = flows[id];
    if (flow.epoch == no_id && flow.is_on_links) unshared_.push_back(id);  // a reduction's, which keeps its link
    if (flow.epoch == no_id || flow.epoch == 0) continue;
    if (flow.is_on_links) {
      // A balancer leaves a flow where it is while it can.
      bool stays = flow.way.keeps_for != never && !flow.way.is_sprayed && router.is_usable(flow.request, flow.way);
      if (!stays) {
        router.find(flow.request, way);
        stays = way.is_open && std::ranges::equal(way.hops, flow.way.hops, {}, &Hop::link, &Hop::link);
      }
      if (stays && links[flow.way.hops.front().link].capacity == flow.line) {
        flow.epoch = router.epoch();
        unshared_.push_back(id);
        continue;
      }
      suspend(id);
    }
    if (!flow.is_sending()) continue;
    find_way(id);
    if (!flow.way.is_open) {
      if (!flow.is_blocked()) block(id);
    } else if (!flow.is_blocked()) {
      resume(id);
    } else if (now() < flow.sends_until) {
      unblock(id);
    }
  }
}

// Takes it off its links.
void Fluid::suspend(FlowId id) {
  Flow& flow = flows[id];
  if (!flow.is_on_links) return;
  if (flow.group != no_id) {
    if (groups_[flow.group].gear != Gear::steps) advance(flow);
    std::erase_if(groups_[flow.group].tails, [&](const FlowGroup::Tail& tail) {
      if (works[tail.work].flow == id) deliver(tail.work, now());
      return works[tail.work].flow == id;
    });
  }
  flow.tails = 0;
  leave(id);
}

void Fluid::resume(FlowId id) {
  Flow& flow = flows[id];
  if (flow.is_on_links || flow.is_blocked()) return;
  find_way(id);
  if (!flow.way.is_open) return block(id);
  flow.step = std::max({flow.step, flow.algorithm->follows_acks ? Time{} : flow.cnp_interval / 2, 1_us});
  enter(id);
}

// A `cluster` switch moves it while it sends.
void Fluid::on_learnt(FlowId id) {
  Flow& flow = flows[id];
  if (!flow.is_on_links || !flow.is_sending() || now() - flow.opened < flow.way.placed_after) return;
  flow.request.is_learnt = true;
  Way way;
  router.find(flow.request, way);
  flow.way.placed_after = never;
  if (std::ranges::equal(way.hops, flow.way.hops, {}, &Hop::link, &Hop::link)) return;
  if (flow.group != no_id) catch_up(flow.group);
  if (!flow.is_on_links || !flow.is_sending()) return;
  if (fabric_.nic(flow.request.header.src).recovery == Recovery::go_back_n && flow.queued > 2 * flow.frame)
    doubts.try_emplace(Doubt::moved_past_queue, links[flow.way.hops.front().link].port);
  suspend(id);
  flow.last_active = {};
  resume(id);
}

void Fluid::block(FlowId id) {
  Flow& flow = flows[id];
  const HostId from = flow.request.header.src;
  const PortId port = fabric_.nodes[from].first_port;
  doubts.try_emplace(Doubt::outage, port);
  double backlog = flow.posted - flow.sent;
  if (flow.chain != no_id)
    backlog = std::min(backlog, chains_[flow.chain].window * chains_[flow.chain].ties[flow.tie].size);
  flow.sends_until = now() + time_of_ps(backlog / std::min(per_ps(fabric_.ports[port].speed), flow.allowed));
  if (flow.window != boundless) flow.sends_until = now();
  const bool was_blocked = flow.is_blocked();
  flow.timeout_at = now() + flow.algorithm->timeout.value_or(fabric_.nic(from).timeout);
  totals.horizon = std::max(totals.horizon, flow.timeout_at);
  agenda_.add(flow.timeout_at, FlowEvent::timeout, id);
  if (was_blocked || flow.chain == no_id) return;
  note_share(flow);
  Chain& chain = chains_[flow.chain];
  chain.moved = now();
  ++chain.blocked;
  for (const Chain::Tie& tie : chain.ties) {
    if (tie.flow != no_id) fresh_.push_back(tie.flow);  // only steps let them use up their leads
  }
}

// Its chain has stood still behind a blocked flow, so it may as well leave its links.
bool Fluid::is_held_up(const Flow& flow) const {
  return is_in_broken_chain(flow) && now() - chains_[flow.chain].moved > 4 * flow.step;
}

void Fluid::unblock(FlowId id) {
  Flow& flow = flows[id];
  flow.timeout_at = never;
  if (flow.chain == no_id) return resume(id);
  --chains_[flow.chain].blocked;
  chains_[flow.chain].moved = now();
  for (const Chain::Tie& tie : chains_[flow.chain].ties) {
    if (tie.flow != no_id && flows[tie.flow].is_sending()) resume(tie.flow);
  }
}

void Fluid::on_timeout(FlowId id) {
  Flow& flow = flows[id];
  const FlowHeader& header = flow.request.header;
  ++totals.timeouts;
  const NicSettings& nic = fabric_.nic(header.src);
  const bool is_patient = !flow.request.is_rdma || is_multipath(flow.request.transport);
  if (gives_up(++flow.retries, flow.algorithm->timeout.value_or(nic.timeout), is_patient, nic) ||
      (routes_are_final_[header.src] && !router.has_route(header)))
    return fail(id);
  find_way(id);
  flow.way.is_open ? unblock(id) : block(id);
}

// The rest of its chain fails with it.
void Fluid::fail(FlowId id) {
  std::vector<FlowId> failed = {id};
  if (const std::uint32_t chain = flows[id].chain; chain != no_id) {
    for (const Chain broken = chains_.take(chain); const Chain::Tie& tie : broken.ties) {
      if (tie.flow == no_id) continue;
      flows[tie.flow].chain = no_id;
      if (tie.flow != id) failed.push_back(tie.flow);
    }
  }
  for (const FlowId each : failed) {
    Flow& flow = flows[each];
    suspend(each);
    for (; flow.is_sending(); flow.first = works[flow.first].next) agenda_.add(now(), FlowEvent::failed, flow.first);
    count_up(flow);
    flow.posted = flow.sent;
    flow.uncounted_frames = 0;
    flow.timeout_at = never;
    flow.retries = 0;
  }
}

}  // namespace nodrop
