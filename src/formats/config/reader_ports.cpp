// The part of CommandReader that keeps ports and VLANs, with the commands for them that several dialects share.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/config/reader.hpp"

namespace nodrop::configs {

void CommandReader::add_common_commands() {
  on(global, "hostname|sysname|switchname $", [this] { config_.name = unquoted(arg(1)); });
  on(interface, "description ...", [this] {
    if (in_subinterface_) return;
    each_port([&](DraftPort& draft) {
      draft.description = negated_ ? "" : rest_text();
      draft.described_at = here();
    });
  });
  on(interface, "shutdown", [this] {
    if (!in_subinterface_) each_port([&](DraftPort& draft) { draft.shut = !negated_; });
  });
  on(interface, "switchport|portswitch", [this] { each_port([&](DraftPort& draft) { draft.routed = negated_; }); });
  on(interface, "ip address $ ...", [this] { add_address(arg(0), rest_.empty() ? "" : rest_[0]); });
  for (const std::string_view pattern : {"profile $", "inherit port-profile $"})
    on(interface, pattern, [this] { not_modelled(); });  // one that port_profiles.cpp could not follow
  on(interface, "mtu #", [this] { set_mtu(number(0)); });
  for (const std::string_view pattern : {"switchport access vlan $", "port default vlan $"})
    on(interface, pattern, [this] { set_access_vlan(arg(0)); });
  for (const std::string_view pattern : {"switchport mode ...", "port link-type ..."}) {
    on(interface, pattern,
       [this] { each_port([&](DraftPort& draft) { draft.tagged = !negated_ && (has("trunk") || has("hybrid")); }); });
  }
  for (const std::string_view pattern : {"switchport trunk allowed vlan ...", "port trunk allow-pass vlan ..."}) {
    on(interface, pattern, [this] {
      if (!negated_ && !has("remove") && !has("except")) add_trunk_vlans(rest_);
    });
  }
  on(vlan_interface, "mtu #", [this] {
    vlan_->mtu = negated_ ? usual_vlan_mtu_ : number(0);
    vlan_->origin.line = line_;
  });
  on(vlan_interface, "ip|ipv6 address ...", [this] { vlan_->has_address |= !negated_; });
  ignore(vlan_interface, {"vrf|description|shutdown ..."});
  on(interface, "speed ...", [this] {
    const auto word = std::ranges::find_if(rest_, [](std::string_view text) { return is_digit(text[0]); });
    set_speed(negated_ || word == rest_.end() ? "auto" : *word);
  });
  const auto set_vrf = [this] { each_port([&](DraftPort& draft) { draft.vrf = negated_ ? "" : rest_.back(); }); };
  for (const std::string_view pattern : {"vrf ...", "ip binding vpn-instance ..."}) {
    on(interface, pattern, [this, set_vrf] {
      if (rest_.empty() || rest_[0] == "instance" || rest_[0] == "context") return enter(elsewhere);
      set_vrf();
    });
  }
  for (const std::string_view pattern : {"router bgp $ ...", "bgp $"}) {
    on(global, pattern, [this] {
      config_.as_number = negated_ ? "" : arg(0);
      config_.maximum_paths = 1;
      enter(bgp);
    });
  }
  for (const std::string_view pattern :
       {"maximum-paths # ...", "maximum load-balancing # ...", "maximum load-balancing ebgp # ..."}) {
    on(bgp, pattern,
       [this] { config_.maximum_paths = std::max<int>(*config_.maximum_paths, std::min(number(0), 1e6)); });
  }
  for (const std::string_view pattern : {"allowas-in ...", "neighbor|peer $ allowas-in|allow-as-loop ..."}) {
    on(bgp, pattern, [this] { config_.accepts_own_as |= !negated_; });
  }
  ignore(bgp, {"vlan|vrf|load-balancing ..."});
  on(global, "ip route|route-static ...", [this] {
    if (!negated_ && !rest_.empty() && is_digit(rest_[0][0]))
      config_.static_routes.push_back(parse_static_route(rest_, here()));
  });
  for (const std::string_view pattern : {"vlan|router|route-map|management|line|control-plane|user-interface ...",
                                         "vrf instance|context ...", "mlag configuration", "vpc domain ..."}) {
    on(global, pattern, [this] {
      ++config_.unrelated_lines;
      enter(elsewhere);
    });
  }
}

DraftPort& CommandReader::port(const std::string& name, bool is_lag) {
  const auto [found, is_new] = ports_.try_emplace(clean_port_name(name));
  DraftPort& draft = found->second;
  if (!is_new) return draft;
  if (std::ssize(ports_) > limits::ports_per_node) refuse("the switch has too many ports");
  draft.name = found->first;
  draft.origin = here();
  draft.is_lag = is_lag;
  return draft;
}

std::string CommandReader::without_subinterface(const std::string& typed) {
  const std::size_t dot = typed.find('.');
  in_subinterface_ = dot != std::string::npos;
  if (in_subinterface_) subinterface_ = static_cast<int>(parse_integer(typed.substr(dot + 1)).value_or(0) & 0xffffff);
  return typed.substr(0, dot);
}

void CommandReader::select(DraftPort& draft) {
  if (selected_.empty()) {
    targets_.clear();
    referrers_.clear();
  }
  selected_.push_back(&draft);
  draft.tagged |= in_subinterface_;
  if (in_subinterface_) {  // which gives its port only an address and an MTU
    draft.subinterfaces.try_emplace(
        subinterface_, VlanInterface{.name = fmt::format("{}.{}", draft.name, subinterface_), .has_address = true});
    return;
  }
  targets_.push_back(&draft.settings);
  referrers_.push_back(&draft.references);
}

void CommandReader::reset(DraftPort& draft) {
  if (in_subinterface_) {
    draft.subinterfaces.erase(subinterface_);
  } else {
    draft = {{.name = draft.name, .origin = {line_}, .is_lag = draft.is_lag}};
  }
}

void CommandReader::set_mtu(double bytes) {
  if (!in_subinterface_) return put(Field::mtu, bytes);
  each_port([&](DraftPort& draft) {
    VlanInterface& unit = draft.subinterfaces[subinterface_];
    unit.mtu = negated_ ? std::nullopt : std::optional(bytes);
    const char* between = is_statement_ ? " link " : "\n";
    unit.origin =
        config_.cured_by({line_}, fmt::format("interface {}{}mtu {}", unit.name, between, Command::value_mark));
  });
}

void CommandReader::each_port(const std::function<void(DraftPort&)>& action) {
  for (DraftPort* draft : selected_) action(*draft);
}

void CommandReader::set_speed(std::string_view text) {
  const std::optional<Rate> speed = parse_port_speed(text);
  if (!speed && text != "auto") refuse(in_quotes(text) + " is not a port speed");
  each_port([&](DraftPort& draft) {
    draft.speed = speed;
    draft.speed_at = {line_};
  });
}

void CommandReader::set_access_vlan(std::string_view number) {
  const int vlan =
      negated_ ? 0 : static_cast<int>(std::clamp<std::int64_t>(parse_integer(number).value_or(0), 0, 4095));
  each_port([&](DraftPort& draft) { draft.access_vlan = vlan; });
}

void CommandReader::add_trunk_vlans(const std::vector<std::string_view>& words) {
  std::vector<std::pair<int, int>> ranges;
  bool continues = false;
  for (const std::string_view word : words) {
    for (const std::string_view item : split(word, ',')) {
      const auto first = parse_integer(item.substr(0, item.find('-'))),
                 last = parse_integer(item.substr(item.find('-') + 1));
      if (first && last && (!continues || ranges.empty())) ranges.emplace_back(*first & 4095, 0);
      if (first && last) ranges.back().second = static_cast<int>(*last & 4095);
      continues = item == "to";
    }
  }
  each_port([&](DraftPort& draft) { draft.trunk_vlans.insert(draft.trunk_vlans.end(), ranges.begin(), ranges.end()); });
}

VlanInterface* CommandReader::vlan_interface_named(const std::string& name, const std::string& mtu_command) {
  const auto number = parse_integer(lag_number(name));
  if (!number || *number > 4095) return nullptr;
  const auto [found, is_new] = config_.vlan_interfaces.try_emplace(static_cast<int>(*number));
  if (is_new) found->second = {name, config_.cured_by({line_}, mtu_command)};
  return &found->second;
}

bool CommandReader::enter_vlan_interface(std::string_view typed, const std::string& prefix,
                                         std::optional<double> usual_mtu) {
  if (!negated_ && starts_with_any(lower(typed), {"vxlan", "nve"})) config_.overlay = {line_};
  if (negated_ || !lower(typed).starts_with("vl")) return false;
  const std::string name = prefix + lag_number(std::string(typed));
  vlan_ = vlan_interface_named(name, fmt::format("interface {}\nmtu {}", name, Command::value_mark));
  usual_vlan_mtu_ = usual_mtu;
  if (vlan_ != nullptr && !vlan_->mtu) vlan_->mtu = usual_mtu;
  enter(vlan_ != nullptr ? vlan_interface : elsewhere);
  return true;
}

void CommandReader::add_address(std::string_view address, std::string_view mask) {
  std::optional<Subnet> subnet = parse_subnet(address, mask);
  each_port([&](DraftPort& draft) {
    if (negated_) return draft.subnets.clear();
    draft.routed = draft.in_use = true;
    if (subnet) draft.subnets.push_back({subnet->address, subnet->length, here()});
  });
}

void resolve_breakouts(std::map<std::string, DraftPort>& ports, char separator) {
  std::set<std::string> parents;
  for (auto& [name, child] : ports) {
    const std::size_t at = name.rfind(separator);
    const auto parent = at == std::string::npos || child.is_lag ? ports.end() : ports.find(name.substr(0, at));
    if (parent == ports.end() || parent->second.lanes == 0) continue;
    parents.insert(parent->first);
    if (!child.speed) child.speed_at = parent->second.speed_at;
    if (!child.speed) child.speed = parent->second.speed;
    if (!child.shut) child.shut = parent->second.shut;
    child.lanes = std::max(parent->second.lanes, 0);
  }
  for (const std::string& name : parents) ports.erase(name);
}

}  // namespace nodrop::configs
