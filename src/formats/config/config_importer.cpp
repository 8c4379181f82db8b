#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/files.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/input_files.hpp"
#include "formats/config/names.hpp"
#include "formats/config/origin_file.hpp"
#include "formats/config/resolve.hpp"
#include "formats/config/routing.hpp"
#include "formats/config/scenario_keys.hpp"
#include "formats/config/site.hpp"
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
    if (site_.inputs.switches.empty()) {
      findings_.add(Severity::note, "assumed",
                    "there is no switch among the files, so two such NICs share one with nodrop's defaults");
      document_.set("topology", Value::table({{"kind", "star"}, {"hosts", 2}}));
    } else {
      for (const SwitchConfig& config : site_.inputs.switches) hardware_.emplace_back(config, assumptions_);
      site_.wiring = join_cabling(site_.inputs.switches, hardware_, std::move(site_.inputs.cabling),
                                  site_.inputs.intent, findings_);
      negotiate_pfc(site_);
      if (is_configured()) document_.set("origins", origins_name);
      write_topology();
      write_switches();
      describe_routing(site_.inputs.switches, site_.wiring, assumptions_, findings_, document_);
    }
    const std::vector<HostFacts> hosts = facts_by_host(site_, findings_);
    site_.roce = settle_roce(site_, hosts, assumptions_, findings_);
    write_nics(hosts);
    audit_hazards(site_, findings_);
    audit_links(site_, findings_);
    if (document_["override"].items().empty()) document_.erase("override");
    report();
    if (!site_.inputs.switches.empty() && is_configured()) {
      const Value files = request_.output_name.empty() ? Value() : input_files(request_, site_.inputs);
      imported.beside.push_back({origins_name, origins_.text(site_, findings_.observations(), files)});
    }
    imported.findings = findings_.take();
    imported.scenario = heading(imported.findings) + toml_text(document_);
    return imported;
  }

 private:
  bool is_configured() const { return !site_.inputs.switches.front().dialect.empty(); }

  void read() {
    site_.inputs = read_inputs(request_.paths, assumptions_, findings_);
    for (const std::string& text : request_.assumptions) assumptions_.add(text, {"--assume " + first_bytes(text, 200)});
    if (site_.inputs.switches.empty() && !site_.inputs.cabling.claims.empty()) {
      site_.inputs.switches = switches_of_cabling(site_.inputs.cabling);
      findings_.add(Severity::warning, "not-read",
                    "there is cabling but no configuration: a node with several ports is taken for a switch with "
                    "nodrop's defaults, unless its name or role is a host's");
    }
    if (site_.inputs.switches.empty() && site_.inputs.nics.empty()) {
      throw InputError({request_.paths.front()}, "there is no switch configuration here",
                       "docs/switch-configurations.md lists what is read");
    }
    assumptions_.refuse_unmatched(site_.inputs.switches);
  }

  template <class Action>
  void each_wire(const Action& action) const {
    for (int node = 0; node < std::ssize(site_.inputs.switches); ++node) {
      const SwitchConfig& config = site_.inputs.switches[node];
      for (int port = 0; port < std::ssize(config.ports); ++port) {
        if (!config.ports[port].is_lag) action(PortAt{node, port}, site_.wiring.wires[node][port]);
      }
    }
  }

  std::string label(PortAt at) const {
    return site_.inputs.switches[at.node].name + ':' + site_.inputs.switches[at.node].ports[at.port].name;
  }

  void write_topology() {
    std::map<Rate, std::int64_t> speeds;
    std::map<double, std::int64_t> lengths;
    each_wire([&](PortAt, const Wire& wire) {
      if (wire.speed.count > 0) speeds[wire.speed] += wire.is_attached() ? 1 : 0;
      if (wire.is_attached()) ++lengths[wire.metres];
    });
    const Rate speed = most_common(speeds, 100_Gbps);
    for (std::vector<Wire>& wires : site_.wiring.wires) {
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
    for (const SwitchConfig& config : site_.inputs.switches) names.push(config.name);
    topology.set("hosts", Value::list_of(site_.wiring.hosts));
    topology.set("links", std::move(links));
    topology.set("down", std::move(down));
    topology.set("spare_ports", std::move(spare));
  }

  void write_switches() {
    SwitchTables tables;
    std::map<std::string, int> known;
    for (std::size_t node = 0; node < site_.inputs.switches.size(); ++node) {
      const SwitchConfig& config = site_.inputs.switches[node];
      std::vector<Settings> ports(config.ports.size());
      for (std::size_t i = 0; i < ports.size(); ++i) {
        if (!config.ports[i].is_lag)
          ports[i] = resolve_port(config, config.ports[i], site_.wiring.wires[node][i].speed, hardware_[node]);
      }
      const Settings whole = resolve_switch(config, hardware_[node]);
      tables.add_switch(config, whole, hardware_[node].other_keys());
      origins_.add_switch(config, whole);
      note_defaults(config, whole);
      std::vector<int>& kinds = site_.kind_of.emplace_back(ports.size());
      for (std::size_t i = 0; i < ports.size() && is_configured(); ++i) {
        const Wire& wire = site_.wiring.wires[node][i];
        if (config.ports[i].is_lag) continue;
        if (!wire.peer.exists()) ports[i].erase(Field::lag, every);  // a host's links are one bond anyway
        tables.add_port(config, config.ports[i].name, wire.speed, wire.is_attached(), ports[i]);
        origins_.add_port(config, config.ports[i], ports[i]);
        if (!wire.is_attached()) continue;
        note_defaults(config, ports[i]);
        const auto [found, is_new] = known.try_emplace(ports[i].signature(), site_.kinds.size());
        if (is_new) site_.kinds.push_back(std::move(ports[i]));
        kinds[i] = found->second;
        if (!wire.down) site_.live.push_back({static_cast<int>(node), static_cast<int>(i)});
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

  void write_nics(const std::vector<HostFacts>& hosts) {
    const Roce& roce = site_.roce;
    Value common = Value::table();
    if (roce.payload != 4096) common.set("rdma_mtu", roce.payload);
    if (roce.tagged) common.set("vlan", true);
    for (const auto& [priority, dscp] : roce.classes) {
      if (dscp != usual_dscp(priority)) common.set_path(fmt::format("dscp.{}", priority), dscp);
    }
    std::map<std::string, std::pair<Value, Value>> alike;  // hosts, and their keys
    for (const HostFacts& host : hosts) {
      const Value keys = audit_nic(site_, host, findings_);
      if (!keys.members().empty())
        alike.try_emplace(toml_value_text(keys), Value(), keys).first->second.first.push(host.host);
    }
    common.merge(assumptions_.given()["nic"]);
    for (const auto& [text, entry] : alike) {
      if (entry.first.items().size() >= site_.wiring.hosts.size()) {
        common.merge(entry.second);
      } else {
        document_.find("override")->push(Value::table({{"nodes", entry.first}, {"nic", entry.second}}));
      }
    }
    if (!common.members().empty()) document_.set("nic", common);
    if (const std::int64_t unseen = std::ssize(site_.wiring.hosts) - std::ssize(hosts); unseen > 0) {
      findings_.add(
          Severity::note, "assumed",
          fmt::format("the NICs of which there is no output ({}) have PFC, trust and DCQCN to suit their ports",
                      with_commas(unseen)),
          "", "add the output of mlnx_qos for each host");
    }
    if (std::ranges::any_of(hosts, [](const HostFacts& host) { return host.tos() == nullptr; })) {
      findings_.add(Severity::note, "assumed", "a NIC whose output shows no ToS marks RoCE as the others do", "",
                    "add its traffic_class from sysfs, or NCCL_IB_TC");
    }
  }

  void report() {
    std::int64_t unrelated = 0;
    for (const SwitchConfig& config : site_.inputs.switches) {
      unrelated += config.unrelated_lines;
      if (config.ports.empty() && is_configured()) {
        findings_.add({.severity = Severity::error,
                       .rule = "no-ports",
                       .message = "a switch has no data ports, so its settings reach none",
                       .place = config.place({}).file,
                       .node = config.name,
                       .advice = "include its interfaces"});
      }
      for (const Remark& remark : config.remarks)
        findings_.add(
            {remark.severity, remark.rule, remark.message, to_text(config.place(remark.origin)), config.name});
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
    if (const int priority = site_.roce.classes.front().priority; priority != Roce::Class{}.priority)
      findings_.add(Severity::note, "lossless-priority",
                    fmt::format("traffic needs priority = {} to be lossless", priority));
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
  Site site_;
  std::vector<Hardware> hardware_;
  OriginWriter origins_;
  Value document_ = Value::table();
  std::map<std::string, std::map<Field, Setting>> defaults_;  // by dialect
};

}  // namespace
}  // namespace nodrop::configs

namespace nodrop {

Importer config_importer() {
  return {"config", "switch configurations, NIC output and cabling, as files or folders",
          [](const ImportRequest& request) { return configs::ConfigImport(request).run(); }};
}

}  // namespace nodrop
