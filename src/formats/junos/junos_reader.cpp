#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/junos/junos.hpp"
#include "formats/junos/junos_cos.hpp"
#include "formats/junos/junos_syntax.hpp"

// Junos on QFX. Left out: dedicated buffers and firewall filters.
namespace nodrop::configs {
namespace {

class JunosReader : public CommandReader {
 public:
  explicit JunosReader(const Capture& capture) : CommandReader(capture, "junos") {
    add_interfaces();
    add_classes();
    add_schedulers();
    add_system();
  }

  SwitchConfig read() {
    // A wildcard reaches the ports that the rest names, and what is said of one port wins over it.
    const std::vector<Statement> statements = junos_statements(capture_);
    for (const Statement& s : statements) {
      if (s.words.size() == 5 && s.words[1] == "code-point-aliases")
        aliases_[s.words[2] + ' ' + s.words[3]] = s.words[4];
      if (s.words.size() < 3 || s.words[0] != "interfaces" || !is_port(s.words[1])) continue;
      add_port(s.words[1], s.line);
      const std::int64_t lanes = s.words[2] == "number-of-sub-ports" ? parse_integer(s.words.back()).value_or(0) : 0;
      for (int i = 0; i < lanes && i < most_lanes; ++i) add_port(s.words[1] + ':' + std::to_string(i), s.line);
    }
    for (const bool wildcards : {true, false}) {
      for (const Statement& s : statements) {
        const std::size_t name = s.words[0] == "interfaces" ? 1 : 2;
        excepted_ = &s.excepted;
        if (wildcards == (s.words.size() > name && (contains(s.words[name], "*") || s.words[name] == "all")))
          read_statement(s);
      }
    }
    resolve_breakouts(ports_, ':');
    join_curves();
    resolve_vlans();
    config_.settings.set(Field::mtu, every, 1500);
    apply_class_of_service(cos_, ports_, config_);
    return finish();
  }

 private:
  static bool is_port(const std::string& name) {
    return is_numbered(name, "et-") || is_numbered(name, "xe-") || is_numbered(name, "ge-") || is_numbered(name, "ae");
  }

  void add_port(const std::string& name, int line) {
    const bool is_new = !ports_.contains(name);
    DraftPort& draft = port(name, name.starts_with("ae"));
    if (is_new) draft.origin = {line};
    if (is_new && !name.starts_with("et") && !draft.is_lag) draft.speed = name.starts_with("xe") ? 10_Gbps : 1_Gbps;
  }

  void select_matching(const std::string& pattern) {
    configure(unused_);
    if (is_port(pattern)) return select(port(pattern, pattern.starts_with("ae")));
    if (!contains(pattern, "*") && pattern != "all") return;
    for (auto& [name, draft] : ports_) {
      if ((pattern == "all" || matches_pattern(pattern, name)) &&
          std::ranges::find(*excepted_, name) == excepted_->end())
        select(draft);
    }
  }

  // A statement replaces one that differs only in its last word, unless that is one of several values.
  void keep_statement(const std::string& owner = "") {
    define(owner);
    const std::vector<std::string_view>& all = words();
    const bool is_one_of_several = is_one_of(all[all.size() - 2], {"code-points", "fill-level", "drop-probability"});
    const bool is_flag = is_one_of(all.back(), {"no-loss", "explicit-congestion-notification", "pfc-watchdog"});
    const std::size_t first = all[0] == "interfaces" ? 2 : all[1] == "interfaces" ? 3 : 1;
    keep(join({all.begin() + first, all.end() - (is_one_of_several || is_flag ? 0 : 1)}, " "));
  }

  // The points of a curve are in order, so a fix replaces them all.
  void join_curves() {
    std::map<std::string, std::size_t> first;
    for (std::size_t i = 0; i < config_.commands.size(); ++i) {
      Command& command = config_.commands[i];
      if (!contains(command.text, " interpolate ")) continue;
      const std::size_t space = command.text.rfind(' ');
      const std::string path = command.text.substr(0, space), point = command.text.substr(space);
      const auto [found, is_new] = first.try_emplace(path, i);
      command.text = is_new ? path + " [ ]" : "";
      Command& list = config_.commands[found->second];
      list.key = list.text.insert(list.text.size() - 2, point);
    }
  }

  void on_ports(const char* pattern, const std::function<void(DraftPort&)>& action) {
    on(global, pattern, [this, action] {
      select_matching(arg(0));
      each_port(action);
      if (arg(0) == "irb" && (words()[0] == "class-of-service" || is_one_of(arg(2), {"filter", "policer"})))
        not_modelled();
      const bool is_kept = words()[0] == "class-of-service" || words()[words().size() - 2] == "mtu";
      if (is_kept && words().size() > 3 && has_selection()) keep_statement();
    });
  }

  void add_vlans() {
    for (const char* pattern :
         {"interfaces irb unit # family inet mtu #", "interfaces irb unit # family inet address ..."}) {
      on(global, pattern, [this] {
        const std::string cure = fmt::format("interfaces irb unit {} family inet mtu {}", arg(0), Command::value_mark);
        VlanInterface* vlan = vlan_interface_named("irb." + arg(0), cure);
        if (vlan == nullptr) return;
        vlan->has_address |= arg(1).empty();
        if (arg(1).empty()) return;
        vlan->mtu = number(1);
        vlan->origin.line = here().line;
      });
    }
    on(global, "interfaces irb mtu #", [this] {
      irb_mtu_ = {number(0) - 14, config_.cured_by(here(), fmt::format("interfaces irb mtu {}", 9216))};
    });
    on(global, "vlans $ vxlan ...", [this] { config_.overlay = {here().line}; });
    on(global, "routing-instances $ vlans $ vxlan ...", [this] { config_.overlay = {here().line}; });
    on(global, "vlans $ forwarding-options filter ...", [this] { not_modelled(); });
    on(global, "interfaces $ unit $ family inet6|iso|mpls mtu #", [this] {
      constexpr double largest_over_ipv6 = 4176;
      if (arg(2) == "inet6" && number(3) < largest_over_ipv6) not_modelled();
    });
    on(global, "vlans $ vlan-id #", [this] { vlan_ids_[arg(0)] = to_index(arg(1), 4096); });
    on(global, "vlans $ l3-interface $", [this] { vlan_units_[arg(0)] = to_index(lag_number(arg(1)), 1 << 20); });
    on_ports("interfaces $ unit $ family ethernet-switching ...", [this](DraftPort& draft) {
      if (has("filter")) return not_modelled();
      draft.in_use = true;
      draft.tagged |= has("trunk");
      if (!after("members").empty()) memberships_[draft.name].emplace_back(after("members"));
    });
    on_ports("interfaces $ vlan-tagging|flexible-vlan-tagging", [](DraftPort& draft) { draft.tagged = true; });
  }

  // A VLAN is known here by the unit of its routed interface.
  void resolve_vlans() {
    for (auto& [unit, vlan] : config_.vlan_interfaces) {
      if (!irb_mtu_ && !vlan.mtu)
        vlan = {vlan.name, config_.cured_by(vlan.origin, "interfaces irb mtu 9216"), 1500, vlan.has_address};
      if (!irb_mtu_ || irb_mtu_->first >= vlan.mtu.value_or(1e9)) continue;
      vlan.mtu = irb_mtu_->first;
      vlan.origin = irb_mtu_->second;
    }
    for (const auto& [port_name, names] : memberships_) {
      const auto draft = ports_.find(port_name);
      for (std::size_t i = 0; draft != ports_.end() && i < names.size(); ++i) {
        int unit = vlan_ids_.contains(names[i]) ? vlan_ids_[names[i]]
                                                : static_cast<int>(parse_integer(names[i]).value_or(0) & 4095);
        for (const auto& [vlan, number] : vlan_units_) {
          if (vlan == names[i] || (vlan_ids_.contains(vlan) && std::to_string(vlan_ids_[vlan]) == names[i]))
            unit = number;
        }
        if (!draft->second.tagged) draft->second.access_vlan = unit;
        if (draft->second.tagged && names[i] != "all") draft->second.trunk_vlans.emplace_back(unit, unit);
      }
    }
  }

  // Of the unit that a statement names.
  bool is_subinterface() const { return parse_integer(arg(1)).value_or(0) > 0; }
  VlanInterface& subinterface_of(DraftPort& draft) const {
    const VlanInterface unit{.name = draft.name + '.' + arg(1), .has_address = true};
    return draft.subinterfaces.try_emplace(to_index(arg(1), 1 << 30), unit).first->second;
  }

  // A port has one set of classes here, and which of its units RoCE is in is not known.
  bool differs_between_units(const DraftPort& draft, const std::string& kind, std::string_view name) {
    if (!parse_integer(after("unit"))) return false;
    const auto [unit, is_new] = units_.try_emplace(draft.name + ' ' + kind, after("unit"));
    return !is_new && unit->second != after("unit") && draft.references.at(kind).name != name;
  }

  void add_interfaces() {
    add_vlans();
    on_ports(
        "interfaces $ ether-options|gigether-options|aggregated-ether-options flow-control|configured-flow-control ...",
        [this](DraftPort& draft) {
          if (!has("off")) draft.settings.set(Field::link_pause, has("rx-buffers") ? 1 : 0, true, here());
          keep(arg(2));
        });
    on_ports("interfaces $ unit $ family inet filter|policer ...", [this](DraftPort& draft) {
      if (arg(2) == "filter") return not_modelled();
      draft.settings.set(Field::policer, every, true, here());
      keep("policer");
    });
    on_ports("interfaces $ description ...", [this](DraftPort& draft) {
      draft.description = rest_text();
      draft.described_at = draft.origin = here();
      draft.in_use = true;
    });
    on_ports("interfaces $ disable", [](DraftPort& draft) { draft.shut = true; });
    on_ports("interfaces $ speed $", [this](DraftPort&) { set_speed(arg(1)); });
    on_ports("interfaces $ ether-options|gigether-options speed $", [this](DraftPort&) {
      if (is_digit(arg(2)[0])) set_speed(arg(2));
    });
    on_ports("interfaces $ number-of-sub-ports #", [this](DraftPort& draft) {
      draft.lanes = to_index(arg(1), most_lanes + 1) > 1 ? PortConfig::unknown_lanes : 0;
    });
    on_ports("interfaces $ mtu #", [this](DraftPort& draft) {
      draft.settings.set(Field::mtu, every, number(1) - 14, here());  // the frame's header counts
      draft.in_use |= !contains(arg(0), "*");
    });
    on_ports("interfaces $ unit $ family inet mtu #", [this](DraftPort& draft) {
      if (!is_subinterface()) return draft.settings.set(Field::frame_mtu, every, number(2), here());
      VlanInterface& unit = subinterface_of(draft);
      unit.mtu = number(2);
      unit.origin = config_.cured_by(
          here(), fmt::format("interfaces {} unit {} family inet mtu {}", draft.name, arg(1), Command::value_mark));
    });
    on_ports("interfaces $ unit $ family inet address $ ...", [this](DraftPort& draft) {
      add_address(arg(2));
      if (is_subinterface()) subinterface_of(draft);
    });
    on_ports("interfaces $ ether-options|gigether-options 802.3ad $", [this](DraftPort& draft) {
      if (is_port(arg(2))) draft.lag = port(arg(2), true).name;
      draft.in_use = true;
    });
    on_ports("interfaces $ esi $", [this](DraftPort& draft) {
      if (is_digit(arg(1)[0])) draft.segment = arg(1);
    });
    on_ports("interfaces $ aggregated-ether-options mc-ae mc-ae-id #",
             [this](DraftPort& draft) { draft.mlag = arg(1); });
    on_ports("class-of-service interfaces $ ...", [this](DraftPort& draft) {
      if (has("shaping-rate")) return draft.settings.set(Field::shaper, every, true, here());
      if (has("output-traffic-control-profile")) {
        draft.references["set " + std::string(after("forwarding-class-set"))] = {std::string(rest().back()), here()};
        return;
      }
      bool understood = has("apply-groups") || has("apply-groups-except");
      for (const std::string kind :
           {"congestion-notification-profile", "scheduler-map", "dscp", "ieee-802.1", "forwarding-class"}) {
        if (after(kind).empty()) continue;
        const std::string key = has("rewrite-rules") ? "rewrite " + kind : kind;
        if (differs_between_units(draft, key, after(kind))) not_modelled();
        draft.references[key] = {std::string(after(kind)), here()};
        understood = true;
      }
      if (!understood && !has("rewrite-rules")) not_modelled();
    });
    on(global, "chassis fpc # pic # port # speed|channel-speed $", [this] {
      const std::string name = "et-" + arg(0) + '/' + arg(1) + '/' + arg(2);
      if (ports_.contains(name)) select_matching(name);
      select_matching(name + ":*");
      if (!arg(4).starts_with("disable")) set_speed(arg(4));
    });
    on(global, "routing-instances $ interface $", [this] {
      const auto found = ports_.find(arg(1).substr(0, arg(1).find('.')));
      if (found != ports_.end()) found->second.vrf = arg(0);
    });
  }

  int code_point(std::string text, bool is_dscp) const {
    if (const auto alias = aliases_.find((is_dscp ? "dscp " : "ieee-802.1 ") + text); alias != aliases_.end())
      text = alias->second;
    const std::size_t bits = is_dscp ? 6 : 3;
    if (text.size() == bits && text.find_first_not_of("01") == std::string::npos) return std::stoi(text, nullptr, 2);
    const std::optional<int> named = is_letter(text[0]) ? parse_dscp(text) : std::nullopt;
    if (!named) refuse(in_quotes(text) + " is not a code point");
    return is_dscp ? *named : *named / 8;
  }

  void add_classes() {
    on(global, "class-of-service classifiers dscp|ieee-802.1 $ forwarding-class $ loss-priority $ code-points $",
       [this] {
         keep_statement(arg(1));
         cos_.classifiers[arg(0)][arg(1)].push_back({code_point(arg(4), arg(0) == "dscp"), {arg(2), here()}, arg(3)});
       });
    on(global, "class-of-service rewrite-rules dscp $ forwarding-class $ loss-priority $ code-point $", [this] {
      keep_statement(arg(0));
      cos_.rewrites[arg(0)].push_back({code_point(arg(3), true), {arg(1), here()}, arg(2)});
    });
    on(global, "class-of-service forwarding-classes class $ ...", [this] {
      keep_statement();
      if (has("no-loss")) cos_.no_loss.insert(arg(0));
      if (has("queue-num") && !has("no-loss") && is_one_of(arg(0), {"fcoe", "no-loss"})) cos_.built_in.erase(arg(0));
      cos_.defined_at.try_emplace(arg(0), here());
      if (has("queue-num")) {
        cos_.queues[arg(0)] = to_index(after("queue-num"), 16);
        config_.queue_names[cos_.queues[arg(0)]] = clean_name(arg(0));
      }
      if (has("pfc-priority")) cos_.priorities[arg(0)] = {to_index(after("pfc-priority")), here()};
    });
    on(global, "class-of-service congestion-notification-profile $ ...", [this] {
      ClassOfService::Notification& profile = cos_.notifications[arg(0)];
      configure(profile.pausing);
      if (!has("cable-length")) keep_statement(arg(0));
      if (has("mru")) {
        profile.mru = to_number(after("mru"));
        profile.mru_at = config_.cured_by(
            here(), fmt::format("{} {}", join({words().begin(), words().end() - 1}, " "), Command::value_mark));
      }
      if (has("xon")) not_modelled();
      if (has("pfc-watchdog")) {
        profile.watchdog = here();
        profile.forwards |= after("watchdog-action") == "forward";
        for (const auto& [word, value] : {std::pair{"poll-interval", &profile.poll},
                                          {"detection", &profile.detection},
                                          {"recovery", &profile.recovery}}) {
          if (has(word)) *value = to_number(after(word));
          profile.timed |= has(word);
        }
      } else if (has("cable-length")) {
        profile.metres = to_number(after("cable-length"));
        profile.metres_at = here();
      } else if (has("flow-control-queue") && !after("code-point").empty()) {
        const int priority = code_point(std::string(after("code-point")), false);
        const std::int64_t queues = profile.pausing.whole(Field::class_queue, priority);
        profile.pausing.set(Field::class_queue, priority, queues | 1 << to_index(after("flow-control-queue")), here());
      } else if (std::ranges::count(rest(), "pfc") > 0 && !after("code-point").empty()) {
        put(has("dscp") ? Field::dscp_class : Field::pcp_class,
            code_point(std::string(after("code-point")), has("dscp")), 0);
      } else if (!has("mru") && !has("xon")) {
        not_modelled();
      }
    });
    for (const char* pattern : {"class-of-service shared-buffer ingress|egress buffer-partition lossless percent #",
                                "class-of-service shared-buffer ingress|egress percent #"}) {
      on(global, pattern, [this] {
        keep_statement();
        cos_.partitions[arg(0) + (words().size() > 5 ? " lossless" : "")].set(Field::buffer, every, number(1), here());
      });
    }
    on(global, "class-of-service shared-buffer ingress|egress buffer-partition lossy|multicast percent #", [this] {
      keep_statement();
      cos_.partitions[arg(0) + ' ' + arg(1)].set(Field::buffer, every, number(2), here());
    });
    ignore(global, {"class-of-service code-point-aliases ...", "class-of-service forwarding-class-sets $ class $"});
    on(global, "class-of-service shared-buffer ingress buffer-partition lossless dynamic-threshold #", [this] {
      put(Field::alpha, {number(0), Unit::alpha_index});
    });
    on(global, "class-of-service shared-buffer ingress buffer-partition lossless-headroom percent #", [this] {
      put(Field::headroom_pool, {number(0), Unit::buffer_percent});
    });
  }

  void add_schedulers() {
    on(global, "class-of-service drop-profiles $ interpolate fill-level|drop-probability #", [this] {
      keep_statement(arg(0));
      ClassOfService::DropProfile& profile = cos_.drop_profiles[arg(0)];
      (arg(1) == "fill-level" ? profile.fill : profile.probability).push_back(number(2));
      if (!profile.origin.is_stated()) profile.origin = here();
    });
    on(global, "class-of-service drop-profiles $ fill-level # drop-probability #", [this] {
      keep_statement(arg(0));
      ClassOfService::DropProfile& profile = cos_.drop_profiles[arg(0)];
      profile.fill.push_back(number(1));
      profile.probability.push_back(number(2));
      if (!profile.origin.is_stated()) profile.origin = here();
    });
    on(global, "class-of-service scheduler-maps $ forwarding-class $ scheduler $", [this] {
      keep_statement(arg(0));
      cos_.scheduler_maps[arg(0)][arg(1)] = {arg(2), here()};
    });
    on(global, "class-of-service schedulers $ ...", [this] {
      ClassOfService::Scheduler& scheduler = cos_.schedulers[arg(0)];
      configure(scheduler.settings, &scheduler.references);
      keep_statement(arg(0));
      const std::string_view what = rest().empty() ? "" : rest()[0];
      if (what == "transmit-rate" && has("rate-limit")) return put(Field::policer, true);
      if (what == "shaping-rate" || has("exact")) return put(Field::shaper, true);
      if (what == "explicit-congestion-notification") return put(Field::ecn, EcnMode::fixed);
      if (what == "priority") return put(Field::strict, after("priority") == "strict-high");
      if (what == "transmit-rate" && has("percent")) return put_after("percent", Field::weight, every);
      if (what == "buffer-dynamic-threshold")
        return put(Field::egress_alpha, {to_number(after(what)), Unit::alpha_index});
      if (what == "drop-profile-map") return refer(std::string(after("loss-priority")), std::string(rest().back()));
      not_modelled();
    });
    on(global, "class-of-service traffic-control-profiles $ scheduler-map|shaping-rate $ ...", [this] {
      ClassOfService::Scheduler& control = cos_.traffic_controls[arg(0)];
      configure(control.settings, &control.references);
      keep_statement(arg(0));
      arg(1) == "shaping-rate" ? put(Field::shaper, true) : refer("scheduler-map", arg(2));
    });
  }

  void add_system() {
    on(global, "activate|copy|load|rename|replace|rollback ...",
       [this] { not_modelled(); });  // typed, and not followed
    on(global, "system host-name $", [this] { config_.name = arg(0); });
    on(global, "routing-options autonomous-system $ ...", [this] {
      if (arg(0) != "loops") config_.as_number = arg(0);
      config_.accepts_own_as |= arg(0) == "loops" || has("loops");
    });
    on(global, "routing-options static route ...", [this] {
      if (has("next-hop") || has("qualified-next-hop"))
        config_.static_routes.push_back(parse_static_route(rest(), here()));
    });
    on(global, "chassis maximum-ecmp #", [this] { config_.maximum_paths = std::min(number(0), 1e6); });
    on(global, "forwarding-options cut-through", [this] { put(Field::forwarding, Forwarding::cut_through); });
    on(global, "forwarding-options hash-key family inet layer-3|layer-4", [this] {
      if (arg(0) == "layer-4") return put(Field::hash_fields, HashFields::five_tuple);
      if (config_.settings.find(Field::hash_fields) == nullptr) put(Field::hash_fields, HashFields::addresses);
    });
    on(global, "forwarding-options enhanced-hash-key hash-seed #", [this] { put(Field::hash_seed, number(0)); });
    on(global, "forwarding-options enhanced-hash-key ecmp-dlb flowlet|per-packet|assigned-flow ...", [this] {
      put(Field::balance, arg(0) == "flowlet"      ? BalanceMode::flowlet
                          : arg(0) == "per-packet" ? BalanceMode::adaptive
                                                   : BalanceMode::flow);
      put_after("inactivity-interval", Field::flowlet_gap, every);
      put_after("flowset-table-size", Field::flow_table, every);
      if (!rest().empty() && !has("inactivity-interval") && !has("flowset-table-size")) not_modelled();
    });
    ignore(global, {"forwarding-options enhanced-hash-key ecmp-dlb ether-type ...",
                    "system|security|snmp|protocols|routing-options|routing-instances|policy-options|firewall ..."});
  }

  ClassOfService cos_;
  std::map<std::string, std::string> aliases_;          // by kind and name
  const std::vector<std::string>* excepted_ = nullptr;  // by the statement at hand
  std::map<std::string, int> vlan_ids_, vlan_units_;
  std::map<std::string, std::vector<std::string>> memberships_;  // by port
  std::map<std::string, std::string> units_;                     // the first that was given a profile, by port and kind
  std::optional<std::pair<double, Origin>> irb_mtu_;
  Settings unused_;  // takes what is said of interfaces that are not ports
};

}  // namespace

SwitchConfig read_junos(const Capture& capture) { return JunosReader(capture).read(); }

}  // namespace nodrop::configs
