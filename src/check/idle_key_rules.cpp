// Keys that the chosen transport or mode never reads.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "check/check.hpp"
#include "check/rules.hpp"
#include "core/text.hpp"
#include "model/model.hpp"

namespace nodrop {
namespace {

// What the scenario's traffic uses of one NIC's settings.
struct NicUse {
  std::set<Transport> transports;
  std::set<std::string> roce_controls;
};

NicUse use_of(const Survey& survey, const NicSettings& nic) {
  NicUse use;
  const auto add = [&](const Channel& channel) {
    use.transports.insert(channel.transport);
    if (channel.transport == Transport::roce) use.roce_controls.insert(channel.cc.empty() ? nic.cc : channel.cc);
  };
  if (survey.model.workload.empty()) add({nic.transport});
  for (const auto& traffic : survey.model.workload) add(traffic->channel);
  return use;
}

bool is_from_a_preset(const Value& value) {
  if (!value.is_table()) return value.place.file.starts_with("presets/");
  return std::ranges::all_of(value.members(), is_from_a_preset, &Value::Member::value);
}

// Each key that the user gave and that nothing reads, with the reason.
std::vector<std::pair<std::string, std::string>> idle_keys(const NicSettings& nic, const NicUse& use) {
  std::vector<std::pair<std::string, std::string>> idle;
  const auto needs = [&](bool holds, std::string_view keys, const std::string& reason) {
    for (const std::string_view key : split_words(keys)) {
      const bool is_listed = std::ranges::any_of(idle, [&](const auto& known) { return key.starts_with(known.first); });
      if (holds || is_listed || !nic.given.has(key) || is_from_a_preset(nic.given.table.at_path(key))) continue;
      idle.emplace_back(key, reason);
    }
  };
  const auto uses = [&](Transport transport) { return use.transports.contains(transport); };
  const bool is_uet = uses(Transport::uet), has_roce = uses(Transport::roce);
  needs(has_roce || uses(Transport::tcp),
        "cc feedback window window_follows_rate recovery reorder_wait nak_repeat ack_every entropy flowlet_size",
        "only RoCE and TCP read it");
  needs(is_uet || uses(Transport::mrc) || uses(Transport::spectrum_x), "uet", "no traffic uses a multipath transport");
  needs(is_uet, "uet.cc uet.delivery uet.spraying uet.entropies uet.credit_backoff", "no traffic uses UET");
  needs(uses(Transport::mrc), "mrc", "no traffic uses MRC");
  needs(nic.uet.delivery == Delivery::unordered, "uet.spraying uet.fast_recovery",
        "ordered delivery keeps to one path");
  needs(uses(Transport::tcp), "tcp", "no traffic uses TCP");
  needs(nic.window.has_value(), "window_follows_rate", "nic.window is not set");
  needs(nic.recovery == Recovery::selective || uses(Transport::tcp), "reorder_wait", "nic.recovery is go-back-n");
  needs(nic.recovery == Recovery::go_back_n, "nak_repeat", "nic.recovery is selective");
  needs(nic.entropy == Entropy::flowlet, "flowlet_size", "nic.entropy is not flowlet");
  needs(use.roce_controls.contains("dcqcn"), "feedback", "no traffic uses DCQCN");
  const Value tables = algorithm_tables(nic.given.table);
  for (const Value::Member& table : tables.members())
    needs(table.key == "tcp" || use.roce_controls.contains(table.key), table.key,
          "no traffic uses that congestion control");
  return idle;
}

void check_idle_nic_keys(const Survey& survey, Flaws& flaws) {
  std::set<const NicSettings*> seen;
  std::set<std::string> named;
  for (const auto& nic : survey.fabric.nics) {
    if (!seen.insert(nic.get()).second) continue;
    for (const auto& [key, reason] : idle_keys(*nic, use_of(survey, *nic))) {
      if (!named.insert(key).second) continue;
      flaws.of_fabric(
          {Severity::note, idle_key_rule, fmt::format("nic.{} has no effect: {}", key, reason), {"nic." + key}});
    }
  }
}

// The keys that the user gave, each with the reason why no port reads it. That is empty once one does.
using SwitchKeyUse = std::map<std::string, std::string>;

void note_switch_keys(const SwitchSettings& s, SwitchKeyUse& use) {
  const auto needs = [&](bool holds, std::string_view keys, const char* reason) {
    for (const std::string_view key : split_words(keys)) {
      if (!s.given.has(key) || is_from_a_preset(s.given.table.at_path(key))) continue;
      std::string& why = use.try_emplace(std::string(key), reason).first->second;
      if (holds) why.clear();
    }
  };
  const BalanceMode mode = s.balance.mode;
  needs(mode == BalanceMode::flowlet || mode == BalanceMode::path_aware, "balance.flowlet_gap",
        "balance.mode is neither flowlet nor path-aware");
  needs(mode == BalanceMode::path_aware, "balance.probe_period balance.path_metric", "balance.mode is not path-aware");
  needs(mode == BalanceMode::cluster, "balance.learn balance.port_group balance.group_flows",
        "balance.mode is not cluster");
  needs(mode == BalanceMode::adaptive, "balance.queue_step", "balance.mode is not adaptive");
  needs(mode == BalanceMode::cell, "balance.cell_size balance.credit_size balance.speedup balance.cell_timeout",
        "balance.mode is not cell");
  needs(s.balance.udf_offset.has_value(), "balance.udf_bytes", "balance.udf_offset is not set");
  needs(s.pfc.mode != FlowControl::off, "pfc.pause_at pfc.alpha pfc.resume_offset pfc.reserve pfc.headroom pfc.quanta",
        "pfc.mode is off");
  needs(s.ecn.mode == EcnMode::dynamic, "ecn.target_delay", "ecn.mode is not dynamic");
  needs(s.cnp.fast, "cnp.interval", "cnp.fast is not set");
  needs(s.cnp.iqcn, "cnp.increase_period", "cnp.iqcn is not set");
  needs(s.cnp.fast || s.cnp.iqcn, "cnp.table_size", "neither cnp.fast nor cnp.iqcn is set");
  needs(s.scheduler.mice_first || s.ecn.mode == EcnMode::dynamic, "scheduler.mice_packets",
        "scheduler.mice_first is not set");
  needs(s.scheduler.mice_first, "scheduler.mice_ageing", "scheduler.mice_first is not set");
  needs(s.scheduler.isolation, "scheduler.isolation_priority scheduler.isolation_threshold",
        "scheduler.isolation is not set");
  needs(s.deadlock.detect.has_value(), "deadlock.recover deadlock.action deadlock.limit", "deadlock.detect is not set");
  needs(s.deadlock.prevention == Prevention::tagger, "deadlock.bounces", "deadlock.prevention is not tagger");
  needs(s.deadlock.prevention != Prevention::off, "deadlock.rewrite", "deadlock.prevention is off");
  needs(s.tunnel.mode != TunnelMode::off, "tunnel.overhead tunnel.ecn tunnel.entropy", "tunnel.mode is off");
}

void check_idle_switch_keys(const Survey& survey, Flaws& flaws) {
  if (!survey.model.scenario.origins.is_null()) return;  // an import writes whatever a configuration states
  std::set<const SwitchSettings*> all;
  for (const PortKind& kind : survey.port_kinds) {
    for (const QueueProfile& queue : kind.profile->queues) all.insert(queue.settings.get());
  }
  SwitchKeyUse use;
  for (const SwitchSettings* settings : all) note_switch_keys(*settings, use);
  for (const auto& [key, reason] : use) {
    if (reason.empty()) continue;
    flaws.of_fabric(
        {Severity::note, idle_key_rule, fmt::format("switch.{} has no effect: {}", key, reason), {"switch." + key}});
  }
}

void check_idle_keys(const Survey& survey, Flaws& flaws) {
  check_idle_nic_keys(survey, flaws);
  check_idle_switch_keys(survey, flaws);
}

}  // namespace

std::vector<Rule> idle_key_rules() { return {{{idle_key_rule}, Severity::note, Rule::upkeep, check_idle_keys}}; }

}  // namespace nodrop
