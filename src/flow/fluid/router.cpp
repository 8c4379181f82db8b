#include "flow/fluid/router.hpp"

#include <algorithm>
#include <cmath>

#include "fabric/profile.hpp"
#include "fabric/routing/udp_ports.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop {
namespace {

constexpr std::size_t longest_way = 64;  // a longer one is a loop

// The cables that a layer of a sprayed way competes for: going up, all that leave its switches for that tier, and going
// down, all that enter the next ones from it.
std::vector<Link::Member> cables_beside(const Fabric& fabric, const std::vector<bool>& live,
                                        const std::vector<Link::Member>& layer) {
  const int from = fabric.nodes[fabric.ports[layer.front().port].node].level;
  const int to = fabric.nodes[fabric.peer_node(layer.front().port)].level;
  std::vector<NodeId> nodes;
  nodes.reserve(layer.size());
  for (const Link::Member& member : layer)
    nodes.push_back(to > from ? fabric.ports[member.port].node : fabric.peer_node(member.port));
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  std::vector<Link::Member> all;
  for (const NodeId node : nodes) {
    for (const PortId port : fabric.ports_of(node)) {
      if (from == to || !live[port] || fabric.nodes[fabric.peer_node(port)].level != std::max(from, to)) continue;
      all.push_back({to > from ? port : fabric.ports[port].peer, 0});
    }
  }
  for (Link::Member& member : all) member.share = 1 / static_cast<double>(all.size());
  std::ranges::sort(all, {}, &Link::Member::port);
  return all;
}

}  // namespace

Router::Router(const Model& model, NetworkView view, std::uint64_t draw, Links& links)
    : model_(model),
      fabric_(model.fabric),
      view_(view),
      links_(links),
      dice_seed_(draw == 0 ? fabric_.seed : key_of(fabric_.seed, draw)) {
  if (view != NetworkView::real) return;
  routes_.assign(fabric_.node_count(), &fabric_.routes);
  live_ = live_ports(fabric_);
  for (NodeId node = 0; node < fabric_.node_count(); ++node) {
    hashes_.emplace_back(fabric_, node);
    is_plain_.push_back(fabric_.is_host(node) || GroupHash::is_plain(fabric_, node));
  }
  for (HostId host = 0; host < fabric_.host_count; ++host) {
    Rate cables;
    for (const PortId port : fabric_.ports_of(host)) cables += fabric_.ports[port].speed;
    has_intake_.push_back(fabric_.nic(host).pcie_speed.value_or(cables) < cables);
  }
  for (const FaultEvent& fault : model.faults) {
    if (fault.type != FaultEvent::Type::host_speed) continue;
    for (const NodeId host : fault.nodes) has_intake_[host] = true;
  }
}

void Router::forget_ways() {
  spreads_.clear();
  ++epoch_;
}

void Router::set_live(PortId port, bool live) {
  live_[port] = live;
  forget_ways();
}

void Router::set_routes(NodeId node, const Routes& routes) {
  if (view_ != NetworkView::real || (routes_[node] == &fabric_.routes && &routes == &fabric_.routes)) return;
  routes_[node] = &routes;
  group_hashes_.erase(node);
  forget_ways();
}

// Valid until the next call.
std::span<const PortIndex> Router::next_hops(NodeId node, HostId to) {
  const Routes& routes = *routes_[node];
  const Routes::Destination& destination = routes.destinations()[to];
  if (!fabric_.is_host(node)) {
    if (routes.row(node)[destination.class_id] != Routes::attached) return routes.hops(node, destination.class_id);
    if (destination.last_port != Routes::several_ports) return {&destination.last_port, 1};
  }
  members_ = routes.next_hops(fabric_, node, to);
  return members_;
}

bool Router::has_route(const FlowHeader& header) {
  return view_ != NetworkView::real || !next_hops(header.src, header.dst).empty();
}

PortId Router::hashed(NodeId node, const FlowHeader& header, std::span<const PortIndex> members) {
  const PortId first = fabric_.nodes[node].first_port;
  if (members.size() == 1) return first + members[0];
  if (is_plain_[node]) return first + members[hashes_[node].member(header, members.size())];
  return first + group_hashes_.try_emplace(node, fabric_, node).first->second.choose(*routes_[node], header, members);
}

// The way of the ACKs for data that arrives at the port `in`.
bool Router::trace_back(const FlowHeader& data, PortId in, std::vector<PortId>& ports) {
  const FlowHeader reply{data.dst, data.src, data.qp, reply_entropy(data.entropy)};
  ports.clear();
  for (NodeId node = reply.src; node != reply.dst; node = fabric_.peer_node(ports.back())) {
    const std::span<const PortIndex> members = next_hops(node, reply.dst);
    if (members.empty() || ports.size() == longest_way) return false;
    ports.push_back(ports.empty() ? routes_[node]->reply_port(fabric_, in, reply.dst) : hashed(node, reply, members));
    if (!live_[ports.back()]) return false;
  }
  return true;
}

bool Router::is_usable(const Request& request, const Way& way) {
  const FlowHeader& header = request.header;
  const auto leads_on = [&](const Hop& hop) {
    if (hop.link == no_id || !hop.is_counted) return true;
    const PortId port = links_[hop.link].port;
    return live_[port] &&
           std::ranges::count(next_hops(fabric_.ports[port].node, header.dst), fabric_.index_of(port)) > 0;
  };
  return std::ranges::all_of(way.hops, leads_on) && trace_back(header, way.back.front(), ports_);
}

// The first data toward a leaf sets the probes off, so it cannot use their answers.
bool Router::has_probed(NodeId node, const Request& request) {
  const std::uint64_t key = std::uint64_t{node} << 32 | fabric_.routes.destinations()[request.header.dst].class_id;
  if (const Time* since = probed_since_.find(key)) return *since < request.at;
  probed_since_[key] = request.at;
  return false;
}

double Router::load_toward(PortId port, const Request& request, bool looks_ahead) {
  const LinkId id = links_.find(port, request.priority);
  const double own = id == no_id ? 0 : links_[id].peak / per_ps(links_.speed(port));
  const NodeId next = fabric_.peer_node(port);
  if (!looks_ahead || fabric_.is_host(next)) return own;
  const Routes& routes = *routes_[next];
  const auto members = routes.hops(next, routes.destinations()[request.header.dst].class_id);
  double beyond = members.empty() ? 0 : boundless;
  for (const PortIndex member : members)
    beyond = std::min(beyond, load_toward(fabric_.nodes[next].first_port + member, request, false));
  return std::max(own, beyond) + own / 1024;
}

PortId Router::placed(NodeId node, const Request& request, std::span<const PortIndex> members, Way& way) {
  const BalanceSettings* balance = fabric_.is_host(node) ? nullptr : &fabric_.settings(node).balance;
  const BalanceMode mode = balance == nullptr || members.size() == 1 ? BalanceMode::ecmp : balance->mode;
  if (mode == BalanceMode::cluster && request.is_rdma) {
    way.keeps_for = std::min(way.keeps_for, request.is_learnt ? balance->ageing : Time{});
    if (request.is_learnt) return clustered(node, request.header, members);
    way.placed_after = std::min(way.placed_after, balance->learn);
  }
  if (mode != BalanceMode::flow && mode != BalanceMode::flowlet && mode != BalanceMode::path_aware)
    return hashed(node, request.header, members);
  way.keeps_for = std::min(way.keeps_for, mode == BalanceMode::flow ? balance->ageing : balance->flowlet_gap);
  const PortId first = fabric_.nodes[node].first_port;
  const bool looks_ahead = mode == BalanceMode::path_aware && has_probed(node, request);
  const Dice dice = dice_at(node, request.header);
  // A NIC's queue pairs come one after the other here, and in truth by turns with those of its neighbours. So in other
  // draws, a link may have one flow more or less.
  const Link& nic = links_[way.hops.front().link];
  const double unsure = dice_seed_ != fabric_.seed && nic.peak > 0 ? 2 * nic.capacity : 0;
  return first + std::ranges::min(members, {}, [&](PortIndex member) {
           constexpr double finest = 1e-9;
           const std::uint64_t roll = dice.for_link(member, request.at, balance->flowlet_gap);
           const double load = load_toward(first + member, request, looks_ahead) +
                               unsure * Random(roll).uniform() / per_ps(links_.speed(first + member));
           return std::pair(std::floor(load / finest + 0.5), roll);
         });
}

// A connection is placed once, however many flows stand for it.
PortId Router::clustered(NodeId node, const FlowHeader& header, std::span<const PortIndex> members) {
  const PortId first = fabric_.nodes[node].first_port;
  const std::uint64_t class_id = fabric_.routes.destinations()[header.dst].class_id;
  const auto with_class = [&](PortId port) { return (class_id + 1) << 32 | port; };
  const auto count = [&](PortId port, int change) {
    clustered_[with_class(port)] += change;
    clustered_[port] += change;
  };
  const auto cost = [&](PortId port) {
    const int peers = clustered_[with_class(port)];
    return std::pair(peers, clustered_[port]);
  };
  const std::uint64_t key = key_of(node, header.src, header.dst, header.entropy) >> 1;
  if (const PortId* known = placements_.find(key)) {
    if (std::ranges::count(members, *known - first) > 0) return *known;
    count(*known, -1);
  }
  PortId best = hashed(node, header, members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const PortId port = first + members[(node + class_id + i) % members.size()];
    if (cost(port) < cost(best)) best = port;
  }
  count(best, 1);
  return placements_[key] = best;
}

// Over live links, by some or by all of the routes that the switches have now.
bool Router::leads_to(NodeId node, HostId to, bool by_all, std::size_t depth) {
  constexpr std::size_t deepest = 8;
  if (node == to || depth == deepest) return node == to;
  const std::span<const PortIndex> hops = next_hops(node, to);
  const std::vector indexes(hops.begin(), hops.end());
  const auto leads_on = [&](PortIndex index) {
    const PortId port = fabric_.nodes[node].first_port + index;
    return live_[port] && leads_to(fabric_.peer_node(port), to, by_all, depth + 1);
  };
  return by_all ? !indexes.empty() && std::ranges::all_of(indexes, leads_on) : std::ranges::any_of(indexes, leads_on);
}

bool Router::sprays(NodeId node, const Request& request) const {
  if (fabric_.is_host(node)) return request.is_multipath && fabric_.nodes[node].port_count > 1;
  if (request.is_multipath) return true;
  const BalanceMode mode = fabric_.settings(node).balance.mode;
  return mode == BalanceMode::spray || mode == BalanceMode::cell ||
         (mode == BalanceMode::adaptive && request.is_rdma) ||
         fabric_.nic(request.header.src).entropy != Entropy::queue_pair;
}

void Router::add_layer(const Request& request, Spread& spread) {
  std::vector<Link::Member> layer;
  std::map<NodeId, double> reached;
  const NodeId from = spread.ends.begin()->first;
  const bool only_planes = request.transport == Transport::spectrum_x;  // within one, the switches choose
  const bool sender_chooses = request.is_multipath && (!only_planes || fabric_.is_host(from));
  for (const auto& [node, share] : spread.ends) {
    std::span<const PortIndex> members = next_hops(node, request.header.dst);
    std::vector<PortIndex> working;
    if (sender_chooses && epoch_ > 1) {  // its sender leaves dead paths long before routing does
      working.assign(members.begin(), members.end());
      std::erase_if(working, [&, first = fabric_.nodes[node].first_port](PortIndex index) {
        return !live_[first + index] || !leads_to(fabric_.peer_node(first + index), request.header.dst, only_planes);
      });
      std::size_t tried = std::max<std::size_t>(members.size(), 1);
      if (request.transport == Transport::mrc && fabric_.transports.source_routes && !fabric_.is_host(node))
        tried = std::max(tried,
                         fabric_.routes.hops(node, fabric_.routes.destinations()[request.header.dst].class_id).size());
      spread.dead_share += share * (1 - static_cast<double>(working.size()) / static_cast<double>(tried));
      members = working;
    }
    spread.is_open = spread.is_open && !members.empty();
    for (const PortIndex member : members) {
      const PortId port = fabric_.nodes[node].first_port + member;
      spread.is_open = spread.is_open && live_[port];
      reached[fabric_.peer_node(port)] +=
          layer.emplace_back(Link::Member{port, share / static_cast<double>(members.size())}).share;
    }
  }
  spread.is_open = spread.is_open && spread.sample.size() < longest_way;
  if (!spread.is_open) return;
  const BalanceMode mode = fabric_.is_host(from) ? BalanceMode::ecmp : fabric_.settings(from).balance.mode;
  const bool adapts = sender_chooses || ((mode == BalanceMode::adaptive || mode == BalanceMode::cell) &&
                                         layer.size() > spread.ends.size());
  if (!reached.contains(request.header.dst) && !fabric_.is_host(from)) {
    const std::vector<Link::Member> all = cables_beside(fabric_, live_, layer);
    if (all.size() > layer.size())
      spread.hops.push_back({.link = links_.of_trunk(all, request.priority, adapts), .is_counted = false});
  }
  spread.hops.push_back({.link = links_.of_trunk(layer, request.priority, adapts)});
  spread.sample.push_back(layer.front().port);
  reached.erase(request.header.dst);
  spread.ends = std::move(reached);
}

bool Router::spray(NodeId first, const Request& request, Way& way) {
  const HostId to = request.header.dst;
  const std::uint64_t key =
      key_of(first, routes_[first]->destinations()[to].class_id, fabric_.routes.destinations()[to].class_id,
             request.priority, request.is_multipath ? static_cast<int>(request.transport) : 0);
  const auto [known, is_new] = spreads_.try_emplace(key, Spread{.ends = {{first, 1.0}}});
  const auto is_last = [&](const auto& end) {
    return !fabric_.is_host(end.first) &&
           routes_[end.first]->row(end.first)[routes_[end.first]->destinations()[to].class_id] == Routes::attached;
  };
  while (is_new && known->second.is_open && std::ranges::none_of(known->second.ends, is_last))
    add_layer(request, known->second);
  Spread spread = known->second;
  while (spread.is_open && !spread.ends.empty()) add_layer(request, spread);
  if (spread.is_open && !fabric_.is_host(first) && fabric_.settings(first).balance.mode == BalanceMode::cell) {
    for (const PortId port : std::span(spread.sample).first(spread.sample.size() - 1))
      way.credit_time += 2 * (fabric_.ports[port].delay + fabric_.profile(fabric_.ports[port].peer).latency);
    way.hops.push_back(
        {.link = links_.of_voq(spread.sample.front(), spread.hops.back().link, way.credit_time), .is_counted = false});
    way.flight += way.credit_time;
    way.is_scheduled = true;
  }
  way.hops.insert(way.hops.end(), spread.hops.begin(), spread.hops.end());
  ports_.insert(ports_.end(), spread.sample.begin(), spread.sample.end());
  way.dead_share = spread.dead_share;
  way.is_sprayed = std::ranges::any_of(
      spread.hops, [&](const Hop& hop) { return hop.is_counted && !links_[hop.link].members.empty(); });
  return spread.is_open;
}

void Router::measure(Way& way) const {
  const double least = (WireSettings::least_frame + fabric_.wire.gap) / 1_B,
               ack = (fabric_.wire.ack + fabric_.wire.gap) / 1_B;
  double slowest = 0;
  for (const PortId id : ports_) {
    const PortProfile& receiver = fabric_.profile(fabric_.ports[id].peer);
    const double ps_per_byte = 1 / per_ps(links_.speed(id));
    const bool cuts_through = receiver.settings && receiver.settings->forwarding == Forwarding::cut_through;
    way.flight += fabric_.ports[id].delay + receiver.latency + time_of_ps(cuts_through ? least * ps_per_byte : 0);
    if (cuts_through) continue;
    way.forward_ps_per_byte += ps_per_byte;
    slowest = std::max(slowest, ps_per_byte);
  }
  const NodeId first = fabric_.peer_node(ports_.front());
  if (!fabric_.is_host(first) && fabric_.settings(first).cnp.fast)
    way.fast_cnp_interval = fabric_.settings(first).cnp.interval;
  way.forward_ps_per_byte -= slowest;  // the fluid spends that time itself
  for (const PortId id : way.back) {
    way.ack_time += fabric_.ports[id].delay + fabric_.profile(fabric_.ports[id].peer).latency +
                    time_of_ps(ack / per_ps(links_.speed(id)));
  }
  for (std::size_t i = 1; i < way.hops.size(); ++i) {
    const Link& link = links_[way.hops[i].link];
    if (link.kind == Link::Kind::queue)
      way.slowest = std::min(way.slowest, link.width * per_ps(fabric_.ports[link.port].speed));
    if (link.tier <= links_[way.hops[i - 1].link].tier && way.hops[i - 1].is_counted) way.is_tiered = false;
  }
}

void Router::find(const Request& request, Way& way) {
  const FlowHeader& header = request.header;
  way.hops.clear();
  way = {std::move(way.hops), std::move(way.back)};
  way.is_open = true;
  if (view_ != NetworkView::real) {
    way.hops = {{.link = links_.of_host(header.src, true)}, {.link = links_.of_host(header.dst, false)}, {}};
    return;
  }
  ports_.clear();
  for (NodeId node = header.src; node != header.dst && way.is_open;) {
    if (sprays(node, request)) {
      way.is_open = spray(node, request, way);
      break;
    }
    const std::span<const PortIndex> members = next_hops(node, header.dst);
    way.is_open = !members.empty() && ports_.size() < longest_way &&
                  live_[ports_.emplace_back(placed(node, request, members, way))];
    if (!way.is_open) break;
    way.hops.push_back({.link = links_.of_port(ports_.back(), request.priority)});
    node = fabric_.peer_node(ports_.back());
  }
  if (request.is_multipath) {
    way.back.assign(ports_.rbegin(), ports_.rend());
    for (PortId& port : way.back) port = fabric_.ports[port].peer;
  }
  way.is_open = way.is_open && model_.tenants.connects(header.src, header.dst) &&
                (request.is_multipath || trace_back(header, fabric_.ports[ports_.back()].peer, way.back));
  if (!way.is_open) {
    way.hops.clear();
    way.back.clear();
  } else if (has_intake_[header.dst]) {
    way.hops.push_back({.link = links_.of_intake(header.dst, request.priority), .is_counted = false});
  }
  if (way.is_open) measure(way);
  way.hops.emplace_back();
}

}  // namespace nodrop
