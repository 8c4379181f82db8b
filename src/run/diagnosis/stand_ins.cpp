#include "run/diagnosis/stand_ins.hpp"

#include <algorithm>

#include "core/quantity_text.hpp"

namespace nodrop {
namespace {

// Senders that fill the port's switch, toward its busiest host unless the port itself leads to one.
Value incast_at(const Observed& seen, PortId port, bool leaves_by_it) {
  constexpr std::uint32_t most_senders = 16;
  const Fabric& fabric = *seen.fabric;
  const auto rank = [&](PortId last) {
    return std::tuple((last == port) == leaves_by_it, fabric.ports[last].node == fabric.ports[port].node,
                      seen.bytes(last));
  };
  PortId last = no_id;
  for (PortId own = 0; own < fabric.ports.size() && seen.is_nic(own); ++own) {
    if (fabric.ports[own].is_live() && (last == no_id || rank(seen.peer(own)) > rank(last))) last = seen.peer(own);
  }
  if (last == no_id) return {};
  const HostId receiver = fabric.peer_node(last);
  Value senders = Value::list();
  const std::uint32_t stride = (fabric.gpu_count() + most_senders - 1) / most_senders;
  for (HostId host = 0; host < fabric.gpu_count(); ++host) {
    const bool is_chosen = host % stride == 0 || host == fabric.peer_node(port);
    if (is_chosen && host != receiver && fabric.island_of(host) == fabric.island_of(receiver))
      senders.push(fabric.nodes[host].name);
  }
  if (senders.items().empty()) return {};
  return Value::list(
      {Value::table({{"kind", "incast"}, {"from", senders}, {"to", fabric.nodes[receiver].name}, {"size", "8MB"}})});
}

}  // namespace

Value link_ends(const Fabric& fabric, PortId port) {
  const auto end = [&](PortId own) {
    const Node& node = fabric.nodes[fabric.ports[own].node];
    return node.port_count == 1 ? node.name : fabric.port_label(own);
  };
  return Value::list({end(port), end(fabric.ports[port].peer)});
}

Value port_override(const Fabric& fabric, PortId port, std::string_view key, Value value) {
  const NodeId node = fabric.ports[port].node;
  Value entry = Value::table({{"nodes", fabric.nodes[node].name}});
  if (!fabric.is_host(node)) entry.set("ports", fabric.port_name(port));
  entry.set_path(key, std::move(value));
  return entry;
}

Value flow_entry(const Fabric& fabric, HostId from, HostId to, Bytes size) {
  return Value::table(
      {{"kind", "flow"}, {"from", fabric.nodes[from].name}, {"to", fabric.nodes[to].name}, {"size", to_text(size)}});
}

Value flows_from(const Fabric& fabric, const std::vector<HostId>& senders, std::vector<HostId> apart, Bytes size) {
  Value flows;
  for (const HostId from : senders) {
    for (HostId to = 0; to < fabric.gpu_count(); ++to) {
      if (std::ranges::count(apart, to) > 0 || fabric.island_of(to) != fabric.island_of(from)) continue;
      flows.push(flow_entry(fabric, from, to, size));
      apart.push_back(to);
      break;
    }
  }
  return flows;
}

Value flow_from_beside(const Fabric& fabric, PortId port) {
  for (const PortId other : fabric.ports_of(fabric.ports[port].node)) {
    if (!fabric.ports[other].is_live() || !fabric.is_host(fabric.peer_node(other))) continue;
    const HostId from = fabric.peer_node(other), to = fabric.peer_node(port);
    if (from == to || (!fabric.islands.empty() && fabric.server_of(from) == fabric.server_of(to))) continue;
    return Value::list({flow_entry(fabric, from, to)});
  }
  return {};
}

Value incast_out_of(const Observed& seen, PortId port) { return incast_at(seen, port, true); }

Value incast_into(const Observed& seen, PortId port) { return incast_at(seen, port, false); }

}  // namespace nodrop
