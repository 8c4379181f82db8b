#include "check/flaws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "check/survey.hpp"
#include "core/sorted_set.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "fabric/selection.hpp"
#include "formats/config/names.hpp"
#include "formats/config/observations.hpp"
#include "scenario/parameters.hpp"

namespace nodrop {
namespace {

using Ids = std::vector<std::uint32_t>;

constexpr std::size_t most_places = 1000;

// Sorted ids as a selection in TOML. Three or more in a row become a range, where their names allow it.
template <class Namer>
std::string selection_text(const Ids& ids, bool ranges, const Namer& name_of) {
  const auto plain = [](const std::string& name) {
    return std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0; });
  };
  Value parts = Value::list();
  for (std::size_t first = 0; first < ids.size(); ++first) {
    std::size_t last = first;
    while (ranges && last + 1 < ids.size() && ids[last + 1] == ids[last] + 1) ++last;
    if (last - first >= 2 && plain(name_of(ids[first])) && plain(name_of(ids[last]))) {
      parts.push(name_of(ids[first]) + '-' + name_of(ids[last]));
    } else {
      for (std::size_t i = first; i <= last; ++i) parts.push(name_of(ids[i]));
    }
    first = last;
  }
  return toml_value_text(parts.items().size() == 1 ? parts.items().front() : parts);
}

// The `nodes` line of an override. It needs none to reach every switch, or every host.
std::string nodes_line(const Network& network, const Ids& nodes) {
  if (nodes.size() == (network.is_host(nodes.front()) ? network.host_count : network.switch_count())) return "";
  const auto name_of = [&](NodeId node) { return network.nodes[node].name; };
  const bool ranges =
      std::ranges::none_of(nodes, [&](NodeId node) { return parse_integer(name_of(node)).has_value(); });
  return fmt::format("nodes = {}\n", selection_text(nodes, ranges, name_of));
}

// The `ports` line for some ports of one switch. It needs none to reach all that are in use.
std::string ports_line(const Network& network, NodeId node, const Ids& ports) {
  std::size_t live = 0;
  bool numbered = true;
  for (const PortId port : network.ports_of(node)) {
    live += network.ports[port].is_live() ? 1 : 0;
    numbered &= network.ports[port].name == no_id;
  }
  if (ports.size() == live) return "";
  return fmt::format("ports = {}\n", selection_text(ports, numbered, [&](PortId port) {
                       return numbered ? std::to_string(network.index_of(port)) : network.port_name(port);
                     }));
}

std::string fix_text(const Network& network, const Flaw& flaw, const Ids& ids, bool of_ports) {
  std::map<NodeId, Ids> ports_by_node;
  for (const std::uint32_t id : ids) {
    const NodeId node = !of_ports                          ? id
                        : flaw.target == Flaw::their_peers ? network.peer_node(id)
                                                           : network.ports[id].node;
    ports_by_node[node].push_back(id);
  }
  std::map<std::string, Ids> nodes_by_line;
  for (const auto& [node, ports] : ports_by_node) {
    if (flaw.keys.empty()) break;
    nodes_by_line[of_ports && flaw.target == Flaw::these ? ports_line(network, node, ports) : ""].push_back(node);
  }
  std::string text;
  const std::string priorities = flaw.priorities.empty() ? "" : "priority = " + list_text(flaw.priorities) + '\n';
  for (const auto& [line, nodes] : nodes_by_line) {
    text += fmt::format("[[override]]\n{}{}{}{}\n", nodes_line(network, nodes), line, priorities, flaw.keys);
  }
  if (!flaw.advice.empty()) text += toml_comment(flaw.advice);
  return std::string(trim(text));
}

bool is_among(const Network& network, PortId port, const Value& selection) {
  const Value list = selection.is_list() ? selection : Value::list({selection});
  return port_matches(network, port, selection) || std::ranges::any_of(list.items(), [&](const Value& item) {
           return item.is_string() && configs::names_port(item.string(), network.port_name(port), item.place);
         });
}

}  // namespace

void CheckSettings::declare(Parameters& p) {
  p.add("waive", waive, "Findings that you accept.");
  p.add("max_cases", max_cases, "The most combinations of failed links that are examined.")
      .between<std::int64_t>(1, 100'000'000)
      .by_default("by the fabric's size, for about half a minute");
}

void Waiver::declare(Parameters& p) {
  p.add("rule", rule, "The id of the rule.").required();
  p.add("reason", reason, "Why it is acceptable. It is printed with the finding.").required();
  p.add("nodes", nodes, "Only findings at these nodes.").by_default("all");
  p.add("ports", ports, "Only findings at these ports of those nodes: names, ranges or patterns.").by_default("all");
}

Place place_if_given(const Given& given, std::string_view key) {
  return given.has(key) ? given.place_of(key) : Place{};
}

Flaws::Flaws(const Network& network, const Value& waivers, const std::vector<std::string>& rules) : network_(network) {
  const Value list = waivers.is_list() || waivers.is_null() ? waivers : Value::list({waivers});
  for (const Value& table : list.items()) {
    if (!table.is_table()) {
      throw InputError(table.place, "a waiver must be a table with a rule and a reason",
                       R"(write [[check.waive]], and below it rule = "no-watchdog" and reason = "...")");
    }
    Exemption exemption{read_settings<Waiver>(table, "check.waive"), {}, table.place};
    Waiver& waiver = exemption.waiver;
    waiver.rule = plain_word(waiver.rule);
    if (std::ranges::find(rules, waiver.rule) == rules.end()) {
      throw InputError(table["rule"].place, "there is no rule " + in_quotes(waiver.rule), suggest(waiver.rule, rules));
    }
    if (trim(waiver.reason).empty()) {
      throw InputError(table["reason"].place, "the waiver's reason is empty", "say why the finding is acceptable");
    }
    if (!waiver.nodes.is_null()) exemption.nodes = sorted_set(select_nodes(network, waiver.nodes));
    exemptions_.push_back(std::move(exemption));
  }
}

std::uint32_t Flaws::exemption_for(const std::string& rule, NodeId node, PortId port) {
  for (std::uint32_t i = 0; i < exemptions_.size(); ++i) {
    Exemption& exemption = exemptions_[i];
    if (exemption.waiver.rule != rule) continue;
    if (!exemption.nodes.empty() && !std::ranges::binary_search(exemption.nodes, node)) continue;
    if (!exemption.waiver.ports.is_null() && (port == no_id || !is_among(network_, port, exemption.waiver.ports)))
      continue;
    exemption.used = true;
    return i;
  }
  return no_id;
}

void Flaws::add(const Flaw& flaw, const Ids& ids, bool of_ports) {
  std::map<std::uint32_t, Ids> by_exemption;
  for (const std::uint32_t id : ids) {
    by_exemption[exemption_for(flaw.rule, of_ports ? network_.ports[id].node : id, of_ports ? id : no_id)].push_back(
        id);
  }
  for (const auto& part : by_exemption) {
    auto entry = std::ranges::find_if(entries_, [&](const Entry& e) {
      return e.flaw.rule == flaw.rule && e.flaw.severity == flaw.severity && e.flaw.variant == flaw.variant &&
             e.of_ports == of_ports && e.exemption == part.first;
    });
    if (entry == entries_.end()) entry = entries_.insert(entry, {flaw, of_ports, part.first, part.second.front()});
    const PrioritySet priorities{static_cast<std::uint8_t>(entry->flaw.priorities.bits | flaw.priorities.bits)};
    if (flaw.size > entry->flaw.size) {
      entry->flaw = flaw;
      entry->worst = part.second.front();
    }
    entry->flaw.priorities = priorities;
    entry->ids.insert(entry->ids.end(), part.second.begin(), part.second.end());
  }
}

void Flaws::of_fabric(Finding finding) {
  const std::uint32_t exemption = exemption_for(finding.rule, no_id);
  whole_.push_back(waived(std::move(finding), exemption));
}

std::vector<Finding> Flaws::observed(const std::vector<configs::Observation>& observations) {
  std::map<std::uint32_t, std::vector<configs::Observation>> by_exemption;
  for (const configs::Observation& seen : observations) {
    const NodeId node = exemptions_.empty() ? no_id : find_node(network_, seen.node).value_or(no_id);
    if (seen.ports.empty() || node == no_id) {
      by_exemption[exemption_for(seen.rule, node)].push_back(seen);
      continue;
    }
    std::map<std::uint32_t, std::vector<std::string>> parts;
    for (const std::string& name : seen.ports) {
      PortId named = no_id;
      for (const PortId port : network_.ports_of(node)) named = network_.port_name(port) == name ? port : named;
      parts[exemption_for(seen.rule, node, named)].push_back(name);
    }
    for (auto& [exemption, ports] : parts) by_exemption[exemption].emplace_back(seen).ports = std::move(ports);
  }
  std::vector<Finding> all;
  for (const auto& [exemption, group] : by_exemption) {
    for (Finding& finding : configs::gather(group)) all.push_back(waived(std::move(finding), exemption));
  }
  return all;
}

Finding Flaws::waived(Finding finding, std::uint32_t exemption) const {
  if (exemption == no_id) return finding;
  finding.message = fmt::format("waived ({}): {}", exemptions_[exemption].waiver.reason, finding.message);
  finding.severity = Severity::note;
  finding.fix.clear();
  return finding;
}

Finding Flaws::finding_of(const Entry& entry) const {
  const Flaw& flaw = entry.flaw;
  const Ids ids = sorted_set(entry.ids);
  const auto label = [&](std::uint32_t id) {
    return entry.of_ports ? network_.port_label(id) : network_.nodes[id].name;
  };
  std::string subject = entry.of_ports ? network_.link_label(entry.worst) : label(entry.worst);
  if (const std::int64_t more = std::ssize(ids) - 1; more > 0) {
    subject += " and " + (entry.of_ports                  ? counted(more, "more port")
                          : network_.is_host(entry.worst) ? counted(more, "more host")
                                                          : counted(more, "more switch", "more switches"));
  }
  Finding finding{
      flaw.severity, flaw.rule, subject + ": " + flaw.message, {}, fix_text(network_, flaw, ids, entry.of_ports)};
  finding.priorities = flaw.priorities.bits;
  if (!flaw.place.file.empty()) finding.where.push_back(to_text(flaw.place));
  finding.where.push_back(label(entry.worst));
  for (const std::uint32_t id : ids) {
    if (id != entry.worst && finding.where.size() < most_places) finding.where.push_back(label(id));
  }
  return waived(std::move(finding), entry.exemption);
}

std::vector<Finding> Flaws::findings() const {
  std::vector<Finding> all = whole_;
  for (const Entry& entry : entries_) all.push_back(finding_of(entry));
  for (const Exemption& exemption : exemptions_) {
    if (exemption.used) continue;
    all.push_back({Severity::note,
                   "unused-waiver",
                   fmt::format("the waiver of {} matches no finding", exemption.waiver.rule),
                   {to_text(exemption.place)},
                   "# remove it"});
  }
  std::ranges::stable_sort(all, {}, &Finding::severity);
  return all;
}

}  // namespace nodrop
