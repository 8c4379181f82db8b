#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/text.hpp"
#include "formats/config/port_profiles.hpp"
#include "formats/config/reader.hpp"
#include "formats/nxos/nxos.hpp"

// Cisco NX-OS. A qos policy sorts frames into qos-groups, which the network-qos policy pauses and the queuing policy
// marks and schedules. Left out: classification by access list.
namespace nodrop::configs {
namespace {

constexpr double millisecond = 1e3;

class NxosReader : public CommandReader {
 public:
  explicit NxosReader(const Capture& capture) : CommandReader(capture, "nxos") {
    add_interfaces();
    add_common_commands();
    add_policies();
    add_watchdog();
    add_balancing();
  }

  SwitchConfig read() {
    read_with_port_profiles(capture_, {"port-profile ", "inherit port-profile ", "", "state enabled"},
                            [this](const CapturedLine& line) { read_line(line, "no"); });
    Settings& whole = config_.settings;
    whole.set(Field::pfc, every, FlowControl::off);  // "auto", which needs a peer that negotiates
    if (speaks_dcbx_) whole.set(Field::negotiated, every, true, config_.cured_by({}, pfc_on()));
    whole.set(Field::trust, every, Trust::none);
    whole.set(Field::ecn_probability, every, 1);
    apply_policies(switch_references_, true, whole);
    if (whole.is(Field::watchdog, true)) {
      whole.set(Field::detect, every, interval_ * detect_polls_, timed_at_);
      if (restore_polls_ > 0) whole.set(Field::recover, every, interval_ * restore_polls_, timed_at_);
    }
    const bool watchdog_runs = whole.is(Field::watchdog, true);
    whole.erase(Field::watchdog, every);  // it must be on for the port too
    // On the Nexus 3000, whose classes are not built in, the class gives a switched port its MTU.
    const bool class_gives_mtu = whole.stated(Field::frame_mtu) != nullptr && !has_built_in_classes_;
    for (auto& [name, draft] : ports_) {
      apply_policies(draft.references, draft.tagged || !draft.lag.empty(), draft.settings);
      if (!watchdog_runs) draft.settings.erase(Field::watchdog, every);
      if (draft.routed || !class_gives_mtu) draft.settings.set(Field::mtu, every, 1500);
      if (!draft.routed && jumbo_mtu_.first < whole.number(Field::frame_mtu, every, 9216))
        draft.settings.set(Field::frame_mtu, every, jumbo_mtu_.first, jumbo_mtu_.second);
      if (const auto alarm = draft.references.find("alarm"); alarm != draft.references.end())
        draft.settings.set(Field::recover, every, 0, alarm->second.origin);
      if (!speaks_dcbx_ && draft.settings.is(Field::negotiated, true))  // DCBX travels in LLDP
        draft.settings.set(Field::pfc, every, FlowControl::off, draft.settings.find(Field::negotiated)->origin);
      if (overridden_.is_stated()) draft.settings.set(Field::pfc, every, FlowControl::off, overridden_);
      if (!draft.speed) draft.speed = breakout_speed(name);
    }
    return finish();
  }

 private:
  enum Mode { system_qos = first_qos_mode, class_map, policy, policy_class, dlb };

  // A class's settings have the index `every` until its qos-group is known.
  struct PolicyClass {
    Reference name;
    int group = every;
    Settings settings;
    bool is_removed = false;
  };
  using Policy = std::vector<PolicyClass>;

  static std::string pfc_on() { return fmt::format("interface {}\npriority-flow-control mode on", Command::port_mark); }

  void add_interfaces() {
    on(global, "feature lldp", [this] { speaks_dcbx_ = !negated(); });
    on(global, "interface breakout module # port $ map $", [this] {
      const std::optional<Rate> speed = parse_port_speed(arg(2));
      for (const std::string& name : expand_ports("Ethernet" + arg(0) + '/' + arg(1), {capture_.file, here().line})) {
        if (speed) breakouts_[name] = *speed;
      }
    });
    on(global, "interface ...", [this] {
      if (enter_vlan_interface(rest_text(), "Vlan", 1500)) return;
      bool any = false;
      for (const std::string& item : expand_ports(rest_text(), {capture_.file, here().line})) {
        const std::string typed = without_subinterface(item);
        const std::size_t number = std::min(typed.find_first_of("0123456789"), typed.size());
        const std::string prefix = lower(typed.substr(0, number));
        for (const std::string full : {"Ethernet", "port-channel"}) {
          if (prefix.empty() || number == typed.size() || !lower(full).starts_with(prefix)) continue;
          if (defaulted()) reset(port(full + typed.substr(number), full[0] == 'p'));
          if (negated()) continue;
          select(port(full + typed.substr(number), full[0] == 'p'));
          any = true;
        }
      }
      enter(any ? interface : elsewhere);
    });
    on(interface, "channel-group # ...", [this] {
      each_port([&](DraftPort& draft) { draft.lag = negated() ? "" : port("port-channel" + arg(0), true).name; });
    });
    on(interface, "vpc peer-link", [this] { put(Field::mtu, 9216); });  // which is fixed
    on(interface, "vpc #", [this] { each_port([&](DraftPort& draft) { draft.mlag = negated() ? "" : arg(0); }); });
    on(interface, "priority-flow-control mode ...", [this] {
      put(Field::pfc, has("on") || has("auto") ? FlowControl::pfc : FlowControl::off);
      const Origin origin = config_.cured_by(here(), pfc_on());
      each_port([&](DraftPort& draft) {
        draft.settings.set(Field::negotiated, every, has("auto"), origin);
        if (negated()) draft.settings.erase(Field::negotiated, every);
      });
    });
    on(interface, "storm-control unicast ...", [this] {  // which some chips apply to known unicast too
      if (!negated() && parse_number(after("level")) != 100) not_modelled();
    });
    on(global, "priority-flow-control override-interface mode off", [this] {
      keep("override");
      overridden_ = negated() ? Origin{} : here();
    });
    on(interface, "flowcontrol send|receive $",
       [this] { put(Field::link_pause, arg(0) == "send" ? 0 : 1, arg(1) == "on"); });
    on(global, "switching-mode store-forward", [this] {
      put_always(Field::forwarding, every, negated() ? Forwarding::cut_through : Forwarding::store_and_forward);
    });
    on(global, "system jumbomtu #", [this] {
      keep("jumbomtu");
      jumbo_mtu_ = {negated() ? 9216 : number(0), here()};
    });
    on(global, "hardware qos ing-pg-hdrm-reserve percent #", [this] {
      put(Field::headroom_pool, {number(0), Unit::buffer_percent});
    });
    ignore(global, {"lldp ...", "copp ..."});
  }

  std::optional<Rate> breakout_speed(const std::string& name) const {
    const std::string connector = name.substr(0, name.rfind('/'));
    if (breakouts_.contains(connector)) return breakouts_.at(connector);
    const auto first_lane = contains(connector, "/") ? ports_.find(connector + "/1") : ports_.end();  // sets all four
    return first_lane == ports_.end() ? std::nullopt : first_lane->second.speed;
  }

  void add_policies() {
    on(global, "system qos", [this] { enter(system_qos); });
    for (const int mode : {interface, static_cast<int>(system_qos)}) {
      on(mode, "service-policy type qos|queuing input|output $ ...", [this] { refer(arg(0) + ' ' + arg(1), arg(2)); });
      on(mode, "service-policy input|output $ ...", [this] { refer("qos " + arg(0), arg(1)); });
    }
    on(system_qos, "service-policy type network-qos $", [this] { refer("network-qos", arg(0)); });
    on(global, "class-map|policy-map ...", [this] {
      const std::string type(has("type") ? after("type") : "qos");
      if (rest().empty() || !is_one_of(type, {"qos", "queuing", "network-qos"})) return enter(elsewhere);
      const std::string name(rest().back());
      if (arg(0) == "class-map" ? deletes(class_maps_[type], name) : deletes(policies_[type], name)) return;
      define(name);
      if (arg(0) == "class-map") {
        configure(class_maps_[type][name]);
        if (has("match-any")) match_any_.insert(name);
        if (has("match-all")) match_any_.erase(name);
        return enter(class_map);
      }
      policy_ = &policies_[type][name];
      configure(unused_);
      enter(policy);
    });
    on(class_map, "match dscp ...", [this] {
      for (const int dscp : to_indexes(rest(), 64)) put(Field::dscp_class, dscp, 0);
    });
    on(class_map, "match precedence # ...", [this] {
      for (const int precedence : to_indexes({words().begin() + 2, words().end()})) {
        for (int low = 0; low < 8; ++low) put(Field::dscp_class, 8 * precedence + low, 0);
      }
    });
    on(class_map, "match cos ...", [this] {
      for (const int cos : to_indexes(rest())) put(Field::pcp_class, cos, 0);
    });
    on(class_map, "match qos-group #", [this] { put(Field::class_queue, index(0)); });
    for (const int mode : {class_map, policy, policy_class}) ignore(mode, {"description ..."});
    on(policy, "class ...", [this] {
      if (rest().empty()) refuse("the class has no name");
      const std::string name(rest().back());
      auto entry = std::ranges::find(*policy_, name, [](const PolicyClass& c) { return c.name.name; });
      if (entry == policy_->end()) entry = policy_->insert(entry, PolicyClass{{name, here()}});
      class_ = &*entry;
      if (negated()) *class_ = {class_->name};
      class_->is_removed = negated();
      configure(class_->settings);
      enter(policy_class);
    });
    on(policy_class, "set qos-group #", [this] {
      keep("group");
      class_->group = negated() ? every : index(0);
    });
    on(policy_class, "set dscp $ ...", [this] { put(Field::egress_dscp, to_index(arg(0), 64)); });
    on(policy_class, "police ...", [this] { put(Field::policer, true); });
    on(policy_class, "shape ...", [this] { put(Field::shaper, true); });
    on(policy_class, "afd ...", [this] { has("ecn") ? not_modelled() : put(Field::wred_drop, true); });
    on(policy_class, "mtu #", [this] { put(Field::frame_mtu, number(0)); });
    on(policy_class, "pause ...", [this] {
      if (has("receive")) return put(Field::lossy_group, true);  // it obeys pauses, and sends none
      if (has("pfc-cos")) {
        for (const int cos : to_indexes({after("pfc-cos")})) put(Field::lossless, cos, true);
      } else if (has("no-drop") || rest().empty()) {
        put(Field::lossless, true);
      }
      put_after("buffer-size", Field::group_size, every);
      put_after("pause-threshold", Field::pause_at, every);
      put_after("resume-threshold", Field::resume_at, every);
      report_words_beyond({"pfc-cos", "no-drop", "buffer-size", "pause-threshold", "resume-threshold"});
    });
    on(policy_class, "priority ...", [this] { put(Field::strict, true); });
    for (const char* pattern : {"bandwidth remaining percent #", "bandwidth percent #"}) {
      on(policy_class, pattern, [this] { put(Field::weight, number(0)); });
    }
    on(policy_class, "queue-limit dynamic #", [this] { put(Field::egress_alpha, {number(0), Unit::alpha_index}); });
    on(policy_class, "queue-limit # ...", [this] {
      if (has("packets")) return not_modelled();
      put(Field::egress_limit, size_of(number(0), rest().empty() ? "" : rest()[0]));
    });
    on(policy_class, "random-detect ...", [this] {
      if (has("burst-optimized") || has("mesh-optimized") || has("packets")) {
        if (has("ecn")) return not_modelled();
      }
      keep("random-detect");
      class_->settings.erase(Field::wred_drop, every);
      class_->settings.erase(Field::ecn, every);
      if (negated()) return;
      if (!has("ecn")) return put(Field::wred_drop, true);
      if (!has("minimum-threshold")) return not_modelled();
      put(Field::ecn, EcnMode::fixed);
      put(Field::ecn_min, size_after("minimum-threshold"));
      put(Field::ecn_max, size_after("maximum-threshold"));
      put_after("drop-probability", Field::ecn_probability, every, 0.01);
      put_after("weight", Field::ecn_average, every);
      report_words_beyond({"minimum-threshold", "maximum-threshold", "drop-probability", "weight", "ecn"});
    });
  }

  void add_watchdog() {
    for (const int mode : {global, interface}) {
      on(mode, "priority-flow-control watch-dog-interval ...", [this] {
        put(Field::watchdog, has("on"));
        each_port([&](DraftPort& draft) {
          draft.references.erase("alarm");
          if (has("disable-action") && !negated()) draft.references["alarm"] = {"", here()};
        });
        if (has("interface-multiplier")) not_modelled();
      });
    }
    const auto timer = [this](const char* pattern, double& value, double scale) {
      on(global, pattern, [this, pattern, &value, scale, usual = value] {
        keep(pattern);
        value = negated() ? usual : number(0) * scale;
        timed_at_ = here();
      });
    };
    timer("priority-flow-control watch-dog interval #", interval_, millisecond);
    timer("priority-flow-control watch-dog shutdown-multiplier #", detect_polls_, 1);
    timer("priority-flow-control auto-restore multiplier #", restore_polls_, 1);
  }

  void add_balancing() {
    on(global, "ip load-sharing address ...", [this] {
      put(Field::hash_fields, has("port") ? HashFields::five_tuple : HashFields::addresses);
      put_after("universal-id", Field::hash_seed, every);
      if (has("udf")) {
        put(Field::hash_fields, HashFields::queue_pair);
        assume("the user-defined hash field is the destination queue pair");
      }
    });
    on(global, "hardware profile dlb", [this] {
      put(Field::balance, BalanceMode::flowlet);
      config_.settings.set(Field::flowlet_gap, every, 500);
      enter(dlb);
    });
    on(dlb, "dlb-interface ...", [this] {
      if (!has("all")) assume("dynamic load balancing covers every port, not only those of dlb-interface");
    });
    on(dlb, "mode flowlet|per-packet",
       [this] { put(Field::balance, arg(0) == "flowlet" ? BalanceMode::flowlet : BalanceMode::spray); });
    on(dlb, "flowlet-aging #", [this] { put(Field::flowlet_gap, number(0)); });
    ignore(dlb, {"dlb-mac ...", "mac-address ..."});
  }

  // Built-in names end in the group's number: c-8q-nq3, c-out-8q-q3, c-out-8q-q-default.
  int group_of(const Reference& name, const std::string& type) {
    if (name.name.ends_with("-default")) return 0;
    if (name.name.starts_with("c-") && !class_maps_[type].contains(name.name) && name.name.back() >= '0' &&
        name.name.back() < '8') {
      has_built_in_classes_ = true;
      return name.name.back() - '0';
    }
    const Settings* match = look_up(class_maps_[type], {{"", name}}, "");
    return match == nullptr ? every : match->whole(Field::class_queue, every, every);
  }

  // Unless a class-map says match-any, a frame must have both its DSCP and its CoS.
  bool needs_a_tag_too(const std::string& name, const Settings& match) {
    const auto cos = std::ranges::find(match.all(), Field::pcp_class, &Setting::field);
    if (match_any_.contains(name) || cos == match.all().end() || cos == match.all().begin() || cos->index == 0)
      return false;
    config_.remarks.push_back({Severity::warning, "not-modelled",
                               "this class needs both its DSCP and its CoS; frames on a trunk are taken to have both",
                               cos->origin});
    return true;
  }

  void classify(const Policy& classes, Origin origin, bool may_be_tagged, Settings& settings) {
    int unmatched = 0;
    for (const PolicyClass& entry : classes) {
      for (const Setting& s : entry.settings.all()) {
        if (s.field == Field::policer || s.field == Field::egress_dscp)
          settings.set(s.field, std::max(entry.group, 0), s.value, s.origin);
      }
    }
    Settings matched;
    for (auto entry = classes.rbegin(); entry != classes.rend(); ++entry) {  // the first match wins
      if (entry->is_removed) continue;
      const int group = std::max(entry->group, 0);
      if (entry->name.name == "class-default") {
        unmatched = group;
      } else if (const Settings* match = look_up(class_maps_["qos"], {{"", entry->name}}, "")) {
        if (needs_a_tag_too(entry->name.name, *match) && !may_be_tagged) continue;
        for (const Setting& s : match->all()) {
          if (s.field != Field::class_queue) matched.set(s.field, s.index, group, s.origin);
        }
      }
    }
    const bool by_cos = !matched.all().empty() && matched.all().front().field == Field::pcp_class;
    settings.set(Field::trust, every, by_cos ? Trust::pcp : Trust::dscp, origin);
    const Field field = by_cos ? Field::pcp_class : Field::dscp_class;
    for (int code = 0; code < (by_cos ? priority_count : 64); ++code) settings.set(field, code, unmatched, origin);
    settings.overlay(matched);
  }

  // What an access list matches, or no class does, may be of any group.
  void apply_at_egress(const Policy& classes, Settings& settings) {
    Settings maps = config_.settings;
    maps.overlay(settings);
    for (const PolicyClass& entry : classes) {
      std::vector<int> groups;
      const auto map = class_maps_["qos"].find(entry.name.name);
      for (const Setting& match : map != class_maps_["qos"].end() ? map->second.all() : std::vector<Setting>{}) {
        groups.push_back(
            static_cast<int>(match.field == Field::class_queue ? match.whole() : maps.whole(match.field, match.index)));
      }
      if (groups.empty()) groups.push_back(every);
      for (const Setting& s : entry.settings.all()) {
        if (s.field != Field::policer && s.field != Field::egress_dscp) continue;
        for (const int group : groups) settings.set(s.field, group, s.value, s.origin);
      }
    }
  }

  // The priority that pauses a group: its pfc-cos, or else the CoS that a class-map sorts into it.
  int priority_of(int group) const {
    for (const Setting& s : config_.settings.all()) {
      if (s.field == Field::class_priority && s.index == group) return s.whole();
    }
    const auto sorts_here = [&](int cos) { return config_.settings.is(Field::pcp_class, group, cos); };
    for (int cos = 0; cos < priority_count && group != 0 && !sorts_here(group); ++cos) {
      if (sorts_here(cos)) return cos;
    }
    return group;
  }

  void apply_class(const PolicyClass& entry, int group, Settings& settings) {
    bool is_lossless = false;
    for (const Setting& s : entry.settings.all()) {
      if (s.field == Field::lossless) {
        const int priority = s.index == every ? priority_of(group) : s.index;
        settings.set(Field::lossless, priority, true, s.origin);
        if (!std::exchange(is_lossless, true)) settings.set(Field::class_priority, group, priority, s.origin);
      } else if (s.field != Field::frame_mtu) {
        settings.set(s.field,
                     topic_of(s.field) == Topic::ingress || s.field == Field::lossy_group ? priority_of(group) : group,
                     {s.value, s.unit}, s.origin);
      }
    }
    const Setting* mtu = entry.settings.find(Field::frame_mtu);
    if (mtu != nullptr && (is_lossless || settings.stated(Field::frame_mtu) == nullptr)) {
      settings.set(Field::frame_mtu, every, mtu->value, mtu->origin);
    }
    if (is_lossless && mtu == nullptr) {  // the class's MTU sizes its buffer
      settings.set(
          Field::sized_frame, every, 1500,
          config_.cured_by(entry.name.origin,
                           fmt::format("policy-map type network-qos {}\nclass type network-qos {}\nmtu {}",
                                       switch_references_["network-qos"].name, entry.name.name, Command::value_mark)));
    }
  }

  void apply_policies(const References& references, bool may_be_tagged, Settings& settings) {
    if (const Policy* classes = look_up(policies_["qos"], references, "qos input")) {
      classify(*classes, references.at("qos input").origin, may_be_tagged, settings);
    }
    if (const Policy* classes = look_up(policies_["qos"], references, "qos output"))
      apply_at_egress(*classes, settings);
    for (const std::string kind : {"network-qos", "queuing input", "queuing output"}) {
      const std::string type = kind.substr(0, kind.find(' '));
      const auto reference = references.find(kind);
      if (reference == references.end()) continue;
      static const Policy built_in;  // which neither pauses nor marks
      const Policy* classes =
          reference->second.name.starts_with("default-") ? &built_in : look_up(policies_[type], references, kind);
      if (classes == nullptr) continue;
      // A port's queuing policy replaces the system's.
      for (int group = 0; group < priority_count && kind == "queuing output"; ++group) {
        settings.set(Field::ecn, group, EcnMode::off, reference->second.origin);
        for (const Field field : {Field::strict, Field::weight, Field::wred_drop, Field::shaper})
          settings.set(field, group, 0, reference->second.origin);
      }
      for (const PolicyClass& entry : *classes) {
        if (const int group = group_of(entry.name, type); group != every) apply_class(entry, group, settings);
      }
    }
  }

  std::map<std::string, std::map<std::string, Settings>> class_maps_;  // by type and name
  std::map<std::string, std::map<std::string, Policy>> policies_;
  Policy* policy_ = nullptr;
  PolicyClass* class_ = nullptr;
  std::set<std::string> match_any_;
  bool has_built_in_classes_ = false, speaks_dcbx_ = false;
  Settings unused_;  // takes what a policy says before its first class
  std::map<std::string, Rate> breakouts_;
  double interval_ = 100 * millisecond, detect_polls_ = 1, restore_polls_ = 0;
  Origin timed_at_, overridden_;
  std::pair<double, Origin> jumbo_mtu_{9216, {}};
};

}  // namespace

SwitchConfig read_nxos(const Capture& capture) { return NxosReader(capture).read(); }

}  // namespace nodrop::configs
