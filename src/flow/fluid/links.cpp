#include "flow/fluid/links.hpp"

#include <algorithm>
#include <utility>

#include "core/limits.hpp"
#include "core/random.hpp"
#include "fabric/profile.hpp"
#include "scenario/nic_settings.hpp"
#include "wire/cell.hpp"

namespace nodrop {
namespace {

constexpr int top_level = 7, voq_tier = 1, last_tier = 2 * top_level + 4;

std::uint8_t tier_of(const Fabric& fabric, PortId port) {
  const int from = std::min<int>(fabric.nodes[fabric.ports[port].node].level, top_level);
  const int to = std::min<int>(fabric.nodes[fabric.peer_node(port)].level, top_level);
  return from == 0 ? 0 : to > from ? voq_tier + from : to == from ? voq_tier + top_level + 1 : last_tier - 1 - from;
}

}  // namespace

Links::Links(const Fabric& fabric, NetworkView view) : buffered(fabric.node_count()), fabric_(fabric), view_(view) {
  speeds_.reserve(fabric.ports.size());
  for (const Port& port : fabric.ports) speeds_.push_back(port.speed);
  charges_.assign(fabric.node_count(), 1);
  for (NodeId node = fabric.host_count; node < fabric.node_count() && view == NetworkView::real; ++node) {
    const Bytes cell = fabric.settings(node).cell;
    charges_[node] = divide_up(full_frame().count, cell.count) * cell / (full_frame() + fabric.wire.gap);
  }
}

Bytes Links::full_frame() const { return fabric_.nic(fabric_.transports.first_host).rdma_mtu + fabric_.wire.header; }

LinkId Links::add(Link link, LinkId sibling) {
  const LinkId id = size();
  link.capacity = capacity_of(link);
  if (view_ == NetworkView::real && (link.kind == Link::Kind::queue || link.kind == Link::Kind::voq)) set_limits(link);
  if (view_ == NetworkView::real && link.kind == Link::Kind::intake &&
      !fabric_.profile(fabric_.nodes[link.node].first_port).lossless.has(link.priority))
    link.drops_from = fabric_.nic(link.node).receive_buffer / 1_B;
  if (view_ == NetworkView::real && (link.kind == Link::Kind::nic || link.kind == Link::Kind::queue))
    link.needs_credits = !fabric_.is_host(fabric_.peer_node(link.port)) &&
                         fabric_.profile(fabric_.ports[link.port].peer).flow_control == FlowControl::credit;
  link.sibling = sibling == no_id ? id : std::exchange(links_[sibling].sibling, id);
  links_.push_back(std::move(link));
  return id;
}

LinkId Links::of_port(PortId port, int priority) {
  if (by_port_[priority].empty()) by_port_[priority].assign(fabric_.ports.size(), no_id);
  LinkId& id = by_port_[priority][port];
  if (id != no_id) return id;
  LinkId sibling = no_id;
  for (int other = 0; other < priority_count; ++other) sibling = std::min(sibling, find(port, other));
  const NodeId node = fabric_.ports[port].node;
  return id = add({.kind = fabric_.is_host(node) ? Link::Kind::nic : Link::Kind::queue,
                   .tier = tier_of(fabric_, port),
                   .priority = static_cast<std::uint8_t>(priority),
                   .node = node,
                   .port = port},
                  sibling);
}

LinkId Links::of_trunk(const std::vector<Link::Member>& members, int priority, bool is_adaptive) {
  const PortId first = members.front().port;
  if (members.size() == 1) return of_port(first, priority);
  std::uint64_t key = purpose("trunk");
  for (const Link::Member& member : members) key = key_of(key, member.port);
  const auto alike = others_.lower_bound({key, 0});
  const LinkId sibling = alike != others_.end() && alike->first.first == key ? alike->second : no_id;
  const auto [found, is_new] = others_.try_emplace({key, priority});
  if (!is_new) return found->second;
  const NodeId node = fabric_.ports[first].node;
  Link link{.kind = fabric_.is_host(node) ? Link::Kind::nic : Link::Kind::queue,
            .tier = tier_of(fabric_, first),
            .priority = static_cast<std::uint8_t>(priority),
            .node = node,
            .node_share = 0,
            .width = static_cast<double>(members.size()),
            .is_adaptive = is_adaptive,
            .port = first,
            .members = members};
  trunks_[priority].resize(fabric_.ports.size(), no_id);
  for (const Link::Member& member : members) {
    link.node_share += fabric_.ports[member.port].node == node ? member.share : 0;
    trunks_[priority][member.port] = std::min(trunks_[priority][member.port], size());
  }
  return found->second = add(std::move(link), sibling);
}

const Link* Links::queue_at(PortId port, int priority) const {
  for (const LinkId id : {find(port, priority), trunks_[priority].empty() ? no_id : trunks_[priority][port]}) {
    if (id != no_id && links_[id].queued > 0) return &links_[id];
  }
  return nullptr;
}

LinkId Links::of_voq(PortId routed, LinkId egress, Time round_trip) {
  const NodeId node = fabric_.ports[routed].node;
  const std::uint8_t priority = links_[egress].priority;
  const auto [found, is_new] = others_.try_emplace({key_of(purpose("voq"), node, egress), priority});
  if (!is_new) return found->second;
  return found->second = add({.capacity = links_[egress].capacity,
                              .credit_ps = in_ps(round_trip),
                              .kind = Link::Kind::voq,
                              .tier = voq_tier,
                              .priority = priority,
                              .node = node,
                              .port = routed},
                             no_id);
}

LinkId Links::of_intake(HostId host, int priority) {
  const std::uint64_t key = key_of(purpose("intake"), host);
  const auto alike = others_.lower_bound({key, 0});
  const LinkId sibling = alike != others_.end() && alike->first.first == key ? alike->second : no_id;
  const auto [found, is_new] = others_.try_emplace({key, priority});
  if (!is_new) return found->second;
  return found->second = add({.kind = Link::Kind::intake,
                              .tier = last_tier,
                              .priority = static_cast<std::uint8_t>(priority),
                              .node = host},
                             sibling);
}

// There are no ports here, so their table serves for the hosts' two directions.
LinkId Links::of_host(HostId host, bool sends) {
  std::vector<LinkId>& ids = by_port_[sends ? 0 : 1];
  if (ids.empty()) ids.assign(fabric_.host_count, no_id);
  if (ids[host] == no_id) ids[host] = add({.kind = sends ? Link::Kind::nic : Link::Kind::intake, .node = host}, no_id);
  return ids[host];
}

void Links::set_limits(Link& link) const {
  const QueueProfile& queue = fabric_.profile(link.port).queues[link.priority];
  const auto filled_by = [&](Bytes limit) { return link.width * (limit / 1_B) / charge(link.node); };
  if (queue.ecn != EcnMode::off) {
    link.marks_from = filled_by(queue.ecn_min);
    link.marks_all_from = filled_by(queue.ecn_max);
    link.mark_probability = queue.ecn_probability;
    link.marks_on_enqueue = queue.settings->ecn.mark == MarkPoint::enqueue;
  }
  const double pool = fabric_.buffer(link.node).shared / 1_B / charge(link.node) / link.node_share;
  if (queue.egress_limit) link.drops_from = filled_by(*queue.egress_limit);
  if (queue.egress_alpha)
    link.drops_from = std::min(link.drops_from,
                               pool * *queue.egress_alpha / (1 + link.width * link.node_share * *queue.egress_alpha));
  const PortProfile& port = fabric_.profile(link.port);
  if (fabric_.transports.has_trimming() && !fabric_.transports.other_priorities.has(link.priority) &&
      port.settings->trim.enabled && !port.lossless.has(link.priority))
    std::swap(link.drops_from, link.trims_from);
}

double Links::pause_level(const Link& link) const {
  const PortId ingress = fabric_.ports[link.port].peer;
  const PortProfile& profile = fabric_.profile(ingress);
  if (profile.flow_control == FlowControl::off || !profile.lossless.has(link.priority)) return boundless;
  const NodeId node = fabric_.ports[ingress].node;
  if (fabric_.is_host(node)) return 0.75 * (fabric_.nic(node).receive_buffer / 1_B);  // it resumes at half
  const QueueProfile& queue = profile.queues[link.priority];
  if (profile.flow_control == FlowControl::credit) {
    // Credits go back an eighth at a time, and some are on the cable, as credits or as data.
    const double buffer = link.width * ((queue.reserve + queue.headroom) / 1_B) / charge(node);
    const Time loop = 2 * fabric_.ports[ingress].delay + fabric_.profile(link.port).reaction + profile.latency;
    return std::max(buffer * 15 / 16 - link.drain * in_ps(loop), buffer / 8);
  }
  double level = queue.pause_at ? *queue.pause_at / 1_B : boundless;
  const double free = std::max(fabric_.buffer(node).shared / 1_B - charge(node) * buffered[node], 0.0);
  level = std::min(
      level, queue.alpha ? queue.reserve / 1_B + *queue.alpha * free : charge(node) * link.held / link.width + free);
  return link.width * level / charge(node);
}

// A host's bus carries no headers.
double Links::on_wire(HostId host, Rate payload) const {
  const Bytes mtu = fabric_.nic(host).rdma_mtu;
  return per_ps(payload) * ((mtu + fabric_.wire.header + fabric_.wire.gap) / mtu);
}

// What is left of a scheduled fabric's link by the cells' headers, and by the credits of as much traffic the other way.
double Links::share_in_cells(PortId port) const {
  const NodeId node = fabric_.ports[port].node;
  if (fabric_.is_host(node) || fabric_.is_host(fabric_.peer_node(port))) return 1;
  const BalanceSettings& balance = fabric_.settings(node).balance;
  if (balance.mode != BalanceMode::cell) return 1;
  const Bytes frame = full_frame(), least = WireSettings::least_frame + fabric_.wire.gap;
  const std::int64_t whole = (frame.count - 1) / balance.cell_size.count;
  const Bytes cells = whole * std::max(balance.cell_size + cell_header, least) +
                      std::max(frame - whole * balance.cell_size + cell_header, least);
  return (frame + fabric_.wire.gap) / (cells + least.scaled(frame / balance.credit_size));
}

double Links::capacity_of(PortId port, int priority) const {
  const NodeId node = fabric_.ports[port].node;
  const auto storm = storms_.find(fabric_.peer_node(port));
  if (storm != storms_.end() && storm->second.has(priority) && fabric_.profile(port).lossless.has(priority)) return 0;
  const std::optional<Rate> bus = fabric_.is_host(node) ? fabric_.nic(node).pcie_speed : std::nullopt;
  return std::min(per_ps(speeds_[port]) * share_in_cells(port), bus ? on_wire(node, *bus) : boundless);
}

// UET's entropy values are hashed, so some cables between two tiers fill while others have room. MRC counts its paths
// out evenly.
double Links::usable_share(const Link& trunk) const {
  constexpr double under_hashing = 0.955;  // fitted to the packet engine
  const bool is_hashed = fabric_.transports.uses(Transport::uet) && trunk.kind == Link::Kind::queue &&
                         !fabric_.transports.other_priorities.has(trunk.priority) &&
                         !fabric_.is_host(fabric_.peer_node(trunk.port));
  return is_hashed ? under_hashing : 1;
}

double Links::capacity_of(const Link& link) const {
  constexpr double a_petabyte_in_a_microsecond = 1e9;
  if (view_ == NetworkView::instant) return a_petabyte_in_a_microsecond;
  if (link.kind == Link::Kind::voq) return link.capacity;  // only its credits limit it
  if (view_ == NetworkView::ideal || link.kind == Link::Kind::intake) {
    Rate cables;
    for (const PortId port : fabric_.ports_of(link.node))
      cables += fabric_.ports[port].peer != no_id ? speeds_[port] : Rate{};
    Rate bus = fabric_.nic(link.node).pcie_speed.value_or(2 * cables);
    if (view_ == NetworkView::ideal) return per_ps(std::max(std::min(cables, bus), limits::min_rate));
    if (const auto slow = host_rates_.find(link.node); slow != host_rates_.end())
      bus = std::min(bus, slow->second.value_or(bus));
    return on_wire(link.node, bus);
  }
  if (link.members.empty()) return capacity_of(link.port, link.priority);
  double sum = 0, first_full = boundless;
  for (const Link::Member& member : link.members) {
    sum += capacity_of(member.port, link.priority);
    first_full = std::min(first_full, capacity_of(member.port, link.priority) / member.share);
  }
  return link.is_adaptive ? sum * usable_share(link) : first_full;
}

std::vector<LinkId> Links::update_capacities() {
  std::vector<LinkId> slowed;
  for (LinkId id = 0; id < size(); ++id) {
    const double capacity = capacity_of(links_[id]);
    if (capacity < std::exchange(links_[id].capacity, capacity)) slowed.push_back(id);
  }
  return slowed;
}

}  // namespace nodrop
