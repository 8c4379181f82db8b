#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/config/reader.hpp"
#include "formats/vrp/vrp.hpp"

// Huawei VRP on CloudEngine: the commands of the AI Fabric white paper, and of V300. Left out: traffic policies and
// dragonfly routing.
namespace nodrop::configs {
namespace {

constexpr double vrp_millisecond = 1e3;

class VrpReader : public CommandReader {
 public:
  explicit VrpReader(const Capture& capture) : CommandReader(capture, "vrp") {
    add_interfaces();
    add_common_commands();
    add_pfc();
    add_queues();
    add_features();
    domains_["default"];
    ets_profiles_["default"];
    pfc_profiles_["default"];
  }

  SwitchConfig read() {
    for (const CapturedLine& line : capture_.lines) {
      follow_prompt(line);
      read_line(line, "undo");
    }
    Settings& whole = config_.settings;
    whole.set(Field::trust, every, Trust::pcp);
    whole.set(Field::strict, every, true);
    whole.set(Field::frame_mtu, every, 9216 - frame_overhead);
    whole.set(Field::usual_headroom, every, 256 * 1024);
    whole.set(Field::watchdog, every, true);  // it cannot be turned off
    whole.set(Field::detect, every, 100 * vrp_millisecond);
    apply_global_switches();
    whole.set(Field::ecn_probability, every, 1);
    whole.overlay(domains_["default"]);
    whole.erase(Field::egress_dscp, every);  // it holds only on ports that mark
    for (auto& [name, draft] : ports_) resolve(draft);
    resolve_hooks();
    return finish();
  }

 private:
  enum Mode {
    pfc_profile = first_qos_mode,
    uplinks,
    domain,
    drop_profile,
    ets_profile,
    ai_service,
    ai_ecn,
    iqcn,
    balancing
  };
  enum Limits { marking, green, yellow, red };  // the indexes in a drop profile: to mark, and to drop each colour
  static constexpr int frame_overhead = 22;     // header, VLAN tag and FCS

  struct EtsProfile {
    std::array<int, priority_count> group_of{0, 0, 0, 1, 0, 0, 15, 15};
    std::map<int, double> weights{{0, 50}, {1, 50}};
    Origin origin;
  };
  struct GlobalSwitch {
    bool is_on = false;
    Origin origin;
  };
  struct Hook {
    int dscp, priority;
    Origin origin;
  };

  // "100ge 1/0/1" gives "100GE1/0/1"; what is not a data port gives nothing.
  static std::string full_name(std::string typed) {
    std::erase(typed, ' ');
    const std::string text = lower(typed);
    if (is_numbered(text, "eth-trunk")) return "Eth-Trunk" + text.substr(9);
    const std::size_t mark = text.find_first_not_of("0123456789");
    if (mark == std::string::npos || !is_numbered(text.substr(mark), "ge")) return "";
    return text.substr(0, mark) + "GE" + text.substr(mark + 2);
  }

  bool select_named(const std::string& typed) {
    const std::string name = full_name(without_subinterface(typed));
    if (name.empty()) return false;
    DraftPort& draft = port(name, name[0] == 'E');
    if (!draft.speed && !draft.is_lag) draft.speed = name[0] == 'G' ? 1_Gbps : parse_port_speed(name);
    select(draft);
    return true;
  }

  // Manuals leave out the command that enters a port's view, which only the prompt shows.
  void follow_prompt(const CapturedLine& line) {
    const std::size_t dash = line.prompt.rfind('-');
    if (dash == std::string::npos || full_name(line.prompt.substr(dash + 1)).empty()) return;
    if (config_.name.empty()) config_.name = line.prompt.substr(0, dash);
    read_line({line.number, CapturedLine::unknown_indent, "interface " + line.prompt.substr(dash + 1)}, "undo");
  }

  // "100GE1/0/1 to 100GE1/0/4 100GE 1/0/9".
  bool select_list() {
    std::string list;
    for (const std::string_view word : rest()) {
      const bool is_number = word.find_first_not_of("0123456789/:.") == std::string_view::npos;
      list += word == "to" ? "-" : (list.empty() || list.ends_with('-') || is_number ? "" : ",") + std::string(word);
    }
    bool any = false;
    for (const std::string_view item : split(list, ',')) {
      if (item.empty()) continue;
      const std::vector<std::string> names =
          is_digit(item[0]) ? expand_ports(item, {capture_.file, here().line}) : std::vector{std::string(item)};
      for (const std::string& name : names) any |= select_named(name);
    }
    return any;
  }

  int queue_of_phb(std::string_view name) const {
    const std::array<std::string_view, priority_count> names = {"be", "af1", "af2", "af3", "af4", "ef", "cs6", "cs7"};
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) refuse(in_quotes(name) + " is not a PHB");
    return static_cast<int>(found - names.begin());
  }

  void on_switch(int mode, const char* pattern, GlobalSwitch& which) {
    on(mode, pattern, [this, pattern, &which] {
      keep(pattern);
      which = {!negated(), here()};
    });
  }

  // Two of them exist only on some models, so it is certain that one is lacking only where it is taken back.
  void apply_global_switches() {
    Settings& whole = config_.settings;
    const auto need = [&](const GlobalSwitch& which, Field hazard, const char* cure) {
      if (!which.is_on) whole.set(hazard, every, which.origin.is_stated(), config_.cured_by(which.origin, cure));
    };
    need(dscp_mapping_, Field::pauses_by_pcp, "dcb pfc dscp-mapping enable slot 1");
    need(ecn_enabled_, Field::marking_off, "qos ecn enable");
    // The models that have that mapping are those that must be given a pool.
    if (dscp_mapping_.is_on && whole.find(Field::headroom_pool) == nullptr) {
      whole.set(Field::no_headroom_pool, every, true,
                config_.cured_by(dscp_mapping_.origin, "qos buffer headroom-pool size 4 mbytes slot 1"));
    }
    if (ai_ecn_enabled_.is_on) whole.overlay(tuned_);
    if (iqcn_enabled_.is_on) whole.set(Field::iqcn, every, true, iqcn_enabled_.origin);
    if (ai_ecn_enabled_.is_on || tuned_.all().empty()) return;
    config_.remarks.push_back({Severity::warning, "half-configured", "AI ECN tunes no queue without `ai-ecn enable`",
                               tuned_.all().front().origin});
  }

  // "100 kbytes" after a keyword, which "static" may follow. A bare number is in kbytes.
  Amount threshold_after(std::string_view word) const {
    const std::size_t step = is_one_of(after(word), {"static", "offset"}) ? 2 : 1;
    const std::string_view unit = after(word, step + 1);
    return {to_number(after(word, step)), unit == "bytes"    ? Unit::plain
                                          : unit == "mbytes" ? Unit::mbytes
                                          : unit == "cells"  ? Unit::cells
                                                             : Unit::kbytes};
  }

  void add_interfaces() {
    on(global, "interface range ...", [this] { enter(select_list() ? interface : elsewhere); });
    on(global, "interface ...", [this] {
      if (!enter_vlan_interface(rest_text(), "Vlanif", {})) enter(!negated() && select_list() ? interface : elsewhere);
    });
    on(global, "port-group ...", [this] {
      configure(unused_);
      enter(interface);
    });
    on(interface, "group-member ...", [this] { select_list(); });
    on(interface, "eth-trunk #", [this] {
      each_port([&](DraftPort& draft) { draft.lag = negated() ? "" : port("Eth-Trunk" + arg(0), true).name; });
    });
    on(interface, "dfs-group # m-lag #", [this] { each_port([&](DraftPort& draft) { draft.mlag = arg(1); }); });
    on(interface, "jumboframe enable # ...", [this] { put(Field::frame_mtu, number(0) - frame_overhead); });
    on(interface, "flow-control ...", [this] { put(Field::link_pause, has("input") ? 1 : 0, true); });
    on(interface, "trust upstream $", [this] { refer("domain", arg(0)); });
    on(interface, "trust", [this] { negated() ? put(Field::trust, Trust::pcp) : not_modelled(); });
    on(interface, "long-distance mode $", [this] {  // level-10 is for 10 km
      put(Field::sized_metres, 1000 * to_number(lag_number(arg(0))));
    });
    on(interface, "trust dscp|8021p ...", [this] { put(Field::trust, arg(0) == "dscp" ? Trust::dscp : Trust::pcp); });
    ignore(interface, {"lldp ...", "dcb compliance ..."});
    ignore(global, {"dcb app-profile ..."});
    on(interface, "qos phb marking dscp enable", [this] { refer("marking", ""); });
    on(domain, "ip-dscp-outbound $ green map #",
       [this] { put(Field::egress_dscp, queue_of_phb(arg(0)), to_index(arg(1), 64)); });
    on(global, "diffserv domain $", [this] {
      if (deletes(domains_, arg(0))) return;
      define(arg(0));
      colours_in_use_ = &colours_[arg(0)];
      configure(domains_[arg(0)]);
      enter(domain);
    });
    on(domain, "ip-dscp-inbound|8021p-inbound # ...", [this] {
      const int queue = negated() ? 0 : queue_of_phb(after("phb"));
      const bool by_dscp = arg(0) == "ip-dscp-inbound";
      put(by_dscp ? Field::dscp_class : Field::pcp_class, to_index(arg(1), by_dscp ? 64 : priority_count), queue);
      if (by_dscp)
        (*colours_in_use_)[to_index(arg(1), 64)] = negated()       ? green
                                                   : has("yellow") ? yellow
                                                   : has("red")    ? red
                                                                   : green;
    });
  }

  void add_pfc() {
    on(interface, "dcb pfc enable ...", [this] {
      put(Field::pfc, FlowControl::pfc);
      refer("pfc", rest().empty() || rest()[0] == "mode" ? "default" : std::string(rest()[0]));
      const std::string profile(rest().empty() || rest()[0] == "mode" ? "" : fmt::format(" {}", rest()[0]));
      const Origin origin = config_.cured_by(
          here(), fmt::format("interface {}\ndcb pfc enable{} mode manual", Command::port_mark, profile));
      each_port(
          [&](DraftPort& draft) { draft.settings.set(Field::negotiated, every, after("mode") == "auto", origin); });
    });
    on_switch(global, "dcb pfc global disable", pfc_disabled_);
    on_switch(global, "dcb pfc dscp-mapping enable ...", dscp_mapping_);
    on_switch(global, "qos ecn enable", ecn_enabled_);
    on(global, "dcb pfc deadlock recovery-behavior forwarding|discard ...",
       [this] { put(Field::action, arg(0) == "discard" ? WatchdogAction::drop : WatchdogAction::forward); });
    on(interface, "dcb pfc buffer # ...", [this] {
      const int p = index(0);
      if (after("xoff") == "dynamic") {
        put(Field::alpha, p, {to_number(after("xoff", 2)), Unit::alpha_index});
      } else if (has("xoff")) {
        put(Field::pause_at, p, threshold_after("xoff"));
      }
      if (after("xon") == "offset") {
        put(Field::resume_offset, p, threshold_after("xon"));
      } else if (after("xon") == "dynamic") {
        assume("with `xon dynamic`, a port resumes two frames below its pause level");
      } else if (has("xon")) {
        put(Field::resume_at, p, threshold_after("xon"));
      }
      if (has("hdrm")) put(Field::headroom, p, threshold_after("hdrm"));
      if (has("guaranteed")) put(Field::reserve, p, size_after("guaranteed"));
      report_words_beyond({"xoff", "xon", "static", "dynamic", "offset", "hdrm", "guaranteed"});
    });
    on(global, "qos buffer headroom-pool ...", [this] { put(Field::headroom_pool, size_after("size")); });
    on(global, "dcb pfc deadlock-detect interval #", [this] {
      keep("tick");
      tick_ = {negated() ? 10 : number(0), here()};
    });
    for (const int mode : {global, interface}) {
      on(mode, "dcb pfc deadlock-detect|deadlock-recovery timer #",
         [this] { put(arg(0) == "deadlock-detect" ? Field::detect : Field::recover, number(1) * vrp_millisecond); });
    }
    on(global, "dcb pfc uplink group $", [this] { enter(uplinks); });
    on(uplinks, "adjust original-dscp # to priority # dscp #", [this] {
      hooks_.push_back({to_index(arg(0), 64), index(1), here()});
    });
    ignore(uplinks, {"group-member ..."});
    const auto open_profile = [this] {
      if (deletes(pfc_profiles_, arg(0).empty() ? "default" : arg(0))) return;
      define(arg(0));
      configure(pfc_profiles_[arg(0).empty() ? "default" : arg(0)]);
      enter(pfc_profile);
    };
    for (const char* pattern : {"dcb pfc", "dcb pfc $"}) on(global, pattern, open_profile);
    // These hold ticks until the tick's length is known.
    on(pfc_profile, "priority # deadlock-detect|deadlock-recovery time # ...", [this] {
      put(arg(1) == "deadlock-detect" ? Field::detect : Field::recover, number(2));
      put_after("time", Field::recover, every);
    });
    on(pfc_profile, "priority # turn-off threshold #", [this] { put(Field::trip_limit, number(1)); });
    on(pfc_profile, "priority ...", [this] {
      if (rest().size() > 1 && is_letter(rest()[1][0]) && rest()[1] != "to") return not_modelled();
      for (const int priority : to_indexes(rest())) {
        // Only priority 3 is in a profile unless it is taken out.
        negated() && priority != 3 ? put(Field::lossless, priority, false)
                                   : put_always(Field::lossless, priority, !negated());
      }
    });
  }

  void add_queues() {
    on(interface, "qos pq|drr|wrr|wfq ...", [this] {
      bool is_strict = arg(0) == "pq";
      std::vector<std::string_view> words = rest();
      words.emplace_back("pq");
      for (auto start = words.begin(), word = start; word != words.end(); ++word) {  // "qos pq 6 7 drr 0 to 5"
        if (!is_one_of(*word, {"pq", "drr", "wrr"})) continue;
        for (const int queue : to_indexes({start, word})) put(Field::strict, queue, is_strict);
        is_strict = *word == "pq";
        start = word + 1;
      }
    });
    on(interface, "qos queue # drr|wrr weight #", [this] { put(Field::weight, index(0), number(2)); });
    on(interface, "qos queue # wred $", [this] { refer("wred" + std::to_string(index(0)), arg(1)); });
    on(interface, "qos queue # shaping ...", [this] { put(Field::shaper, index(0), true); });
    on(interface, "qos lr ...", [this] { put(has("inbound") ? Field::policer : Field::shaper, true); });
    on(interface, "qos car ...", [this] { put(Field::policer, true); });
    on(interface, "qos queue # ecn", [this] { put(Field::ecn, index(0), EcnMode::fixed); });
    on(interface, "qos buffer queue # shared-threshold ...", [this] {
      if (!negated() && !has("dynamic") && !has("static")) return not_modelled();
      if (has("dynamic")) return put(Field::egress_alpha, index(0), {to_number(after("dynamic")), Unit::alpha_index});
      put(Field::egress_limit, index(0), size_after("static"));
    });
    on(global, "drop-profile $", [this] {
      if (deletes(drop_profiles_, arg(0))) return;
      define(arg(0));
      configure(drop_profiles_[arg(0)]);
      enter(drop_profile);
    });
    const auto put_limits = [this](int at) {
      const Unit unit = has("cell") ? Unit::cells : has("buffer-size") ? Unit::plain : Unit::queue_percent;
      put(Field::ecn_min, at, size_after("low-limit", unit));
      put(Field::ecn_max, at, size_after("high-limit", unit));
      if (has("discard-percentage") || negated())
        put(Field::ecn_probability, at, to_number(after("discard-percentage")) / 100);
    };
    on(drop_profile, "ecn ...", [put_limits] { put_limits(marking); });
    on(drop_profile, "color green|yellow|red ...", [this, put_limits] {
      put_limits(arg(0) == "green" ? green : arg(0) == "yellow" ? yellow : red);
    });
    on(interface, "dcb ets enable $", [this] { refer("ets", arg(0)); });
    on(global, "dcb ets-profile $", [this] {
      (ets_ = &ets_profiles_[arg(0)])->origin = here();
      enter(ets_profile);
    });
    on(ets_profile, "priority-group # drr weight #", [this] { ets_->weights[to_index(arg(0), 16)] = number(1); });
    on(ets_profile, "priority-group # queue ...", [this] {
      for (const int queue : to_indexes(rest())) ets_->group_of[queue] = to_index(arg(0), 16);
    });
  }

  void add_features() {
    on(global, "low-latency fabric", [this] {
      put(Field::low_latency, true);
      put(Field::ecn, EcnMode::dynamic);
      enter(ai_ecn);
    });
    for (const int mode : {global, static_cast<int>(ai_ecn)}) {
      on(mode, "qos dynamic-ecn-threshold target-delay #", [this] { put(Field::target_delay, number(0)); });
      on(mode, "qos fast-cnp enable", [this] { put(Field::fast_cnp, true); });
    }
    on(global, "ai-service", [this] { enter(ai_service); });
    on(ai_service, "ai-ecn", [this] { enter(ai_ecn); });
    on(ai_service, "iqcn", [this] { enter(iqcn); });
    on_switch(ai_ecn, "ai-ecn enable", ai_ecn_enabled_);
    on_switch(iqcn, "iqcn enable", iqcn_enabled_);
    ignore(iqcn, {"assign queue ..."});
    on(interface, "iqcn enable", [this] { assume("iQCN covers every port and lossless queue of its switch"); });
    on(ai_ecn, "assign queue # ...", [this] {
      configure(tuned_);
      put(Field::ecn, index(0), EcnMode::dynamic);
      assume("AI ECN behaves like nodrop's dynamic thresholds; Huawei does not publish its model");
    });
    on(global, "assign forward mode cut-through", [this] { put(Field::forwarding, Forwarding::cut_through); });
    on(global, "load-balance ecmp dynamic enable", [this] { put(Field::balance, BalanceMode::flow); });
    on(global, "load-balance ecmp rail-group enable", [this] { put(Field::balance, BalanceMode::cluster); });
    on(global, "load-balance ecmp", [this] { enter(balancing); });
    on(balancing, "ip src-ip|dst-ip|l4-src-port|l4-dst-port|protocol ...", [this] {
      const bool with_ports = arg(0) == "l4-src-port" || has("l4-src-port");
      put(Field::hash_fields, with_ports ? HashFields::five_tuple : HashFields::addresses);
    });
    on(balancing, "ecmp seed #", [this] { put(Field::hash_seed, number(0)); });
    on(balancing, "ecmp mode spray|fixed|eligible ...", [this] {
      put(Field::balance, arg(0) == "spray"   ? BalanceMode::spray
                          : arg(0) == "fixed" ? BalanceMode::flow
                                              : BalanceMode::flowlet);
      config_.settings.set(Field::flowlet_gap, every, 2000 * 1.024);
      put_after("flowlet-gap-time", Field::flowlet_gap, every, 1.024);
    });
  }

  // A group's share is divided among its queues.
  static void apply_ets(const EtsProfile& ets, Settings& settings) {
    for (int queue = 0; queue < priority_count; ++queue) {
      const int group = ets.group_of[queue];
      settings.set(Field::strict, queue, !ets.weights.contains(group), ets.origin);
      if (!ets.weights.contains(group)) continue;
      settings.set(Field::weight, queue, ets.weights.at(group) / std::ranges::count(ets.group_of, group), ets.origin);
    }
  }

  void apply_pfc(const Settings& profile, Settings& settings) const {
    bool lists_priorities = false;
    for (const Setting& s : profile.all()) {
      const bool in_ticks = s.field == Field::detect || s.field == Field::recover;
      settings.set(s.field, s.index, s.value * (in_ticks ? tick_.first * vrp_millisecond : 1), s.origin);
      lists_priorities |= s.field == Field::lossless && (s.value != 0 || s.index == 3);
    }
    if (!lists_priorities) settings.set(Field::lossless, 3, true);
  }

  // With ECN on and no limits of its own, a queue marks at the green ones, as in V200.
  static void apply_drop_profile(const Settings& profile, int queue, Settings& settings) {
    const Setting* drops = profile.find(Field::ecn_min, green);
    const bool marks_green =
        settings.find(Field::ecn, queue) != nullptr && profile.find(Field::ecn_min, marking) == nullptr;
    for (const Setting& s : profile.all()) {
      if (s.index == (marks_green ? green : marking)) settings.set(s.field, queue, {s.value, s.unit}, s.origin);
    }
    if (drops_early(drops) && !marks_green) settings.set(Field::wred_drop, queue, true, drops->origin);
  }

  static bool drops_early(const Setting* limit) {
    return limit != nullptr && !(limit->unit == Unit::queue_percent && limit->value >= 100);
  }

  void find_dropped_colours(DraftPort& draft) {
    const auto named = draft.references.find("domain");
    for (const auto& [dscp, colour] : colours_[named != draft.references.end() ? named->second.name : "default"]) {
      const std::int64_t queue =
          draft.settings.whole(Field::dscp_class, dscp, config_.settings.whole(Field::dscp_class, dscp));
      const Settings* profile = look_up(drop_profiles_, draft.references, "wred" + std::to_string(queue));
      const Setting* limit = profile != nullptr && colour != green ? profile->find(Field::ecn_min, colour) : nullptr;
      if (drops_early(limit)) draft.settings.set(Field::dropped_code, dscp, true, limit->origin);
    }
  }

  void resolve(DraftPort& draft) {
    Settings& settings = draft.settings;
    if (draft.routed) settings.set(Field::trust, every, Trust::dscp);
    if (const auto named = draft.references.find("domain");
        named != draft.references.end() && named->second.name == "none") {
      settings.set(Field::trust, every, Trust::none, named->second.origin);
    } else if (const Settings* map = look_up(domains_, draft.references, "domain")) {
      settings.overlay(*map);
    }
    find_dropped_colours(draft);
    if (const auto marks = draft.references.find("marking"); marks != draft.references.end()) {
      for (int c = 0; c < priority_count; ++c) {
        const Setting* given = settings.find(Field::egress_dscp, c);
        if (given == nullptr) given = domains_["default"].find(Field::egress_dscp, c);
        const int usual = c >= 1 && c <= 4 ? 8 * c + 2
                          : c == 5         ? 46
                                           : 8 * c;  // the code point that the PHB is named after
        if (given != nullptr) {
          settings.set(Field::egress_dscp, c, given->value, given->origin);
        } else {
          settings.set(Field::egress_dscp, c, usual, marks->second.origin);
        }
      }
    } else {
      settings.erase(Field::egress_dscp, every);
    }
    if (pfc_disabled_.is_on) settings.set(Field::pfc, every, FlowControl::off, pfc_disabled_.origin);
    if (const EtsProfile* ets = look_up(ets_profiles_, draft.references, "ets")) apply_ets(*ets, settings);
    if (const Settings* profile = look_up(pfc_profiles_, draft.references, "pfc")) apply_pfc(*profile, settings);
    if (const Setting* detect = settings.find(Field::detect);
        detect != nullptr && !tick_.second.is_stated() && draft.references.contains("pfc")) {
      config_.remarks.push_back({Severity::note, "assumed", "a tick of deadlock detection is 10 ms", detect->origin});
    }
    for (int queue = 0; queue < priority_count; ++queue) {
      const Settings* profile = look_up(drop_profiles_, draft.references, "wred" + std::to_string(queue));
      if (profile != nullptr) apply_drop_profile(*profile, queue, settings);
      const Setting* ecn = settings.find(Field::ecn, queue);
      if ((ecn != nullptr) == (settings.find(Field::ecn_min, queue) != nullptr)) continue;
      config_.remarks.push_back(
          {Severity::warning, "half-configured",
           "a queue marks only with both `qos queue N ecn` and a drop-profile that has ECN limits",
           ecn != nullptr ? ecn->origin : settings.find(Field::ecn_min, queue)->origin});
      settings.erase(Field::ecn, queue);
    }
  }

  // The scenario makes the priority that a packet is moved to lossless, so a move to a lossy one becomes a move to 0.
  void resolve_hooks() {
    const auto pausing =
        std::ranges::find_if(ports_, [](const auto& entry) { return entry.second.references.contains("pfc"); });
    if (pausing == ports_.end()) return;
    Settings settings = config_.settings;
    settings.overlay(pausing->second.settings);
    for (const Hook& hook : hooks_) {
      config_.settings.set(Field::prevention, every, Prevention::hook, hook.origin);
      config_.settings.set(Field::rewrite, settings.whole(Field::dscp_class, hook.dscp, hook.dscp / 8),
                           settings.is(Field::lossless, true, hook.priority) ? hook.priority : 0, hook.origin);
    }
  }

  std::map<std::string, Settings> domains_, pfc_profiles_, drop_profiles_;
  std::map<std::string, EtsProfile> ets_profiles_;
  std::map<std::string, std::map<int, Limits>> colours_;  // by domain and DSCP
  std::map<int, Limits>* colours_in_use_ = nullptr;
  EtsProfile* ets_ = nullptr;
  Settings unused_;                         // takes what a port group says before it has members
  std::pair<double, Origin> tick_{10, {}};  // in milliseconds
  std::vector<Hook> hooks_;
  GlobalSwitch pfc_disabled_, dscp_mapping_, ecn_enabled_, ai_ecn_enabled_, iqcn_enabled_;
  Settings tuned_;  // the queues that are assigned to AI ECN
};

}  // namespace

SwitchConfig read_vrp(const Capture& capture) { return VrpReader(capture).read(); }

}  // namespace nodrop::configs
