#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/files.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/inputs.hpp"
#include "formats/config/names.hpp"
#include "formats/config/origin_file.hpp"
#include "formats/config/resolve.hpp"
#include "formats/config/routing.hpp"
#include "formats/config/scenario_keys.hpp"
#include "formats/config/switch_tables.hpp"
#include "scenario/nic_settings.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

template <class Key>
Key most_common(const std::map<Key, std::int64_t>& counts, Key otherwise) {
  return counts.empty() ? otherwise
                        : std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

class ConfigImport {
 public:
  explicit ConfigImport(const ImportRequest& request) : request_(request) {}

  Imported run() {
    read();
    const std::string origins_name = request_.output_name.substr(0, request_.output_name.rfind('.')) + ".origins.json";
    Imported imported;
    if (inputs_.switches.empty()) {
      findings_.add(Severity::note, "assumed",
                    "there is no switch among the files, so two such NICs share one with nodrop's defaults");
      document_.set("topology", Value::table({{"kind", "star"}, {"hosts", 2}}));
    } else {
      for (const SwitchConfig& config : inputs_.switches) hardware_.emplace_back(config, assumptions_);
      wiring_ = join_cabling(inputs_.switches, hardware_, std::move(inputs_.cabling), findings_);
      if (is_configured()) document_.set("origins", origins_name);
      write_topology();
      write_switches();
      describe_routing(inputs_.switches, wiring_, assumptions_, findings_, document_);
      if (is_configured()) imported.beside.push_back({origins_name, origins_.text()});
    }
    write_nics();
    if (document_["override"].items().empty()) document_.erase("override");
    report();
    imported.findings = findings_.take();
    imported.scenario = heading(imported.findings) + toml_text(document_);
    return imported;
  }

 private:
  bool is_configured() const { return !inputs_.switches.front().dialect.empty(); }

  void read() {
    inputs_ = read_inputs(request_.paths, assumptions_, findings_);
    for (const std::string& text : request_.assumptions) assumptions_.add(text, {"--assume " + first_bytes(text, 200)});
    if (inputs_.switches.empty() && !inputs_.cabling.claims.empty()) {
      inputs_.switches = switches_of_cabling(inputs_.cabling);
      findings_.add(Severity::warning, "assumed",
                    "there is cabling but no configuration: a node with several ports is taken for a switch with "
                    "nodrop's defaults, unless its name or role is a host's");
    }
    if (inputs_.switches.empty() && inputs_.nics.empty()) {
      throw InputError({request_.paths.front()}, "there is no switch configuration here",
                       "docs/switch-configurations.md lists what is read");
    }
    assumptions_.refuse_unmatched(inputs_.switches);
  }

  template <class Action>
  void each_wire(const Action& action) const {
    for (int node = 0; node < std::ssize(inputs_.switches); ++node) {
      const SwitchConfig& config = inputs_.switches[node];
      for (int port = 0; port < std::ssize(config.ports); ++port) {
        if (!config.ports[port].is_lag) action(PortAt{node, port}, wiring_.wires[node][port]);
      }
    }
  }

  std::string label(PortAt at) const {
    return inputs_.switches[at.node].name + ':' + inputs_.switches[at.node].ports[at.port].name;
  }

  void write_topology() {
    std::map<Rate, std::int64_t> speeds;
    std::map<double, std::int64_t> lengths;
    each_wire([&](PortAt, const Wire& wire) {
      if (wire.speed.count > 0) speeds[wire.speed] += wire.is_attached() ? 1 : 0;
      if (wire.is_attached()) ++lengths[wire.metres];
    });
    const Rate speed = most_common(speeds, 100_Gbps);
    for (std::vector<Wire>& wires : wiring_.wires) {
      for (Wire& wire : wires) wire.speed = wire.speed.count > 0 ? wire.speed : speed;
    }
    const double metres = most_common(lengths, 0.0);
    const auto cable = [](double length) { return fmt::format("{:.10g}m", length); };
    Value links = Value::list(), down, spare;
    std::map<Rate, Value> spare_by_speed;
    each_wire([&](PortAt at, const Wire& wire) {
      if (!wire.is_attached()) spare_by_speed[wire.speed].push(label(at));
      if (!wire.is_attached() || (wire.peer.exists() && wire.peer.node < at.node)) return;
      const Value ends = Value::list({label(at), wire.peer.exists() ? label(wire.peer) : wire.host});
      if (wire.down) down.push(ends);
      Value& link = links.push(wire.speed == speed && wire.metres == metres ? ends : Value::table({{"ends", ends}}));
      if (wire.speed != speed) link.set("speed", to_text(wire.speed));
      if (wire.metres != metres) link.set("cable", cable(wire.metres));
    });
    for (const auto& [rate, names] : spare_by_speed) {
      if (rate != speed) spare.push(Value::table({{"ends", names}, {"speed", to_text(rate)}}));
      for (std::size_t i = 0; i < names.items().size() && rate == speed; ++i) spare.push(names.items()[i]);
    }
    Value& topology = document_.set("topology", Value::table({{"kind", "custom"}, {"speed", to_text(speed)}}));
    if (!lengths.empty()) topology.set("cable", cable(metres));
    Value& names = topology.set("switches", Value::list());
    for (const SwitchConfig& config : inputs_.switches) names.push(config.name);
    topology.set("hosts", Value::list_of(wiring_.hosts));
    topology.set("links", std::move(links));
    topology.set("down", std::move(down));
    topology.set("spare_ports", std::move(spare));
  }

  void write_switches() {
    SwitchTables tables;
    for (std::size_t node = 0; node < inputs_.switches.size(); ++node) {
      const SwitchConfig& config = inputs_.switches[node];
      std::vector<Settings> ports(config.ports.size());
      for (std::size_t i = 0; i < ports.size(); ++i) {
        if (!config.ports[i].is_lag)
          ports[i] = resolve_port(config, config.ports[i], wiring_.wires[node][i].speed, hardware_[node]);
      }
      const Settings whole = resolve_switch(config, hardware_[node]);
      tables.add_switch(config, whole, hardware_[node].other_keys());
      origins_.add_switch(config, whole);
      note_defaults(config, whole);
      for (std::size_t i = 0; i < ports.size() && is_configured(); ++i) {
        const Wire& wire = wiring_.wires[node][i];
        if (config.ports[i].is_lag) continue;
        if (!wire.peer.exists()) ports[i].erase(Field::lag, every);  // a host's links are one bond anyway
        tables.add_port(config, config.ports[i].name, wire.speed, wire.is_attached(), ports[i]);
        origins_.add_port(config.ports[i], ports[i]);
        if (wire.is_attached()) note_defaults(config, ports[i]);
        if (wire.host.empty()) continue;
        const auto [found, is_new] = host_ports_.try_emplace(ports[i].signature(), 0, ports[i]);
        ++found->second.first;
      }
    }
    tables.write(document_);
  }

  void note_defaults(const SwitchConfig& config, const Settings& resolved) {
    for (const Setting& s : resolved.all()) {
      if (s.origin.line == Origin::vendor_default && *scenario_key(s.field) != 0)
        defaults_[config.dialect].try_emplace(s.field, s);
    }
  }

  // Without NIC output, the NICs are taken to suit the switch port that most hosts have.
  Value suiting_nic_keys() {
    Value keys = Value::table();
    if (host_ports_.empty()) return keys;
    const Settings& port =
        std::ranges::max_element(host_ports_, {}, [](const auto& entry) { return entry.second.first; })->second.second;
    const Value given = assumptions_.given();
    const auto assume = [&](const std::string& key, const Value& value, const char* meaning) {
      keys.set(key, assumptions_.take(given, "nic." + key, value, meaning));
    };
    constexpr int headers = 60;  // IP, UDP, BTH, RETH and ICRC
    int payload = 4096;
    while (payload > 256 && payload + headers > port.number(Field::mtu, every, 1e9)) payload /= 2;
    if (payload != 4096) assume("rdma_mtu", payload, "the largest that fits the MTU of most hosts' ports");
    if (!inputs_.nics.empty()) return keys;
    if (port.is(Field::trust, Trust::pcp)) assume("vlan", true, "most hosts' ports trust 802.1p");
    IntegerMap sent;
    for (int dscp = 63; dscp >= 0 && port.whole(Field::trust) == 0; --dscp) {
      const int p = port.whole(Field::dscp_class, dscp, dscp / 8);
      if (port.is(Field::lossless, true, p) && port.whole(Field::dscp_class, usual_dscp(p), p) != p) sent[p] = dscp;
    }
    if (!sent.empty()) assume("dscp", encode(sent).value, "what most hosts' ports sort into their lossless priorities");
    for (int p = priority_count - 1; p >= 0 && !port.is(Field::lossless, true, 3); --p) {
      if (port.is(Field::lossless, true, p)) advised_priority_ = p;
    }
    return keys;
  }

  // Output goes to the hosts that its prompt or file names, and otherwise to all.
  void write_nics() {
    Value common = suiting_nic_keys();
    std::map<std::string, std::vector<std::string>> hosts_of;  // a server's name, or a host's
    for (const std::string& host : wiring_.hosts) {
      hosts_of[lower(host)].push_back(host);
      if (contains(host, ".")) hosts_of[lower(host.substr(0, host.find('.')))].push_back(host);
    }
    Value general;
    for (const NicFile& nic : inputs_.nics) {
      const std::string text = lower(file_name(nic.file) + ' ' + nic.device);
      const std::vector<std::string_view> names = names_within(text);
      const auto name =
          std::ranges::find_if(names, [&](std::string_view part) { return hosts_of.contains(std::string(part)); });
      if (name != names.end()) {
        document_.find("override")
            ->push(Value::table({{"nodes", Value::list_of(hosts_of[std::string(*name)])}, {"nic", nic.keys}}));
      } else if (general.is_null() || general == nic.keys) {
        general = nic.keys;
        findings_.add(Severity::note, "assumed", "NIC output that is named after no host holds for all", nic.file);
      } else {
        findings_.add(Severity::warning, "not-read",
                      "this NIC output differs from the first, and is named after no host", nic.file,
                      "name the file after its host");
      }
    }
    common.merge(general);
    common.merge(assumptions_.given()["nic"]);
    if (!common.members().empty()) document_.set("nic", common);
  }

  void report() {
    std::int64_t unrelated = 0;
    for (const SwitchConfig& config : inputs_.switches) {
      unrelated += config.unrelated_lines;
      if (config.ports.empty()) {
        findings_.add(Severity::warning, "no-ports", "a switch has no data ports, so its settings reach none",
                      config.name, "include its interfaces");
      }
      for (const Remark& remark : config.remarks)
        findings_.add(remark.severity, remark.rule, remark.message, to_text(config.place(remark.origin)));
    }
    for (const auto& [dialect, settings] : defaults_) {
      std::vector<std::string> texts;
      for (const auto& [field, s] : settings) {
        const bool is_table = field == Field::dscp_class || field == Field::pcp_class || field == Field::strict ||
                              field == Field::lossless;
        texts.push_back(is_table ? scenario_key(field)
                                 : fmt::format("{} = {}", scenario_key(field), scenario_value(s).text()));
      }
      findings_.add(Severity::note, "assumed",
                    fmt::format("the defaults of {}, where its files are silent: {}", find_dialect(dialect)->title,
                                join(texts, ", ")),
                    "", "--assume KEY=VALUE");
    }
    findings_.add(
        Severity::note, "assumed",
        "every other key has nodrop's default; so DSCP / 8 is the priority, and headroom that no file gives is enough",
        "", "--assume KEY=VALUE, with any key of [switch], or nic.KEY");
    if (advised_priority_) {
      findings_.add(Severity::note, "lossless-priority",
                    fmt::format("traffic needs priority = {} to be lossless", *advised_priority_));
    }
    if (unrelated > 0)
      findings_.add(Severity::note, "unrelated",
                    counted(unrelated, "line") + " of no concern to the fabric passed over");
  }

  static std::string heading(const std::vector<Finding>& findings) {
    constexpr int most_listed = 30;
    std::string text = "Imported from switch configurations. Add [[traffic]] to run it. Assumed:\n";
    int listed = 0;
    for (const Finding& finding : findings) {
      if (finding.rule == "assumed" && ++listed <= most_listed) text += "- " + finding.message + '\n';
    }
    return toml_comment(trim(text)) + '\n';
  }

  const ImportRequest& request_;
  FindingList findings_;
  Assumptions assumptions_{findings_};
  Inputs inputs_;
  std::vector<Hardware> hardware_;
  Wiring wiring_;
  OriginWriter origins_;
  Value document_ = Value::table();
  std::map<std::string, std::map<Field, Setting>> defaults_;             // by dialect
  std::map<std::string, std::pair<std::int64_t, Settings>> host_ports_;  // how many have each signature
  std::optional<int> advised_priority_;
};

}  // namespace
}  // namespace nodrop::configs

namespace nodrop {

Importer config_importer() {
  return {"config", "switch configurations, NIC output and cabling, as files or folders",
          [](const ImportRequest& request) { return configs::ConfigImport(request).run(); }};
}

}  // namespace nodrop
