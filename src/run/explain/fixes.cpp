#include "run/explain/fixes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/profile.hpp"
#include "model/model.hpp"
#include "run/explain/congestion.hpp"
#include "run/explain/hash_collisions.hpp"
#include "scenario/nic_settings.hpp"
#include "scenario/routing_settings.hpp"

namespace nodrop {
namespace {

constexpr std::size_t most_faults = 4;  // that one line mends

std::string key_of_entry(const char* list, const Value& entry, std::size_t number) {
  const std::string name = entry["name"].is_null() ? "" : entry["name"].text();
  const bool is_plain =
      !name.empty() &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == std::string::npos;
  return fmt::format("{}.{}.", list, is_plain ? name : std::to_string(number));
}

// The queue that carries the scenario's first traffic, or null at a host.
const QueueProfile* data_queue(const Model& model, PortId port) {
  const PortProfile& profile = model.fabric.profile(port);
  if (!profile.settings || model.workload.empty()) return nullptr;
  const Value& priority = model.scenario.traffic.items().front()["priority"];
  return &profile.queues[priority.is_integer() ? priority.integer() : 3];
}

std::string whole_kilobytes(Bytes size) { return fmt::format("{}KB", std::max<std::int64_t>(size.count / 1000, 1)); }

std::string tenth_of(const Value& given, Time usual) {
  return to_text(std::max(parse_time(given.text()).value_or(usual) / 10, 1_us));
}

// The node of one end of a custom topology's link: "node", "node:port" or a host's number.
NodeId node_of_end(const Network& network, const Value& end) {
  const std::string text = end.text();
  auto node = network.ids.find(text);
  if (node == network.ids.end() && end.is_integer()) return static_cast<NodeId>(end.integer());
  if (node == network.ids.end()) node = network.ids.find(text.substr(0, text.find(':')));
  return node == network.ids.end() ? no_id : node->second;
}

bool is_custom(const Model& model) { return plain_word(model.scenario.topology["kind"].text()) == "custom"; }

bool is_in_front_end(const Fabric& fabric, PortId link) {
  const NodeId near = fabric.ports[link].node, node = fabric.is_host(near) ? fabric.peer_node(link) : near;
  return fabric.front_end_hosts > 0 && fabric.nodes[node].name.starts_with("front-");
}

}  // namespace

Fixes& Fixes::set(const std::vector<std::string>& assignments, std::string_view purpose) {
  std::string line;
  const std::vector<Value>& overrides = model_.scenario.overrides.items();
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const auto given_in = [&](const Value& table) -> const Value& {
      return table.at_path(std::string_view(assignment).substr(0, equals));
    };
    const auto differs = [&](const Value& given) { return given.text() != assignment.substr(equals + 1); };
    if (const Value& given = given_in(model_.scenario.document); given.is_null() || differs(given))
      line += fmt::format("--set {} ", assignment);
    for (std::size_t i = 0; i < overrides.size(); ++i) {
      if (const Value& given = given_in(overrides[i]); !given.is_null() && differs(given))
        line += fmt::format("--set override.{}.{} ", i, assignment);
    }
  }
  return line.empty() ? *this : say(fmt::format("{} # {}", line, purpose));
}

Fixes& Fixes::say(std::string words) {
  lines_.push_back(std::move(words));
  return *this;
}

std::string Fixes::traffic_key(std::uint32_t entry) const {
  return key_of_entry("traffic", model_.scenario.traffic.items()[entry], entry);
}

std::string Fixes::text() const { return join(lines_, "\n"); }

Fixes& Fixes::spread_flows(PortId link, std::uint32_t entry) {
  const PortProfile& profile = model_.fabric.profile(link);
  const bool is_spread =
      profile.settings && (profile.settings->balance.reorders() || profile.settings->balance.mode == BalanceMode::cell);
  if (is_spread || !model_.fabric.transports.uses(Transport::roce)) return faster_uplinks(link, 2);
  set({"switch.balance.mode=spray", "nic.recovery=selective"}, "spread each flow over all paths");
  if (entry == no_id && model_.workload.size() == 1) entry = 0;
  if (entry != no_id && model_.workload[entry]->channel.transport != Transport::tcp &&
      !splits_messages(model_.scenario.traffic.items()[entry]))
    set({traffic_key(entry) + "qps=8"}, "or hash it onto eight paths");
  return *this;
}

Fixes& Fixes::faster_host_links(PortId last_link) {
  const Rate speed = model_.fabric.ports[last_link].speed;
  const Value& given = model_.scenario.topology["speed"];
  constexpr std::string_view purpose = "faster links; or use more receivers";
  if (is_in_front_end(model_.fabric, last_link))
    return set({"topology.front_end.speed=" + to_text(2 * speed)}, purpose);
  if (is_custom(model_) && parse_rate(given.is_null() ? "100G" : given.text()) != speed)
    return faster_cables({last_link}, 2, purpose);
  std::vector<std::string> assignments = {"topology.speed=" + to_text(2 * speed)};
  if (const std::optional<Rate> up = parse_rate(model_.scenario.topology["uplink_speed"].text()))
    assignments.push_back("topology.uplink_speed=" + to_text(2 * *up));
  return set(assignments, purpose);
}

// In a custom topology: every entry of `links` that joins the same two nodes as one of these.
Fixes& Fixes::faster_cables(const std::vector<PortId>& links, double factor, std::string_view purpose) {
  const Fabric& fabric = model_.fabric;
  std::set<std::pair<NodeId, NodeId>> joined;
  Rate fastest;
  for (const PortId link : links) {
    joined.emplace(fabric.ports[link].node, fabric.peer_node(link));
    joined.emplace(fabric.peer_node(link), fabric.ports[link].node);
    fastest = std::max(fastest, fabric.ports[link].speed);
  }
  std::vector<std::string> assignments;
  const std::vector<Value>& entries = model_.scenario.topology["links"].items();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::vector<Value>& ends = (entries[i].is_table() ? entries[i]["ends"] : entries[i]).items();
    if (joined.contains({node_of_end(fabric, ends.front()), node_of_end(fabric, ends.back())}))
      assignments.push_back(fmt::format("topology.links.{}.speed={}", i, to_text(fastest.scaled(factor))));
  }
  return set(assignments, purpose);
}

Fixes& Fixes::faster_uplinks(PortId link, double factor) {
  const Fabric& fabric = model_.fabric;
  const NodeId near = fabric.ports[link].node, far = fabric.peer_node(link);
  const std::string kind = plain_word(model_.scenario.topology["kind"].text());
  constexpr std::string_view purpose = "or as much more in links; or place hosts that talk together";
  factor = std::clamp(std::ceil(factor), 2.0, 4.0);
  if (fabric.is_host(near) || fabric.is_host(far)) return faster_host_links(link);
  if (is_custom(model_)) return faster_cables(fellow_links(fabric, link), factor, purpose);
  const bool joins_sites = fabric.nodes[near].level == fabric.nodes[far].level && !fabric.sites.empty();
  const bool is_core = kind != "fat-tree" && std::max(fabric.nodes[near].level, fabric.nodes[far].level) > 2 &&
                       !model_.scenario.topology["pods"].is_null();
  const char* tier = joins_sites                     ? "site"
                     : is_in_front_end(fabric, link) ? "front_end.uplink"
                     : is_core                       ? "core"
                                                     : "uplink";
  return set({fmt::format("topology.{}_speed={}", tier, to_text(fabric.ports[link].speed.scaled(factor)))}, purpose);
}

Fixes& Fixes::scale_marking(PortId queue, double factor, std::string_view purpose) {
  const QueueProfile* profile = data_queue(model_, queue);
  if (profile == nullptr || profile->ecn == EcnMode::off) return *this;
  if (profile->ecn != EcnMode::fixed) {
    const Time target = std::clamp(profile->settings->ecn.target_delay.scaled(factor), 1_us, 1_s);
    return set({"switch.ecn.target_delay=" + to_text(target)}, purpose);
  }
  return set({"switch.ecn.min=" + whole_kilobytes(profile->ecn_min.scaled(factor)),
              "switch.ecn.max=" + whole_kilobytes(profile->ecn_max.scaled(factor))},
             purpose);
}

Fixes& Fixes::mark_sooner(PortId queue) {
  const QueueProfile* profile = data_queue(model_, queue);
  if (profile == nullptr) return *this;
  const bool reacts = std::ranges::any_of(model_.fabric.nics, [](const auto& nic) { return nic->cc != "none"; });
  if (reacts && profile->ecn != EcnMode::off) return scale_marking(queue, 0.25, "slow the senders sooner");
  if (model_.fabric.profile(queue).flow_control == FlowControl::credit) return *this;  // it has no marking to turn on
  const Bytes level = profile->pause_at.value_or(400_KB);
  std::vector<std::string> assignments = {"switch.ecn.min=" + whole_kilobytes(level / 4),
                                          "switch.ecn.max=" + whole_kilobytes(level)};
  if (profile->ecn == EcnMode::off) assignments.insert(assignments.begin(), "switch.ecn.mode=static");
  if (!reacts) assignments.insert(assignments.begin(), "nic.cc=dcqcn");
  return set(assignments, "slow the senders before PFC does");
}

Fixes& Fixes::mark_later(PortId queue) {
  return scale_marking(queue, 4, "slow the senders later; `nodrop tune` searches further");
}

Fixes& Fixes::resend_selectively() {
  if (std::ranges::all_of(model_.fabric.nics, [](const auto& nic) { return nic->recovery == Recovery::selective; }))
    return *this;
  return set({"nic.recovery=selective"}, "resend only what is missing");
}

Fixes& Fixes::without_fault(std::string_view kind, const std::string& assignment, std::string_view purpose) {
  std::vector<std::string> assignments;
  const std::vector<Value>& faults = model_.scenario.faults.items();
  for (std::size_t i = 0; i < faults.size() && assignments.size() < most_faults; ++i) {
    if (plain_word(faults[i]["kind"].text()) == kind)
      assignments.push_back(key_of_entry("fault", faults[i], i) + assignment);
  }
  return set(assignments, purpose);
}

Fixes& Fixes::without_loss() {
  std::vector<std::string> assignments;
  const std::vector<Value>& faults = model_.scenario.faults.items();
  for (std::size_t i = 0; i < faults.size() && assignments.size() < most_faults; ++i) {
    for (const char* key : {"probability", "bit_error_rate"}) {
      if (!faults[i][key].is_null())
        assignments.push_back(fmt::format("{}{}=0", key_of_entry("fault", faults[i], i), key));
    }
  }
  return set(assignments, "replace the cable");
}

Fixes& Fixes::change_timeout(Time timeout, std::string_view purpose) {
  return set({"nic.timeout=" + to_text(std::min(divide_up(timeout.count, (1_us).count) * 1_us, 10'000_s))}, purpose);
}

Fixes& Fixes::deeper_queues(PortId port) {
  const PortProfile& profile = model_.fabric.profile(port);
  if (model_.fabric.transports.has_trimming() && !profile.settings->trim.enabled)
    return set({"switch.trim.enabled=true"}, "trim what does not fit, so that its sender hears at once");
  if (std::ranges::none_of(profile.queues, [](const QueueProfile& queue) { return queue.egress_limit.has_value(); }))
    return set({"switch.egress_alpha=16"}, "let a queue take more of the buffer; or use a lossless priority");
  return set({"switch.egress_limit=" + whole_kilobytes(model_.fabric.buffer(model_.fabric.ports[port].node).total)},
             "let a queue take the whole buffer; or use a lossless priority");
}

Fixes& Fixes::against_drops(DropCause cause, PortId port) {
  const Fabric& fabric = model_.fabric;
  const Value& routing = model_.scenario.routing;
  const bool is_switch = port != no_id && !fabric.is_host(fabric.ports[port].node);
  switch (cause) {
    case DropCause::headroom: set({"switch.pfc.headroom=auto"}, "room for the worst case; see `nodrop check`"); break;
    case DropCause::buffer:
      if (is_switch)
        set({"switch.buffer=" + to_text(2 * fabric.buffer(fabric.ports[port].node).total)},
            "or use a lossless priority");
      break;
    case DropCause::egress_limit:
      if (is_switch) deeper_queues(port);
      break;
    case DropCause::watchdog:
      without_fault("pause-storm", "duration=1us", "reset or replace the NIC");
      if (is_switch && fabric.profile(port).settings->deadlock.detect)
        set({"switch.deadlock.detect=" +
             to_text(std::min(10 * *fabric.profile(port).settings->deadlock.detect, 1000_s))},
            "outlast a pause that ends by itself");
      break;
    case DropCause::mtu:
      set({fmt::format("switch.mtu={}", std::max(9216_B, fabric.nic(0).rdma_mtu + 1024_B).count)},
          "or lower nic.rdma_mtu");
      break;
    case DropCause::slow_host:
      without_fault("slow-host", "duration=1us", "mend the host; or use a lossless priority");
      if (empty() && port != no_id)
        set({"nic.pcie_speed=" + to_text(2 * fabric.ports[port].speed)}, "a faster bus; or use a lossless priority");
      break;
    case DropCause::reassembly:
      without_loss();
      set({"switch.balance.cell_timeout=" +
           to_text(std::min(4 * fabric.settings(fabric.host_count).balance.cell_timeout, 100_ms))},
          "wait longer for a late cell");
      break;
    case DropCause::wred:
      if (is_switch) scale_marking(port, 4, "drop later");
      break;
    case DropCause::loss:
      if (fabric.transports.uses(Transport::roce)) resend_selectively();
      without_loss();
      set({"topology.link_retry=true"}, "or let the link resend");
      break;
    case DropCause::link_down:
      set({"routing.detect=" + tenth_of(routing["detect"], RoutingSettings{}.detect)}, "notice a dead link sooner");
      break;
    case DropCause::no_route:
    case DropCause::ttl:
      set({"routing.converge=" + tenth_of(routing["converge"], RoutingSettings{}.converge)}, "repair routes sooner");
      break;
    default: break;
  }
  return lines_.empty() ? say(drop_advice(cause).fix) : *this;
}

std::vector<std::string> assignments_in(std::string_view line) {
  std::vector<std::string> assignments;
  const std::vector<std::string_view> words = split_words(line);
  for (std::size_t i = 0; i + 1 < words.size() && words[i] == "--set"; i += 2) assignments.emplace_back(words[i + 1]);
  return assignments;
}

}  // namespace nodrop
