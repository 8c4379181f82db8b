// What a switch does off the packet path.
#include "packet/switch/switch.hpp"

namespace nodrop {

PortIndex Mechanism::choose(QueuedPacket& cell, std::span<const PortIndex> members) {
  return members[switch_.hash().member(cell.packet, members.size())];
}

void Mechanism::wake_at(Time at, std::uint32_t number) {
  switch_.workspace().context.wake(at, timer_id(timer_type_, number));
}

Switch::Switch(const Fabric& fabric, NodeId node, const SwitchingPlan& plan, std::span<const MechanismKind> kinds,
               Workspace& workspace)
    : context_(workspace.context),
      workspace_(workspace),
      hash_(fabric, node),
      buffer_(fabric.buffer(node), fabric.settings(node).cell),
      random_(key_of(fabric.seed, purpose("switch"), node)),
      dice_key_(Dice::key_for(fabric.seed, node)),
      fabric_(fabric),
      plan_(plan),
      node_(node) {
  ports_.reserve(fabric.nodes[node].port_count);
  for (const PortId port : fabric.ports_of(node)) ports_.emplace_back(fabric, port, workspace);
  ports_class_alike_ = !any_port([&](const PortProfile& port) {
    return port.settings->trust != Trust::dscp || port.settings->dscp_map != settings().dscp_map;
  });
  for (int dscp = 0; dscp < std::ssize(priorities_) && ports_class_alike_ && !ports_.empty(); ++dscp) {
    priorities_[dscp] = ports_[0].profile().settings->classify(dscp, std::nullopt);
  }
  set_routes(fabric.routes);
  for (const MechanismKind& kind : kinds) {
    std::unique_ptr<Mechanism> mechanism = kind.make(*this);
    if (!mechanism) continue;
    mechanism->timer_type_ = first_node_timer + mechanisms_.size();
    mechanism->name_ = kind.name;
    mechanisms_.push_back(std::move(mechanism));
  }
  is_plain_ = mechanisms_.empty() && !fabric.transports.source_routes && ports_class_alike_ &&
              std::ranges::none_of(ports_, &Transceiver::is_faulty);
}

Switch::~Switch() = default;

void Switch::start() {
  for (const auto& mechanism : mechanisms_) mechanism->start();
}

void Switch::set_routes(const Routes& routes) {
  routes_ = &routes;
  destinations_ = routes.destinations();
  row_ = routes.row(node_);
  groups_ = routes.groups(node_).data();
  members_ = routes.members();
  runs_.assign(routes.groups(node_).size(), {});
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const std::span<const PortIndex> hops(members_ + groups_[index].first, groups_[index].size);
    if (!hops.empty() &&
        std::ranges::adjacent_find(hops, [](int port, int next) { return next != port + 1; }) == hops.end())
      runs_[index] = {hops[0], static_cast<PortIndex>(hops.size())};
  }
  for (const auto& mechanism : mechanisms_) mechanism->on_routes();
}

void Switch::open_lane(int priority) {
  open_lanes_.add(priority);
  Lane& fresh = lanes_[priority];
  fresh.egress = std::make_unique<EgressQueue[]>(ports_.size());
  fresh.ingress = std::make_unique<IngressGroup[]>(ports_.size());
  if (first_egress_ == nullptr) {
    first_egress_ = fresh.egress.get();
    first_ingress_ = fresh.ingress.get();
  } else if (second_egress_ == nullptr) {
    second_egress_ = fresh.egress.get();
  }
  pooled_lanes_.add(priority);
  for (PortIndex index = 0; index < port_count(); ++index) {
    const PortProfile& port = ports_[index].profile();
    const QueueProfile& profile = port.queues[priority];
    IngressGroup& group = fresh.ingress[index] = SharedBuffer::group_for(profile, port.lossless.has(priority));
    if (port.flow_control == FlowControl::credit) group.reserve = Transceiver::credit_capacity(port, priority).count;
    EgressQueue& queue = fresh.egress[index];
    queue.limits = SharedBuffer::limits_for(profile);
    if (group.lossless || queue.limits.reserve != 0) pooled_lanes_.remove(priority);
    queue.never_drops_lossless = settings().viq;
    queue.marks_on_enqueue = profile.settings->ecn.mark == MarkPoint::enqueue;
    if (profile.ecn != EcnMode::off && profile.settings->ecn.average == 0) {
      queue.marker = {profile.ecn_min.count, profile.ecn_max.count, profile.ecn_probability};
    }
    queue.calm = std::min({queue.marker.min, SharedBuffer::least_cap_of(queue.limits), std::int64_t{UINT32_MAX}});
  }
}

int Switch::classify_slowly(PortIndex in, const Packet& packet) const {
  const std::optional<int> pcp = packet.has(Packet::tagged) ? std::optional(packet.priority()) : std::nullopt;
  return ports_[in].profile().settings->classify(packet.dscp(), pcp);
}

std::span<const PortIndex> Switch::next_hops(HostId destination) {
  const Routes::Destination& target = destinations_[destination];
  const Routes::GroupIndex index = row_[target.class_id];
  if (index != Routes::attached) return {members_ + groups_[index].first, groups_[index].size};
  if (target.last_port != Routes::several_ports) return {&target.last_port, 1};
  attached_ports_.clear();
  for (const PortId port : fabric_.ports_of(destination)) {
    if (routes_->is_live(port) && fabric_.peer_node(port) == node_) {
      attached_ports_.push_back(fabric_.index_of(fabric_.ports[port].peer));
    }
  }
  return attached_ports_;
}

std::int64_t Switch::queued(PortIndex index) const {
  std::int64_t total = 0;
  for (unsigned rest = ports_[index].backlog; rest != 0; rest &= rest - 1) {
    total += lanes_[std::countr_zero(rest)].egress[index].queued;
  }
  return total;
}

void Switch::resume(PortIndex index, int priority) {
  IngressGroup& group = ingress(index, priority);
  group.xoff = false;
  ports_[index].pause_peer(priority, group.holds > 0);
}

void Switch::hold_peer(PortIndex index, int priority, bool hold) {
  IngressGroup& group = ingress(index, priority);
  group.holds += hold ? 1 : -1;
  ports_[index].pause_peer(priority, group.xoff || group.holds > 0);
}

void Switch::on_port_changed(PortIndex index) {
  for (const auto& mechanism : mechanisms_) mechanism->on_stopped(index);
  Transceiver& changed = ports_[index];
  is_plain_ = is_plain_ && !changed.is_faulty();
  if ((changed.backlog & ~changed.stopped_queues()) != 0) changed.wake_when_free(context_);
}

void Switch::on_other_timer(std::uint32_t id) {
  const std::uint32_t number = timer_number(id);
  if (timer_type(id) >= first_node_timer) return mechanisms_[timer_type(id) - first_node_timer]->on_timer(number);
  if (timer_type(id) == pause_expiry) {
    ports_[number].on_expiry_timer();
    return on_port_changed(number);
  }
  for (int priority = 0; priority < priority_count; ++priority) {  // a dynamic threshold may have risen meanwhile
    if (!uses(priority)) continue;
    const IngressGroup& group = ingress(number, priority);
    if (group.xoff && SharedBuffer::may_resume(group, buffer_.free_shared())) resume(number, priority);
  }
  ports_[number].on_refresh_timer();
}

void Switch::drop(QueuedPacket& cell, DropCause cause) {
  const bool at_ingress = cause == DropCause::headroom || cell.out == QueuedPacket::made_here;
  const PortIndex index = at_ingress ? cell.in : cell.out;
  ports_[index == QueuedPacket::made_here ? 0 : index].count_drop(at_ingress ? cell.group : cell.priority());
  if (cause == DropCause::headroom) {
    ++ports_[cell.in].events().ingress_drops[cell.group];
  } else if (!at_ingress && cause <= DropCause::watchdog) {
    ++ports_[cell.out].events().egress_drops[cell.priority()];
  }
  for (const auto& mechanism : mechanisms_) mechanism->on_finished(cell);
  workspace_.drop(cell.packet, cause);
  workspace_.cells.give(&cell);
}

void Switch::absorb(QueuedPacket& cell) {
  for (const auto& mechanism : mechanisms_) mechanism->on_finished(cell);
  workspace_.absorb(cell.packet);
  workspace_.cells.give(&cell);
}

void Switch::flush(PortIndex index, int priority, DropCause cause) {
  while ((ports_[index].backlog >> priority & 1) != 0) drop(pop(index, priority), cause);
}

PrioritySet Switch::counted_priorities(PortIndex index) const {
  return {static_cast<std::uint8_t>(open_lanes_.bits | ports_[index].counted_priorities().bits)};
}

PortCounters Switch::counters(PortIndex index, int priority, Time now) const {
  PortCounters counters;
  if (uses(priority)) {
    const EgressQueue& queue = lanes_[priority].egress[index];
    counters = {.frames = queue.frames,
                .bytes = {queue.bytes},
                .data_frames = queue.data_frames,
                .marked = queue.marked,
                .queued = {queue.queued},
                .peak_queued = {std::max<std::int64_t>(queue.peak, queue.calm_peak)},
                .waited_ps = queue.waited_ps};
  }
  ports_[index].add_counters(priority, now, counters);
  return counters;
}

bool Switch::is_empty() const {
  for (const Lane& used : lanes_) {
    for (PortIndex index = 0; index < port_count() && used.egress != nullptr; ++index) {
      const IngressGroup& group = used.ingress[index];
      if (group.held != 0 || group.in_headroom != 0 || used.egress[index].queued != 0) return false;
    }
  }
  const BufferPlan& plan = fabric_.buffer(node_);
  return buffer_.free_shared() == plan.shared.count && buffer_.free_headroom() == plan.headroom_pool.count;
}

}  // namespace nodrop
