#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "core/text.hpp"
#include "formats/config/qos_words.hpp"
#include "formats/config/reader.hpp"
#include "formats/nvue/nvue.hpp"

// NVIDIA Cumulus Linux: `nv set` commands and startup YAML, which are one tree. Left out: the advanced buffer
// configuration, and access lists.
namespace nodrop::configs {
namespace {

constexpr const char* global_profile = "default-global";

bool is_nvue_command(std::string_view text) {
  if (text.starts_with("sudo ")) text = trim(text.substr(5));
  return text.starts_with("nv ") || starts_with_any(text, {"net add ", "net del "});
}

// Splits as a shell does. A quoted value may span lines.
std::vector<Statement> shell_commands(const Capture& capture) {
  std::vector<Statement> commands;
  char quote = 0;
  for (const CapturedLine& line : capture.lines) {
    if (quote == 0) {
      if (!is_nvue_command(line.text)) continue;
      commands.push_back({line.number, {""}});
    }
    for (const char c : line.text) {
      std::vector<std::string>& words = commands.back().words;
      if (quote != 0 ? c == quote : c == '"' || c == '\'') {
        quote = quote != 0 ? '\0' : c;
      } else if (quote == 0 && c == '#' && words.back().empty()) {
        break;
      } else if (quote == 0 && (c == ';' || c == '&')) {
        commands.push_back({line.number, {""}});
      } else if (quote != 0 || (c != ' ' && c != '\t')) {
        words.back() += c;
      } else if (!words.back().empty()) {
        words.emplace_back();
      }
    }
  }
  if (quote != 0) throw InputError({capture.file, commands.back().line}, "this quotation never ends", "close it");
  return commands;
}

// Those of `nv set` and `nv unset`. One of the older `net` becomes a setting that no rule knows.
std::vector<Statement> read_commands(const Capture& capture) {
  std::vector<Statement> commands;
  for (Statement& command : shell_commands(capture)) {
    std::vector<std::string>& words = command.words;
    if (words.back().empty()) words.pop_back();
    if (!words.empty() && words[0] == "sudo") words.erase(words.begin());
    if (!words.empty() && words[0] == "net") words.insert(words.begin(), {"nv", "set"});
    if (words.size() > 2 && words[0] == "nv" && is_one_of(words[1], {"set", "unset"}))
      commands.push_back(std::move(command));
  }
  return commands;
}

void flatten(const Value& node, Statement& path, std::vector<Statement>& commands) {
  if (node.members().empty()) {
    commands.push_back({node.is_string() ? node.place.line : path.line, path.words});
    if (node.is_string()) commands.back().words.push_back(node.string());
  }
  for (const auto& [key, member] : node.members()) {
    path.line = member.place.line;
    path.words.push_back(key);
    flatten(member, path, commands);
    path.words.pop_back();
  }
}

// Every setting by itself: with one port in place of a list, and without what was unset.
std::vector<Statement> read_statements(const Capture& capture, std::string& model) {
  const std::vector<Statement> typed = read_commands(capture);
  Capture yaml{capture.file};  // which commands may follow
  for (const CapturedLine& line : capture.lines) {
    if (!typed.empty() && line.number >= typed.front().line) break;
    if (line.prompt.empty() && !is_nvue_command(line.text)) yaml.lines.push_back(line);
  }
  const Value document = typed.empty() || yaml.has_line("- set:") ? yaml.yaml() : Value();
  std::vector<Statement> commands, statements;
  for (const Value& item : document.items()) {
    model += item.at_path("header.model").string();
    for (const char* verb : {"set", "unset"}) {
      Statement path{item.place.line, {"nv", verb}};
      if (!item[verb].is_null()) flatten(item[verb], path, commands);
    }
  }
  commands.insert(commands.end(), typed.begin(), typed.end());
  for (const Statement& command : commands) {
    Statement one{command.line, {command.words.begin() + 2, command.words.end()}};
    if (one.words.empty()) continue;
    const bool of_ports = one.words.size() > 1 && one.words[0] == "interface";
    for (const std::string& name :
         of_ports ? expand_ports(one.words[1], {capture.file, one.line}) : std::vector<std::string>{""}) {
      if (of_ports) one.words[1] = name;
      if (command.words[1] == "set") {
        statements.push_back(one);
        continue;
      }
      std::erase_if(statements, [&](const Statement& old) {
        return old.words.size() >= one.words.size() &&
               std::equal(one.words.begin(), one.words.end(), old.words.begin());
      });
    }
  }
  return statements;
}

class NvueReader : public CommandReader {
 public:
  explicit NvueReader(const Capture& capture) : CommandReader(capture, "nvue") {
    add_interfaces();
    add_qos();
    add_system();
  }

  SwitchConfig read() {
    for (const Statement& statement : read_statements(capture_, config_.hardware)) read_statement(statement);
    if (roce_off_) roce_ = {};
    expand_breakouts();
    Settings& whole = config_.settings;
    whole.set(Field::mtu, every, 9216);
    whole.set(Field::trust, every, Trust::pcp);
    whole.set(Field::detect, every, polling_ * robustness_ * 1e3, timed_at_);
    whole.set(Field::ecn_min, every, 150'000, roce_);
    whole.set(Field::ecn_max, every, 1'500'000, roce_);
    whole.set(Field::ecn_probability, every, 1, roce_);
    const std::map<std::string, Settings> defaults = default_profiles();
    for (auto& [name, draft] : ports_) {
      const auto lag = ports_.find(draft.lag);
      if (lag != ports_.end()) draft.references.insert(lag->second.references.begin(), lag->second.references.end());
      for (const auto& [kind, usual] : defaults) {
        if (draft.is_lag) break;
        const bool is_usual = !draft.references.contains(kind) || draft.references[kind].name == global_profile;
        const Settings* own = is_usual ? nullptr : look_up(profiles_[kind], draft.references, kind);
        draft.settings.overlay(own != nullptr ? *own : usual);
        if (kind == "pfc" && !draft.is_lag)
          size_headroom(draft, is_usual ? global_profile : draft.references[kind].name);
      }
    }
    check_pools();
    check_egress_classes(defaults.at("egress-queue-mapping"));
    return finish();
  }

 private:
  bool is_on() const { return !has("off") && !has("disable") && !has("disabled"); }

  void on_port(const std::string& pattern, const std::function<void(DraftPort&)>& action) {
    on(global, patterns_.emplace_back("interface $ " + pattern), [this, action] {
      const std::string name = without_subinterface(arg(0));
      if (name.starts_with("vlan")) return read_vlan_interface(clean_name(name));
      if (is_management_port(name) || name == "lo") return;
      DraftPort& draft = port(name, !name.starts_with("swp"));
      select(draft);
      action(draft);
    });
  }

  // The switch works out the headroom from the cable length, which `qos roce` raises from its default of 10 m.
  void size_headroom(DraftPort& draft, const std::string& profile) {
    const Setting* given = draft.settings.find(Field::sized_metres);
    const bool by_roce = given == nullptr && profile == global_profile && roce_.is_stated();
    if (given == nullptr && by_roce) given = roce_settings_.find(Field::sized_metres);
    const double metres = given != nullptr ? given->value : by_roce ? 100 : 10;
    if (given != nullptr) draft.metres = metres;
    const std::string cure =
        fmt::format("qos {} cable-length {}", by_roce && given != nullptr ? "roce" : "pfc " + profile,
                    Command::value_mark);  // "roce" up to release 5.3
    draft.settings.set(Field::sized_metres, every, metres,
                       config_.cured_by(given != nullptr ? given->origin : Origin{}, cure));
  }

  // All of the buffer is the lossy pool's until a lossless one is given some.
  void check_pools() {
    const bool by_roce = roce_.is_stated() && !roce_is_lossy_;
    const std::string name = by_roce ? "roce-lossless" : "default-lossless";
    const Setting *own = pools_[name].find(Field::buffer), *lossy = pools_["default-lossy"].find(Field::buffer);
    const double share = own != nullptr ? own->value : by_roce ? 50 : 0;
    const double rest = roce_shares_pool_ ? 0 : lossy != nullptr ? lossy->value : by_roce ? 50 : 100;
    if (share <= 1) {  // the least that can be set
      config_.settings.set(
          Field::no_pool, every, true,
          config_.cured_by(own != nullptr ? own->origin : Origin{}, "qos traffic-pool " + name + " memory-percent 50"));
    } else if (share + rest > 100) {  // which the switch refuses
      config_.settings.set(Field::no_pool, every, true,
                           config_.cured_by(lossy != nullptr ? lossy->origin : own->origin,
                                            fmt::format("qos traffic-pool default-lossy memory-percent {:g}",
                                                        std::max(100 - share, 0.0))));
    }
    for (const auto& [pool, settings] : pools_) {
      for (const Setting& s : settings.all()) {
        if (s.field == Field::lossy_group && !pool.ends_with("lossless") && !roce_shares_pool_)
          config_.settings.set(s.field, s.index, true, s.origin);
      }
    }
    const std::vector<Setting>& listed = pools_[name].all();
    for (int p = 0; p < priority_count && !listed.empty() && listed.back().field == Field::lossy_group; ++p) {
      if (pools_[name].find(Field::lossy_group, p) != nullptr) continue;
      config_.settings.set(
          Field::no_pool, p, true,
          config_.cured_by(listed.back().origin, fmt::format("qos traffic-pool {} switch-priority {}", name, p)));
    }
  }

  // `qos roce` puts traffic classes 0 and 6 in the lossy egress pool.
  void check_egress_classes(const Settings& mapping) {
    for (int p = 0; p < priority_count && roce_.is_stated() && !roce_is_lossy_; ++p) {
      const Setting* queue = mapping.find(Field::class_queue, p);
      if (queue == nullptr || (queue->value != 0 && queue->value != 6)) continue;
      const std::string cure =
          fmt::format("qos egress-queue-mapping {} switch-priority {} traffic-class 3", global_profile, p);
      config_.settings.set(Field::lossy_class, p, true, config_.cured_by(queue->origin, cure));
    }
  }

  void add_vlans() {
    on_port("bridge domain $ ...", [this](DraftPort& draft) {
      draft.in_use = true;
      if (has("access")) set_access_vlan(after("access"));
      if (has("vlan")) add_trunk_vlans({after("vlan")});
      draft.tagged = draft.access_vlan == 0;
    });
  }

  void read_vlan_interface(const std::string& name) {
    VlanInterface* vlan =
        vlan_interface_named(name, fmt::format("interface {} link mtu {}", name, Command::value_mark));
    if (vlan == nullptr) return;
    if (!vlan->mtu) vlan->mtu = 9216;
    vlan->has_address |= is_one_of(arg(1), {"ip", "ipv4"});
    if (!parse_number(arg(1)) || !rest().empty()) return;
    vlan->mtu = number(1);
    vlan->origin.line = here().line;
  }

  void add_interfaces() {
    add_vlans();
    on_port("link state up|down ...", [this](DraftPort& draft) {
      draft.shut = arg(1) == "down";
      draft.in_use = true;
    });
    on_port("link speed $", [this](DraftPort&) { set_speed(arg(1)); });
    on_port("link mtu #", [this](DraftPort&) { set_mtu(number(1)); });
    on_port("link breakout $ ...", [this](DraftPort& draft) {
      const std::size_t times = arg(1).find('x');
      if (times == std::string::npos) {
        if (arg(1) == "disabled") draft.shut = true;
        return;
      }
      const int count = to_index(arg(1).substr(0, times), most_lanes + 1);
      if (const auto speed = parse_port_speed(arg(1).substr(times + 1))) draft.speed = speed;
      if (has("lanes-per-port")) draft.lanes = to_index(after("lanes-per-port"), most_lanes + 1);
      if (count > 1) breakouts_[draft.name] = count;
    });
    on_port("description ...", [this](DraftPort& draft) {
      draft.description = rest_text();
      draft.described_at = here();
      draft.in_use = true;
    });
    on_port("ip|ipv4 address $ ...", [this](DraftPort&) { add_address(arg(2)); });
    for (const char* pattern : {"ip vrf $", "vrf $"})
      on_port(pattern, [this](DraftPort& draft) { draft.vrf = arg(1); });
    on_port("bond member $", [this](DraftPort& draft) {
      for (const std::string& name : expand_ports(arg(1), {capture_.file, here().line})) {
        port(name).lag = draft.name;
        port(name).in_use = true;
      }
    });
    on_port("bond mlag id #", [this](DraftPort& draft) { draft.mlag = arg(1); });
    on_port("evpn multihoming segment local-id|mac-address|identifier $", [this](DraftPort& draft) {
      draft.segment = arg(1) == "local-id" ? arg(2) + draft.segment : draft.segment + '/' + lower(arg(2));
    });
    on_port("qos mapping|pfc|congestion-control|egress-scheduler|egress-shaper|link-pause|remark profile $",
            [this](DraftPort& draft) {
              refer(arg(1), arg(2));
              draft.in_use = true;
            });
    on_port("qos congestion-control $", [this](DraftPort&) { refer("congestion-control", arg(1)); });
    on_port("qos pfc-watchdog ...", [this](DraftPort&) { put(Field::watchdog, is_on()); });
    on_port("router adaptive-routing enable|state ...", [this](DraftPort&) {
      if (is_on()) assume("adaptive routing covers every port, not only those that enable it");
    });
    on_port("type|telemetry ...", [](DraftPort&) {});
    on_port("qos|router|acl ...", [this](DraftPort&) {
      if (arg(1) != "router" || has("adaptive-routing")) not_modelled();
    });
    on_port("...", [this](DraftPort& draft) {
      draft.in_use |= !rest().empty();
      if (has("mtu") || (!has("lldp") && concerns_qos(rest()))) return not_modelled();
      ++config_.unrelated_lines;
    });
  }

  void expand_breakouts() {
    for (const auto& [name, count] : breakouts_) {
      DraftPort& parent = ports_[name];
      if (parent.lanes == 0) parent.lanes = PortConfig::unknown_lanes;
      for (int i = 0; i < count; ++i) {
        const std::string child = name + 's' + std::to_string(i);
        if (!ports_.contains(child)) port(child).origin = parent.origin;
      }
    }
    resolve_breakouts(ports_, 's');
  }

  void on_profile(const std::string& kind, const std::string& pattern, const std::function<void()>& action) {
    on(global, patterns_.emplace_back("qos " + kind + " $ " + pattern), [this, kind, action] {
      define(arg(0));
      configure(profiles_[kind][arg(0)]);
      action();
    });
  }

  void add_qos() {
    on(global, "qos roce ...", [this] {
      if (has("cable-length")) {
        configure(roce_settings_);
        return put(Field::sized_metres, to_number(after("cable-length")));
      }
      if (!rest().empty() && !has("mode") && !has("enable") && !has("state")) return not_modelled();
      keep(has("mode") ? "mode" : "state");
      if (has("mode")) roce_shares_pool_ = after("mode") == "lossless-single-ipool";
      (has("mode") ? roce_is_lossy_ : roce_off_) = has("mode") ? after("mode") == "lossy" : !is_on();
      if (!roce_.is_stated() || has("lossy")) roce_ = here();
    });
    on(global, "qos traffic-pool $ memory-percent|switch-priority $", [this] {
      configure(pools_[arg(0)]);
      keep(arg(0));
      if (arg(1) == "memory-percent") return put(Field::buffer, number(2));
      for (const int priority : to_indexes({arg(2)})) put(Field::lossy_group, priority, true);
    });
    on_profile("link-pause", "...", [this] {
      const bool is_known = profiles_["link-pause"][arg(0)].find(Field::link_pause, 0) != nullptr;
      if (has("tx") || has("rx") || !is_known) put(Field::link_pause, has("rx") ? 1 : 0, is_on());
    });
    on_profile("egress-shaper", "port-max-rate #", [this] { put(Field::shaper, true); });
    on_profile("egress-shaper", "traffic-class $ max-rate #", [this] {
      for (const int queue : to_indexes({arg(1)})) put(Field::shaper, queue, true);
    });
    on_profile("remark", "rewrite $", [this] { put(Field::trust, arg(1) == "l2" ? Trust::pcp : Trust::dscp); });
    on_profile("remark", "switch-priority $ dscp #", [this] {
      for (const int priority : to_indexes({arg(1)})) put(Field::egress_dscp, priority, to_index(arg(2), 64));
    });
    on_profile("pfc", "cable-length #", [this] { put(Field::sized_metres, number(1)); });
    on_profile("mapping", "trust l2|l3|both|port", [this] {
      put(Field::trust, arg(1) == "l2" ? Trust::pcp : arg(1) == "port" ? Trust::none : Trust::dscp);
    });
    on_profile("mapping", "dscp|pcp $ switch-priority #", [this] {
      const bool by_dscp = arg(1) == "dscp";
      for (const int code : to_indexes({arg(2)}, by_dscp ? 64 : priority_count)) {
        put(by_dscp ? Field::dscp_class : Field::pcp_class, code, index(3));
      }
    });
    on_profile("egress-queue-mapping", "switch-priority $ traffic-class #", [this] {
      for (const int priority : to_indexes({arg(1)})) put(Field::class_queue, priority, index(2));
    });
    on_profile("pfc", "switch-priority $", [this] {
      profiles_["pfc"][arg(0)].set(Field::pfc, every, FlowControl::pfc, here());
      for (const int priority : to_indexes({arg(1)})) put(Field::lossless, priority, true);
    });
    on_profile("pfc", "tx|rx ...", [this] {
      keep(arg(1));
      pfc_disabled_[{arg(0), arg(1)}] = is_on() ? Origin{} : here();
      if (!is_on()) assume("PFC that is disabled in one direction is off in both");
    });
    on_profile("pfc", "port-buffer|xoff-threshold|xon-threshold #", [this] {
      put(arg(1) == "port-buffer"      ? Field::group_size
          : arg(1) == "xoff-threshold" ? Field::pause_at
                                       : Field::resume_offset,
          number(2));
    });
    on_profile("congestion-control", "traffic-class $ ...", [this] {
      for (const int queue : to_indexes({arg(1)})) {
        Settings& profile = profiles_["congestion-control"][arg(0)];
        if (profile.find(Field::ecn, queue) == nullptr) profile.set(Field::ecn, queue, EcnMode::fixed, here());
        if (has("ecn")) put(Field::ecn, queue, is_on() ? EcnMode::fixed : EcnMode::off);
        if (has("red")) put(Field::wred_drop, queue, is_on());
        for (const char* word : {"min-threshold", "min-threshold-bytes"}) put_after(word, Field::ecn_min, queue);
        for (const char* word : {"max-threshold", "max-threshold-bytes"}) put_after(word, Field::ecn_max, queue);
        put_after("probability", Field::ecn_probability, queue, 0.01);
      }
      report_words_beyond({"ecn", "red", "enable", "enabled", "disable", "disabled", "on", "off", "state",
                           "probability", "min-threshold", "min-threshold-bytes", "max-threshold",
                           "max-threshold-bytes"});
    });
    on_profile("egress-scheduler", "traffic-class $ ...", [this] {
      for (const int queue : to_indexes({arg(1)})) {
        if (has("mode")) put(Field::strict, queue, after("mode") == "strict");
        put_after("bw-percent", Field::weight, queue);
      }
      report_words_beyond({"mode", "strict", "dwrr", "bw-percent"});
    });
    on(global, "qos pfc-watchdog polling-interval|robustness #", [this] {
      (arg(0) == "robustness" ? robustness_ : polling_) = number(1);
      keep(arg(0));
      timed_at_ = here();
    });
  }

  void add_system() {
    on(global, "system hostname $", [this] { config_.name = arg(0); });
    on(global, "system forwarding ecmp-hash source-port|destination-port ...",
       [this] { put(Field::hash_fields, is_on() ? HashFields::five_tuple : HashFields::addresses); });
    on(global, "system forwarding hash-seed #", [this] { put(Field::hash_seed, number(0)); });
    on(global, "router adaptive-routing enable|state ...",
       [this] { put(Field::balance, is_on() ? BalanceMode::adaptive : BalanceMode::ecmp); });
    on(global, "router bgp autonomous-system $", [this] {
      config_.as_number = arg(0) == "spine" ? "4200000000" : arg(0) == "leaf" ? "auto" : arg(0);
    });
    on(global, "vrf default router static ...", [this] {
      if (has("via")) config_.static_routes.push_back(parse_static_route(rest(), here()));
    });
    on(global, "vrf default router bgp ...", [this] {
      if (has("allow-my-asn")) config_.accepts_own_as |= is_on();
      if (after("multipaths") == "ebgp") config_.maximum_paths = std::min(to_number(after("ebgp")), 1e6);
      if (!has("neighbor") || !after("neighbor").starts_with("swp")) return;
      for (const std::string& name : expand_ports(after("neighbor"), {capture_.file, here().line})) {
        port(name.substr(0, name.find('.'))).in_use = true;
      }
    });
    on(global, "nve vxlan enable|state ...", [this] { config_.overlay = is_on() ? Origin{here().line} : Origin{}; });
    ignore(global, {"nve|acl|service|vrf ..."});
  }

  // What a port has unless it names a profile: the release's defaults or those of `qos roce`, under default-global.
  std::map<std::string, Settings> default_profiles() {
    std::map<std::string, Settings> usual = {{"mapping", {}},
                                             {"pfc", {}},
                                             {"egress-queue-mapping", {}},
                                             {"egress-scheduler", {}},
                                             {"egress-shaper", {}},
                                             {"link-pause", {}},
                                             {"remark", {}}};
    usual["congestion-control"].set(Field::ecn, 0, EcnMode::fixed, roce_);
    if (roce_.is_stated()) {
      config_.remarks.push_back({Severity::note, "assumed",
                                 "`qos roce` stands for NVIDIA's documented profile: priority 3, ECN from 150KB to "
                                 "1.5MB at 100%, and class 6 strict",
                                 roce_});
      usual["mapping"].set(Field::trust, every, Trust::dscp, roce_);
      for (const int p : {1, 2, 4, 5, 7}) usual["egress-queue-mapping"].set(Field::class_queue, p, 0, roce_);
      usual["congestion-control"].set(Field::ecn, 3, EcnMode::fixed, roce_);
      usual["egress-scheduler"].set(Field::strict, 6, true, roce_);
      for (const int queue : {0, 3}) usual["egress-scheduler"].set(Field::weight, queue, 50, roce_);
      usual["pfc"].set(Field::pfc, every, roce_is_lossy_ ? FlowControl::off : FlowControl::pfc, roce_);
      const bool lists_its_own = profiles_["pfc"][global_profile].find(Field::pfc) != nullptr;
      if (!roce_is_lossy_ && !lists_its_own) usual["pfc"].set(Field::lossless, 3, true, roce_);
    }
    for (const auto& [way, origin] : pfc_disabled_) {
      if (origin.is_stated()) profiles_["pfc"][way.first].set(Field::pfc, every, FlowControl::off, origin);
    }
    for (auto& [name, remark] : profiles_["remark"]) {  // whose `trust` is what it rewrites
      const Setting* rewrites = remark.find(Field::trust);
      if (rewrites == nullptr || !remark.is(Field::trust, Trust::dscp)) {
        remark = {};
        continue;
      }
      const Origin origin = rewrites->origin;
      remark.erase(Field::trust, every);
      for (int p = 0; p < priority_count; ++p) {
        if (remark.find(Field::egress_dscp, p) == nullptr) remark.set(Field::egress_dscp, p, 8 * p, origin);
      }
    }
    for (auto& [kind, settings] : usual) settings.overlay(profiles_[kind][global_profile]);
    return usual;
  }

  std::deque<std::string> patterns_;
  std::map<std::string, std::map<std::string, Settings>> profiles_;     // by kind and name
  std::map<std::pair<std::string, std::string>, Origin> pfc_disabled_;  // by profile and direction
  std::map<std::string, Settings> pools_;                               // `buffer` is the percentage
  Settings roce_settings_;
  std::map<std::string, int> breakouts_;
  Origin roce_, timed_at_;
  bool roce_is_lossy_ = false, roce_shares_pool_ = false, roce_off_ = false;
  double polling_ = 100, robustness_ = 3;
};

}  // namespace

SwitchConfig read_nvue(const Capture& capture) { return NvueReader(capture).read(); }

}  // namespace nodrop::configs
