#include <algorithm>

#include "core/text.hpp"
#include "formats/config/dialect.hpp"
#include "formats/junos/junos_syntax.hpp"

// Junos on QFX. A forwarding class is known by its queue. Left out: the lossless and lossy partitions of the buffer,
// dedicated buffers, rewriting, shaping, firewall filters and dropping WRED.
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
      if (s.words.size() < 3 || s.words[0] != "interfaces" || !is_port(s.words[1])) continue;
      add_port(s.words[1], s.line);
      const std::int64_t lanes = s.words[2] == "number-of-sub-ports" ? parse_integer(s.words.back()).value_or(0) : 0;
      for (int i = 0; i < lanes && i < most_lanes; ++i) add_port(s.words[1] + ':' + std::to_string(i), s.line);
    }
    for (const bool wildcards : {true, false}) {
      for (const Statement& s : statements) {
        const std::size_t name = s.words[0] == "interfaces" ? 1 : 2;
        if (wildcards == (s.words.size() > name && contains(s.words[name], "*"))) read_statement(s);
      }
    }
    resolve_breakouts(ports_, ':');
    Settings& whole = config_.settings;
    whole.set(Field::mtu, every, 1500);
    for (int dscp = 0; dscp < 64; ++dscp) whole.set(Field::dscp_class, dscp, dscp < 48 ? 0 : 7);
    for (const auto& [name, priority] : priorities_) {
      if (const int queue = queue_of({name, priority.second}); queue != every)
        whole.set(Field::class_priority, queue, priority.first, priority.second);
    }
    for (auto& [name, draft] : ports_) resolve(draft);
    return finish();
  }

 private:
  struct CodePoint {
    int code;
    Reference forwarding_class;
  };
  struct Notification {
    Settings pausing;  // the code points, as dscp_class and pcp_class, and the queue that each priority's pause stops
    std::optional<Origin> watchdog;
    double poll = 100, detection = 2, recovery = 200;
    bool timed = false;
    std::optional<double> metres;
  };
  struct Scheduler {
    Settings settings;
    References references;
  };
  struct DropProfile {
    std::vector<double> fill, probability;
    Origin origin;
  };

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
    if (!contains(pattern, "*")) return;
    for (auto& [name, draft] : ports_) {
      if (matches_pattern(pattern, name)) select(draft);
    }
  }

  void on_ports(const char* pattern, const std::function<void(DraftPort&)>& action) {
    on(global, pattern, [this, action] {
      select_matching(arg(0));
      each_port(action);
    });
  }

  void add_interfaces() {
    on_ports("interfaces $ description ...", [this](DraftPort& draft) {
      draft.description = rest_text();
      draft.described_at = draft.origin = here();
      draft.in_use = true;
    });
    on_ports("interfaces $ disable", [](DraftPort& draft) { draft.shut = true; });
    on_ports("interfaces $ speed $", [this](DraftPort&) { set_speed(arg(1)); });
    on_ports("interfaces $ number-of-sub-ports #", [this](DraftPort& draft) {
      draft.lanes = to_index(arg(1), most_lanes + 1) > 1 ? PortConfig::unknown_lanes : 0;
    });
    on_ports("interfaces $ mtu #", [this](DraftPort& draft) {
      draft.settings.set(Field::mtu, every, number(1) - 14, here());  // the frame's header counts
      draft.in_use |= !contains(arg(0), "*");
    });
    on_ports("interfaces $ unit $ family inet mtu #", [this](DraftPort& draft) {
      ip_mtus_[draft.name] = {number(2), here()};
    });
    on_ports("interfaces $ unit $ family inet address $ ...", [this](DraftPort&) { add_address(arg(2)); });
    on_ports("interfaces $ unit $ family ethernet-switching ...", [](DraftPort& draft) { draft.in_use = true; });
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
      bool understood = false;
      for (const char* kind : {"congestion-notification-profile", "scheduler-map", "dscp", "ieee-802.1"}) {
        if (after(kind).empty() || has("rewrite-rules")) continue;
        draft.references[kind] = {std::string(after(kind)), here()};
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

  int code_point(const std::string& text, bool is_dscp) const {
    const std::size_t bits = is_dscp ? 6 : 3;
    if (text.size() == bits && text.find_first_not_of("01") == std::string::npos) return std::stoi(text, nullptr, 2);
    const std::optional<int> named = is_letter(text[0]) ? parse_dscp(text) : std::nullopt;
    if (!named) refuse(in_quotes(text) + " is not a code point");
    return is_dscp ? *named : *named / 8;
  }

  void add_classes() {
    on(global, "class-of-service classifiers dscp|ieee-802.1 $ forwarding-class $ loss-priority $ code-points $",
       [this] {
         classifiers_[arg(0)][arg(1)].push_back({code_point(arg(4), arg(0) == "dscp"), {arg(2), here()}});
       });
    on(global, "class-of-service forwarding-classes class $ ...", [this] {
      if (has("queue-num")) {
        queues_[arg(0)] = to_index(after("queue-num"), 16);
        config_.queue_names[queues_[arg(0)]] = clean_name(arg(0));
      }
      if (has("pfc-priority")) priorities_[arg(0)] = {to_index(after("pfc-priority")), here()};
    });
    on(global, "class-of-service congestion-notification-profile $ ...", [this] {
      Notification& profile = notifications_[arg(0)];
      configure(profile.pausing);
      if (has("pfc-watchdog")) {
        profile.watchdog = here();
        for (const auto& [word, value] : {std::pair{"poll-interval", &profile.poll},
                                          {"detection", &profile.detection},
                                          {"recovery", &profile.recovery}}) {
          if (has(word)) *value = to_number(after(word));
          profile.timed |= has(word);
        }
      } else if (has("cable-length")) {
        profile.metres = to_number(after("cable-length"));
      } else if (has("flow-control-queue") && !after("code-point").empty()) {
        put(Field::class_queue, code_point(std::string(after("code-point")), false),
            to_index(after("flow-control-queue")));
      } else if (std::ranges::count(rest(), "pfc") > 0 && !after("code-point").empty()) {
        put(has("dscp") ? Field::dscp_class : Field::pcp_class,
            code_point(std::string(after("code-point")), has("dscp")), 0);
      } else {
        not_modelled();
      }
    });
    on(global, "class-of-service shared-buffer ingress buffer-partition lossless dynamic-threshold #", [this] {
      put(Field::alpha, {number(0), Unit::alpha_index});
    });
    on(global, "class-of-service shared-buffer ingress buffer-partition lossless-headroom percent #", [this] {
      put(Field::headroom_pool, {number(0), Unit::buffer_percent});
    });
  }

  void add_schedulers() {
    on(global, "class-of-service drop-profiles $ interpolate fill-level|drop-probability #", [this] {
      DropProfile& profile = drop_profiles_[arg(0)];
      (arg(1) == "fill-level" ? profile.fill : profile.probability).push_back(number(2));
      if (!profile.origin.is_stated()) profile.origin = here();
    });
    on(global, "class-of-service scheduler-maps $ forwarding-class $ scheduler $", [this] {
      scheduler_maps_[arg(0)][arg(1)] = {arg(2), here()};
    });
    on(global, "class-of-service schedulers $ ...", [this] {
      Scheduler& scheduler = schedulers_[arg(0)];
      configure(scheduler.settings, &scheduler.references);
      const std::string_view what = rest().empty() ? "" : rest()[0];
      if (what == "explicit-congestion-notification") return put(Field::ecn, EcnMode::fixed);
      if (what == "priority") return put(Field::strict, after("priority") == "strict-high");
      if (what == "transmit-rate" && has("percent")) return put_after("percent", Field::weight, every);
      if (what == "buffer-dynamic-threshold")
        return put(Field::egress_alpha, {to_number(after(what)), Unit::alpha_index});
      if (what == "drop-profile-map" && is_one_of(after("loss-priority"), {"any", "low"}))
        return refer("drop", std::string(rest().back()));
      not_modelled();
    });
  }

  void add_system() {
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
                    "system|security|snmp|protocols|routing-options|routing-instances|policy-options ..."});
  }

  // `every` for a class that is undefined or multicast.
  int queue_of(const Reference& forwarding_class) {
    const int* queue = look_up(queues_, {{"", forwarding_class}}, "");
    return queue != nullptr && *queue < priority_count ? *queue : every;
  }

  void classify(DraftPort& draft) {
    const bool by_dscp = draft.references.contains("dscp");
    const std::string kind = by_dscp ? "dscp" : "ieee-802.1";
    const std::vector<CodePoint>* points = look_up(classifiers_[kind], draft.references, kind);
    if (points == nullptr) return;
    const Field field = by_dscp ? Field::dscp_class : Field::pcp_class;
    draft.settings.set(Field::trust, every, by_dscp ? Trust::dscp : Trust::pcp, draft.references[kind].origin);
    draft.settings.set(field, every, 0, draft.references[kind].origin);
    for (const auto& [code, forwarding_class] : *points) {
      draft.settings.set(field, code, std::max(queue_of(forwarding_class), 0), forwarding_class.origin);
    }
  }

  void apply_notification(const Notification& profile, Settings& settings) const {
    for (const Setting& s : profile.pausing.all()) {
      if (s.field == Field::class_queue) continue;
      int priority = s.index, queue = settings.whole(s.field, s.index, s.field == Field::pcp_class ? s.index : 0);
      if (s.field == Field::dscp_class) priority = config_.settings.whole(Field::class_priority, queue, queue);
      queue = profile.pausing.whole(Field::class_queue, priority, queue);
      settings.set(Field::pfc, every, FlowControl::pfc, s.origin);
      settings.set(Field::lossless, priority, true, s.origin);
      settings.set(Field::class_priority, queue, priority, s.origin);
    }
    if (!profile.watchdog) return;
    const Origin origin = profile.timed ? *profile.watchdog : Origin{};
    settings.set(Field::watchdog, every, true, *profile.watchdog);
    settings.set(Field::detect, every, profile.poll * profile.detection * 1e3, origin);
    settings.set(Field::recover, every, profile.recovery * 1e3, origin);
  }

  void apply_scheduler(const Scheduler& scheduler, int queue, Settings& settings) {
    const DropProfile* curve = look_up(drop_profiles_, scheduler.references, "drop");
    const Setting* ecn = scheduler.settings.find(Field::ecn);
    const bool marks = ecn != nullptr && curve != nullptr && !curve->fill.empty() && !curve->probability.empty();
    for (const Setting& s : scheduler.settings.all()) {
      if (s.field != Field::ecn || marks) settings.set(s.field, queue, {s.value, s.unit}, s.origin);
    }
    if (marks) {
      settings.set(Field::ecn_min, queue, {curve->fill.front(), Unit::queue_percent}, curve->origin);
      settings.set(Field::ecn_max, queue, {curve->fill.back(), Unit::queue_percent}, curve->origin);
      settings.set(Field::ecn_probability, queue, curve->probability.back() / 100, curve->origin);
      if (curve->fill.size() > 2 || curve->probability.front() > 0) {
        config_.remarks.push_back(
            {Severity::warning, "not-modelled", "a drop profile is taken as one ramp from 0", curve->origin});
      }
    } else if (ecn != nullptr || curve != nullptr) {
      config_.remarks.push_back({Severity::warning, "half-configured",
                                 "a scheduler marks only with both explicit-congestion-notification and a drop profile",
                                 ecn != nullptr ? ecn->origin : curve->origin});
    }
  }

  void resolve(DraftPort& draft) {
    if (const auto mtu = ip_mtus_.find(draft.name); mtu != ip_mtus_.end()) {
      const auto& [size, origin] = mtu->second;
      if (size < draft.settings.number(Field::mtu, every, size + 1))
        draft.settings.set(Field::mtu, every, size, origin);
    }
    if (const auto lag = ports_.find(draft.lag); lag != ports_.end()) {
      for (const auto& [kind, reference] : lag->second.references) draft.references[kind] = reference;
    }
    classify(draft);
    if (const Notification* profile = look_up(notifications_, draft.references, "congestion-notification-profile")) {
      apply_notification(*profile, draft.settings);
      draft.metres = profile->metres;
    }
    const References* map = look_up(scheduler_maps_, draft.references, "scheduler-map");
    if (map == nullptr) return;
    for (const auto& [name, reference] : *map) {
      const int queue = queue_of({name, reference.origin});
      const Scheduler* scheduler = look_up(schedulers_, *map, name);
      if (scheduler != nullptr && queue != every) apply_scheduler(*scheduler, queue, draft.settings);
    }
  }

  std::map<std::string, int> queues_ = {
      {"best-effort", 0}, {"fcoe", 3}, {"no-loss", 4}, {"network-control", 7}, {"mcast", 8}};
  std::map<std::string, std::pair<int, Origin>> priorities_;
  std::map<std::string, std::pair<double, Origin>> ip_mtus_;
  std::map<std::string, std::map<std::string, std::vector<CodePoint>>> classifiers_;  // by kind and name
  std::map<std::string, Notification> notifications_;
  std::map<std::string, Scheduler> schedulers_;
  std::map<std::string, References> scheduler_maps_;  // by name and class
  std::map<std::string, DropProfile> drop_profiles_;
  Settings unused_;  // takes what is said of interfaces that are not ports
};

}  // namespace

SwitchConfig read_junos(const Capture& capture) { return JunosReader(capture).read(); }

}  // namespace nodrop::configs
