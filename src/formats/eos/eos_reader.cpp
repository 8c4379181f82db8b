#include <algorithm>

#include "core/text.hpp"
#include "formats/config/port_profiles.hpp"
#include "formats/config/reader.hpp"
#include "formats/eos/eos.hpp"

// Arista EOS. Left out: classification by access list, and multicast queues.
namespace nodrop::configs {
namespace {

constexpr double second = 1e6;
constexpr int only_notifies = 0;  // an index of Field::action

class EosReader : public CommandReader {
 public:
  explicit EosReader(const Capture& capture) : CommandReader(capture, "eos") {
    add_interfaces();
    add_common_commands();
    for (const int mode : {interface, static_cast<int>(qos_profile)}) add_port_qos(mode);
    add_queues();
    add_classes();
    add_buffers();
    add_balancing();
  }

  SwitchConfig read() {
    read_with_port_profiles(capture_, {"interface profile ", "profile ", "command "}, [this](const CapturedLine& line) {
      if (line.text.starts_with("! device:")) config_.hardware = line.text;
      read_line(line, "no");
    });
    Settings& whole = config_.settings;
    if (const Settings* mmu = look_up(buffer_profiles_, switch_references_, "mmu")) whole.overlay(*mmu);
    for (int dscp = 0; dscp < 16; ++dscp) whole.set(Field::dscp_class, dscp, dscp < 8 ? 1 : 0);
    for (const int cos : {0, 1}) whole.set(Field::pcp_class, cos, 1 - cos);
    whole.set(Field::strict, every, true);
    whole.set(Field::ecn_probability, every, 1);
    whole.set(Field::trust, every, Trust::pcp);
    if (rewrites_.is_stated()) {
      for (int c = 0; c < priority_count; ++c) {
        const Setting* given = rewritten_.find(Field::egress_dscp, c);
        whole.set(Field::egress_dscp, c, given != nullptr ? given->value : 8.0 * (c < 2 ? 1 - c : c),
                  given != nullptr ? given->origin : rewrites_);
      }
    }
    for (auto& [name, draft] : ports_) resolve(draft);
    return finish();
  }

 private:
  enum Mode {
    qos_profile = first_qos_mode,
    queue,
    class_map,
    policy,
    policy_class,
    buffers,
    balancing,
    cluster,
    port_group,
    interface_defaults
  };

  struct QosProfile {
    Settings settings;
    References references;
  };
  struct PolicyClass {
    Reference name;
    Settings settings;  // with the index `every`; dscp_class is the traffic class that it sets
  };

  static std::string full_name(const std::string& typed) {
    const std::size_t number = std::min(typed.find_first_of("0123456789"), typed.size());
    const std::string prefix = lower(typed.substr(0, number));
    for (const std::string full : {"Ethernet", "Port-Channel"}) {
      if (!prefix.empty() && number < typed.size() && lower(full).starts_with(prefix))
        return full + typed.substr(number);
    }
    return "";
  }

  void add_interfaces() {
    on(global, "switchport default mode routed", [this] { routed_by_default_ = !negated(); });
    on(global, "interface defaults", [this] { enter(interface_defaults); });
    on(interface_defaults, "mtu #", [this] { usual_mtu_ = {negated() ? 1500 : number(0), {here().line}}; });
    ignore(interface_defaults, {"ethernet|shutdown"});
    on(global, "interface ...", [this] {
      if (enter_vlan_interface(rest_text(), "Vlan", usual_mtu_.first)) return;
      bool any = false;
      for (const std::string& typed : expand_ports(rest_text(), {capture_.file, here().line})) {
        const std::string name = full_name(without_subinterface(typed));
        if (name.empty() || (negated() && !defaulted())) continue;
        const bool is_new = !ports_.contains(name);
        DraftPort& draft = port(name, name.starts_with('P'));
        if (defaulted()) reset(draft);
        if (is_new || (defaulted() && !in_subinterface_)) draft.routed = routed_by_default_;
        if (defaulted()) continue;
        select(draft);
        any = true;
      }
      enter(any ? interface : elsewhere);
    });
    on(interface, "channel-group # ...", [this] {
      each_port([&](DraftPort& draft) { draft.lag = negated() ? "" : port("Port-Channel" + arg(0), true).name; });
    });
    on(interface, "mlag #", [this] { each_port([&](DraftPort& draft) { draft.mlag = negated() ? "" : arg(0); }); });
    on(interface, "identifier $", [this] { each_port([&](DraftPort& draft) { draft.segment = arg(0); }); });
    on(interface, "l2 mtu|mru #", [this] {
      if (arg(0) == "mtu") return put(Field::frame_mtu, number(1) - 18);
      refer("mru", arg(1));
    });
    on(interface, "storm-control all level ...", [this] { put(Field::policer, true); });  // known unicast too
    on(interface, "service-profile $", [this] { refer("profile", arg(0)); });
    on(interface, "flowcontrol send|receive $", [this] {
      const int way = arg(0) == "send" ? 0 : 1;
      negated() ? put(Field::link_pause, way, false) : put_always(Field::link_pause, way, arg(1) != "off");
    });
    ignore(interface, {"dcbx ..."});
  }

  void add_port_qos(int mode) {
    on(mode, "qos trust ...", [this] {
      if (!negated() && !has("dscp") && !has("cos")) return not_modelled();
      put_always(Field::trust, every, negated() ? Trust::none : has("dscp") ? Trust::dscp : Trust::pcp);
    });
    const auto set_pfc = [this] { put_always(Field::pfc, every, negated() ? FlowControl::off : FlowControl::pfc); };
    for (const char* pattern : {"priority-flow-control on", "priority-flow-control mode on"})
      on(mode, pattern, set_pfc);
    for (const char* pattern :
         {"priority-flow-control", "priority-flow-control mode", "priority-flow-control mode off"})
      on(mode, pattern, [this] { put_always(Field::pfc, every, FlowControl::off); });
    on(mode, "priority-flow-control priority $ ...", [this] {
      if (!negated() && !has("no-drop") && !has("drop")) refuse("this needs drop or no-drop");
      for (const int priority : to_indexes({arg(0)}))
        put_always(Field::lossless, priority, has("no-drop") && !negated());
    });
    on(mode, "priority-flow-control pause watchdog", [this] { put_always(Field::watchdog, every, !negated()); });
    on(mode, "shape rate ...", [this] { put(Field::shaper, true); });
    on(mode, "priority-flow-control pause watchdog port action drop|no-drop|notify-only|errdisable",
       [this] { put_action(); });
    on(mode, "priority-flow-control pause watchdog port timer ...", [this] { put_timers(); });
    on(mode, "service-policy type qos input $", [this] { refer("policy", arg(0)); });
    on(mode, "tx-queue|uc-tx-queue #", [this] {
      queue_ = index(1);
      enter(queue);
    });
    on(mode, "mc-tx-queue #", [this] { enter(elsewhere); });
  }

  void put_action() {
    put(Field::action, is_one_of(arg(0), {"drop", "errdisable"}) ? WatchdogAction::drop : WatchdogAction::forward);
    put(Field::action, only_notifies, arg(0) == "notify-only");
  }

  void put_timers() {
    put_after("timeout", Field::detect, every, second);
    put_after("recovery-time", Field::recover, every, second);
  }

  void add_queues() {
    on(global, "qos profile $", [this] {
      if (deletes(profiles_, arg(0))) return;
      QosProfile& profile = profiles_[arg(0)];
      define(arg(0));
      configure(profile.settings, &profile.references);
      enter(qos_profile);
    });
    on(global, "priority-flow-control all off", [this] {
      keep("off");
      pfc_off_ = negated() ? Origin{} : here();
    });
    on(global, "priority-flow-control pause watchdog default ...", [this] { put_timers(); });
    on(global, "priority-flow-control pause watchdog action drop|no-drop|notify-only|errdisable",
       [this] { put_action(); });
    for (const char* pattern : {"priority", "priority strict"}) {
      on(queue, pattern, [this] { put_always(Field::strict, queue_, !negated()); });
    }
    on(queue, "bandwidth percent #", [this] { put(Field::weight, queue_, number(0)); });
    on(queue, "shape rate ...", [this] { put(Field::shaper, queue_, true); });
    on(queue, "random-detect drop ...", [this] { put(Field::wred_drop, queue_, true); });
    ignore(queue, {"random-detect ecn count"});
    on(queue, "random-detect ecn ...", [this] {
      put_always(Field::ecn, queue_, negated() ? EcnMode::off : EcnMode::fixed);
      if (negated()) return;
      put(Field::ecn_min, queue_, size_after("minimum-threshold"));
      put(Field::ecn_max, queue_, size_after("maximum-threshold"));
      put_after("max-mark-probability", Field::ecn_probability, queue_, 0.01);
      put_after("weight", Field::ecn_average, queue_);
      report_words_beyond({"minimum-threshold", "maximum-threshold", "max-mark-probability", "weight"});
    });
  }

  // "A B C to KIND N": puts N for each of the values before the last "to".
  void put_map(Field field, int count, std::string_view kind) {
    const auto target = std::ranges::find(rest(), kind);
    if (target == rest().end() && !negated()) return not_modelled();
    const auto end = target == rest().end() || target == rest().begin() ? target : target - 1;
    for (const int from : to_indexes({rest().begin(), end}, count)) put(field, from, to_index(after(kind)));
  }

  void add_classes() {
    on(global, "qos map dscp ...", [this] { put_map(Field::dscp_class, 64, "traffic-class"); });
    on(global, "qos map cos ...", [this] { put_map(Field::pcp_class, priority_count, "traffic-class"); });
    on(global, "qos map traffic-class ...", [this] {
      if (has("dscp")) {
        configure(rewritten_);
        for (const int c : to_indexes({rest().begin(), std::ranges::find(rest(), "to")}))
          put(Field::egress_dscp, c, to_index(after("dscp"), 64));
        return;
      }
      if (has("mc-tx-queue") || (negated() && !has("tx-queue") && !has("uc-tx-queue"))) return;
      put_map(Field::class_queue, priority_count, has("uc-tx-queue") ? "uc-tx-queue" : "tx-queue");
    });
    on(global, "qos rewrite dscp", [this] {
      keep("rewrite");
      rewrites_ = negated() ? Origin{} : here();
    });
    on(global, "class-map type qos match-any $", [this] {
      if (deletes(class_maps_, arg(0))) return;
      define(arg(0));
      configure(class_maps_[arg(0)]);
      enter(class_map);
    });
    on(class_map, "match dscp ...", [this] {
      for (const int dscp : to_indexes(rest(), 64)) put(Field::dscp_class, dscp, 0);
    });
    on(class_map, "match cos ...", [this] {
      for (const int cos : to_indexes(rest())) put(Field::pcp_class, cos, 0);
    });
    on(global, "policy-map type quality-of-service $", [this] {
      if (deletes(policies_, arg(0))) return;
      define(arg(0));
      policy_ = &policies_[arg(0)];
      enter(policy);
    });
    on(policy, "class $", [this] {
      if (negated()) {
        std::erase_if(*policy_, [&](const PolicyClass& c) { return c.name.name == arg(0); });
        return;
      }
      auto entry = std::ranges::find(*policy_, arg(0), [](const PolicyClass& c) { return c.name.name; });
      if (entry == policy_->end()) entry = policy_->insert(entry, PolicyClass{{arg(0), here()}});
      configure(entry->settings);
      enter(policy_class);
    });
    on(policy_class, "set traffic-class #", [this] { put(Field::dscp_class, index(0)); });
    on(policy_class, "set dscp $", [this] { put(Field::egress_dscp, to_index(arg(0), 64)); });
    on(policy_class, "police ...", [this] { put(Field::policer, true); });
  }

  void add_buffers() {
    on(global, "platform trident mmu queue profile $ apply", [this] { refer("mmu", arg(0)); });
    on(global, "platform trident mmu queue profile $", [this] {
      if (deletes(buffer_profiles_, arg(0))) return;
      define(arg(0));
      configure(buffer_profiles_[arg(0)]);
      enter(buffers);
    });
    on(global, "platform trident mmu headroom-pool ...", [this] { put(Field::headroom_pool, size_after("limit")); });
    on(buffers, "ingress ...", [this] {
      const int group = has("priority-group") ? to_index(after("priority-group")) : every;
      if (has("threshold")) return put_after("threshold", Field::alpha, group);
      if (has("headroom")) return put(Field::headroom, group, size_after("headroom"));
      if (has("reserved")) return put(Field::reserve, group, size_after("reserved"));
      if (has("resume")) return put(Field::resume_offset, group, size_after("resume"));
      not_modelled();
    });
    on(buffers, "egress unicast queue # ...", [this] {
      if (has("threshold")) return put_after("threshold", Field::egress_alpha, index(0));
      if (has("reserved")) return put(Field::egress_reserve, index(0), size_after("reserved"));
      not_modelled();
    });
    ignore(buffers, {"egress multicast ..."});
    on(global, "switch forwarding-mode cut-through|store-and-forward", [this] {
      put(Field::forwarding, arg(0) == "cut-through" ? Forwarding::cut_through : Forwarding::store_and_forward);
    });
  }

  void add_balancing() {
    on(global, "ip load-sharing trident fields ip ...",
       [this] { put(Field::hash_fields, has("source-port") ? HashFields::five_tuple : HashFields::addresses); });
    on(global, "ip load-sharing #", [this] { put(Field::hash_seed, number(0)); });
    on(global, "ip hardware fib load-balance distribution dynamic ...", [this] {
      put(Field::balance, BalanceMode::flowlet);
      put_after("inactivity", Field::flowlet_gap, every);
      if (has("flow-set-size") && !negated()) put(Field::flow_table, 128 << to_index(after("flow-set-size")));
    });
    on(global, "load-balance policies", [this] { enter(balancing); });
    ignore(balancing, {"load-balance sand profile $"});
    on(balancing, "fields udp dst-port 4791 payload bytes 5-7",
       [this] { put(Field::hash_fields, HashFields::queue_pair); });
    on(global, "load-balance cluster", [this] {
      put(Field::balance, BalanceMode::cluster);
      enter(cluster);
    });
    on(cluster, "aging timeout # seconds", [this] { put(Field::ageing, number(0) * second); });
    ignore(cluster, {"forwarding type ...", "destination grouping ...", "load-balance method flow round-robin",
                     "flow source learning"});
    on(cluster, "port group host $", [this] { enter(port_group); });
    ignore(port_group, {"interface|member ..."});
  }

  std::vector<int> classes_reached(const std::string& name, int traffic_class, const Settings& settings) {
    if (traffic_class != every || !class_maps_.contains(name)) return {traffic_class};
    Settings maps = config_.settings;
    maps.overlay(settings);
    std::vector<int> reached;
    for (const Setting& s : class_maps_[name].all()) {
      const int usual = s.field == Field::dscp_class ? s.index / 8 : s.index;
      reached.push_back(static_cast<int>(maps.whole(s.field, s.index, usual)));
    }
    return reached.empty() ? std::vector{every} : reached;  // what an access list matches is not known
  }

  // The queues below one that is served in turn are served in turn too.
  static void spread_round_robin(Settings& settings) {
    for (int q = priority_count - 1; q > 0; --q) {
      if (settings.is(Field::strict, false, q))
        settings.set(Field::strict, q - 1, false, settings.find(Field::strict, q)->origin);
    }
  }

  // A timeout starts the watchdog on every port that does not turn it off.
  void resolve_watchdog(Settings& settings) const {
    const Setting* timeout = settings.find(Field::detect);
    if (timeout == nullptr) timeout = config_.settings.find(Field::detect);
    if (timeout == nullptr) return settings.erase(Field::watchdog, every);
    if (!settings.is(Field::watchdog, false)) settings.set(Field::watchdog, every, true, timeout->origin);
    const Setting* notifies = settings.find(Field::action, only_notifies);
    if (notifies == nullptr) notifies = config_.settings.find(Field::action, only_notifies);
    if (notifies != nullptr && notifies->value != 0) settings.set(Field::recover, every, 0, notifies->origin);
  }

  // A policy's first matching class wins.
  void apply_policy(const References& references, Settings& settings) {
    const std::vector<PolicyClass>* classes = look_up(policies_, references, "policy");
    for (std::size_t i = classes == nullptr ? 0 : classes->size(); i-- > 0;) {
      const auto& [name, actions] = (*classes)[i];
      const int traffic_class = static_cast<int>(actions.whole(Field::dscp_class, every, every));
      for (const Setting& s : actions.all()) {
        if (s.field == Field::dscp_class) continue;
        for (const int c : classes_reached(name.name, traffic_class, settings))
          settings.set(s.field, c, s.value, s.origin);
      }
      if (traffic_class == every) continue;
      for (int dscp = 0; dscp < 64 && name.name == "class-default"; ++dscp) {
        settings.set(Field::dscp_class, dscp, traffic_class, name.origin);
        settings.set(Field::pcp_class, dscp / 8, traffic_class, name.origin);
      }
      const Settings* matched = name.name == "class-default" ? nullptr : look_up(class_maps_, {{"", name}}, "");
      if (matched == nullptr) continue;
      for (const Setting& match : matched->all()) settings.set(match.field, match.index, traffic_class, match.origin);
    }
  }

  void resolve(DraftPort& draft) {
    Settings settings;
    if (draft.routed && draft.lag.empty()) {
      settings.set(Field::trust, every, Trust::dscp);
      // A member's own MTU does not raise its LAG's.
      const Origin origin =
          usual_mtu_.second.is_stated() || !draft.is_lag ? usual_mtu_.second : Origin{draft.origin.line};
      settings.set(Field::mtu, every, usual_mtu_.first, origin);
    }
    if (const QosProfile* profile = look_up(profiles_, draft.references, "profile")) {
      settings.overlay(profile->settings);
      apply_policy(profile->references, settings);
    }
    settings.overlay(draft.settings);
    apply_policy(draft.references, settings);
    if (const auto mru = draft.references.find("mru"); mru != draft.references.end()) {
      const double packet = parse_number(mru->second.name).value_or(0) - 18;
      if (packet < settings.number(Field::frame_mtu, every, 1e9))
        settings.set(Field::frame_mtu, every, packet, mru->second.origin);
    }
    if (pfc_off_.is_stated()) settings.set(Field::pfc, every, FlowControl::off, pfc_off_);
    for (int p = 0; p < priority_count && settings.is(Field::trust, Trust::dscp); ++p) {
      const Setting* moved = config_.settings.stated(Field::pcp_class, p);
      if (moved == nullptr || moved->whole() == p || !settings.is(Field::lossless, true, p)) continue;
      config_.remarks.push_back(
          {Severity::warning, "not-modelled",
           "a no-drop priority is mapped to another traffic class, which its pauses may then stop", moved->origin});
    }
    spread_round_robin(settings);
    resolve_watchdog(settings);
    draft.settings = std::move(settings);
  }

  std::map<std::string, QosProfile> profiles_;
  std::map<std::string, Settings> buffer_profiles_, class_maps_;
  std::map<std::string, std::vector<PolicyClass>> policies_;
  std::vector<PolicyClass>* policy_ = nullptr;
  int queue_ = 0;
  bool routed_by_default_ = false;
  std::pair<double, Origin> usual_mtu_{1500, {}};
  Origin pfc_off_, rewrites_;
  Settings rewritten_;  // the DSCP of each class, which holds only with `qos rewrite dscp`
};

}  // namespace

SwitchConfig read_eos(const Capture& capture) { return EosReader(capture).read(); }

}  // namespace nodrop::configs
