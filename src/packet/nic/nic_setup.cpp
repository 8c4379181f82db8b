// What a NIC does off the packet path.
#include "packet/nic/multipath_unit.hpp"
#include "packet/nic/nic.hpp"
#include "packet/nic/outlet.hpp"
#include "scenario/nic_settings.hpp"
#include "transport/cc/algorithms.hpp"

namespace nodrop {

Nic::Nic(const Fabric& fabric, HostId host, const Paths& paths, const AlgorithmSet& algorithms, Workspace& workspace,
         EndpointClient& software)
    : context_(workspace.context),
      workspace_(workspace),
      gap_(fabric.wire.gap.count),
      id_(host),
      fabric_(fabric),
      settings_(fabric.nic(host)),
      paths_(paths),
      algorithms_(algorithms),
      routes_(&fabric.routes),
      client_(software),
      random_(key_of(fabric.seed, purpose("nic"), host)) {
  ack_bytes_ = (fabric.wire.ack + (settings_.vlan ? WireSettings::vlan_tag : 0_B)).count;
  tag_flag_ = settings_.vlan ? Packet::tagged : 0;
  reply_stop_mask_ = settings_.acks_obey_pause ? 0xff : 0;
  for (int priority = 0; priority < priority_count; ++priority) dscp_[priority] = settings_.dscp_of(priority);
  ports_.reserve(fabric.nodes[host].port_count);
  for (const PortId id : fabric.ports_of(host)) ports_.push_back({Transceiver(fabric, id, workspace)});
  if (!ports_.empty()) cnp_interval_ = algorithms.dcqcn().cnp_interval.at(ports_[0].link.speed());
  limits_cnps_by_port_ = algorithms.dcqcn().limits_cnps_by_port;
  has_several_ports_ = ports_.size() > 1;
  has_bus_limit_ = settings_.pcie_speed.has_value();
  if (settings_.pcie_speed) bus_.set_rate(static_cast<double>(settings_.pcie_speed->count));
  set_host_rate(std::nullopt);
  if (!fabric.transports.has_multipath()) return;
  multipath_ = std::make_unique<MultipathUnit>(*this);
  reply_stop_mask_ = 0xff;  // its data waits among the replies
}

Nic::~Nic() = default;

void Nic::wake_at(Time time) {
  workspace_.tally.horizon = std::max(workspace_.tally.horizon, time);
  context_.wake(time, timer_id(client));
}

void Nic::signal(HostId to, Time delay, const Notice& notice) {
  Packet packet{.src = id_, .dst = to, .kind = Kind::signal};
  packet.tail = context_.new_tail();
  context_.tail(packet).notice = notice;
  ++workspace_.tally.made;
  const Time at = context_.now() + delay;
  workspace_.tally.horizon = std::max(workspace_.tally.horizon, at);
  context_.send_message(to, at, packet);
}

void Nic::set_routes(const Routes& routes, bool final) {
  routes_ = &routes;
  routes_are_final_ = final;
  if (ports_.size() < 2) return;
  if (multipath_) multipath_->on_routes();
  for (const std::unique_ptr<QueuePair>& pair : pairs_) {
    const PortId id = pair && pair->head.kind == Kind::data ? paths_.first_port(routes, pair->head) : no_id;
    if (id == no_id || fabric_.index_of(id) == pair->port) continue;
    withdraw_turn(*pair);
    pair->port = fabric_.index_of(id);
    give_turn(*pair);
  }
  for (PortIndex index = 0; index < port_count(); ++index) on_port_changed(index);
}

void Nic::move_reduction(std::uint32_t group, PortIndex index, Time ready) {
  moved_reductions_[group] = index;
  for (const std::unique_ptr<QueuePair>& pair : pairs_) {
    if (!pair || pair->head.kind != Kind::contribution || pair->head.dst != group) continue;
    withdraw_turn(*pair);
    pair->port = index;
    pair->ever_resent = true;
    pair->retries = 0;
    pair->next_send = std::max(pair->next_send, ready);
    go_back(*pair);
    give_turn(*pair);
  }
  kick(index);
}

PortIndex Nic::reply_port(PortIndex in, HostId to) const {
  return to < fabric_.host_count ? fabric_.index_of(routes_->reply_port(fabric_, ports_[in].link.id(), to)) : in;
}

void Nic::on_port_changed(PortIndex index) {
  kick(index);
  if (multipath_) multipath_->feed();
}

void Nic::receive_rare(PortIndex in, Packet& packet) {
  Transceiver& link = ports_[in].link;
  if (const std::optional<DropCause> loss = link.is_faulty() ? link.loses(packet) : std::nullopt) {
    link.count_drop(packet.priority());
    return workspace_.drop(packet, *loss);
  }
  if (outlet_ != nullptr && packet.kind != Kind::data && outlet_->takes(in, packet)) return workspace_.absorb(packet);
  if (packet.kind >= Kind::pfc) {
    link.on_control_frame(packet);
    return kick(in);
  }
  if (packet.kind == Kind::data) return is_slow_ ? hold_for_host(in, packet) : take_data(in, packet);
  if (packet.transport != 0) return multipath_->receive(in, packet);
  if (packet.is_routed() || packet.kind == Kind::result) on_feedback(packet);
  workspace_.absorb(packet);
}

void Nic::on_rare_timer(std::uint32_t id) {
  switch (timer_type(id)) {
    case pause_refresh: return ports_[timer_number(id)].link.on_refresh_timer();
    case pause_expiry: ports_[timer_number(id)].link.on_expiry_timer(); return kick(timer_number(id));
    case timeouts: return on_timeouts();
    case holes: return on_holes_timer();
    case drain: return on_drain_timer();
    default: return client_.on_wake();
  }
}

void Nic::on_message(const Packet& packet) {
  const Notice notice = context_.tail(packet).notice;
  workspace_.absorb(packet);
  if (packet.kind == Kind::release && packet.transport != 0) return multipath_->forget(packet.flow());
  if (packet.kind == Kind::release) return responders_.erase(packet.flow());
  client_.on_signal(packet.src, notice);
}

PrioritySet Nic::counted_priorities(PortIndex index) const {
  return {static_cast<std::uint8_t>(ever_used_.bits | ports_[index].link.counted_priorities().bits)};
}

PortCounters Nic::counters(PortIndex index, int priority, Time now) const {
  const Lane& lane = ports_[index].lanes[priority];
  PortCounters counters{.frames = lane.frames, .bytes = {lane.bytes}, .data_frames = lane.data_frames};
  ports_[index].link.add_counters(priority, now, counters);
  return counters;
}

}  // namespace nodrop
