#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/config/inputs.hpp"
#include "formats/config/wiring.hpp"

namespace nodrop::configs {

// How the hosts send RoCE.
struct Roce {
  static constexpr int headers = 60;  // IP, UDP, BTH, RETH and ICRC

  struct Class {
    int priority = 3;
    int dscp = 26;
  };
  std::vector<Class> classes = {{}};  // the main one first
  bool tagged = false;
  int payload = 4096;

  std::optional<int> pcp(const Class& sent) const { return tagged ? std::optional(sent.priority) : std::nullopt; }
  int packet() const { return payload + headers; }
};

// The largest RoCE payload that fits an MTU.
int payload_within(double mtu);

// All that an import knows once the switches are cabled and their settings resolved.
struct Site {
  Inputs inputs;
  Wiring wiring;
  std::vector<PortAt> live;               // the ports with something attached that are not down
  std::vector<Settings> kinds;            // resolved, with the lines of the first port that has them
  std::vector<std::vector<int>> kind_of;  // by switch and port
  Roce roce;

  const SwitchConfig& config(PortAt at) const { return inputs.switches[at.node]; }
  const PortConfig& port(PortAt at) const { return config(at).ports[at.port]; }
  const Wire& wire(PortAt at) const { return wiring.wires[at.node][at.port]; }
  const Settings& resolved(PortAt at) const { return kinds[kind_of[at.node][at.port]]; }

  // About a port, at the line of `origin` and with its remedy, in which `value` fills the place of one.
  Observation observe(Severity severity, const std::string& rule, const std::string& message, PortAt at, Origin origin,
                      const std::string& value = "") const;
};

// Those of one host's NIC that nothing later replaces, by kind and index. Several remain where they may be of any of
// its server's NICs.
struct HostFacts {
  std::string host;
  PortAt port;
  std::map<std::pair<NicFact::Kind, int>, std::vector<const NicFact*>> facts;

  const std::vector<const NicFact*>& all(NicFact::Kind kind, int index = 0) const;
  const NicFact* last(NicFact::Kind kind, int index = 0) const;
  const NicFact* tos() const;  // the one that decides for NCCL's packets, or else for others
};

// Turns PFC on where both ends of a link offer to negotiate the same priorities, as NX-OS does by default, and off
// where the other end's file shows that they cannot agree.
void negotiate_pfc(Site& site);

// For the hosts that any NIC file reaches; without switches, for one host.
std::vector<HostFacts> facts_by_host(const Site& site, FindingList& findings);

// From the intent, or else the NICs, or else convention. What is assumed is listed.
Roce settle_roce(const Site& site, const std::vector<HostFacts>& hosts, Assumptions& assumptions,
                 FindingList& findings);

// The settings that the scenario has no keys for, where they meet RoCE.
void audit_hazards(const Site& site, FindingList& findings);

// Speeds, rails, VLAN interfaces, and what `show` commands say.
void audit_links(const Site& site, FindingList& findings);

// Returns the keys of [nic] for the host.
Value audit_nic(const Site& site, const HostFacts& host, FindingList& findings);

}  // namespace nodrop::configs
