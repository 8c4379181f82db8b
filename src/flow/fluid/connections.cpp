// Connections and their works, from posting to the last ACK.
#include <algorithm>
#include <cmath>

#include "flow/fluid/fluid.hpp"
#include "scenario/nic_settings.hpp"
#include "scenario/switch_settings.hpp"
#include "transport/cc/algorithms.hpp"

namespace nodrop {

FlowId Fluid::new_flow() {
  if (free_flows_.empty()) {
    flows.emplace_back();
    return flows.size() - 1;
  }
  const FlowId id = free_flows_.back();
  free_flows_.pop_back();
  return id;
}

FlowId Fluid::open(const Opening& opening) {
  if (const FlowId* known = opening.is_long_lived ? by_key_.find(opening.key) : nullptr) return *known;
  const FlowHeader header{opening.from, opening.to, opened_[opening.from]++, opening.entropy};
  if (routes_are_final_[opening.from] && !router.has_route(header)) return no_id;
  const FlowId id = new_flow();
  Flow& flow = flows[id];
  const bool is_sprayer = is_multipath(opening.algorithm->transport);
  const Algorithm& algorithm = is_sprayer && is_real() ? multipath.stand_in(fabric_, opening.algorithm->transport,
                                                                            opening.from, opening.priority)
                                                       : *opening.algorithm;
  const bool is_tcp = (algorithm.packet_flags & Packet::tcp) != 0;
  flow.key = opening.key;
  flow.is_long_lived = opening.is_long_lived;
  flow.request = {header, opening.priority, !is_tcp};
  flow.algorithm = &algorithm;
  has_qcn_ = has_qcn_ || flow.wants_feedback();
  flow.random = Random(key_of(opening.key, purpose("marks"), draw_));
  if (opening.is_long_lived) by_key_[opening.key] = id;

  const NicSettings& nic = fabric_.nic(opening.from);
  flow.request.is_multipath =
      is_sprayer && (opening.algorithm->transport != Transport::uet || nic.uet.delivery == Delivery::unordered);
  flow.request.transport = opening.algorithm->transport;
  Bytes frame = nic.rdma_mtu;
  if (view_ == NetworkView::real) {
    const WireSettings& wire = fabric_.wire;
    frame += (!is_sprayer                                      ? wire.header
              : opening.algorithm->transport == Transport::uet ? wire.uet_header
                                                               : wire.mrc_header) +
             wire.gap + (is_tcp ? WireSettings::tcp_extra_header : 0_B) + (nic.vlan ? WireSettings::vlan_tag : 0_B) +
             ((algorithm.packet_flags & Packet::telemetry) != 0 ? wire.telemetry : 0_B);
  }
  flow.frame = frame / 1_B;
  return id;
}

FlowId Fluid::open_link(PortId port, HostId member, int priority, double window, Time round_trip) {
  const NodeId node = fabric_.ports[port].node;
  const FlowId id = new_flow();
  Flow& flow = flows[id];
  const LinkId link =
      is_real() ? links.of_port(port, priority)
                : links.of_host(fabric_.is_host(node) ? node : fabric_.peer_node(port), fabric_.is_host(node));
  flow.way = {.hops = {{.link = link}, {}}, .is_open = true};
  flow.epoch = no_id;  // it is never out of date
  flow.request = {{member, member}, priority};
  flow.is_long_lived = true;
  flow.algorithm = &model_.algorithms->of(0).none();
  flow.frame = (fabric_.nic(member).rdma_mtu + (is_real() ? fabric_.wire.header + fabric_.wire.gap : 0_B)) / 1_B;
  flow.line = is_real() ? per_ps(fabric_.ports[port].speed) : links[link].capacity;  // whatever faults there are now
  flow.way.ack_time = std::max(round_trip - time_of_ps(flow.frame / flow.line), Time{});  // the fluid spends that
  flow.window_trip_ps = flow.round_trip_ps = std::max(in_ps(round_trip), 1.0);
  flow.window = is_real() ? window * flow.frame : boundless;
  flow.cnp_interval = round_trip / 2;
  return id;
}

void Fluid::find_way(FlowId id, double coming) {
  Flow& flow = flows[id];
  if (flow.is_on_links || flow.epoch == no_id) return;
  if (flow.epoch == router.epoch() && now() - flow.last_active <= flow.way.keeps_for) return;
  if (flow.epoch != 0) count_up(flow);
  flow.epoch = router.epoch();
  flow.last_active = flow.request.at = now();
  const HostId from = flow.request.header.src;
  const PortId port = fabric_.nodes[from].first_port;
  const NodeId first = fabric_.nodes[from].port_count > 0 ? fabric_.peer_node(port) : no_id;
  if (first != no_id && !fabric_.is_host(first)) {
    // A flow that will far outlast the learning, and the cuts that it meets until then, is placed from its start.
    const Time sending = wire_time((1_B).scaled(flow.posted - flow.sent + coming), fabric_.ports[port].speed);
    flow.request.is_learnt =
        std::max(now() - flow.opened, Time{}) + sending / 100 >= fabric_.settings(first).balance.learn;
  }
  router.find(flow.request, flow.way);
  if (!flow.way.is_open) return;
  const Link& nic = links[flow.way.hops.front().link];
  flow.line = nic.capacity;
  flow.round_trip_ps = std::max(in_ps(latency(flow, flow.frame) + flow.way.ack_time) + flow.frame / flow.line, 1.0);
  if (view_ != NetworkView::real) return;
  flow.loop_ps = flow.round_trip_ps - in_ps(fabric_.nic(from).latency);
  if (!flow.control && flow.request.is_rdma && fabric_.nic(from).window) set_window(flow, *fabric_.nic(from).window);
  const Rate speed = fabric_.ports[nic.port].speed;
  const bool hears_cnps = (flow.algorithm->packet_flags & Packet::wants_cnp) != 0;
  const Algorithm& receiver = model_.algorithms->of(flow.request.header.dst).dcqcn();
  flow.cnp_interval = (hears_cnps ? receiver.cnp_interval : LinePeriod{50_us, true}).at(speed);
  flow.shares_cnps = hears_cnps && receiver.limits_cnps_by_port && flow.way.fast_cnp_interval == Time{};
  if (flow.algorithm->follows_acks && !flow.control) make_control(flow);
  totals.has_placed = totals.has_placed || flow.way.keeps_for != never;
  totals.has_sprayed = totals.has_sprayed || flow.way.is_sprayed;
  if (flow.way.is_sprayed && fabric_.nic(from).recovery == Recovery::go_back_n && flow.request.is_rdma &&
      !flow.request.is_multipath && fabric_.settings(first).balance.mode != BalanceMode::cell)
    doubts.try_emplace(Doubt::reordering, nic.port);
  if (flow.way.is_scheduled && 2 * flow.line * in_ps(flow.way.credit_time) > links.pause_level(nic))
    doubts.try_emplace(Doubt::long_credit_loop, nic.port);
  if (flow.way.is_sprayed && (flow.algorithm->packet_flags & Packet::telemetry) != 0)
    doubts.try_emplace(Doubt::sprayed_telemetry, nic.port);
}

void Fluid::reserve_way(FlowId id, int count) {
  for (const Hop& hop : flows[id].hops()) links[hop.link].peak += count * flows[id].line;
}

double Fluid::share_arrived(const Work& work) const {
  return work.end == 0 ? 0 : std::clamp(1 - (work.end - progress(flows[work.flow])) / work.size, 0.0, 1.0);
}

double Fluid::frames_of(const Flow& flow, const Work& work) const {
  const std::int64_t mtu = fabric_.nic(flow.request.header.src).rdma_mtu.count;
  return static_cast<double>(work.messages *
                             std::max<std::int64_t>(divide_up(work.payload.count / work.messages, mtu), 1));
}

double Fluid::wire_size(const Flow& flow, const Work& work) const {
  if (view_ != NetworkView::real) return std::max(work.payload / 1_B, 1.0 / 4096);  // sizes are divided by
  const double headers = flow.frame - fabric_.nic(flow.request.header.src).rdma_mtu / 1_B;
  const Bytes first = work.has_first_header && flow.request.is_rdma ? work.messages * fabric_.wire.first_header : 0_B;
  return (work.payload + first) / 1_B + frames_of(flow, work) * headers;
}

// The NIC's own latency comes before the first byte leaves. Since it is the same for all, it may as well come after.
Time Fluid::latency(const Flow& flow, double size) const {
  if (view_ != NetworkView::real || flow.epoch == no_id) return {};
  return fabric_.nic(flow.request.header.src).latency + flow.way.flight +
         time_of_ps(std::min(size, flow.frame) * flow.way.forward_ps_per_byte);
}

Time Fluid::idle_time(const Flow& flow, double size) const {
  if (!flow.way.is_open) return {};
  return time_of_ps(size / std::min(flow.line, flow.way.slowest)) + latency(flow, size) + flow.way.ack_time;
}

WorkId Fluid::add(const Work& work) {
  const WorkId id = works.add(work);
  works[id].size = wire_size(flows[work.flow], work);
  works[id].posted = now();
  ++flows[work.flow].works;
  return id;
}

void Fluid::start(WorkId id, double limit, double done) {
  constexpr Bytes long_message = 10_MB;
  Work& work = works[id];
  Flow& flow = flows[work.flow];
  work.end = flow.posted += work.size;
  const double frames = frames_of(flow, work);
  flow.uncounted_frames += frames;
  flow.posted_frames += frames;
  flow.sent += done * work.size;
  const bool was_sending = flow.is_sending();
  (was_sending ? works[flow.last].next : flow.first) = id;
  flow.last = id;
  if (flow.is_blocked()) {
    find_way(work.flow);
    flow.sends_until = std::max(flow.sends_until, now()) + time_of_ps(work.size / std::max(flow.line, 1e-9));
    if (flow.way.is_open) unblock(work.flow);  // the receiver sees the gap
  }
  if (was_sending) return;
  flow.limit = limit;
  find_way(work.flow);
  flow.opened = std::min(flow.opened, now());
  if (!flow.way.is_open) return block(work.flow);
  if (flow.algorithm->follows_acks && is_real()) multipath.on_start(flow, work);
  const Bytes whole = std::max(work.payload, Bytes{work.notice.value});  // with the other queue pairs' parts
  flow.step = flow.algorithm->follows_acks || flow.wants_feedback()
                  ? time_of_ps(flow.round_trip_ps / 2)
                  : std::max(flow.cnp_interval / (whole >= long_message ? 1 : 2), 1_us);
  if (flow.way.placed_after != never) agenda_.add(flow.opened + flow.way.placed_after, FlowEvent::learnt, work.flow);
  enter(work.flow);
}

std::uint32_t Fluid::add_chain(Chain chain) {
  chain.open = chain.ties.size();
  chain.moved = now();
  const std::uint32_t id = chains_.add(std::move(chain));
  for (std::uint32_t index = 0; index < chains_[id].open; ++index) {
    Flow& flow = flows[chains_[id].ties[index].flow];
    flow.chain = id;
    flow.tie = index;
  }
  return id;
}

// The last byte of its first work has left.
void Fluid::end_sending(Flow& flow, Time at, FlowGroup* stepped) {
  const WorkId id = std::exchange(flow.first, works[flow.first].next);
  flow.last_active = now();
  flow.retries = 0;
  if (flow.chain != no_id) {
    Chain& chain = chains_[flow.chain];
    chain.ties[flow.tie].flow = no_id;
    chain.ties[flow.tie].share = 1;
    if (--chain.open == 0) chains_.take(flow.chain);
    flow.chain = no_id;
  }
  if (stepped != nullptr) {
    ++flow.tails;
    works[id].was_paused = links[flow.way.hops[0].link].is_paused_for(works[id].size);
    return stepped->tails.push_back({id, links[flow.way.hops[0].link].kind == Link::Kind::nic ? 1U : 0U, at, -1});
  }
  if (view_ == NetworkView::ideal) {
    const Link& intake = links[flow.hops().back().link];
    at += time_of_ps(std::max(intake.queued + (intake.load - intake.capacity) * in_ps(at - intake.since), 0.0) /
                     intake.capacity);
  }
  deliver(id, at);
}

void Fluid::deliver(WorkId id, Time leaves) {
  Flow& flow = flows[works[id].flow];
  if (flow.algorithm->follows_acks && is_real())
    leaves += multipath.on_delivery(fabric_, links, flow, works[id], leaves);
  constexpr double unsure_packets = 4;  // by which the order of packets can move a message's end, in other draws
  if (draw_ != 0)
    leaves += time_of_ps(unsure_packets * flow.random.uniform() * std::min(flow.frame, works[id].size) / flow.line);
  // A VOQ asks for a short message's last packets only with its first cells.
  if (works[id].size > 2 * flow.frame) leaves = std::max(leaves, works[id].posted + flow.way.credit_time);
  flow.last_arrival = std::max(flow.last_arrival, leaves + latency(flow, works[id].size) - flow.waited);
  totals.horizon = std::max(totals.horizon, flow.last_arrival);
  agenda_.add(flow.last_arrival, FlowEvent::arrived, id);
}

void Fluid::on_arrived(WorkId id) {
  Work& work = works[id];
  work.has_arrived = true;
  if (work.messages == 1 && !work.is_reduction) {
    blurs[work.notice.entry].all_ps += in_ps(now() - work.posted);
    blurs[work.notice.entry].unsure_ps += in_ps(flows[work.flow].way.credit_time) / 2;  // for a second request, or none
  }
  move_ack(id);
}

// The ACK waits behind the data that goes its way. A long wait is looked at again, since the queue's pace may change.
void Fluid::move_ack(WorkId id) {
  constexpr double short_wait_ps = 2e7;
  Work& work = works[id];
  Flow& flow = flows[work.flow];
  const bool may_wait = groups_.size() > free_groups_.size() && !flow.request.is_multipath;
  double waits_ps = 0;
  for (; work.ack_hop < flow.way.back.size() && may_wait; ++work.ack_hop, work.ack_leaves = -1) {
    const Link* found = links.queue_at(flow.way.back[work.ack_hop], flow.request.priority);
    if (found == nullptr) continue;
    const Link& link = *found;
    if (work.ack_leaves < 0) work.ack_leaves = link.departed + link.queued;
    const double ahead = std::clamp(work.ack_leaves - link.departed, 0.0, link.queued);
    const double wait = ahead / std::max(link.pace, per_ps(links.speed(link.port)) / 1000);
    if (wait > short_wait_ps) {
      const double soonest = std::max(ahead / link.width / per_ps(fabric_.ports[link.port].speed), short_wait_ps / 2);
      return agenda_.add(now() + time_of_ps(waits_ps + soonest), FlowEvent::ack_moves, id);
    }
    waits_ps += wait;
  }
  flow.last_ack = std::max(flow.last_ack, now() + flow.way.ack_time + time_of_ps(waits_ps));
  totals.horizon = std::max(totals.horizon, flow.last_ack);
  agenda_.add(flow.last_ack, FlowEvent::acknowledged, id);
}

Work Fluid::finish(WorkId id) {
  const Work work = works.take(id);
  --flows[work.flow].works;
  close_if_done(work.flow);
  return work;
}

void Fluid::close_if_done(FlowId id) {
  Flow& flow = flows[id];
  if (flow.is_long_lived || flow.works > 0 || flow.is_on_links) return;
  count_up(flow);
  Way way = std::move(flow.way);
  flow = Flow();
  flow.way = {std::move(way.hops), std::move(way.back)};
  free_flows_.push_back(id);
}

double Fluid::progress(const Flow& flow) const {
  const bool is_stepped = flow.group != no_id && groups_[flow.group].gear == Gear::steps;
  if (!flow.is_on_links || is_stepped) return flow.sent - flow.queued;
  return std::min(flow.sent + flow.rate * in_ps(now() - flow.since), flow.posted);
}

void Fluid::count(const Flow& flow, double bytes, double frames, std::vector<Carried>& sums) const {
  sums.resize(links.size());
  for (const Hop& hop : flow.hops()) {
    if (!hop.is_counted) continue;
    sums[hop.link].bytes += bytes;
    sums[hop.link].frames += frames;
  }
}

void Fluid::count_up(Flow& flow) {
  const double bytes = flow.sent - flow.counted;
  if (bytes <= 0) return;
  const double frames = flow.uncounted_frames * bytes / (flow.posted - flow.counted);
  count(flow, bytes, frames, carried);
  flow.counted = flow.sent;
  flow.uncounted_frames -= frames;
}

}  // namespace nodrop
