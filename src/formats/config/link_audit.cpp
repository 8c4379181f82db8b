// Faults of links that the scenario cannot hold.

#include <fmt/core.h>

#include <algorithm>

#include "core/quantity_text.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/peers.hpp"
#include "formats/config/resolve.hpp"
#include "formats/config/site.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

void report_speed(const Site& site, Severity severity, const char* rule, const std::string& message, PortAt at,
                  Rate wanted, FindingList& findings) {
  Observation seen = site.observe(severity, rule, message, at, site.port(at).speed_at);
  seen.may_copy_peer = false;
  if (const Dialect* dialect = find_dialect(seen.dialect))
    seen.edit = Edit{{}, {dialect->speed_command(wanted)}}.with(Command::port_mark, site.port(at).name);
  findings.add(seen);
}

void audit_speeds(const Site& site, FindingList& findings) {
  std::map<Rate, int> counts;
  for (const PortAt at : site.live) ++counts[site.port(at).speed.value_or(Rate{})];
  const std::vector<int> levels = site.wiring.levels();
  std::vector<Vote> votes;
  std::vector<PortAt> voters;
  for (const PortAt at : site.live) {
    const PortAt peer = site.wire(at).peer;
    const std::optional<Rate> own = site.port(at).speed, other = peer.exists() ? site.port(peer).speed : std::nullopt;
    if (!own) continue;
    if (!other || *own == *other) {
      votes.push_back({fmt::format("{} {}", levels[at.node], peer.exists() ? levels[peer.node] : 0),
                       static_cast<std::uint32_t>(at.node), to_text(*own)});
      voters.push_back(at);
    } else if (std::pair(counts[*own], *own) < std::pair(counts[*other], *other)) {  // the end that is the less usual
      report_speed(
          site, Severity::error, "speed-mismatch",
          fmt::format("the port is set to {} and its peer to {}, so the link does not come up; runs use the lower",
                      to_text(*own), to_text(*other)),
          at, *other, findings);
    }
  }
  const std::vector<std::uint32_t> peers = odd_ones_out(votes);
  for (std::size_t i = 0; i < votes.size(); ++i) {
    if (peers[i] == no_id) continue;
    report_speed(site, Severity::warning, "odd-one-out",
                 fmt::format("the speed is {}, but {} on its peers", votes[i].value, votes[peers[i]].value), voters[i],
                 *site.port(voters[peers[i]]).speed, findings);
  }
}

// A leaf of a rail has the same NIC of each server.
void audit_rails(const Site& site, FindingList& findings) {
  std::map<std::string, int> nics;
  for (const PortAt at : site.live) ++nics[site.wire(at).server];
  std::map<int, std::map<std::string, std::vector<PortAt>>> leaves;
  for (const PortAt at : site.live) {
    const Wire& wire = site.wire(at);
    if (!wire.server.empty() && !wire.nic.empty() && nics[wire.server] > 1) leaves[at.node][wire.nic].push_back(at);
  }
  for (const auto& [node, by_nic] : leaves) {
    std::size_t total = 0;
    for (const auto& [nic, ports] : by_nic) total += ports.size();
    const auto& rail = *std::ranges::max_element(by_nic, {}, [](const auto& entry) { return entry.second.size(); });
    if (3 * rail.second.size() < 2 * total) continue;
    for (const auto& [nic, ports] : by_nic) {
      for (std::size_t i = 0; nic != rail.first && i < ports.size(); ++i) {
        const Wire& wire = site.wire(ports[i]);
        findings.add({.rule = "odd-one-out",
                      .message = fmt::format("it is cabled to {} of {}, but its switch is the rail of {}", nic,
                                             wire.server, rail.first),
                      .place = to_text(wire.place),
                      .node = site.config(ports[i]).name,
                      .ports = {site.port(ports[i]).name},
                      .advice = fmt::format("plug {} of {} in here", rail.first, wire.server)});
      }
    }
  }
}

const PortConfig& link_at(const Site& site, PortAt at) {
  const PortConfig* lag = site.config(at).lag_of(site.port(at));
  return lag != nullptr ? *lag : site.port(at);
}

bool carries_vlan(const PortConfig& port, int number) {
  const auto holds = [&](const auto& range) { return number >= range.first && number <= range.second; };
  return !port.routed && (port.tagged ? (port.trunk_vlans.empty() && port.subinterfaces.empty()) ||
                                            std::ranges::any_of(port.trunk_vlans, holds)
                                      : number == std::max(port.access_vlan, 1));
}

// Whether one VLAN is on every link, so that RoCE need not be routed.
bool is_one_segment(const Site& site) {
  if (site.live.empty()) return false;
  return std::ranges::any_of(site.config(site.live.front()).vlan_interfaces, [&](const auto& vlan) {
    return std::ranges::all_of(site.live, [&](PortAt at) {
      const PortConfig& port = link_at(site, at);
      return carries_vlan(port, vlan.first) && (port.tagged || port.access_vlan != 0);
    });
  });
}

using UsualMtus = std::map<std::string, double>;

// For each dialect, the commonest MTU of the VLAN interfaces that take RoCE.
UsualMtus usual_vlan_mtus(const Site& site) {
  UsualMtus usual;
  std::map<std::pair<std::string, double>, int> counts;
  for (const SwitchConfig& config : site.inputs.switches) {
    for (const auto& [number, vlan] : config.vlan_interfaces) {
      if (!vlan.mtu || *vlan.mtu < site.roce.packet()) continue;
      double& most = usual.try_emplace(config.dialect, *vlan.mtu).first->second;
      const int count = ++counts[{config.dialect, *vlan.mtu}];
      if (count > counts[{config.dialect, most}]) most = *vlan.mtu;
    }
  }
  return usual;
}

// Which VLAN of a trunk RoCE is in is not known, so one that is too small is certain to matter only if all are.
void audit_vlan_interfaces(const Site& site, PortAt at, bool may_be_bridged, const UsualMtus& usual,
                           FindingList& findings) {
  const SwitchConfig& config = site.config(at);
  const PortConfig& port = link_at(site, at);
  std::vector<const VlanInterface*> small;
  bool has_large = may_be_bridged;
  const auto judge = [&](const VlanInterface& vlan) {
    if (!vlan.has_address) return;
    const bool fits = vlan.mtu.value_or(1e9) >= site.roce.packet();
    has_large |= fits;
    if (!fits) small.push_back(&vlan);
    if (!vlan.mtu)
      findings.add(Severity::note, "assumed",
                   "a VLAN interface or subinterface whose MTU no file gives takes RoCE's packets", config.name);
  };
  for (const auto& [number, vlan] : config.vlan_interfaces) {
    if (carries_vlan(port, number)) judge(vlan);
  }
  for (const auto& [number, unit] : port.subinterfaces) judge(unit);
  const double of_port = std::max<double>(site.resolved(at).number(Field::mtu, every, 9000), site.roce.packet());
  const auto of_peers = port.subinterfaces.empty() ? usual.find(config.dialect) : usual.end();
  const double wanted = of_peers != usual.end() ? of_peers->second : of_port;
  for (const VlanInterface* vlan : small) {
    findings.add(site.observe(
        has_large ? Severity::warning : Severity::error, "mtu",
        fmt::format("{} routed through {}, whose MTU of {:g} drops RoCE's packets of {} bytes",
                    has_large ? "RoCE may be" : "RoCE is", vlan->name, vlan->mtu.value_or(0), site.roce.packet()),
        at, vlan->origin, fmt::format("{:g}", wanted)));
  }
}

// Where a default is not known to be enough, a switch that leaves it while its peers do not is suspect.
void audit_unstated_mtus(const Site& site, const UsualMtus& stated, FindingList& findings) {
  for (const PortAt at : site.live) {
    if (!stated.contains(site.config(at).dialect)) continue;
    const double usual = stated.at(site.config(at).dialect);
    for (const auto& [number, vlan] : site.config(at).vlan_interfaces) {
      if (vlan.mtu || !vlan.has_address || !carries_vlan(link_at(site, at), number)) continue;
      findings.add(site.observe(
          Severity::warning, "mtu",
          fmt::format("{} is given no MTU, though others are given {:g}, and its default may drop RoCE's packets",
                      vlan.name, usual),
          at, vlan.origin, fmt::format("{:g}", usual)));
    }
  }
}

// Whether RoCE is in a tunnel is not known, so a link without room for one is only suspect.
void audit_overlay(const Site& site, FindingList& findings) {
  constexpr int tunnel_headers = 50;  // Ethernet, VXLAN, UDP and IPv4
  const std::vector<SwitchConfig>& switches = site.inputs.switches;
  const auto end = std::ranges::find_if(switches, [](const SwitchConfig& each) { return each.overlay.is_stated(); });
  if (end == switches.end()) return;
  findings.add(Severity::note, "assumed", "VXLAN tunnels carry DSCP and ECN to their outer header and back",
               to_text(end->place(end->overlay)));
  const int needed = site.roce.packet() + tunnel_headers;
  for (const PortAt at : site.live) {
    const Setting* mtu = site.resolved(at).find(Field::mtu);
    if (!site.wire(at).peer.exists() || mtu == nullptr || mtu->value >= needed || mtu->value < site.roce.packet())
      continue;
    const Settings device = site.config(at).settings_of(site.port(at));
    const Setting* frame = device.find(Field::frame_mtu);
    const Setting* own = frame != nullptr && frame->value == mtu->value ? frame : device.find(Field::mtu);
    Observation seen = site.observe(
        Severity::warning, "mtu",
        fmt::format("the MTU of {:g} drops RoCE's packets if they are in a VXLAN tunnel, where they have {} bytes",
                    mtu->value, needed),
        at, own != nullptr ? own->origin : Origin{});
    seen.edit = {};
    seen.may_copy_peer = false;
    seen.advice = fmt::format("raise it to {} or more", needed);
    findings.add(seen);
  }
}

void audit_states(const Site& site, PortAt at, FindingList& findings) {
  const Settings& resolved = site.resolved(at);
  const int priority = site.roce.classes.front().priority;
  const std::string key = site.config(at).states.empty() ? "" : port_key(site.port(at).name);
  for (const PortState& state : site.config(at).states) {
    if (!state.port.empty() && port_key(state.port) != key) continue;
    const auto report = [&](const char* rule, const std::string& message, Origin remedy,
                            Severity severity = Severity::error) {
      Observation seen = site.observe(severity, rule, message, at, remedy);
      seen.place = to_text(state.place);
      seen.may_copy_peer = false;
      seen.advice = "find out why the switch has not applied its configuration, and capture both again";
      findings.add(seen);
    };
    if (state.paused && !state.paused->has(priority) && resolved.is(Field::lossless, true, priority)) {
      const Settings device = site.config(at).settings_of(site.port(at));
      report("lossy-class",
             fmt::format(
                 "the configuration makes priority {} lossless, but the switch shows that PFC is not at work for it",
                 priority),
             device.is(Field::negotiated, true) ? device.find(Field::negotiated)->origin : Origin{});
    }
    if (state.speed && *state.speed != site.wire(at).speed) {
      report("speed-mismatch",
             fmt::format("the switch shows a speed of {}, but the link was checked at {}", to_text(*state.speed),
                         to_text(site.wire(at).speed)),
             {}, Severity::warning);
    }
    if (state.link_pause && resolved.is(Field::pfc, FlowControl::pfc))
      report("pause-and-pfc", "the switch shows that link PAUSE is on, and a port can run only that or PFC", {});
    if (state.ignores_dscp && !site.roce.tagged && resolved.whole(Field::trust) == static_cast<int>(Trust::dscp))
      report("lossy-class",
             "the configuration sorts RoCE by its DSCP, but the switch shows that it does not trust that", {});
    if (state.mtu && *state.mtu < site.roce.packet() && resolved.number(Field::mtu, every, 1e9) >= site.roce.packet())
      report(
          "mtu",
          fmt::format("the switch shows an MTU of {}, which its configuration does not, and which drops RoCE's packets",
                      *state.mtu),
          {});
  }
}

}  // namespace

void audit_links(const Site& site, FindingList& findings) {
  audit_speeds(site, findings);
  audit_rails(site, findings);
  audit_overlay(site, findings);
  const UsualMtus usual = usual_vlan_mtus(site);
  audit_unstated_mtus(site, usual, findings);
  const bool may_be_bridged = is_one_segment(site);
  for (const PortAt at : site.live) {
    audit_vlan_interfaces(site, at, may_be_bridged, usual, findings);
    audit_states(site, at, findings);
  }
}

}  // namespace nodrop::configs
