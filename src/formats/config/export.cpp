#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>

#include "core/csv.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/profile.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/fabric_model.hpp"
#include "formats/config/names.hpp"
#include "formats/config/nic_script.hpp"
#include "formats/config/profiles.hpp"
#include "formats/config/resolve.hpp"
#include "formats/config/scenario_keys.hpp"
#include "scenario/scenario.hpp"

namespace nodrop::configs {
namespace {

constexpr double rounding = 0.03;  // a value that comes back this close counts as expressed

class ConfigExport {
 public:
  ConfigExport(const Dialect& dialect, const Scenario& scenario, const Fabric& fabric)
      : dialect_(dialect), scenario_(scenario), fabric_(fabric), port_names_(fabric.ports.size()) {}

  Exported run() {
    name_everything();
    Exported exported;
    std::string notes;
    for (const NodeId node : fabric_.switches()) {
      const SwitchConfig wanted = model_of(node);
      SwitchConfig config = wanted;
      if (const auto beyond = fit_to_limits(dialect_, config)) refuse(node, beyond->first, beyond->second);
      const std::string file = config.name + dialect_.extension, text = dialect_.write(config);
      std::string heading =
          "Written by nodrop, and not tried on hardware. Addresses and BGP neighbours are left to you.\n";
      for (const std::string& lack : unexpressed(node, wanted, text)) {
        findings_.add(Severity::warning, "not-exported", lack, file);
        heading += lack + '\n';
      }
      std::string comments;
      for (const std::string_view line : split_lines(trim(heading))) {
        comments += fmt::format("{} {}\n", dialect_.comment.empty() ? file + ':' : dialect_.comment, line);
      }
      // JSON has no comments, so they go into the file of assumptions.
      if (dialect_.comment.empty()) notes += comments;
      exported.files.push_back({file, dialect_.comment.empty() ? text : comments + text});
    }
    exported.files.push_back({"cabling.csv", cabling()});
    exported.files.push_back({"assumptions.txt", hardware(notes)});
    exported.files.push_back({"nics.sh", nic_script(fabric_)});
    exported.family = "switches";
    if (!scenario_.routing["static"].is_null()) {
      findings_.add(Severity::warning, "not-exported",
                    "static routes are not written, since the files have no addresses");
    }
    exported.findings = findings_.take();
    return exported;
  }

 private:
  [[noreturn]] void refuse(NodeId node, Setting setting, const Limit& limit) const {
    const std::string key = scenario_key(setting.field);
    const auto shown = [&](double value) {
      setting.value = value;
      return scenario_value(setting).text();
    };
    Place place{scenario_.file};
    for (const PortId port : fabric_.ports_of(node)) {
      for (const QueueProfile& queue : fabric_.profile(port).queues) {
        if (queue.settings->given.has(key)) place = queue.settings->given.place_of(key);
      }
    }
    const std::string value = fmt::format("switch.{} = {}", key, shown(setting.value));
    const std::string cause = limit.by_examples
                                  ? fmt::format("no source confirms that {} takes {}", dialect_.title, value)
                                  : fmt::format("{} cannot take {}", dialect_.title, value);
    const std::string least = shown(limit.least);
    throw InputError(place, cause, fmt::format("use a value from {} to {}", least, shown(limit.most)));
  }

  void check_speed(Rate speed) const {
    const std::string cause = fmt::format("{} cannot take a speed of {}", dialect_.title, to_text(speed));
    if (dialect_.fastest && speed > *dialect_.fastest)
      throw InputError(Place{scenario_.file}, cause, "use at most " + to_text(*dialect_.fastest));
    if (dialect_.speeds.empty() || std::ranges::count(dialect_.speeds, speed) > 0) return;
    std::vector<std::string> choices;
    choices.reserve(dialect_.speeds.size());
    for (const Rate each : dialect_.speeds) choices.push_back(to_text(each));
    throw InputError(Place{scenario_.file}, cause, "use one of " + join(choices, ", "));
  }

  void name_everything() {
    std::set<std::string> taken;
    for (NodeId node = 0; node < fabric_.node_count(); ++node) {
      std::string base = clean_name(fabric_.nodes[node].name);
      if (dialect_.host_name != nullptr && !fabric_.is_host(node)) base = dialect_.host_name(base);
      std::string name = base;
      for (int n = 2; !taken.insert(lower(name)).second; ++n) name = fmt::format("{}.{}", base, n);
      if (name != fabric_.nodes[node].name) {
        findings_.add(Severity::note, "renamed", "some names are changed to be one plain word", name);
      }
      names_.push_back(name);
      bool keeps_names = true;
      for (const PortId port : fabric_.ports_of(node)) keeps_names &= dialect_.is_port_name(fabric_.port_name(port));
      for (const PortId port : fabric_.ports_of(node)) {
        port_names_[port] = keeps_names || fabric_.is_host(node)
                                ? clean_port_name(fabric_.port_name(port))
                                : dialect_.port_name(fabric_.index_of(port), fabric_.ports[port].speed);
        if (!fabric_.is_host(node) || planes() == 1) continue;
        const std::int64_t each = ports_in_a_plane(node), index = fabric_.index_of(port);
        port_names_[port] = fmt::format("plane{}", index / each) + (each > 1 ? fmt::format(".{}", index % each) : "");
      }
    }
  }

  std::int64_t planes() const { return std::max<std::int64_t>(scenario_.topology["planes"].integer(), 1); }
  std::int64_t ports_in_a_plane(HostId host) const {
    return std::max<std::int64_t>(fabric_.nodes[host].port_count / planes(), 1);
  }

  // Under up-down routing the switches above the leaves share an AS for each level.
  std::string as_number(NodeId node) const {
    constexpr std::int64_t first_private = 4'200'000'000;
    const int level = fabric_.nodes[node].level;
    return std::to_string(first_private + (fabric_.routing.mode == RoutingMode::up_down && level > 1
                                               ? level
                                               : 1000 + node - fabric_.host_count));
  }

  // At the far end of `port`: a host's ports in the same plane. Planes share no switch, so no LAG spans them.
  std::vector<PortId> host_ports_beyond(PortId port) const {
    const PortId far = fabric_.ports[port].peer;
    const NodeId host = fabric_.ports[far].node;
    if (!fabric_.is_host(host)) return {};
    const std::int64_t each = ports_in_a_plane(host);
    std::vector<PortId> ports;
    for (const PortId other : fabric_.ports_of(host)) {
      if (fabric_.index_of(other) / each == fabric_.index_of(far) / each) ports.push_back(other);
    }
    return ports;
  }

  // A host with several links has them in a LAG, which is an M-LAG if they end on several switches. Both of those
  // must give it one number, so it takes the lowest that is free on all of them.
  void join_lag(PortId port, PortConfig& entry, std::vector<PortConfig>& lags) {
    const NodeId node = fabric_.ports[port].node, peer = fabric_.peer_node(port);
    const std::vector<PortId> host_ports = host_ports_beyond(port);
    if (fabric_.is_host(peer) ? host_ports.size() < 2 : !entry.settings.is(Field::lag, true)) return;
    std::set<NodeId> owners = {node};
    for (const PortId other : host_ports) owners.insert(fabric_.peer_node(other));
    if (!lag_numbers_.contains({node, peer})) {
      int number = 0;
      for (const NodeId owner : owners) number = std::max(number, last_lag_[owner] + 1);
      for (const NodeId owner : owners) last_lag_[owner] = lag_numbers_[{owner, peer}] = number;
    }
    const std::string id = std::to_string(lag_numbers_[{node, peer}]);
    entry.lag = dialect_.lag_prefix + id;
    auto lag = std::ranges::find(lags, entry.lag, &PortConfig::name);
    if (lag == lags.end())
      lag = lags.insert(lag, {.name = entry.lag,
                              .is_lag = true,
                              .shut = false,
                              .mlag = owners.size() > 1 ? id : "",
                              .tagged = entry.tagged});
    lag->settings.set(Field::mtu, every, std::max(lag->settings.number(Field::mtu), entry.settings.number(Field::mtu)),
                      from_scenario);
  }

  SwitchConfig model_of(NodeId node) {
    SwitchConfig config{.name = names_[node], .dialect = dialect_.name, .settings = switch_settings(fabric_, node)};
    config.as_number = as_number(node);
    config.maximum_paths = std::max<int>(fabric_.nodes[node].port_count, 64);
    std::vector<PortConfig> lags;
    for (const PortId id : fabric_.ports_of(node)) {
      const Port& port = fabric_.ports[id];
      PortConfig& entry =
          config.ports.emplace_back(PortConfig{.name = port_names_[id], .shut = !port.is_live(), .speed = port.speed});
      entry.settings = port_settings(fabric_, id);
      if (std::popcount(fabric_.profile(id).lossless.bits) > dialect_.most_lossless) {
        throw InputError(
            fabric_.profile(id).settings->given.has("pfc.priorities")
                ? fabric_.profile(id).settings->given.place_of("pfc.priorities")
                : Place{scenario_.file},
            fmt::format("{} cannot take more than {} lossless priorities", dialect_.title, dialect_.most_lossless),
            "shorten switch.pfc.priorities");
      }
      check_speed(port.speed);
      if (port.peer == no_id) continue;
      const NodeId peer = fabric_.peer_node(id);
      entry.metres = port.delay / 5_ns;
      if (dialect_.longest_cable && *entry.metres > *dialect_.longest_cable && !fabric_.profile(id).lossless.empty()) {
        throw InputError(Place{scenario_.file},
                         fmt::format("{} cannot take a lossless cable of {:.0f} m", dialect_.title, *entry.metres),
                         fmt::format("use at most {:.0f} m", *dialect_.longest_cable));
      }
      entry.description = fabric_.is_host(peer) ? names_[peer] : names_[peer] + ':' + port_names_[port.peer];
      entry.tagged = entry.settings.is(Field::trust, Trust::pcp);
      entry.is_uplink = !fabric_.is_host(peer) && fabric_.nodes[peer].level >= fabric_.nodes[node].level;
      join_lag(id, entry, lags);
    }
    config.ports.insert(config.ports.end(), lags.begin(), lags.end());
    return config;
  }

  // Found by reading the text back, so that it holds for whatever the dialect's writer leaves out or rounds.
  std::set<std::string> unexpressed(NodeId node, const SwitchConfig& config, const std::string& text) const {
    const SwitchConfig read = dialect_.read(split_capture(text, config.name).front());
    FindingList unused;
    Assumptions assumptions(unused);
    assumptions.add(fmt::format("buffer={}", fabric_.buffer(node).total.count), {});
    Hardware hardware(read, assumptions);
    std::map<Field, std::string> lacks;
    const auto compare = [&](const Settings& wanted, const Settings& given) {
      for (const Setting& s : differences(wanted, given, rounding)) {
        if (std::ranges::count(dialect_.unconfirmed, s.field) > 0) {
          lacks.try_emplace(s.field,
                            fmt::format("the export cannot express switch.{} = {}, since no source confirms how "
                                        "{} takes it; set it on the switch",
                                        scenario_key(s.field), scenario_value(s).text(), dialect_.title));
        }
        const Setting* other = given.find(s.field, s.index);
        const bool is_list = s.field == Field::lossless || s.field == Field::strict;
        lacks.try_emplace(
            s.field,
            fmt::format("{} cannot express switch.{}{}{}", dialect_.title, scenario_key(s.field),
                        is_list ? "" : " = " + scenario_value(s).text(),
                        is_list || other == nullptr ? "" : "; the commands give " + scenario_value(*other).text()));
      }
    };
    const Settings whole = resolve_switch(read, hardware);
    compare(config.settings, whole);
    std::set<std::string> texts = keys_left_out(node, whole.is(Field::low_latency, true));
    for (const PortConfig& port : config.ports) {
      const auto back = std::ranges::find(read.ports, port.name, &PortConfig::name);
      if (!port.speed || back == read.ports.end()) continue;
      compare(port.settings, resolve_port(read, *back, *port.speed, hardware));
      if (back->speed && back->speed != port.speed) {
        texts.insert(fmt::format("no source confirms how {} runs a port of {} at {}; set it on the switch",
                                 dialect_.title, to_text(*back->speed), to_text(*port.speed)));
      }
    }
    for (const auto& [field, lack] : lacks) texts.insert(lack);
    if (whole.is(Field::balance, BalanceMode::cluster))
      texts.insert("the port groups of cluster balancing are not written");
    if (std::ranges::any_of(config.ports, [](const PortConfig& port) { return !port.mlag.empty(); })) {
      texts.insert("the M-LAG domain and its peer link are not written");
    }
    return texts;
  }

  // The keys that no dialect has a command for.
  std::set<std::string> keys_left_out(NodeId node, bool has_profile) const {
    std::set<const SwitchSettings*> seen;
    std::set<std::string> texts;
    const Value profile = has_profile ? scenario_.presets.find("profile", fabric_.settings(node).profile) : Value();
    for (const PortId port : fabric_.ports_of(node)) {
      for (const QueueProfile& queue : fabric_.profile(port).queues) {
        if (!seen.insert(queue.settings.get()).second) continue;
        for (const std::string& key : keys_without_field(queue.settings->given.table)) {
          if (is_one_of(key, {"model", "cell", "latency", "ecn.priorities"}) || !profile.at_path(key).is_null())
            continue;
          texts.insert(fmt::format("{} cannot express switch.{}", dialect_.title, key));
        }
      }
    }
    return texts;
  }

  std::string cabling() const {
    std::string out = "side_a_device,side_a_name,side_b_device,side_b_name,speed,length,length_unit\n";
    for (PortId id = 0; id < fabric_.ports.size(); ++id) {
      const Port& port = fabric_.ports[id];
      if (port.peer == no_id || port.peer > id) continue;
      out += fmt::format("{},{},{},{},{:g}G,{:.10g},m\n", csv_cell(names_[port.node]), csv_cell(port_names_[id]),
                         csv_cell(names_[fabric_.peer_node(id)]), csv_cell(port_names_[port.peer]), gbps(port.speed),
                         port.delay / 5_ns);
    }
    return out;
  }

  std::string hardware(const std::string& notes) const {
    std::string out =
        "# The hardware that these configurations were made for. `nodrop import config` reads this file.\n";
    const auto facts = [&](NodeId node) {
      const SwitchSettings& settings = fabric_.settings(node);
      return std::array{"buffer=" + to_text(fabric_.buffer(node).total), "cell=" + to_text(settings.cell),
                        "latency=" + to_text(settings.latency)};
    };
    for (const NodeId node : fabric_.switches()) {
      const auto first = facts(fabric_.host_count), own = facts(node);
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (node == fabric_.host_count) out += own[i] + '\n';
        if (own[i] != first[i]) out += fmt::format("{}:{}\n", names_[node], own[i]);
      }
    }
    for (const std::string_view line : split_lines(trim(notes))) out += fmt::format("# {}\n", line);
    return out;
  }

  const Dialect& dialect_;
  const Scenario& scenario_;
  const Fabric& fabric_;
  FindingList findings_;
  std::vector<std::string> names_, port_names_;
  std::map<std::pair<NodeId, NodeId>, int> lag_numbers_;  // by switch and peer
  std::map<NodeId, int> last_lag_;
};

}  // namespace

Exporter make_exporter(const Dialect& dialect) {
  return {dialect.name, dialect.title + " configurations, with cabling and NIC commands",
          [dialect](const Scenario& scenario, const Fabric& fabric) {
            return ConfigExport(dialect, scenario, fabric).run();
          }};
}

}  // namespace nodrop::configs
