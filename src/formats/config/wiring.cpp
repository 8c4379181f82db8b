#include "formats/config/wiring.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/files.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/config/sockets.hpp"

namespace nodrop::configs {
namespace {

// Whether a description says that the port leads to something other than a NIC or the fabric.
bool leads_outside(const std::string& description) {
  std::string text = lower(description);
  std::ranges::replace_if(
      text, [](char c) { return !is_letter(c); }, ' ');
  const std::vector<std::string_view> words = split_words(text);
  const auto says = [&](std::initializer_list<std::string_view> some) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_one_of(word, some); });
  };
  return says({"bmc", "border", "firewall", "ibgp", "oob"}) || (says({"peer"}) && says({"mlag", "vpc"}));
}

// Gives each link its speed and length, and the ports that lead to no switch their hosts.
class WireMaker : Sockets {
 public:
  WireMaker(Sockets sockets, std::vector<Hardware>& hardware, const Intent& intent, FindingList& findings)
      : Sockets(std::move(sockets)), hardware_(hardware), intent_(intent), findings_(findings) {}

  Wiring make() {
    note_what_is_listed();
    Wiring wiring;
    for (const std::vector<Socket>& sockets : sockets_) wiring.wires.emplace_back(sockets.size());
    each_port([&](PortAt at) { wiring.wires[at.node][at.port] = wire_at(at); });
    name_hosts(wiring);
    for (const Value& entry : intent_.ports.items()) {
      if (!intended_.contains(&entry))
        throw InputError(entry.place, in_quotes(entry.string()) + " names no port, or only those of an earlier entry");
    }
    return wiring;
  }

 private:
  void note_what_is_listed() {
    is_listed_.resize(switches_.size());
    lists_hosts_.resize(switches_.size());
    each_port([&](PortAt at) {
      if (socket(at).is_known() && socket(at).source <= CableSource::neighbour_table) is_listed_[at.node] = true;
      if (!socket(at).outsider.node.empty()) lists_hosts_[at.node] = true;
    });
    if (std::ranges::find(lists_hosts_, true) == lists_hosts_.end()) is_listed_.assign(switches_.size(), false);
  }

  // Where the cabling lists hosts, a port that it leaves out needs some other sign of one.
  bool has_host(PortAt at) {
    const PortConfig& port = config(at);
    const std::string& name = switches_[at.node].name;
    const Value* entry = intent_.entry_for(name, port.name);
    if (!intent_.ports.is_null()) {
      if (entry == nullptr)
        findings_.add(Severity::note, "assumed", "only the hosts on roce.ports send RoCE; the others are left out",
                      to_text(intent_.place));
      return entry != nullptr;
    }
    if (socket(at).is_known()) return true;
    if (!port.in_use) {
      findings_.add(Severity::note, "assumed",
                    "nothing is attached to a port that has no address, description, settings or cable", name);
      return false;
    }
    if (leads_outside(port.description))
      return leave_out(
          at, Severity::warning,
          "by its description this port leads to no NIC, and nothing here is at its other end, so it is not checked");
    if (port.may_be_down)
      return leave_out(
          at, Severity::warning,
          "no file says that this port is up, and it has no PFC, so it is taken to be unused and is not checked");
    const std::string description = lower(port.description);
    const bool is_spare = std::ranges::any_of(std::array{"unused", "spare", "free", "reserved", "not used"},
                                              [&](const char* word) { return contains(description, word); });
    if (!is_listed_[at.node] || !port.subnets.empty() || !port.lag.empty() || (!description.empty() && !is_spare)) {
      findings_.add(Severity::note, "assumed",
                    "a port in use that no cabling names, an uplink too, has a host that sends RoCE; roce.ports in "
                    "intent.toml can say which do",
                    name);
      return true;
    }
    const bool may_be_leaf = !lists_hosts_[at.node] && std::ranges::none_of(sockets_[at.node], [&](const Socket& s) {
      return s.peer.exists() && lists_hosts_[s.peer.node];
    });
    return leave_out(at, may_be_leaf ? Severity::warning : Severity::note,
                     "the cabling leaves this port out, so it is taken to be empty and is not checked");
  }

  // Returns false, as has_host then does.
  bool leave_out(PortAt at, Severity severity, const std::string& message) {
    findings_.add({.severity = severity,
                   .rule = severity == Severity::note ? "assumed" : "uncabled",
                   .message = message,
                   .place = to_text(place(at, config(at).origin)),
                   .node = switches_[at.node].name,
                   .ports = {config(at).name},
                   .advice = "add it to the cabling, or to roce.ports in intent.toml"});
    return false;
  }

  bool is_shut(PortAt at) const {
    const PortConfig* lag = switches_[at.node].lag_of(config(at));
    return config(at).shut.value_or(false) || (lag != nullptr && lag->shut.value_or(false));
  }

  Wire wire_at(PortAt at) {
    const Socket& known = socket(at);
    const PortAt far = known.peer.exists() ? known.peer : at, first = far.node < at.node ? far : at;
    Wire wire{known.peer};
    wire.down = known.peer.exists() && (is_shut(at) || is_shut(far));
    std::optional<Rate> speed = config(at).speed ? config(at).speed : config(far).speed;
    if (speed && config(far).speed) speed = std::min(*speed, *config(far).speed);
    if (speed && known.speed && *known.speed < *speed && first == at && !is_shut(at)) {
      findings_.add(Severity::warning, "cabling-conflict",
                    fmt::format("the cabling gives this link {}, but its ports are set to {}, which is used",
                                to_text(*known.speed), to_text(*speed)),
                    to_text(known.place));
    }
    if (!speed) speed = known.speed;
    wire.speed = speed.value_or(Rate{});
    wire.is_cabled = known.is_known();
    wire.place = known.place;
    if (const Value* entry = intent_.entry_for(switches_[at.node].name, config(at).name)) intended_.insert(entry);
    if (!known.peer.exists()) {
      if (is_shut(at) || (known.is_loop && !known.is_known()) || !has_host(at)) return wire;
      wire.server = clean_name(without_domain(known.outsider.node));
      wire.nic = clean_name(known.outsider.port);
      wire.host = "?";
    }
    if (!speed) wire.speed = hardware_[first.node].speed(config(first));
    wire.is_measured = known.metres || hardware_[first.node].is_given("cable");
    const std::optional<double> told = std::max(config(at).metres, config(far).metres);
    if (told && !wire.is_measured) {
      findings_.add(Severity::note, "assumed",
                    "a cable whose length no cabling gives is as long as its switches are told",
                    switches_[at.node].name, "add a column of lengths to the cabling");
    }
    wire.metres = known.metres ? *known.metres : told && !wire.is_measured ? *told : hardware_[first.node].metres();
    return wire;
  }

  // The ports of a LAG lead to one host, and so do those of an M-LAG or an Ethernet segment on several switches.
  // Planes share no LAG, so there the cabling says it.
  std::string host_identity(PortAt at) {
    if (const auto& [server, nic] = socket(at).outsider; nic.starts_with("plane")) return "planes of " + server;
    const PortConfig* lag = switches_[at.node].lag_of(config(at));
    if (lag == nullptr) return label(at);
    if (!lag->segment.empty()) return "segment " + lag->segment;
    if (lag->mlag.empty()) return switches_[at.node].name + ':' + lag->name;
    if (!socket(at).outsider.node.empty()) return fmt::format("{} of {}", lag->mlag, socket(at).outsider.node);
    int pair = at.node;  // with the switch at the other end of its peer link, which is a LAG too
    for (int port = 0; port < std::ssize(sockets_[at.node]); ++port) {
      const PortAt peer = sockets_[at.node][port].peer;
      const PortConfig* link = switches_[at.node].lag_of(config({at.node, port}));
      if (peer.exists() && link != nullptr && link->mlag.empty() &&
          std::ranges::find(switches_[peer.node].ports, lag->mlag, &PortConfig::mlag) !=
              switches_[peer.node].ports.end()) {
        pair = std::min(pair, peer.node);
      }
    }
    return fmt::format("{} at {}", lag->mlag, pair);
  }

  // A host is one NIC, so a server with several becomes several: gpu1.eth0, gpu1.eth1.
  void name_hosts(Wiring& wiring) {
    std::map<std::string, std::vector<PortAt>> hosts;
    std::map<std::string, int> nics;
    each_port([&](PortAt at) {
      if (wiring.wires[at.node][at.port].host.empty()) return;
      std::vector<PortAt>& ports = hosts[host_identity(at)];
      if (ports.empty()) ++nics[socket(at).outsider.node];
      ports.push_back(at);
    });
    std::set<std::string> taken;
    for (const SwitchConfig& node : switches_) taken.insert(lower(node.name));
    for (const auto& [identity, ports] : hosts) {
      const auto& [server, nic] = socket(ports.front()).outsider;
      const std::string base =
          clean_name(server.empty()      ? switches_[ports.front().node].name + '-' + config(ports.front()).name
                     : nics[server] == 1 ? server
                                         : server + '.' + (nic.empty() ? config(ports.front()).name : nic));
      std::string name = base;
      for (int n = 2; !taken.insert(lower(name)).second; ++n) name = fmt::format("{}.{}", base, n);
      for (const PortAt at : ports) wiring.wires[at.node][at.port].host = name;
      wiring.hosts.push_back(name);
    }
    std::ranges::sort(wiring.hosts, naturally_before);
  }

  std::vector<Hardware>& hardware_;
  const Intent& intent_;
  FindingList& findings_;
  std::vector<bool> is_listed_, lists_hosts_;  // by switch: the cabling has some of its ports, and hosts on them
  std::set<const Value*> intended_;
};

}  // namespace

std::vector<int> Wiring::levels() const {
  std::vector<int> found(wires.size()), queue;
  for (int node = 0; node < std::ssize(found); ++node) {
    if (std::ranges::all_of(wires[node], [](const Wire& wire) { return wire.host.empty(); })) continue;
    found[node] = 1;
    queue.push_back(node);
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const Wire& wire : wires[queue[next]]) {
      if (!wire.peer.exists() || found[wire.peer.node] != 0) continue;
      found[wire.peer.node] = found[queue[next]] + 1;
      queue.push_back(wire.peer.node);
    }
  }
  return found;
}

std::vector<SwitchConfig> switches_of_cabling(Cabling& cabling) {
  const auto is_host = [&](const std::string& name) {
    return cabling.hosts.contains(name) ||
           std::ranges::any_of(std::array{"host", "server", "node", "gpu"},
                               [text = lower(name)](const char* part) { return contains(text, part); });
  };
  std::set<std::string> with_data_ports;
  for (CableClaim& claim : cabling.claims) {
    if (claim.near.node.empty()) claim.near.node = file_stem(claim.place.file);
    for (const CableClaim::End* end : {&claim.near, &claim.far}) {
      if (!is_management_port(end->port)) with_data_ports.insert(end->node);
    }
  }
  // On a switch eth0 is for management. On a host it may well be the NIC, and must be if no other port has a cable.
  const auto is_for_management = [&](const CableClaim::End& end) {
    const bool is_nic = lower(end.port) == "eth0" && (is_host(end.node) || !with_data_ports.contains(end.node));
    return is_management_port(end.port) && !is_nic;
  };
  std::map<std::string, std::set<std::string>> ports;
  for (const CableClaim& claim : cabling.claims) {
    if (claim.source == CableSource::lldp) cabling.switches.insert(claim.near.node);
    for (const CableClaim::End* end : {&claim.near, &claim.far}) {
      std::set<std::string>& used = ports[end->node];
      if (!is_for_management(claim.near) && !is_for_management(claim.far)) used.insert(port_key(end->port));
    }
  }
  std::vector<SwitchConfig> switches;
  for (const auto& [name, used] : ports) {
    if (contains(lower(name), "oob") || contains(lower(name), "mgmt")) continue;  // the management network
    if (cabling.switches.contains(name) || (!is_host(name) && used.size() > 1)) {
      switches.push_back({.name = clean_name(name)});
    }
  }
  return switches;
}

Wiring join_cabling(std::vector<SwitchConfig>& switches, std::vector<Hardware>& hardware, Cabling cabling,
                    const Intent& intent, FindingList& findings) {
  return WireMaker(find_far_ends(switches, std::move(cabling), findings), hardware, intent, findings).make();
}

}  // namespace nodrop::configs
