#include "fabric/describe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/quantity_text.hpp"
#include "core/table.hpp"
#include "core/text.hpp"
#include "fabric/profile.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop {
namespace {

Value gbps_value(Rate speed) {
  return speed.count % (1_Gbps).count == 0 ? Value(speed.count / (1_Gbps).count) : gbps(speed);
}

Bytes largest_headroom(const PortProfile& profile) {
  return std::ranges::max(profile.queues, {}, &QueueProfile::headroom).headroom;
}

// Marking is shown for the lossless priorities, and for any other that was singled out.
bool shows_marking(const PortProfile& profile, int priority) {
  const QueueProfile& queue = profile.queues[priority];
  return queue.ecn != EcnMode::off &&
         (profile.lossless.has(priority) || profile.lossless.empty() || queue.settings != profile.settings ||
          queue.settings->given.has("ecn.priorities"));
}

Value port_value(const Fabric& fabric, PortId id) {
  const Port& port = fabric.ports[id];
  const PortProfile& profile = fabric.profile(id);
  Value ecn = Value::table();
  for (int priority = 0; priority < priority_count; ++priority) {
    const QueueProfile& queue = profile.queues[priority];
    if (!shows_marking(profile, priority)) continue;
    ecn.append(std::to_string(priority), Value::table({{"min_bytes", queue.ecn_min.count},
                                                       {"max_bytes", queue.ecn_max.count},
                                                       {"probability", queue.ecn_probability}}));
  }
  return Value::table({{"name", fabric.port_name(id)},
                       {"peer", port.peer == no_id ? Value() : fabric.nodes[fabric.peer_node(id)].name},
                       {"speed_gbps", gbps_value(port.speed)},
                       {"lossless", encode(profile.lossless).value},
                       {"headroom_bytes", largest_headroom(profile).count},
                       {"ecn", ecn}});
}

// "leaf0", or "leaf0 .. leaf7 (8)".
std::string span_text(const std::vector<std::string>& names) {
  return names.size() <= 2 ? join(names, ", ")
                           : fmt::format("{} .. {} ({})", names.front(), names.back(), names.size());
}

// Collects names under equal descriptions, in order of first appearance.
template <class Key>
class Groups {
 public:
  void add(const Key& key, std::string name) {
    const auto [found, is_new] = index_.try_emplace(key, groups.size());
    if (is_new) groups.emplace_back(key, std::vector<std::string>{});
    groups[found->second].second.push_back(std::move(name));
  }
  std::vector<std::pair<Key, std::vector<std::string>>> groups;

 private:
  std::map<Key, std::size_t> index_;
};

std::vector<std::string> port_cells(const Fabric& fabric, PortId id) {
  const Port& port = fabric.ports[id];
  const PortProfile& profile = fabric.profile(id);
  int priority = priority_count - 1;
  while (priority > 0 && !profile.lossless.has(priority)) --priority;
  const QueueProfile& queue = profile.queues[priority];
  std::vector<std::string> pause;
  if (queue.pause_at) pause.push_back(rounded_text(*queue.pause_at));
  if (queue.alpha) pause.push_back(fmt::format("alpha {}", *queue.alpha));
  const std::string marking = fmt::format("{} to {}, {:g}%", rounded_text(queue.ecn_min), rounded_text(queue.ecn_max),
                                          100 * queue.ecn_probability);
  return {port.peer == no_id                     ? "nothing"
          : port.down                            ? "down"
          : fabric.is_host(fabric.peer_node(id)) ? "hosts"
                                                 : "switches",
          to_text(port.speed),
          rounded_text(port.delay),
          list_text(profile.lossless),
          join(pause, ", "),
          rounded_text(largest_headroom(profile)),
          queue.ecn == EcnMode::fixed     ? marking
          : queue.ecn == EcnMode::dynamic ? "dynamic"
                                          : "off"};
}

std::string switch_text(const Fabric& fabric, NodeId node) {
  Groups<std::vector<std::string>> ports;
  for (const PortId port : fabric.ports_of(node)) ports.add(port_cells(fabric, port), fabric.port_name(port));
  Table table{{"ports", "to", "speed", "delay", "lossless", "pause at", "headroom", "ECN"}};
  for (auto& [cells, names] : ports.groups) {
    cells.insert(cells.begin(), span_text(names));
    table.rows.push_back(cells);
  }
  const BufferPlan& buffer = fabric.buffer(node);
  return fmt::format("  buffer {} ({} shared, {} headroom, {} reserved), latency {}\n{}", rounded_text(buffer.total),
                     rounded_text(buffer.shared), rounded_text(buffer.headroom_pool), rounded_text(buffer.reserved),
                     rounded_text(fabric.settings(node).latency), table.text("  "));
}

}  // namespace

std::string one_line(const Fabric& fabric) {
  std::set<Rate> speeds;
  std::int64_t ends = 0;
  for (const Port& port : fabric.ports) {
    if (port.peer == no_id) continue;
    speeds.insert(port.speed);
    ++ends;
  }
  std::vector<std::string> texts;
  texts.reserve(speeds.size());
  for (const Rate speed : speeds) texts.push_back(to_text(speed));
  return fmt::format("{}: {}, {}, {}{}{}", fabric.description, counted(fabric.host_count, "host"),
                     counted(fabric.switch_count(), "switch", "switches"), counted(ends / 2, "link"),
                     texts.empty() ? "" : " at ", abridged(texts, 4));
}

Value to_value(const Fabric& fabric) {
  Value hosts = Value::list(), links = Value::list(), switches = Value::list();
  for (HostId host = 0; host < fabric.host_count; ++host) {
    hosts.push(Value::table({{"name", fabric.nodes[host].name}, {"address", address_text(fabric.addresses[host])}}));
  }
  for (PortId id = 0; id < fabric.ports.size(); ++id) {
    const Port& port = fabric.ports[id];
    if (port.peer == no_id || port.peer < id) continue;
    links.push(
        Value::table({{"ends", Value::list({fabric.nodes[port.node].name, fabric.nodes[fabric.peer_node(id)].name})},
                      {"ports", Value::list({fabric.port_name(id), fabric.port_name(port.peer)})},
                      {"speed_gbps", gbps_value(port.speed)},
                      {"delay_us", microseconds(port.delay)},
                      {"down", port.down}}));
  }
  for (const NodeId node : fabric.switches()) {
    Value& entry = switches.push(Value::table({{"name", fabric.nodes[node].name},
                                               {"level", fabric.nodes[node].level},
                                               {"buffer_bytes", fabric.buffer(node).total.count},
                                               {"shared_bytes", fabric.buffer(node).shared.count}}));
    Value& ports = entry.append("ports", Value::list());
    for (const PortId port : fabric.ports_of(node)) ports.push(port_value(fabric, port));
  }
  Value result;
  result.append("hosts", std::move(hosts));
  result.append("links", std::move(links));
  result.append("switches", std::move(switches));
  result.append("findings", to_value(fabric.findings));
  return result;
}

std::string to_text(const Fabric& fabric) {
  Groups<std::string> nodes;
  for (HostId host = 0; host < fabric.host_count; ++host) {
    const NicSettings& nic = fabric.nic(host);
    nodes.add(
        fmt::format("  {}, payload {}, congestion control {}, {}, latency {}\n",
                    counted(fabric.nodes[host].port_count, "port"), to_text(nic.rdma_mtu), printable(nic.cc),
                    nic.recovery == Recovery::selective ? "selective repeat" : "go-back-N", rounded_text(nic.latency)),
        fabric.nodes[host].name);
  }
  for (const NodeId node : fabric.switches()) nodes.add(switch_text(fabric, node), fabric.nodes[node].name);
  std::string text = one_line(fabric) + '\n';
  for (const auto& [description, names] : nodes.groups)
    text += fmt::format("\n{}\n{}", printable(span_text(names)), description);
  return text;
}

}  // namespace nodrop
