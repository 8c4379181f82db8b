// A fabric against an earlier one.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "check/check.hpp"
#include "core/files.hpp"
#include "core/quantity_text.hpp"
#include "core/sorted_set.hpp"
#include "core/toml.hpp"
#include "fabric/profile.hpp"
#include "formats/config/fabric_model.hpp"
#include "formats/config/import_record.hpp"
#include "formats/config/scenario_keys.hpp"
#include "model/model.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop {
namespace {

using Facts = std::map<std::string, Value>;  // by key

void add_stated(const configs::Settings& settings, Facts& facts) {
  using configs::Field;
  for (const configs::Setting& s : settings.all()) {
    const std::string key = fmt::format("switch.{}", configs::scenario_key(s.field));
    if (!s.origin.is_stated()) continue;
    if (s.field == Field::lossless || s.field == Field::strict) {
      if (s.value != 0) facts[key].push(s.index);
    } else {
      const bool is_map = s.field == Field::dscp_class || s.field == Field::pcp_class || s.field == Field::weight ||
                          s.field == Field::rewrite;
      facts[s.index == configs::every ? key
                                      : fmt::format(fmt::runtime(is_map ? "{}.{}" : "{} of priority {}"), key,
                                                    s.index)] = configs::scenario_value(s);
    }
  }
}

void add_leaves(const Value& table, const std::string& path, Facts& facts) {
  if (!table.is_table() && !table.is_null()) facts[path] = table;
  for (const auto& [key, member] : table.members()) add_leaves(member, fmt::format("{}.{}", path, key), facts);
}

// The nodes and the ports of switches, by name.
class NamedParts {
 public:
  explicit NamedParts(const Model& model) : fabric_(model.fabric), record_(model.scenario, model.fabric) {
    const Fabric& fabric = fabric_;
    for (NodeId node = 0; node < fabric.node_count(); ++node) {
      items.emplace(fabric.nodes[node].name, std::pair(node, no_id));
      for (const PortId port : fabric.ports_of(node)) {
        if (!fabric.is_host(node) && fabric.ports[port].peer != no_id)
          items.emplace(fabric.port_label(port), std::pair(node, port));
      }
    }
  }

  Facts facts_of(const std::string& label) {
    const auto found = items.find(label);
    if (found == items.end()) return {};
    const auto [node, id] = found->second;
    Facts facts;
    if (id == no_id) {
      facts["node"] = fabric_.is_host(node) ? "host" : "switch";
      fabric_.is_host(node) ? add_leaves(fabric_.nic(node).given.table, "nic", facts)
                            : add_stated(configs::switch_settings(fabric_, node), facts);
      return facts;
    }
    const auto [known, is_new] = by_profile_.try_emplace(&fabric_.profile(id));
    if (is_new) add_stated(configs::port_settings(fabric_, id), known->second);
    facts = known->second;
    const Port& port = fabric_.ports[id];
    facts["link"] = fabric_.is_host(fabric_.peer_node(id)) ? fabric_.nodes[fabric_.peer_node(id)].name
                                                           : fabric_.port_label(port.peer);
    facts["speed"] = to_text(port.speed);
    facts["cable"] = fmt::format("{:g}m", port.delay / 5_ns);
    facts["down"] = port.down;
    return facts;
  }

  // Null if the node was not imported, or by a version that did not keep them.
  Value unmodelled_of(const std::string& label) const {
    const auto [node, id] = items.at(label);
    const Value& of_switch = record_.entry(node)["unmodelled"];
    if (id == no_id || of_switch.is_null()) return of_switch;
    const Value& of_port = record_.port_entry(id)["unmodelled"];
    return of_port.is_null() ? Value::table() : of_port;
  }

  std::map<std::string, std::pair<NodeId, PortId>> items;

 private:
  const Fabric& fabric_;
  configs::ImportRecord record_;
  std::map<const PortProfile*, Facts> by_profile_;
};

std::vector<Change> changes_between(const Model& old, const Model& model) {
  NamedParts before(old), after(model);
  std::set<std::string> labels;
  for (const NamedParts* each : {&before, &after}) {
    for (const auto& [label, item] : each->items) labels.insert(label);
  }
  std::vector<Change> changes;
  std::map<std::string, std::size_t> known;
  const auto add = [&](const std::string& key, const Value& from, const Value& to, const std::string& label) {
    if (from == to) return;
    const auto [found, is_new] =
        known.try_emplace(fmt::format("{}\n{}\n{}", key, from.text(), to.text()), changes.size());
    if (is_new) changes.push_back({key, from, to});
    changes[found->second].where.push_back(label);
  };
  const auto mode = [](const Fabric& of) { return of.routing.mode == RoutingMode::up_down ? "up-down" : "shortest"; };
  add("routing.mode", mode(old.fabric), mode(model.fabric), "all switches");
  for (const std::string& label : labels) {
    Facts from = before.facts_of(label), to = after.facts_of(label);
    const bool is_in_both = !from.empty() && !to.empty();
    if (is_in_both) {
      const Value earlier = before.unmodelled_of(label), later = after.unmodelled_of(label);
      if (!earlier.is_null() && !later.is_null()) {
        for (const auto& [key, value] : earlier.members()) from[key] = value;
        for (const auto& [key, value] : later.members()) to[key] = value;
      }
    }
    for (const auto& [key, value] : from) to.try_emplace(key);
    for (const auto& [key, value] : to) {
      if (is_in_both || key == "node" || key == "link") add(key, from[key], value, label);
    }
  }
  return changes;
}

// A finding is known by its rule and by each of its ports, nodes and priorities, since lines and folders move. One that
// has none is known by its words and its files.
std::vector<std::string> marks_of(const Finding& finding, const Fabric& fabric) {
  constexpr std::size_t most_listed = 1000;
  const std::string head = fmt::format("{} {} ", to_text(finding.severity), finding.rule);
  std::vector<std::string> marks, files;
  for (const std::string& where : finding.where) {
    const std::string first = where.substr(0, std::min(where.find(':'), where.find(" to ")));
    fabric.ids.contains(first) ? marks.push_back(head + where)
                               : files.push_back(head + finding.message + file_name(first));
  }
  if (marks.size() + files.size() >= most_listed || finding.where.empty()) marks.push_back(head + finding.message);
  if (marks.empty()) marks = std::move(files);
  if (finding.priorities == 0) return marks;
  std::vector<std::string> by_priority;
  for (const std::string& mark : marks) {
    for (int priority = 0; priority < priority_count; ++priority) {
      if (PrioritySet{finding.priorities}.has(priority)) by_priority.push_back(fmt::format("{} {}", mark, priority));
    }
  }
  return by_priority;
}

}  // namespace

void compare(CheckResult& result, const Model& model, const CheckResult& old_result, const Model& old) {
  const auto all_marks = [](const CheckResult& of, const Fabric& fabric) {
    std::map<std::string, std::multiset<std::string>> messages;  // by mark
    for (const Finding& finding : of.findings) {
      for (const std::string& mark : sorted_set(marks_of(finding, fabric))) messages[mark].insert(finding.message);
    }
    return messages;
  };
  const auto before = all_marks(old_result, old.fabric), after = all_marks(result, model.fabric);
  CheckComparison& comparison = result.comparison.emplace(CheckComparison{changes_between(old, model)});
  comparison.mended = std::ranges::count_if(old_result.findings, [&](const Finding& finding) {
    return std::ranges::none_of(marks_of(finding, old.fabric),
                                [&](const std::string& mark) { return after.contains(mark); });
  });
  // Where a rule finds more at one place than it did, only the words tell which is new.
  comparison.known = static_cast<std::int64_t>(std::erase_if(result.findings, [&](const Finding& finding) {
    return std::ranges::all_of(marks_of(finding, model.fabric), [&](const std::string& mark) {
      const auto earlier = before.find(mark);
      return earlier != before.end() &&
             (after.at(mark).size() <= earlier->second.size() || earlier->second.contains(finding.message));
    });
  }));
}

}  // namespace nodrop
