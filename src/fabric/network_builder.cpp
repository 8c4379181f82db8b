#include "fabric/network_builder.hpp"

#include <fmt/core.h>

#include "core/limits.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"

namespace nodrop {

NetworkBuilder::NetworkBuilder(const Value& table, LinkSpec link, const ClosOptions& options, Network& network)
    : table_(table), link_(link), options_(options), network_(network) {}

void NetworkBuilder::refuse_clos_options() const {
  ClosOptions options;
  Parameters parameters;
  options.declare(parameters);
  for (const Parameter& parameter : parameters.all()) {
    const std::string_view key = split(parameter.key, '.').front();
    if (table_[key].is_null()) continue;
    throw InputError(table_[key].place,
                     fmt::format("topology.{} does not apply to kind = {}", key, in_quotes(table_["kind"].text())),
                     "remove it, or use leaf-spine, fat-tree, clos or rail");
  }
}

void NetworkBuilder::refuse_idle_keys(std::initializer_list<const char*> keys, const std::string& why,
                                      const std::string& fix) const {
  for (const char* key : keys) {
    if (table_[key].is_null()) continue;
    throw InputError(table_[key].place, fmt::format("topology.{} does nothing {}", key, why), fix);
  }
}

void NetworkBuilder::refuse_partial_servers(std::int64_t gpus) const {
  if (gpus % network_.gpus_per_server == 0) return;
  throw InputError(table_["gpus_per_server"].place,
                   fmt::format("{} hosts do not fill servers of {}", gpus, network_.gpus_per_server),
                   "make the number of hosts a multiple of gpus_per_server");
}

void NetworkBuilder::reserve(double hosts, double switches, double links) {
  const auto check = [&](double count, std::int64_t limit, const char* what) {
    if (count <= static_cast<double>(limit)) return;
    const Value* largest = &table_;  // most likely the mistake
    for (const Value::Member& member : table_.members()) {
      if (member.value.number() > largest->number()) largest = &member.value;
    }
    throw InputError(largest->place,
                     fmt::format("the topology has {:.0f} {}; the limit is {}", count, what, with_commas(limit)),
                     "make it smaller");
  };
  check(hosts, limits::hosts, "hosts");
  check(switches, limits::switches, "switches");
  check(links, limits::links, "links");
  require_memory((hosts + switches) * 2 * sizeof(Node) + 2 * links * sizeof(Port), "the topology", "make it smaller");
  network_.nodes.reserve(static_cast<std::size_t>(hosts + switches));
  network_.ports.reserve(static_cast<std::size_t>(2 * links));
}

NodeId NetworkBuilder::add_switch(std::string name, const Place& place) {
  if (name.empty()) throw InputError(place, "a node's name is empty");
  const NodeId node = network_.node_count();
  if (!network_.ids.emplace(name, node).second) {
    throw InputError(place, "two nodes are named " + in_quotes(name), "rename one");
  }
  network_.nodes.push_back({std::move(name)});
  return node;
}

NodeId NetworkBuilder::add_host(std::string name, const Place& place) {
  ++network_.host_count;
  return add_switch(std::move(name), place);
}

NodeId NetworkBuilder::add_hosts(std::int64_t count) {
  const NodeId first = network_.node_count();
  for (std::int64_t i = 0; i < count; ++i) add_host(fmt::format("host{}", first + i), table_.place);
  return first;
}

NodeId NetworkBuilder::add_switches(const std::string& prefix, std::int64_t count) {
  const NodeId first = network_.node_count();
  for (std::int64_t i = 0; i < count; ++i) add_switch(prefix + std::to_string(i), table_.place);
  return first;
}

PortId NetworkBuilder::add_port(NodeId node, const LinkSpec& link, const std::string& name) {
  if (++network_.nodes[node].port_count > limits::ports_per_node) {
    throw InputError(table_.place,
                     fmt::format("{} has more ports than the limit of {}", in_quotes(network_.nodes[node].name),
                                 with_commas(limits::ports_per_node)),
                     "add a tier of switches");
  }
  network_.ports.push_back({.node = node, .speed = link.speed, .delay = link.delay});
  if (!name.empty()) {
    network_.ports.back().name = network_.port_names.size();
    network_.port_names.push_back(name);
  }
  return network_.ports.size() - 1;
}

void NetworkBuilder::connect(NodeId a, NodeId b, const LinkSpec& link, const std::string& port_a,
                             const std::string& port_b) {
  const PortId near = add_port(a, link, port_a), far = add_port(b, link, port_b);
  network_.ports[near].peer = far;
  network_.ports[far].peer = near;
}

void NetworkBuilder::add_spare_port(NodeId node, const std::string& name, Rate speed) {
  add_port(node, {speed, link_.delay}, name);
}

// Ports were added link by link; this groups them by node.
void NetworkBuilder::finish() {
  std::vector<PortId> next;
  PortId total = 0;
  for (Node& node : network_.nodes) {
    next.push_back(node.first_port = total);
    total += node.port_count;
  }
  std::vector<PortId> moved_to;
  moved_to.reserve(total);
  for (const Port& port : network_.ports) moved_to.push_back(next[port.node]++);
  std::vector<Port> grouped(total);
  for (PortId old = 0; old < total; ++old) {
    Port& port = grouped[moved_to[old]] = network_.ports[old];
    if (port.peer != no_id) port.peer = moved_to[port.peer];
  }
  network_.ports = std::move(grouped);
}

}  // namespace nodrop
