#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "fabric/profile.hpp"
#include "fabric/selection.hpp"
#include "formats/format.hpp"
#include "formats/ns3/ns3_flow_export.hpp"
#include "scenario/nic_settings.hpp"
#include "scenario/scenario.hpp"

namespace nodrop {
namespace {

using NodePair = std::pair<NodeId, NodeId>;

template <class T>
T decoded(const Value& value, T fallback) {
  if (value.is_null() || decode(value, fallback)) return fallback;
  throw InputError(value.place, in_quotes(value.text()) + " is not valid here",
                   fmt::format("write {}", type_example(encode(fallback).type)));
}

std::string rate_text(Rate rate) {
  return rate.count % (1_Gbps).count == 0 ? fmt::format("{}Gbps", gbps(rate)) : fmt::format("{}Mbps", rate / 1_Mbps);
}

// The queue whose marking stands for the port's.
const QueueProfile& roce_queue(const PortProfile& profile) {
  for (const int priority : {3, 0, 1, 2, 4, 5, 6, 7}) {
    if (profile.lossless.has(priority)) return profile.queues[priority];
  }
  return profile.queues[3];
}

class Ns3Writer {
 public:
  Ns3Writer(const Scenario& scenario, const Fabric& fabric)
      : scenario_(scenario), fabric_(fabric), nic_(fabric.nic(0)) {}

  Exported write() {
    for (const Value& fault : scenario_.faults.items()) read_fault(fault);
    Exported exported{{{"topology.txt", topology_text()}, {"flow.txt", ns3_flow_text(scenario_, fabric_, findings_)}}};
    write_files_and_switch();
    write_control();
    note_other_settings();
    std::string notes = "Hosts keep their numbers. The switches' ids:\n";
    for (const NodeId node : fabric_.switches())
      notes += fmt::format("{} {}\n", node, printable(fabric_.nodes[node].name));
    for (const Finding& finding : findings_) notes += '\n' + to_text(finding);
    exported.files.insert(exported.files.end(), {{"config.txt", config_}, {"trace.txt", "0\n"}, {"notes.txt", notes}});
    exported.findings = findings_;
    return exported;
  }

 private:
  void warn(std::string message, std::vector<std::string> where = {}) {
    findings_.push_back({Severity::warning, "not-exported", std::move(message), std::move(where)});
  }

  NodePair ends_of(PortId port) const { return std::minmax({fabric_.ports[port].node, fabric_.peer_node(port)}); }

  void read_fault(const Value& fault) {
    const std::string kind = plain_word(fault["kind"].text());
    const Time at = decoded(fault["at"], Time{});
    const auto has_only = [&](const std::set<std::string>& keys) {
      return std::ranges::all_of(fault.members(), [&](const Value::Member& m) { return keys.contains(m.key); });
    };
    const Value& link = fault["link"];
    if (kind == "loss" && at == 0_ns && has_only({"name", "kind", "at", "link", "probability"})) {
      (link.is_null() ? loss_ : losses_[ends_of(select_links(fabric_, link).front())]) =
          decoded(fault["probability"], Share{}).value;
    } else if (kind == "link-down" && link_down_.empty() && !link.is_null() &&
               has_only({"name", "kind", "at", "link"})) {
      const auto [a, b] = ends_of(select_links(fabric_, link).front());
      link_down_ = fmt::format("{} {} {}", std::max(at, 1_us).count / (1_us).count, a, b);
    } else {
      warn("A fault is left out: ns-3 has only steady loss, and one link that goes down.", {to_text(fault.place)});
    }
  }

  std::string topology_text() {
    std::map<NodePair, Port> links;
    std::vector<std::string> merged, switches;
    for (PortId id = 0; id < fabric_.ports.size(); ++id) {
      const Port& port = fabric_.ports[id];
      if (!port.is_live() || port.peer < id) continue;
      const auto [link, is_new] = links.try_emplace(ends_of(id), port);
      if (is_new) continue;
      link->second.speed += port.speed;
      merged.push_back(fabric_.link_label(id));
    }
    if (!merged.empty()) warn("ns-3 has no parallel links, so they become one link of their total speed.", merged);
    std::vector<std::string> crowded;
    for (const NodeId node : fabric_.switches()) {
      switches.push_back(std::to_string(node));
      if (fabric_.nodes[node].port_count > 256) crowded.push_back(fabric_.nodes[node].name);
    }
    if (!crowded.empty()) warn("ns-3 cannot run a switch with more than 256 ports.", crowded);
    std::string text =
        fmt::format("{} {} {}\n{}\n", fabric_.node_count(), switches.size(), links.size(), join(switches, " "));
    for (const auto& [ends, link] : links) {
      text += fmt::format("{} {} {} {}ns {}\n", ends.first, ends.second, rate_text(link.speed),
                          (link.delay.count + 500) / 1000, losses_.contains(ends) ? losses_[ends] : 0);
      if (fabric_.is_host(ends.second)) continue;
      queues_.try_emplace(link.speed, &roce_queue(fabric_.profile(link.peer)));
    }
    return text;
  }

  template <class T>
  void set(std::string_view key, const T& value) {
    config_ += fmt::format("{} {}\n", key, value);
  }

  template <class Figure>
  void set_map(std::string_view key, Figure figure) {
    std::string pairs = std::to_string(queues_.size());
    for (const auto& [speed, queue] : queues_) pairs += fmt::format(" {} {}", speed.count, figure(*queue));
    set(key, pairs);
  }

  void write_files_and_switch() {
    config_ =
        "TOPOLOGY_FILE topology.txt\nFLOW_FILE flow.txt\nTRACE_FILE trace.txt\nTRACE_OUTPUT_FILE mix.tr\n"
        "FCT_OUTPUT_FILE fct.txt\nPFC_OUTPUT_FILE pfc.txt\nENABLE_TRACE 0\nQLEN_MON_FILE qlen.txt\n"
        "QLEN_MON_START 9000000000000000000\nQLEN_MON_END 9000000000000000000\n\n";
    set("SIMULATOR_STOP_TIME", (2_s + scenario_.stop.value_or(10_s)) / 1_s);
    set("PACKET_PAYLOAD_SIZE", nic_.rdma_mtu.count);
    Bytes buffer{1};
    for (const NodeId node : fabric_.switches()) buffer = std::max(buffer, fabric_.buffer(node).total);
    if (buffer.count > UINT32_MAX) warn("The buffer is cut to 4,095 MiB, the most that ns-3 can count.");
    set("BUFFER_SIZE", std::min<std::int64_t>(divide_up(buffer.count, 1 << 20), 4095));
    const auto marks = [](const auto& entry) { return entry.second->ecn != EcnMode::off; };
    set("ENABLE_QCN", int{std::ranges::any_of(queues_, marks)});
    set_map("KMIN_MAP", [](const QueueProfile& queue) { return (queue.ecn_min.count + 500) / 1000; });
    set_map("KMAX_MAP", [](const QueueProfile& queue) { return (queue.ecn_max.count + 500) / 1000; });
    set_map("PMAX_MAP", [](const QueueProfile& queue) { return queue.ecn_probability; });
    set("ERROR_RATE_PER_LINK", loss_);
    set("LINK_DOWN", link_down_.empty() ? "0 0 0" : link_down_);
    set("ACK_HIGH_PRIO", int{!nic_.acks_obey_pause});
    config_ += "L2_CHUNK_SIZE 4000\nL2_ACK_INTERVAL 1\nL2_BACK_TO_ZERO 0\n\n";
  }

  // The scenario's own value for a key of its congestion control, or else the simulator's usual one.
  template <class T>
  T control(const std::string& key, T usual) {
    const std::string path = nic_.cc + '.' + key;
    exported_.insert("nic." + path);
    return decoded(nic_.given.table.at_path(path), usual);
  }

  void write_control() {
    const std::map<std::string, int> modes = {{"none", 0}, {"dcqcn", 1}, {"hpcc", 3}, {"timely", 7}, {"dctcp", 8}};
    const int mode = modes.contains(nic_.cc) ? modes.at(nic_.cc) : 1;
    if (!modes.contains(nic_.cc)) warn(fmt::format("ns-3 has no {}, so the export uses DCQCN.", in_quotes(nic_.cc)));
    const bool is_hpcc = mode == 3, is_timely = mode == 7, is_dctcp = mode == 8;
    const Rate line = queues_.empty() ? 100_Gbps : queues_.begin()->first;
    const auto rate = [&](const std::string& key, Rate at_100g) {
      return rate_text(control(key, at_100g.scaled(line / 100_Gbps)));
    };
    const auto period = [&](const std::string& key, Time usual) {
      return std::max(microseconds(control(key, usual)), 1.0);
    };
    set("CC_MODE", mode);
    set("MIN_RATE", rate("min_rate", 1_Gbps));
    set("RATE_AI", rate("additive", is_hpcc ? 40_Mbps : is_timely ? 100_Mbps : 20_Mbps));
    set("RATE_HAI", rate("hyper", is_timely ? 500_Mbps : 200_Mbps));
    set("DCTCP_RATE_AI", rate("additive", 615_Mbps));
    set("EWMA_GAIN", is_timely ? 1.0 / 256 : control("gain", Share{is_dctcp ? 1.0 / 16 : 1.0 / 256}).value);
    set("ALPHA_RESUME_INTERVAL", period("alpha_period", 1_us));
    set("RATE_DECREASE_INTERVAL", period("cut_interval", 4_us));
    set("RP_TIMER", period("increase_period", 300_us));
    set("FAST_RECOVERY_TIMES", control("recovery_steps", 1));
    set("CLAMP_TARGET_RATE", int{control("clamp_target", false)});
    set("HAS_WIN", int{nic_.window ? *nic_.window < 1000_GB : is_hpcc || is_dctcp});
    set("VAR_WIN", int{nic_.window ? nic_.window_follows_rate : is_hpcc || is_dctcp});
    set("U_TARGET", control("target", Share{0.95}).value);
    set("MI_THRESH", control("max_stage", 0));
    set("FAST_REACT", int{control("fast_react", is_hpcc)});
    set("INT_MULTI", std::max<std::int64_t>(line.count / (25_Gbps).count, 1));
    config_ += "GLOBAL_T 1\nRATE_BOUND 1\nMULTI_RATE 0\nSAMPLE_FEEDBACK 0\n";
  }

  void list_unexported(const Value& value, const std::string& path, std::vector<std::string>& keys) const {
    for (const auto& [key, member] : value.members()) {
      const std::string inner = fmt::format("{}.{}", path, key);
      if (member.is_table()) {
        list_unexported(member, inner, keys);
      } else if (!exported_.contains(inner)) {
        keys.push_back(printable(inner));
      }
    }
  }

  void note_other_settings() {
    findings_.push_back({Severity::note, "model-differs",
                         "ns-3 has its own frame sizes, PFC thresholds, headroom, window and hash, an ACK for each "
                         "packet, and no delay in switches or NICs. Congestion control keys that the scenario does "
                         "not set have ns-3's usual values, not nodrop's."});
    std::vector<std::string> keys;
    for (const char* table : {"wire", "switch", "nic", "routing", "server"}) {
      list_unexported(scenario_.document[table], table, keys);
    }
    if (!keys.empty()) warn("ns-3 has no setting for " + join(keys, ", ") + '.');
    if (!scenario_.overrides.items().empty()) {
      warn(
          "ns-3 has no overrides. It gets host 0's NIC, the largest buffer, and the first ECN thresholds of each "
          "speed.");
    }
    if (fabric_.gpus_per_server > 1) warn("ns-3 has no servers, so GPUs reach each other only through the network.");
    if (!scenario_.tenants.items().empty()) warn("ns-3 has no tenants, so every host reaches every other.");
  }

  const Scenario& scenario_;
  const Fabric& fabric_;
  const NicSettings& nic_;
  std::vector<Finding> findings_;
  std::string config_;
  std::map<Rate, const QueueProfile*> queues_;  // one for each speed of link
  double loss_ = 0;
  std::map<NodePair, double> losses_;
  std::string link_down_;
  std::set<std::string> exported_ = {"switch.buffer",  "switch.ecn.mode",        "switch.ecn.min",
                                     "switch.ecn.max", "switch.ecn.probability", "nic.rdma_mtu",
                                     "nic.cc",         "nic.acks_obey_pause",    "nic.window_follows_rate"};
};

}  // namespace

Exporter ns3_exporter() {
  return {"ns3", "config, topology and flow files for the HPCC simulator",
          [](const Scenario& scenario, const Fabric& fabric) { return Ns3Writer(scenario, fabric).write(); }};
}

}  // namespace nodrop
