#include <algorithm>

#include "core/text.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/reader.hpp"

// Arista EOS. Left out: classification by access list, rewriting, shaping, dropping WRED and multicast queues.
namespace nodrop::configs {
namespace {

constexpr double second = 1e6;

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
    for (const CapturedLine& line : capture_.lines) {
      if (line.text.starts_with("! device:")) config_.hardware = line.text;
      read_line(line, "no");
    }
    Settings& whole = config_.settings;
    if (const Settings* mmu = look_up(buffer_profiles_, switch_references_, "mmu")) whole.overlay(*mmu);
    for (int dscp = 0; dscp < 16; ++dscp) whole.set(Field::dscp_class, dscp, dscp < 8 ? 1 : 0);
    for (const int cos : {0, 1}) whole.set(Field::pcp_class, cos, 1 - cos);
    whole.set(Field::strict, every, true);
    whole.set(Field::ecn_probability, every, 1);
    whole.set(Field::trust, every, Trust::pcp);
    for (auto& [name, draft] : ports_) resolve(draft);
    return finish();
  }

 private:
  enum Mode { qos_profile = first_qos_mode, queue, class_map, policy, buffers, balancing, cluster, port_group };

  struct QosProfile {
    Settings settings;
    References references;
  };
  struct PolicyClass {
    Reference name;
    int traffic_class = every;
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
    on(global, "interface ...", [this] {
      bool any = false;
      for (const std::string& typed : expand_ports(rest_text(), {capture_.file, here().line})) {
        in_subinterface_ = contains(typed, ".");
        const std::string name = full_name(typed.substr(0, typed.find('.')));
        if (name.empty() || negated()) continue;
        const bool is_new = !ports_.contains(name);
        DraftPort& draft = port(name, name.starts_with('P'));
        if (is_new) draft.routed = routed_by_default_;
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
    on(interface, "l2 mtu #", [this] { put(Field::mtu, number(0) - 18); });
    on(interface, "service-profile $", [this] { refer("profile", arg(0)); });
    on(interface, "flowcontrol send|receive $", [this] {
      if (!negated() && arg(1) == "on") refer("pause", "");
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
    on(mode, "priority-flow-control", [this] { put_always(Field::pfc, every, FlowControl::off); });
    on(mode, "priority-flow-control priority $ ...", [this] {
      if (!negated() && !has("no-drop") && !has("drop")) refuse("this needs drop or no-drop");
      for (const int priority : to_indexes({arg(0)}))
        put_always(Field::lossless, priority, has("no-drop") && !negated());
    });
    on(mode, "priority-flow-control pause watchdog", [this] {
      if (negated()) put_always(Field::watchdog, every, false);
    });
    on(mode, "priority-flow-control pause watchdog port action drop|no-drop", [this] { put_action(); });
    on(mode, "priority-flow-control pause watchdog port timer ...", [this] { put_timers(); });
    on(mode, "service-policy type qos input $", [this] { refer("policy", arg(0)); });
    on(mode, "tx-queue|uc-tx-queue #", [this] {
      queue_ = index(1);
      enter(queue);
    });
    on(mode, "mc-tx-queue #", [this] { enter(elsewhere); });
  }

  void put_action() { put(Field::action, arg(0) == "drop" ? WatchdogAction::drop : WatchdogAction::forward); }

  void put_timers() {
    if (has("timeout")) put(Field::watchdog, true);
    put_after("timeout", Field::detect, every, second);
    put_after("recovery-time", Field::recover, every, second);
  }

  void add_queues() {
    on(global, "qos profile $", [this] {
      QosProfile& profile = profiles_[arg(0)];
      configure(profile.settings, &profile.references);
      enter(qos_profile);
    });
    on(global, "priority-flow-control all off", [this] { pfc_off_ = negated() ? Origin{} : here(); });
    on(global, "priority-flow-control pause watchdog default ...", [this] { put_timers(); });
    on(global, "priority-flow-control pause watchdog action drop|no-drop", [this] { put_action(); });
    for (const char* pattern : {"priority", "priority strict"}) {
      on(queue, pattern, [this] { put_always(Field::strict, queue_, !negated()); });
    }
    on(queue, "bandwidth percent #", [this] { put(Field::weight, queue_, number(0)); });
    ignore(queue, {"random-detect ecn count"});
    on(queue, "random-detect ecn ...", [this] {
      put_always(Field::ecn, queue_, negated() ? EcnMode::off : EcnMode::fixed);
      if (negated()) return;
      put(Field::ecn_min, queue_, size_after("minimum-threshold"));
      put(Field::ecn_max, queue_, size_after("maximum-threshold"));
      put_after("max-mark-probability", Field::ecn_probability, queue_, 0.01);
      put_after("weight", Field::ecn_average, queue_);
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
      if (has("mc-tx-queue") || (negated() && !has("tx-queue") && !has("uc-tx-queue"))) return;
      put_map(Field::class_queue, priority_count, has("uc-tx-queue") ? "uc-tx-queue" : "tx-queue");
    });
    on(global, "class-map type qos match-any $", [this] {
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
      policy_ = &policies_[arg(0)];
      enter(policy);
    });
    on(policy, "class $", [this] { policy_->push_back({{arg(0), here()}}); });
    on(policy, "set traffic-class #", [this] {
      if (!policy_->empty()) policy_->back().traffic_class = index(0);
    });
  }

  void add_buffers() {
    on(global, "platform trident mmu queue profile $ apply", [this] { refer("mmu", arg(0)); });
    on(global, "platform trident mmu queue profile $", [this] {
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
      put_after("flow-set-size", Field::flow_table, every);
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
    ignore(cluster, {"forwarding type ...", "load-balance method flow round-robin", "flow source learning"});
    on(cluster, "port group host $", [this] { enter(port_group); });
    ignore(port_group, {"interface|member ..."});
  }

  // A policy's first matching class wins.
  void apply_policy(const References& references, Settings& settings) {
    const std::vector<PolicyClass>* classes = look_up(policies_, references, "policy");
    for (std::size_t i = classes == nullptr ? 0 : classes->size(); i-- > 0;) {
      const auto& [name, traffic_class] = (*classes)[i];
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
      settings.set(Field::mtu, every, 1500);
    }
    if (const QosProfile* profile = look_up(profiles_, draft.references, "profile")) {
      settings.overlay(profile->settings);
      apply_policy(profile->references, settings);
    }
    settings.overlay(draft.settings);
    apply_policy(draft.references, settings);
    if (pfc_off_.is_stated()) settings.set(Field::pfc, every, FlowControl::off, pfc_off_);
    if (const auto pause = draft.references.find("pause"); pause != draft.references.end()) {
      if (settings.is(Field::pfc, FlowControl::pfc)) {
        config_.remarks.push_back({Severity::warning, "pause-and-pfc",
                                   "link PAUSE and PFC are both on; only PFC is modelled", pause->second.origin});
      } else {
        settings.set(Field::pfc, every, FlowControl::pause, pause->second.origin);
      }
    }
    draft.settings = std::move(settings);
  }

  std::map<std::string, QosProfile> profiles_;
  std::map<std::string, Settings> buffer_profiles_, class_maps_;
  std::map<std::string, std::vector<PolicyClass>> policies_;
  std::vector<PolicyClass>* policy_ = nullptr;
  int queue_ = 0;
  bool routed_by_default_ = false;
  Origin pfc_off_;
};

}  // namespace

SwitchConfig read_eos(const Capture& capture) { return EosReader(capture).read(); }

}  // namespace nodrop::configs
