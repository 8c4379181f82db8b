#include "formats/config/origins.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/text.hpp"
#include "core/toml.hpp"
#include "fabric/profile.hpp"
#include "formats/config/fabric_model.hpp"
#include "formats/config/names.hpp"
#include "formats/config/origin_file.hpp"
#include "formats/config/peer_fixes.hpp"
#include "formats/config/profiles.hpp"
#include "scenario/scenario.hpp"

namespace nodrop::configs {
namespace {

constexpr std::size_t most_places = 8;
constexpr std::int64_t most_ports_rebuilt = 1'000'000;

// `mended`, stating only the topics that have changed, and among the queues only those that have.
Settings correction(const Settings& mended, const std::vector<Setting>& changes) {
  Settings out;
  for (const Setting& s : mended.all()) {
    const bool changed = std::ranges::any_of(changes, [&](const Setting& change) {
      if (topic_of(change.field) == Topic::pfc && topic_of(s.field) == Topic::ingress) return true;
      const bool by_queue = s.field == Field::strict || s.field == Field::ecn;
      return topic_of(change.field) == topic_of(s.field) && (!by_queue || change.index == s.index);
    });
    out.set(s.field, s.index, s.value, changed ? s.origin : Origin{});
  }
  for (const Setting& change : changes) {
    if (change.field == Field::lossless) out.set(change.field, change.index, change.value, from_scenario);
  }
  return out;
}

// A value that goes back to a default rule has changed too, and is spelt out.
std::vector<Setting> changes_between(const Settings& before, Settings& after) {
  const Settings unchanged = after;
  for (const Setting& s : unchanged.all()) {
    if (before.stated(s.field, s.index) != nullptr) after.set(s.field, s.index, s.value, from_scenario);
  }
  std::vector<Setting> changes = differences(after, before);
  for (Setting s : before.all()) {
    const bool is_limit = s.field == Field::egress_limit || s.field == Field::egress_alpha;
    s.value = std::numeric_limits<double>::infinity();
    if (is_limit && after.find(s.field, s.index) == nullptr) changes.push_back(s);
  }
  return changes;
}

// Whether a port with the settings `peer` needs no such change as one with `own` does.
bool has_no_need_of(const Setting& change, const Settings& own, const Settings& peer) {
  const double value = peer.number(change.field, change.index, when_absent(change));
  switch (change.field) {
    case Field::mtu: return value >= change.value;
    case Field::headroom: return value >= change.value || peer.stated(change.field, change.index) == nullptr;
    case Field::egress_limit:
    case Field::egress_alpha: return !(value <= own.number(change.field, change.index));
    case Field::detect:
    case Field::recover: return value > 0;
    case Field::lossless:
    case Field::pfc:
    case Field::trust:
    case Field::dscp_class:
    case Field::pcp_class:
    case Field::strict: return value == change.value;
    case Field::ecn: return value == change.value || !own.is(Field::lossless, true, change.index);
    default: return true;
  }
}

// A run's findings give advice in words. This is the first setting that it names.
std::optional<Setting> setting_named_in(const std::string& advice) {
  constexpr int roce_priority = 3;
  std::optional<Setting> named;
  std::size_t first = std::string::npos;
  for (const Field field : fields_between(Field::mtu, Field::ageing)) {
    const std::size_t at = advice.find(fmt::format("switch.{}", scenario_key(field)));
    if (*scenario_key(field) == 0 || at >= first) continue;
    first = at;
    named = Setting{.field = field, .index = roce_priority};
  }
  return named;
}

class Pointer {
 public:
  Pointer(const Scenario& scenario, const Fabric& fabric, const ImportRecord& record,
          const std::vector<Finding>& findings)
      : scenario_(scenario), fabric_(fabric), record_(record), peers_(record, fabric) {
    for (const Finding& finding : findings) {
      for (const std::string& label : finding.where) peers_.note_flaw(finding.rule, label);
    }
  }

  void point(Finding& finding) {
    changes_.clear();
    const std::optional<Setting> advised = setting_named_in(finding.fix);
    if (const std::optional<Fabric> mended = mend(finding.fix)) rewrite_fix(*mended, finding);
    std::vector<std::string> where;
    for (const std::string& link : finding.where) {
      const Place place = place_of(link.substr(0, link.find(" to ")), advised);
      if (!place.file.empty() && std::ranges::find(where, to_text(place)) == where.end())
        where.push_back(to_text(place));
      if (where.size() == most_places / 2) break;
    }
    if (!where.empty())
      std::erase_if(finding.where, [&](const std::string& label) { return label.starts_with(scenario_.file + ':'); });
    finding.where.insert(finding.where.begin(), where.begin(), where.end());
  }

 private:
  Place place_of(const std::string& label, std::optional<Setting> setting) const {
    if (const auto change = changes_.find(label); change != changes_.end()) setting = change->second;
    const std::size_t colon = label.find(':');
    const auto node = fabric_.ids.find(label.substr(0, colon));
    return origin_of(record_.entry(node == fabric_.ids.end() ? no_id : node->second),
                     colon == std::string::npos ? "" : label.substr(colon + 1), setting ? &*setting : nullptr);
  }

  std::optional<Fabric> mend(const std::string& fix) {
    if (!contains(fix, "[[override]]") || (ports_rebuilt_ += std::ssize(fabric_.ports)) > most_ports_rebuilt)
      return std::nullopt;
    try {
      if (!mended_) (mended_ = scenario_)->origins = {};
      Scenario& mended = *mended_;
      mended.overrides = scenario_.overrides;
      const Value document = parse_toml(fix, scenario_.file);
      for (const Value& entry : document["override"].items()) mended.overrides.push(entry);
      return build_fabric(mended);
    } catch (const InputError&) {
      return std::nullopt;  // the fix is advice, which stays as it is
    }
  }

  const Settings& settings_at(PortId port) {
    const auto [found, is_new] = settings_.try_emplace(&fabric_.profile(port));
    if (is_new) found->second = port_settings(fabric_, port);
    return found->second;
  }

  std::optional<Edit> copy_peer(PortId port, const std::vector<Setting>& changes) {
    return peers_.edit_for(port, rule_, [&](PortId peer) {
      const auto differs = [&](const Setting& s) {
        return settings_at(peer).number(s.field, s.index, -1) != settings_at(port).number(s.field, s.index, -1);
      };
      return std::ranges::any_of(changes, differs) && std::ranges::all_of(changes, [&](const Setting& change) {
               const bool goes_by_speed =
                   change.field >= Field::pause_at && change.field <= Field::ecn_max && change.field != Field::ecn;
               return has_no_need_of(change, settings_at(port), settings_at(peer)) &&
                      (!goes_by_speed || fabric_.ports[peer].speed == fabric_.ports[port].speed ||
                       topic_of(changes.front().field) == Topic::pfc);
             });
    });
  }

  std::optional<Edit> copy_pool(NodeId node, Bytes needed) {
    for (const PortId port : fabric_.ports_of(node)) {
      if (!fabric_.ports[port].is_live()) continue;
      return peers_.edit_for(port, rule_, [&](PortId peer) {
        return fabric_.settings(fabric_.ports[peer].node).pfc.headroom_pool.value_or(needed) >= needed;
      });
    }
    return std::nullopt;
  }

  // `copied` is left with the commands of sound peers, if they cover all of it.
  SwitchConfig corrections_of(NodeId node, const Fabric& mended, std::optional<Edit>& copied) {
    SwitchConfig config;
    Settings whole = switch_settings(mended, node);
    const bool had_pool = fabric_.settings(node).pfc.headroom_pool.has_value();
    if (had_pool) whole.set(Field::headroom_pool, every, mended.buffer(node).headroom_pool.count, from_scenario);
    const std::vector<Setting> switch_changes = changes_between(switch_settings(fabric_, node), whole);
    config.settings = correction(whole, switch_changes);
    changed_ = switch_changes;
    if (switch_changes.empty()) copied.emplace();
    if (switch_changes.size() == 1 && switch_changes.front().field == Field::headroom_pool)
      copied = copy_pool(node, mended.buffer(node).headroom_pool);
    if (!switch_changes.empty()) changes_.emplace(fabric_.nodes[node].name, switch_changes.front());
    for (const PortId port : fabric_.ports_of(node)) {
      if (!fabric_.ports[port].is_live()) continue;
      for (int p = 0; p < priority_count; ++p) {  // what the switch pauses already
        if (fabric_.profile(port).lossless.has(p)) config.settings.set(Field::lossless, p, true);
      }
      auto [known, is_new] = by_profiles_.try_emplace({&fabric_.profile(port), &mended.profile(port)});
      auto& [settings, changes] = known->second;
      if (is_new) {
        settings = port_settings(mended, port);
        changes = changes_between(port_settings(fabric_, port), settings);
        settings = correction(settings, changes);
      }
      if (changes.empty()) continue;
      changed_.insert(changed_.end(), changes.begin(), changes.end());
      // The place to show is that of a priority which RoCE uses.
      const auto shown = std::ranges::find_if(changes, [&](const Setting& s) {
        return s.index == every || topic_of(s.field) != Topic::queues || fabric_.profile(port).lossless.has(s.index);
      });
      changes_.emplace(fabric_.port_label(port), shown != changes.end() ? *shown : changes.front());
      const std::optional<Edit> edit = copied ? copy_peer(port, changes) : std::nullopt;
      edit ? copied->add(*edit) : copied.reset();
      config.ports.push_back({.name = clean_port_name(fabric_.port_name(port)),
                              .metres = fabric_.ports[port].delay / 5_ns,
                              .settings = settings});
      const std::string& lag = record_.port_entry(port)["lag"].string();
      const Setting* mtu = settings.stated(Field::mtu);
      if (mtu == nullptr || lag.empty() ||
          std::ranges::find(config.ports, lag, &PortConfig::name) != config.ports.end())
        continue;
      config.ports.emplace_back(PortConfig{.name = clean_port_name(lag), .is_lag = true})
          .settings.set(Field::mtu, every, mtu->value, mtu->origin);
    }
    // Writers take a balancing mode or feature that is there for one to be written.
    for (const Field field : fields_between(Field::forwarding, Field::ageing)) {
      if (config.settings.stated(field) == nullptr) config.settings.erase(field, every);
    }
    return config;
  }

  void rewrite_fix(const Fabric& mended, Finding& finding) {
    by_profiles_.clear();
    rule_ = finding.rule;
    std::vector<MachineCommands> blocks;
    bool is_complete = !contains(finding.fix, "\nnic."), is_copied = true;
    for (const NodeId node : fabric_.switches()) {
      const std::size_t known_changes = changes_.size();
      std::optional<Edit> copied;
      SwitchConfig config = corrections_of(node, mended, copied);
      const Dialect* dialect = find_dialect(record_.entry(node)["dialect"].string());
      if (changes_.size() == known_changes) continue;
      restore_queues(record_.entry(node), config);
      const std::string commands = dialect == nullptr                ? ""
                                   : copied                          ? dialect->write_edit(*copied)
                                   : fit_to_limits(*dialect, config) ? ""
                                                                     : dialect->write(config);
      const auto is_left_out = [&](const Setting& s) {
        return std::isfinite(s.value) && std::ranges::count(dialect->unconfirmed, s.field) > 0;
      };
      is_complete &= !commands.empty() && (copied || std::ranges::none_of(changed_, is_left_out));
      is_copied &= copied.has_value();
      if (!commands.empty())
        blocks.push_back({fabric_.nodes[node].name, dialect->comment.empty() ? "#" : dialect->comment, commands});
    }
    if (blocks.empty()) return;
    const std::string& comment = blocks.front().comment;
    std::string fix = commands_text(blocks);
    if (!is_complete) fix += fmt::format("{} No command was found for some of it. In the scenario it is:\n", comment);
    for (const std::string_view line : split_lines(finding.fix)) {
      if ((line.starts_with("# ") && !is_copied) || !is_complete)
        fix += fmt::format("{} {}\n", comment, line.substr(line.starts_with("# ") ? 2 : 0));
    }
    finding.fix = trim(fix);
  }

  const Scenario& scenario_;
  const Fabric& fabric_;
  const ImportRecord& record_;
  PeerFixes peers_;
  std::string rule_;
  std::optional<Scenario> mended_;
  std::map<const PortProfile*, Settings> settings_;
  std::int64_t ports_rebuilt_ = 0;
  std::vector<Setting> changed_;            // in the switch at hand
  std::map<std::string, Setting> changes_;  // the first that the fix makes to each switch and port
  std::map<std::pair<const PortProfile*, const PortProfile*>, std::pair<Settings, std::vector<Setting>>> by_profiles_;
};

}  // namespace
}  // namespace nodrop::configs

namespace nodrop {

void point_at_configurations(const Scenario& scenario, const Fabric& fabric, std::vector<Finding>& findings) {
  if (!findings.empty()) point_at_configurations(scenario, fabric, configs::ImportRecord(scenario, fabric), findings);
}

void point_at_configurations(const Scenario& scenario, const Fabric& fabric, const configs::ImportRecord& record,
                             std::vector<Finding>& findings) {
  if (scenario.origins.is_null()) return;
  configs::Pointer pointer(scenario, fabric, record, findings);
  for (Finding& finding : findings) {
    if (record.exists()) pointer.point(finding);
    if (!scenario.origins.is_table()) continue;  // otherwise the scenario is in no file
    std::erase_if(finding.where, [&](const std::string& place) { return place.starts_with(scenario.file + ':'); });
  }
}

}  // namespace nodrop
