// The fabric with the faults that its counters point to, so that a cure can be tried.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "check/check.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "fabric/routing/paths.hpp"
#include "fabric/routing/udp_ports.hpp"
#include "model/model.hpp"
#include "report/diagnosis_report.hpp"
#include "run/diagnosis/stand_ins.hpp"
#include "search/rewrite.hpp"

namespace nodrop {
namespace {

// Flows between hosts of their own, with source ports that the switches hash onto one link.
Value flows_over(const Fabric& fabric, PortId link) {
  constexpr std::size_t most_flows = 3;
  constexpr std::uint32_t tries = 256;
  const Paths paths(fabric);
  std::vector<HostId> senders;
  for (const PortId port : fabric.ports_of(fabric.ports[link].node)) {
    if (fabric.ports[port].is_live() && fabric.is_host(fabric.peer_node(port)))
      senders.push_back(fabric.peer_node(port));
  }
  for (HostId host = 0; host < fabric.gpu_count() && fabric.nodes[fabric.ports[link].node].level > 1; ++host)
    senders.push_back(host);
  Value flows;
  std::set<HostId> taken;
  std::vector<PortId> way;
  for (std::size_t i = 0; i < std::min<std::size_t>(senders.size(), tries) && flows.items().size() < most_flows; ++i) {
    for (std::uint32_t n = 0; n < tries && !taken.contains(senders[i]); ++n) {
      const auto to = static_cast<HostId>(std::uint64_t{n} * 7919 % fabric.gpu_count());
      const std::uint16_t source = source_port_from(n);
      way.clear();
      if (to == senders[i] || taken.contains(to) ||
          !paths.trace({.src = senders[i], .dst = to, .entropy = entropy_of(source, roce_port)}, way) ||
          std::ranges::count(way, link) == 0)
        continue;
      taken.insert({senders[i], to});
      flows.push(flow_entry(fabric, senders[i], to)).set("source_port", int{source});
    }
  }
  return flows.items().size() > 1 ? flows : Value();
}

// Where rails are not joined, a host sends to its like in the next server, so only whole servers can be left out.
Value background_traffic(const Fabric& fabric, const std::vector<HostId>& spared) {
  const HostId step = fabric.islands.empty() ? 1 : fabric.gpus_per_server;
  std::set<HostId> gaps = {fabric.gpu_count()};
  for (const HostId host : spared) gaps.insert(std::min(host - host % step, fabric.gpu_count()));
  Value ranges = Value::list();
  HostId first = 0, count = 0;
  for (const HostId gap : gaps) {
    if (gap > first) ranges.push(gap == first + 1 ? std::to_string(first) : fmt::format("{}-{}", first, gap - 1));
    if (gap > first) count += gap - first;
    first = gap + step;
  }
  if (count <= step) return {};
  Value entry = Value::table({{"name", "background"}, {"kind", "permutation"}, {"size", "8MB"}});
  if (!fabric.islands.empty()) entry.set("shift", step);
  if (!spared.empty()) entry.set("hosts", ranges);
  return Value::list({entry});
}

std::string why_left_out(const Cause& cause) {
  const std::string& rule = cause.finding.rule;
  if (!cause.traffic.is_null() || cause.crowded != no_id)
    return "It lies in the traffic, and the scenario has other traffic.";
  if (!cause.guess.empty()) return cause.guess;
  if (rule.starts_with("nccl-"))
    return "It lies in the job's software. State the NICs and their speed as NCCL uses them.";
  if (rule == "cnps-without-marks") return "Simulated NICs send CNPs only for marks.";
  if (rule == "low-bandwidth" || rule == "odd-one-out") return "It is a symptom, of which the counters show no cause.";
  return "The counters do not say where it acts, or its port is not in the fabric.";
}

class SuspectScenario {
 public:
  SuspectScenario(const Model& model, const std::string& path)
      : model_(model), path_(path), document_(model.scenario.document) {
    for (const char* key : {"fault", "expect"}) document_.erase(key);
    has_own_traffic_ = !document_["traffic"].items().empty();
  }

  std::string write(const Diagnosis& diagnosis) {
    for (const Cause& cause : diagnosis.causes) {
      if (cause.finding.severity != Severity::note) pose(cause);
    }
    if (!deadlock_.empty()) pose_deadlock();
    if (notes_.empty()) note("No cause was found, so there is no fault in it.");
    if (!has_own_traffic_) {
      if (!needs_quiet_) add("traffic", background_traffic(model_.fabric, spared_));
      note("Counters do not say who sent to whom, so the traffic is made up. Put your job's in its place.");
    }
    std::string moved = text();
    const Model accepted = model_of(moved);
    return moved;
  }

 private:
  std::string text() const {
    return rewritten_scenario(
        toml_comment("Written by `nodrop diagnose`: the fabric, with what its counters point to.") + notes_ + '\n' +
            toml_text(document_),
        model_.scenario.file, {}, path_);
  }

  Model model_of(const std::string& toml) const { return Model(make_scenario(parse_toml(toml, path_), path_)); }

  // A repeat does no harm, and is not looked for in a long list.
  void add(const char* key, const Value& entries) {
    constexpr std::size_t most_compared = 100;
    for (const Value& entry : entries.items()) {
      Value* list = document_.find(key);
      if (list == nullptr) list = &document_.set(key, Value::list());
      if (!list->is_list()) *list = Value::list({*list});
      if (list->items().size() > most_compared || std::ranges::count(list->items(), entry) == 0) list->push(entry);
    }
  }

  void note(const std::string& text) { notes_ += toml_comment(trim(text)); }

  // The first cause that needs traffic of its own gets it. Flows that must be alone would starve a graver cause.
  bool add_traffic(const Cause& cause) {
    if (has_own_traffic_) return false;
    if (const std::vector<Value>& made = document_["traffic"].items(); !made.empty()) {
      const auto is_same = [&](const char* key) { return made.front()[key] == cause.traffic.items().front()[key]; };
      return !cause.traffic.items().empty() && is_same("kind") && is_same("to");
    }
    if (cause.crowded != no_id && (!notes_.empty() || !deadlock_.empty())) return false;
    const Value traffic = cause.crowded != no_id ? flows_over(model_.fabric, cause.crowded) : cause.traffic;
    if (traffic.is_null()) return false;
    add("traffic", traffic);
    spared_ = cause.spared;
    needs_quiet_ = cause.crowded != no_id;
    return true;
  }

  void pose(const Cause& cause) {
    const std::string what = fmt::format("{} at {}", cause.finding.rule, abridged(cause.finding.where, 2));
    if (cause.finding.rule == "deadlock-cycle") {
      deadlock_ = what;
      return;
    }
    const bool overrides = !cause.is_in_configuration && !cause.overrides.is_null();
    const bool has_traffic = add_traffic(cause);
    add("fault", cause.faults);
    if (overrides) add("override", cause.overrides);
    for (const Value& ends : cause.links_down.items()) {
      Value& topology = *document_.find("topology");
      (topology["down"].is_null() ? topology.set("down", Value::list()) : *topology.find("down")).push(ends);
    }
    const char* how = !cause.faults.is_null()       ? "is a [[fault]] below"
                      : !cause.links_down.is_null() ? "is in topology.down"
                      : overrides                   ? "is an [[override]] below"
                      : cause.is_in_configuration   ? "is in the settings below"
                      : has_traffic                 ? "is the first [[traffic]] below"
                                                    : nullptr;
    note(how == nullptr ? fmt::format("{} is left out. {}", what, why_left_out(cause))
                        : fmt::format("{} {}. {}", what, how, cause.is_in_configuration ? "" : cause.guess));
  }

  // With the links down that the counters show, `check` finds the flows that fill the cycle.
  void pose_deadlock() {
    const Model broken = model_of(text());
    const CheckResult result = check(broken);
    if (!result.cycle) return note(deadlock_ + " is left out. This scenario's routes have no cycle.");
    if (has_own_traffic_) return note(deadlock_ + " is in the routes. It closes only under some traffic.");
    const Value witness = parse_toml(witness_text(result, broken, path_), path_);
    document_.set("traffic", witness["traffic"]);
    add("fault", witness["fault"]);
    needs_quiet_ = true;
    note(deadlock_ +
         " is in the routes. The traffic fills the cycle, and its receivers pause at first so that it does.");
  }

  const Model& model_;
  const std::string& path_;
  Value document_;
  bool has_own_traffic_ = false;
  bool needs_quiet_ = false;  // other flows would crowd other links
  std::string deadlock_;
  std::vector<HostId> spared_;
  std::string notes_;
};

}  // namespace

// The scenario's own faults and expectations give way. Its traffic stays, if it has any.
std::string suspect_scenario(const Diagnosis& diagnosis, const Model& model, const std::string& path) {
  return SuspectScenario(model, path).write(diagnosis);
}

}  // namespace nodrop
