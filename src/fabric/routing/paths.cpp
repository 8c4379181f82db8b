#include "fabric/routing/paths.hpp"

#include <algorithm>

#include "fabric/profile.hpp"
#include "fabric/routing/udp_ports.hpp"

namespace nodrop {

Paths::Paths(const Fabric& fabric) : fabric_(fabric) {
  hashes_.reserve(fabric.node_count());
  for (NodeId node = 0; node < fabric.node_count(); ++node) hashes_.emplace_back(fabric, node);
}

PortId Paths::first_port(const Routes& routes, const FlowHeader& flow) const {
  const Node& host = fabric_.nodes[flow.src];
  if (host.port_count == 1 && routes.is_live(host.first_port) && !fabric_.is_host(fabric_.peer_node(host.first_port))) {
    const auto group = routes.row(fabric_.peer_node(host.first_port))[routes.destinations()[flow.dst].class_id];
    return group == Routes::unreachable ? no_id : host.first_port;
  }
  const std::vector<PortIndex> hops = routes.next_hops(fabric_, flow.src, flow.dst);
  return hops.empty() ? no_id : host.first_port + hops[hashes_[flow.src].member(flow, hops.size())];
}

bool Paths::trace(const FlowHeader& flow, std::vector<PortId>& ports) const {
  const PortId port = first_port(fabric_.routes, flow);
  return port != no_id && trace_from(port, flow, ports);
}

bool Paths::trace_back(const FlowHeader& flow, std::vector<PortId>& ports) const {
  const FlowHeader reply{flow.dst, flow.src, flow.qp, reply_entropy(flow.entropy)};
  const PortId in = fabric_.ports[ports.back()].peer;
  ports.clear();
  return first_port(fabric_.routes, reply) != no_id &&
         trace_from(fabric_.routes.reply_port(fabric_, in, flow.src), reply, ports);
}

bool Paths::trace_from(PortId port, const FlowHeader& flow, std::vector<PortId>& ports) const {
  const Routes& routes = fabric_.routes;
  const Routes::Destination& destination = routes.destinations()[flow.dst];
  for (;;) {
    ports.push_back(port);
    const NodeId node = fabric_.peer_node(port);
    if (node == flow.dst) return true;
    port = fabric_.nodes[node].first_port;
    if (const Routes::GroupIndex index = routes.row(node)[destination.class_id]; index != Routes::attached) {
      const Routes::Group group = routes.groups(node)[index];
      port += routes.members()[group.first + hashes_[node].member(flow, group.size)];
    } else if (destination.last_port != Routes::several_ports) {
      port += destination.last_port;
    } else {
      const std::vector<PortIndex> hops = routes.next_hops(fabric_, node, flow.dst);
      port += hops[hashes_[node].member(flow, hops.size())];
    }
  }
}

// Follows the starts of the first, the last but one and the last frame from hop to hop; the others are evenly spaced.
double Paths::crossing_time(const std::vector<PortId>& ports, const FrameTrain& train) const {
  const auto gap = static_cast<double>(fabric_.wire.gap.count);
  const double first = train.first_bytes + gap, full = train.full_bytes + gap, last = train.last_bytes + gap;
  const auto middles = static_cast<double>(train.packets - 2);
  double first_start = 0, middle_start = middles * train.least_spacing_ps;
  double last_start = (middles + 1) * train.least_spacing_ps;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const Port& port = fabric_.ports[ports[i]];
    const double per_byte = 8e12 / static_cast<double>(port.speed.count);
    const double first_end = first_start + first * per_byte;
    middle_start = std::max(middle_start, first_end + (middles - 1) * full * per_byte);
    if (train.packets > 1) last_start = std::max(last_start, middles > 0 ? middle_start + full * per_byte : first_end);

    const PortProfile& receiver = fabric_.profile(port.peer);
    const bool cuts_through = receiver.settings && receiver.settings->forwarding == Forwarding::cut_through &&
                              fabric_.ports[ports[i + 1]].speed <= port.speed;
    const double awaited = cuts_through ? static_cast<double>(WireSettings::least_frame.count) + gap : 1e9;
    const auto flight = static_cast<double>((port.delay + receiver.latency).count);
    first_start += std::min(first, awaited) * per_byte + flight;
    middle_start += std::min(full, awaited) * per_byte + flight;
    last_start += std::min(last, awaited) * per_byte + flight;
  }
  return last_start;
}

Time Paths::idle_time(const FlowHeader& flow, const FrameTrain& train, std::vector<PortId>& scratch) const {
  scratch.clear();
  if (!trace(flow, scratch)) return {};
  double total = crossing_time(scratch, train);
  if (trace_back(flow, scratch))
    total += crossing_time(scratch, {1, train.ack_bytes, train.ack_bytes, train.ack_bytes});
  return {static_cast<std::int64_t>(std::min(total, static_cast<double>(never.count)))};
}

}  // namespace nodrop
