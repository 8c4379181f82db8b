#include "fabric/routing/routes.hpp"

#include <algorithm>
#include <map>

#include "core/sorted_set.hpp"
#include "fabric/routing/route_limit.hpp"

namespace nodrop {

// Fills a Routes. Switches are numbered from 0 here.
class RouteFinder {
 public:
  RouteFinder(const Network& network, RoutingMode mode, Routes& routes)
      : network_(network),
        up_down_(mode == RoutingMode::up_down),
        routes_(routes),
        edges_(network.switch_count()),
        known_groups_(network.switch_count()) {
    for (const NodeId node : network.switches()) {
      for (const PortId port : network.ports_of(node)) {
        const NodeId peer = network.peer_node(port);
        if (!routes.live_[port] || network.is_host(peer)) continue;
        const int rise = network.nodes[peer].level - network.nodes[node].level;
        edges_[node - network.host_count].push_back({peer - network.host_count, network.index_of(port), rise});
      }
    }
  }

  void find() {
    std::vector<Switches> classes = classify_hosts();
    routes_.class_count_ = classes.size();
    if (network_.routes_to_switches) classify_switches(classes);
    refuse_large_routes(static_cast<double>(edges_.size()), static_cast<double>(classes.size()), network_.place);
    routes_.row_size_ = classes.size();
    routes_.table_.resize(classes.size() * edges_.size());
    routes_.groups_.assign(edges_.size(), std::vector<Routes::Group>(2));

    // Leaves with the same neighbours look the same from everywhere else, so one search serves them all.
    std::map<std::pair<Switches, int>, std::vector<std::uint32_t>> twins;
    for (std::uint32_t id = 0; id < classes.size(); ++id) {
      if (classes[id].size() == 1) {
        twins[{neighbours(classes[id][0]), network_.nodes[network_.host_count + classes[id][0]].level}].push_back(id);
      } else {
        search(classes[id]);
        for (std::uint32_t s = 0; s < edges_.size(); ++s) entry(s, id) = group_at(s);
      }
    }
    for (const auto& [key, ids] : twins) fill_twins(classes, ids, key.first);
    for (std::uint32_t id = 0; id < routes_.class_count_; ++id) {
      if (!classes[id].empty()) apply_static_routes(id);
    }
  }

 private:
  using Switches = std::vector<std::uint32_t>;
  using RouteNumbers = std::vector<std::uint32_t>;  // into Network::static_routes
  struct Edge {
    std::uint32_t to;
    PortIndex port;
    int rise;
  };
  struct Reach {
    int distance = far;
    bool descends = false;  // up-down routing: the rest of the way never rises
  };
  static constexpr int far = 1 << 30;

  Switches neighbours(std::uint32_t s) const {
    Switches result;
    for (const Edge& edge : edges_[s]) result.push_back(edge.to);
    return sorted_set(result);
  }

  Routes::GroupIndex& entry(std::uint32_t s, std::uint32_t id) {
    return routes_.table_[std::size_t{s} * routes_.row_size_ + id];
  }

  std::vector<Switches> classify_hosts() {
    std::vector<RouteNumbers> named_by(network_.host_count);
    for (std::uint32_t number = 0; number < network_.static_routes.size(); ++number) {
      for (const HostId host : network_.static_routes[number].hosts) named_by[host].push_back(number);
    }
    std::vector<Switches> classes;
    for (HostId host = 0; host < network_.host_count; ++host) {
      Switches switches;
      PortIndex last_port = Routes::several_ports;
      for (const PortId port : network_.ports_of(host)) {
        if (!routes_.live_[port] || network_.is_host(network_.peer_node(port))) continue;
        last_port = switches.empty() ? network_.index_of(network_.ports[port].peer) : Routes::several_ports;
        switches.push_back(network_.peer_node(port) - network_.host_count);
      }
      const auto [found, is_new] = class_ids_.try_emplace({sorted_set(switches), named_by[host]}, classes.size());
      if (is_new) {
        classes.push_back(found->first.first);
        static_routes_.push_back(named_by[host]);
      }
      routes_.destinations_.push_back({found->second, last_port});
    }
    return classes;
  }

  void classify_switches(std::vector<Switches>& classes) {
    for (std::uint32_t s = 0; s < edges_.size(); ++s) {
      const auto [found, is_new] = class_ids_.try_emplace({Switches{s}, RouteNumbers{}}, classes.size());
      if (is_new) classes.push_back({s});
      routes_.switch_classes_.push_back(found->second);
    }
  }

  // At each switch the live ports of the lowest metric win. A host that hangs on the switch is always served directly.
  void apply_static_routes(std::uint32_t id) {
    std::map<NodeId, std::map<int, std::vector<PortIndex>>> offers;  // by switch and metric
    for (const std::uint32_t number : static_routes_[id]) {
      const StaticRoute& route = network_.static_routes[number];
      for (const PortId port : route.ports) {
        if (routes_.live_[port]) offers[network_.ports[port].node][route.metric].push_back(network_.index_of(port));
      }
    }
    for (auto& [node, by_metric] : offers) {
      const std::uint32_t s = node - network_.host_count;
      if (entry(s, id) == Routes::attached) continue;
      for (const PortIndex port : routes_.hops(node, id)) by_metric[StaticRoute::computed_metric].push_back(port);
      ports_ = sorted_set(by_metric.begin()->second);
      entry(s, id) = group_of_ports(s);
    }
  }

  // Distances to the nearest target. Up-down routing first finds who can descend, then who can climb to those.
  void search(const Switches& targets) {
    reach_.assign(edges_.size(), {});
    Switches order = targets;
    for (const std::uint32_t target : targets) reach_[target] = {0, true};
    for (std::size_t i = 0; i < order.size(); ++i) {
      for (const Edge& edge : edges_[order[i]]) {
        if (reach_[edge.to].distance != far || (up_down_ && edge.rise < 0)) continue;
        if (up_down_ && edge.rise == 0 && !may_step_aside(edge.to, order[i])) continue;
        reach_[edge.to] = {reach_[order[i]].distance + 1, true};
        order.push_back(edge.to);
      }
    }
    for (std::size_t i = 0; up_down_ && i < order.size(); ++i) {
      for (const Edge& edge : edges_[order[i]]) {
        const int distance = reach_[order[i]].distance + 1;
        if (edge.rise >= 0 || reach_[edge.to].descends || reach_[edge.to].distance <= distance) continue;
        reach_[edge.to].distance = distance;
        order.push_back(edge.to);
      }
    }
  }

  // Up-down routing crosses a level only at the top, or over a peer link to the host's own switch.
  bool may_step_aside(std::uint32_t from, std::uint32_t to) const {
    return reach_[to].distance == 0 ||
           std::ranges::none_of(edges_[from], [](const Edge& edge) { return edge.rise > 0; });
  }

  bool descends_by(std::uint32_t s, const Edge& edge) const {
    return reach_[edge.to].descends && (edge.rise < 0 || (edge.rise == 0 && may_step_aside(s, edge.to)));
  }

  Routes::GroupIndex group_at(std::uint32_t s) {
    const Reach& here = reach_[s];
    if (here.distance == 0) return Routes::attached;
    ports_.clear();
    for (const Edge& edge : edges_[s]) {
      if (reach_[edge.to].distance != here.distance - 1) continue;
      if (!up_down_ || (here.descends ? descends_by(s, edge) : edge.rise > 0)) ports_.push_back(edge.port);
    }
    return ports_.empty() ? Routes::unreachable : group_of_ports(s);
  }

  Routes::GroupIndex group_of_ports(std::uint32_t s) {
    std::vector<Routes::Group>& groups = routes_.groups_[s];
    const auto [found, is_new] = known_groups_[s].try_emplace(ports_, groups.size());
    if (!is_new) return found->second;
    if (groups.size() > UINT16_MAX)
      throw InputError(network_.place, "a switch has more than 65,535 different sets of next hops");
    groups.push_back({static_cast<std::uint32_t>(routes_.members_.size()), static_cast<std::uint32_t>(ports_.size())});
    routes_.members_.insert(routes_.members_.end(), ports_.begin(), ports_.end());
    return found->second;
  }

  // From the first twin's routes, the others' differ only at the two twins and their neighbours.
  void fill_twins(const std::vector<Switches>& classes, const std::vector<std::uint32_t>& ids, const Switches& around) {
    const std::uint32_t first = classes[ids[0]][0];
    search({first});
    for (std::uint32_t s = 0; s < edges_.size(); ++s) {
      const Routes::GroupIndex group = group_at(s);
      for (const std::uint32_t id : ids) entry(s, id) = group;
    }
    for (const std::uint32_t id : ids) {
      const std::uint32_t twin = classes[id][0];
      std::swap(reach_[first], reach_[twin]);
      for (const std::uint32_t s : around) entry(s, id) = group_at(s);
      for (const std::uint32_t s : {first, twin}) entry(s, id) = group_at(s);
      std::swap(reach_[first], reach_[twin]);
    }
  }

  const Network& network_;
  bool up_down_;
  Routes& routes_;
  std::vector<std::vector<Edge>> edges_;
  std::vector<std::map<std::vector<PortIndex>, Routes::GroupIndex>> known_groups_;
  std::map<std::pair<Switches, RouteNumbers>, std::uint32_t> class_ids_;
  std::vector<RouteNumbers> static_routes_;  // by class
  std::vector<Reach> reach_;
  std::vector<PortIndex> ports_;
};

Routes::Routes(const Network& network, RoutingMode mode, const std::vector<bool>& live)
    : first_switch_(network.host_count), live_(live) {
  RouteFinder(network, mode, *this).find();
}

int Routes::distance(const Network& network, NodeId node, HostId destination) const {
  for (int links = 1;; ++links) {
    const GroupIndex group = row(node)[destinations_[destination].class_id];
    if (group == unreachable) return -1;
    if (group == attached) return links;
    node = network.peer_node(network.nodes[node].first_port + members_[groups(node)[group].first]);
  }
}

std::vector<PortIndex> Routes::next_hops(const Network& network, NodeId node, HostId destination) const {
  const GroupIndex index = network.is_host(node) ? attached : row(node)[destinations_[destination].class_id];
  std::vector<PortIndex> ports;
  if (index != attached) {
    const Group group = groups(node)[index];
    return {members_.begin() + group.first, members_.begin() + group.first + group.size};
  }
  for (const PortId port : network.ports_of(destination)) {
    if (live_[port] && network.peer_node(port) == node) ports.push_back(network.index_of(network.ports[port].peer));
  }
  if (!ports.empty() || !network.is_host(node)) return ports;

  // A host uses every link from which the destination can be reached, as a bond does.
  for (const PortId port : network.ports_of(node)) {
    const NodeId peer = network.peer_node(port);
    if (live_[port] && !network.is_host(peer) && row(peer)[destinations_[destination].class_id] != unreachable) {
      ports.push_back(network.index_of(port));
    }
  }
  return ports;
}

// Under up-down routing a switch can be reached by a host that it has no route to.
PortId Routes::reply_port(const Network& network, PortId in, HostId to) const {
  const Node& host = network.nodes[network.ports[in].node];
  for (PortIndex step = 0; step < host.port_count; ++step) {
    const PortId port = host.first_port + (in - host.first_port + step) % host.port_count;
    if (!live_[port]) continue;
    const NodeId peer = network.peer_node(port);
    if (network.is_host(peer) ? peer == to : row(peer)[destinations_[to].class_id] != unreachable) return port;
  }
  return in;
}

std::vector<bool> live_ports(const Network& network) {
  std::vector<bool> live;
  live.reserve(network.ports.size());
  for (const Port& port : network.ports) live.push_back(port.is_live());
  return live;
}

}  // namespace nodrop
