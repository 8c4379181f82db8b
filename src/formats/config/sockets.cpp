#include "formats/config/sockets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/names.hpp"

namespace nodrop::configs {
namespace {

const char* source_text(CableSource source) {
  return std::array{"LLDP", "the cabling", "the neighbour table", "the addresses",
                    "the description"}[static_cast<int>(source)];
}

class Joiner : public Sockets {
 public:
  Joiner(std::vector<SwitchConfig>& switches, FindingList& findings)
      : Sockets(switches), findings_(findings), port_ids_(switches.size()) {
    for (int node = 0; node < std::ssize(switches); ++node) {
      ids_[lower(switches[node].name)] = node;
      sockets_[node].resize(switches[node].ports.size());
      for (int port = 0; port < std::ssize(switches[node].ports); ++port) {
        const PortConfig& config = switches[node].ports[port];
        port_ids_[node][port_key(config.name)] = port;
        if (!config.alias.empty()) port_ids_[node].try_emplace(port_key(config.alias), port);
      }
    }
    for (int node = 0; node < std::ssize(switches); ++node) {
      ids_.try_emplace(lower(without_domain(switches[node].name)), node);
      stems_.try_emplace(lower(file_stem(switches[node].place({}).file)), node);
    }
  }

  void join(Cabling cabling) {
    for (const Place& row : cabling.panel_rows) {
      findings_.add(Severity::warning, "not-read", "a cable that ends at a patch panel is not traced", to_text(row),
                    "list the links from end to end, or add LLDP output");
    }
    for (const Finding& finding : cabling.findings) {
      findings_.add(finding.severity, finding.rule, finding.message, finding.where.front(), finding.fix);
    }
    add_neighbour_tables(cabling.claims);
    std::ranges::stable_sort(cabling.claims, {}, &CableClaim::source);
    for (CableClaim& claim : cabling.claims) follow(claim);
    match_addresses();
    read_descriptions();
    report_missing_switches(cabling);
  }

 private:
  // A node of the cabling that has no configuration.
  struct Outsider {
    Place place;
    bool has_switch_port = false;
    bool has_own_hosts = false;
    bool meets_fabric = false;
  };

  int find_switch(const std::string& name) const {
    for (const auto* names : {&ids_, &stems_}) {
      for (const std::string& spelling : {clean_name(name), without_domain(clean_name(name))}) {
        if (const auto found = names->find(lower(spelling)); found != names->end()) return found->second;
      }
    }
    return -1;
  }

  PortAt find_port(int node, std::string_view name) const {
    const auto found = port_ids_[node].find(port_key(name));
    return found == port_ids_[node].end() ? PortAt{} : PortAt{node, found->second};
  }

  // A cable may name a port that the configuration leaves at its defaults.
  PortAt port_of(int node, std::string name, const CableClaim& claim) {
    SwitchConfig& owner = switches_[node];
    const Dialect* dialect = find_dialect(owner.dialect);
    const auto number = name.starts_with("eth") && claim.by_linux_names ? parse_integer(name.substr(3)) : std::nullopt;
    if (number && *number > 0 && *number < 4096 && dialect != nullptr) {
      const std::string tail = fmt::format("GE1/0/{}", *number);  // VRP's names begin with the speed
      const auto named = std::ranges::find_if(owner.ports, [&](const PortConfig& p) { return p.name.ends_with(tail); });
      name = named != owner.ports.end() ? named->name : dialect->port_name(static_cast<int>(*number) - 1, {});
    }
    if (const PortAt known = find_port(node, name); known.exists()) return known;
    if (dialect != nullptr) {
      findings_.add(
          Severity::warning, "unknown-port",
          "a cable ends at a port that its switch's configuration does not have; it is added with the defaults",
          fmt::format("{} ({}:{})", to_text(claim.place), owner.name, clean_port_name(name)));
    }
    port_ids_[node][port_key(name)] = std::ssize(owner.ports);
    owner.ports.push_back({.name = clean_port_name(name), .in_use = true});
    sockets_[node].emplace_back();
    return {node, static_cast<int>(owner.ports.size()) - 1};
  }

  void add_neighbour_tables(std::vector<CableClaim>& claims) {
    each_port([&](PortAt at) {
      const PortConfig& port = config(at);
      if (port.neighbour.empty()) return;
      claims.push_back({{switches_[at.node].name, port.name},
                        {port.neighbour, port.neighbour_port},
                        CableSource::neighbour_table,
                        place(at, port.neighbour_at)});
    });
  }

  // LLDP output seldom names the switch that it came from.
  int owner_of_file(const std::string& path) const {
    const std::string whole = lower(path);
    const std::vector<std::string_view> parts = split(whole, '/');
    for (std::size_t i = parts.size(); i-- > 0 && i + 2 >= parts.size();) {
      for (const std::string_view name : names_within(parts[i])) {
        if (const auto found = ids_.find(std::string(name)); found != ids_.end()) return found->second;
      }
    }
    return switches_.size() == 1 ? 0 : -1;
  }

  static bool is_switch_port(const std::string& name) {
    return std::ranges::any_of(all_dialects(), [&](const Dialect& dialect) { return dialect.is_port_name(name); });
  }

  void note_outsider(const CableClaim::End& end, int node, int other, const CableClaim& claim) {
    const std::string& other_port = &end == &claim.near ? claim.far.port : claim.near.port;
    if (node >= 0 || (other >= 0 && is_management_port(other_port))) return;
    Outsider& outsider = outsiders_.try_emplace(end.node, Outsider{claim.place}).first->second;
    outsider.has_switch_port |= is_switch_port(end.port);
    outsider.meets_fabric |= other >= 0;
    outsider.has_own_hosts |= other < 0 && !is_switch_port(other_port) && !is_management_port(other_port);
  }

  // One switch may be checked alone. Among several, a missing one is a hole in the fabric.
  void report_missing_switches(const Cabling& cabling) {
    std::set<std::string> kinds;
    for (const SwitchConfig& each : switches_) kinds.insert(letters_of(without_domain(each.name)));
    for (const auto& [name, outsider] : outsiders_) {
      const bool is_alike = kinds.contains(letters_of(without_domain(name))) && !letters_of(name).empty();
      const bool is_switch = is_alike || outsider.has_switch_port;
      if (!is_switch || !outsider.meets_fabric || cabling.hosts.contains(name) || switches_.front().dialect.empty() ||
          contains(lower(name), "oob") || contains(lower(name), "mgmt"))
        continue;
      const bool is_border = contains(lower(name), "border") || contains(lower(name), "edge");
      const bool has_role = contains(lower(name), "spine") || contains(lower(name), "leaf");
      const bool is_hole = switches_.size() > 1 && (is_alike || ((outsider.has_own_hosts || has_role) && !is_border));
      findings_.add(
          {.severity = is_hole ? Severity::error : Severity::warning,
           .rule = "not-read",
           .message =
               "the cabling leads to a switch whose configuration is not here; it is taken for a host, and not checked",
           .place = fmt::format("{} ({})", to_text(outsider.place), clean_name(name)),
           .node = clean_name(name),
           .advice = "add its configuration"});
    }
  }

  void follow(CableClaim& claim) {
    int near = claim.near.node.empty() ? owner_of_file(claim.place.file) : find_switch(claim.near.node);
    int far = find_switch(claim.far.node);
    if (near < 0 && claim.near.node.empty()) claim.near.node = file_stem(claim.place.file);
    if (near < 0 && far < 0 && claim.source == CableSource::lldp) {
      findings_.add(Severity::warning, "not-read", "this LLDP output is of no imported switch", claim.place.file,
                    "name the file after its switch");
    }
    note_outsider(claim.near, near, far, claim);
    note_outsider(claim.far, far, near, claim);
    if (near < 0) {
      std::swap(near, far);
      std::swap(claim.near, claim.far);
    }
    if (near < 0 || is_management_port(claim.near.port) || (far >= 0 && is_management_port(claim.far.port))) return;
    if (claim.near.port.empty() || (far >= 0 && claim.far.port.empty())) {
      findings_.add(Severity::warning, "not-read", "a cable that does not name its switch port is left out",
                    to_text(claim.place));
      return;
    }
    const PortAt at = port_of(near, claim.near.port, claim);
    Socket wanted{far < 0 ? PortAt{} : port_of(far, claim.far.port, claim),
                  {},
                  claim.source,
                  claim.place,
                  claim.speed,
                  claim.metres};
    if (far < 0) wanted.outsider = claim.far;
    if (!config(at).is_lag && (far < 0 || !config(wanted.peer).is_lag)) connect(at, wanted);
  }

  std::string far_text(const Socket& s) const { return s.peer.exists() ? label(s.peer) : clean_name(s.outsider.node); }

  bool conflicts(PortAt at, const Socket& wanted) {
    const Socket& known = socket(at);
    if (!known.is_known()) return false;
    if (known.peer == wanted.peer &&
        lower(without_domain(known.outsider.node)) == lower(without_domain(wanted.outsider.node)))
      return false;
    const std::string message =
        fmt::format("{} leads to {} by {}, but to {} by {}; the first is used", label(at), far_text(known),
                    source_text(known.source), far_text(wanted), source_text(wanted.source));
    for (const Place* where : {&known.place, &wanted.place})
      findings_.add(Severity::warning, "cabling-conflict", message, to_text(*where));
    return true;
  }

  void connect(PortAt at, const Socket& wanted) {
    Socket back = wanted;
    back.peer = at;
    if (wanted.peer.node == at.node) {
      findings_.add(Severity::warning, "not-read", "a cable from a switch to itself is left out",
                    to_text(wanted.place));
      socket(at).is_loop = socket(wanted.peer).is_loop = wanted.source != CableSource::description;
      return;
    }
    if (conflicts(at, wanted) || (wanted.peer.exists() && conflicts(wanted.peer, back))) return;
    const auto plug = [&](Socket& known, const Socket& claimed) {
      if (!known.is_known()) known = claimed;
      if (!known.speed) known.speed = claimed.speed;
      if (!known.metres) known.metres = claimed.metres;
    };
    plug(socket(at), wanted);
    if (wanted.peer.exists()) plug(socket(wanted.peer), back);
  }

  std::vector<PortAt> members(PortAt at) const {
    if (!config(at).is_lag) return {at};
    std::vector<PortAt> ports;
    for (int port = 0; port < std::ssize(switches_[at.node].ports); ++port) {
      if (switches_[at.node].ports[port].lag == config(at).name) ports.push_back({at.node, port});
    }
    return ports;
  }

  // Where only the number of cables between two switches is known, their free ports are paired in order.
  void pair_in_order(std::vector<PortAt> near, std::vector<PortAt> far, CableSource source, const Place& where) {
    for (std::vector<PortAt>* ports : {&near, &far})
      std::erase_if(*ports, [&](PortAt at) { return socket(at).is_known(); });
    if (near.size() != far.size()) return;
    for (std::size_t i = 0; i < near.size(); ++i) connect(near[i], {far[i], {}, source, where});
    if (near.size() > 1)
      findings_.add(Severity::note, "assumed", "parallel cables join ports in their order", to_text(where));
  }

  void match_addresses() {
    std::map<std::pair<std::uint32_t, int>, std::vector<std::pair<PortAt, Subnet>>> subnets;
    for (int node = 0; node < std::ssize(switches_); ++node) {
      for (int port = 0; port < std::ssize(switches_[node].ports); ++port) {
        for (const Subnet& subnet : switches_[node].ports[port].subnets) {
          if (subnet.length == 30 || subnet.length == 31)
            subnets[{subnet.address >> (32 - subnet.length), subnet.length}].push_back({{node, port}, subnet});
        }
      }
    }
    for (const auto& [prefix, ends] : subnets) {
      if (ends.size() != 2 || ends[0].first.node == ends[1].first.node ||
          ends[0].second.address == ends[1].second.address)
        continue;
      const PortAt near = ends[0].first, far = ends[1].first;
      const Place where = place(near, ends[0].second.origin);
      if (config(near).is_lag || config(far).is_lag) {
        pair_in_order(members(near), members(far), CableSource::addresses, where);
      } else {
        connect(near, {far, {}, CableSource::addresses, where});
      }
    }
  }

  // "P2P_LINK_TO_spine1_Ethernet3", "facing_spine1:et-0/0/0", "Uplink to Spine1".
  void read_descriptions() {
    std::map<std::pair<int, int>, std::vector<PortAt>> mentions;  // without a port
    each_port([&](PortAt at) {
      const PortConfig* lag = config(at).description.empty() ? switches_[at.node].lag_of(config(at)) : nullptr;
      const std::string text = lower((lag != nullptr ? *lag : config(at)).description);
      const std::vector<std::string_view> names = names_within(text);
      for (const std::string_view name : names) {
        const auto far = ids_.find(std::string(name));
        if (far == ids_.end() || far->second == at.node || config(at).shut.value_or(false)) continue;
        const std::string_view tail = std::string_view(text).substr(name.data() + name.size() - text.data());
        for (const std::string_view port : names_within(tail)) {
          const PortAt peer = find_port(far->second, port);
          if (peer.exists() && !config(peer).is_lag)
            return connect(at, {peer, {}, CableSource::description, place(at, config(at).described_at)});
        }
        return mentions[{at.node, far->second}].push_back(at);
      }
    });
    for (const auto& [ends, ports] : mentions) {
      const Place where = place(ports.front(), config(ports.front()).described_at);
      if (const auto back = mentions.find({ends.second, ends.first}); back != mentions.end()) {
        pair_in_order(ports, back->second, CableSource::description, where);
      }
      for (const PortAt at : ports) {
        if (socket(at).peer.node == ends.second) continue;
        findings_.add(Severity::warning, "cabling-conflict",
                      "a description names an imported switch, but no cable to it was found",
                      fmt::format("{} ({})", to_text(place(at, config(at).described_at)), label(at)),
                      "add LLDP output or a cabling list");
      }
    }
  }

  FindingList& findings_;
  std::map<std::string, Outsider> outsiders_;
  std::unordered_map<std::string, int> ids_, stems_;
  std::vector<std::unordered_map<std::string, int>> port_ids_;
};

}  // namespace

std::string without_domain(const std::string& name) {
  return parse_subnet(name, "32") ? name : name.substr(0, name.find('.'));
}

Sockets find_far_ends(std::vector<SwitchConfig>& switches, Cabling cabling, FindingList& findings) {
  Joiner joiner(switches, findings);
  joiner.join(std::move(cabling));
  return std::move(static_cast<Sockets&>(joiner));
}

}  // namespace nodrop::configs
