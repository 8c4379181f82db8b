#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/quantity_text.hpp"
#include "formats/config/names.hpp"
#include "formats/config/profiles.hpp"
#include "formats/junos/junos.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

class JunosWriter {
 public:
  explicit JunosWriter(const SwitchConfig& config) : config_(config), profiles_(profiles_of(config)) {}

  std::string write() {
    if (!config_.name.empty()) set("system host-name " + config_.name);
    for (const PortConfig& port : config_.ports) write_port(port);
    for (const Profile& profile : profiles_) {
      if (profile.has(Topic::classes)) write_classifier(profile);
      if (profile.has(Topic::pfc) || profile.has(Topic::watchdog)) write_notification(profile);
      if (profile.has(Topic::queues)) write_schedulers(profile);
    }
    for (const auto& [queue, options] : classes_)
      cos(fmt::format("forwarding-classes class {} queue-num {}{}", class_name(queue), queue, options));
    write_buffers();
    write_forwarding(config_.settings);
    return out_;
  }

 private:
  void set(const std::string& words) { out_ += "set " + words + '\n'; }
  void cos(const std::string& words) { set("class-of-service " + words); }

  void attach(const Profile& profile, const std::string& kind) {
    for (const PortConfig* port : profile.ports) {
      const PortConfig* lag = config_.lag_of(*port);  // a member has no units, and takes what its LAG has
      if (lag == nullptr || &first_member(config_, *lag) == port)
        cos(fmt::format("interfaces {} {} {}", (lag != nullptr ? lag : port)->name, kind, profile.name));
    }
  }

  std::string class_name(int queue) const {
    return config_.queue_names.contains(queue) ? config_.queue_names.at(queue) : fmt::format("queue{}", queue);
  }

  std::string use_class(int queue) {
    if (!config_.queue_names.contains(queue)) classes_.try_emplace(queue);
    return class_name(queue);
  }

  void write_port(const PortConfig& port) {
    const std::string head = "interfaces " + port.name;
    if (!port.description.empty()) set(fmt::format("{} description {}", head, port.description));
    if (port.shut.value_or(false)) set(head + " disable");
    if (port.speed) set(fmt::format("{} speed {:g}g", head, gbps(*port.speed)));
    if (const Setting* mtu = port.settings.stated(Field::mtu); mtu != nullptr && port.lag.empty())
      set(fmt::format("{} mtu {}", head, mtu->whole() + 14));
    if (!port.lag.empty()) set(fmt::format("{} ether-options 802.3ad {}", head, port.lag));
    if (!port.mlag.empty()) set(fmt::format("{} aggregated-ether-options mc-ae mc-ae-id {}", head, port.mlag));
  }

  static std::vector<std::string> code_points(const Profile& profile, int priority) {
    const bool by_pcp = profile.settings.is(Field::trust, Trust::pcp);
    std::vector<std::string> points;
    for (int code = 0; code < (by_pcp ? priority_count : 64); ++code) {
      const int given = profile.settings.is(Field::trust, Trust::none) ? 0
                        : by_pcp                                       ? profile.class_of_pcp(code)
                                                                       : profile.class_of_dscp(code);
      if (given == priority) points.push_back(fmt::format("{:0{}b}", code, by_pcp ? 3 : 6));
    }
    return points;
  }

  void write_classifier(const Profile& profile) {
    const char* kind = profile.settings.is(Field::trust, Trust::pcp) ? "ieee-802.1" : "dscp";
    for (int p = 0; p < priority_count; ++p) {
      std::string list;
      for (const std::string& point : code_points(profile, p)) list += point + ' ';
      if (list.empty()) continue;
      cos(fmt::format("classifiers {} {} forwarding-class {} loss-priority low code-points [ {}]", kind, profile.name,
                      use_class(profile.queue(p)), list));
    }
    attach(profile, fmt::format("unit 0 classifiers {}", kind));
  }

  void write_notification(const Profile& profile) {
    const Settings& settings = profile.settings;
    const std::string head = "congestion-notification-profile " + profile.name;
    for (const int p : profile.lossless()) {
      classes_[profile.queue(p)] = fmt::format(" no-loss pfc-priority {}", p);
      const std::vector<std::string> points =
          settings.is(Field::trust, Trust::dscp) ? code_points(profile, p) : std::vector<std::string>{};
      for (const std::string& point : points) cos(fmt::format("{} input dscp code-point {} pfc", head, point));
      if (points.empty()) cos(fmt::format("{} input ieee-802.1 code-point {:03b} pfc", head, p));
      cos(fmt::format("{} output ieee-802.1 code-point {:03b} flow-control-queue {}", head, p, profile.queue(p)));
    }
    double metres = 0;
    for (const PortConfig* port : profile.ports) metres = std::max(metres, port->metres.value_or(0));
    if (metres > 0 && !profile.lossless().empty())
      cos(fmt::format("{} input cable-length {:.0f}", head, std::ceil(metres)));
    if (const Setting* detect = settings.find(Field::detect)) {
      // It waits for 2 to 10 polls, of 100 ms to a second.
      const double poll = std::max(std::ceil(detect->value / 1e4), 100.0);
      cos(fmt::format("{} pfc-watchdog poll-interval {:.0f}", head, poll));
      cos(fmt::format("{} pfc-watchdog detection {:.0f}", head, detect->value / 1e3 / poll));
      cos(fmt::format("{} pfc-watchdog recovery {:.0f}", head, settings.number(Field::recover) / 1e3));
    }
    if (!profile.lossless().empty()) attach(profile, "congestion-notification-profile");
  }

  void write_schedulers(const Profile& profile) {
    const Settings& settings = profile.settings;
    const auto shares = profile.shares();
    const Bytes full{config_.settings.whole(Field::buffer) / queues_sharing_buffer};
    const auto level = [&](Field field, int p) {
      return std::clamp<long>(std::lround(100 * settings.number(field, p) / full.count), 0, 100);
    };
    out_ += fmt::format("# Fill levels take a queue's buffer to be {}.\n", rounded_text(full));
    for (int p = 0; p < priority_count; ++p) {
      const std::string name = fmt::format("{}-{}", profile.name, profile.queue(p)), head = "schedulers " + name;
      cos(head + (settings.is(Field::strict, true, p) ? " priority strict-high" : " priority low"));
      if (shares[p] > 0) cos(fmt::format("{} transmit-rate percent {}", head, shares[p]));
      const Setting* alpha = settings.stated(Field::egress_alpha, p);
      if (alpha != nullptr && !settings.is(Field::lossless, true, p))  // a lossless queue takes none
        cos(fmt::format("{} buffer-dynamic-threshold {}", head, alpha_index(alpha->value)));
      if (profile.marks(p)) {
        const long high = std::max(level(Field::ecn_max, p), 1L), low = std::min(level(Field::ecn_min, p), high - 1);
        cos(fmt::format("drop-profiles {} interpolate fill-level [ {} {} ]", name, low, high));
        cos(fmt::format("drop-profiles {} interpolate drop-probability [ 0 {} ]", name, profile.percent(p)));
        cos(fmt::format("{} drop-profile-map loss-priority any protocol any drop-profile {}", head, name));
        cos(head + " explicit-congestion-notification");
      }
      cos(fmt::format("scheduler-maps {} forwarding-class {} scheduler {}", profile.name, use_class(profile.queue(p)),
                      name));
    }
    attach(profile, "scheduler-map");
  }

  void write_buffers() {
    const char* head = "shared-buffer ingress buffer-partition lossless";
    if (const Setting* pool = config_.settings.stated(Field::headroom_pool)) {
      // A commit fails unless the three ingress partitions add up to 100, and the egress ones must equal them.
      constexpr double lossy = 10, least_lossless = 5;  // the first as in Juniper's designs for AI clusters
      const double headroom =
          std::min(std::ceil(100 * pool->value / config_.settings.number(Field::buffer)), 100 - lossy - least_lossless);
      cos(fmt::format("{}-headroom percent {:.0f}", head, headroom));
      for (const char* way : {"ingress", "egress"}) {
        cos(fmt::format("shared-buffer {} buffer-partition lossless percent {:.0f}", way, 100 - lossy - headroom));
        cos(fmt::format("shared-buffer {} buffer-partition lossy percent {:.0f}", way, lossy));
      }
    }
    if (profiles_.empty() || profiles_.front().lossless().empty()) return;
    if (const Setting* alpha = profiles_.front().settings.stated(Field::alpha, profiles_.front().lossless().front())) {
      cos(fmt::format("{} dynamic-threshold {}", head, alpha_index(alpha->value)));
    }
  }

  void write_forwarding(const Settings& whole) {
    const std::string hash = "forwarding-options enhanced-hash-key";
    if (whole.is(Field::forwarding, Forwarding::cut_through)) set("forwarding-options cut-through");
    if (whole.stated(Field::hash_fields) != nullptr) {
      set("forwarding-options hash-key family inet layer-3");
      if (!whole.is(Field::hash_fields, HashFields::addresses)) set("forwarding-options hash-key family inet layer-4");
    }
    if (const Setting* seed = whole.stated(Field::hash_seed)) set(fmt::format("{} hash-seed {}", hash, seed->whole()));
    if (whole.is(Field::balance, BalanceMode::flow)) set(hash + " ecmp-dlb assigned-flow");
    if (whole.is(Field::balance, BalanceMode::adaptive)) set(hash + " ecmp-dlb per-packet");
    if (whole.is(Field::balance, BalanceMode::flowlet)) {
      set(fmt::format("{} ecmp-dlb flowlet inactivity-interval {}", hash, whole.whole(Field::flowlet_gap)));
      if (const Setting* size = whole.stated(Field::flow_table))
        set(fmt::format("{} ecmp-dlb flowlet flowset-table-size {}", hash,
                        std::bit_ceil(static_cast<unsigned>(size->whole()))));
    }
    if (!config_.maximum_paths) return;
    set("routing-options autonomous-system " + config_.as_number);
    // Without this policy only one next hop is installed. In spite of its name, it balances flows.
    set("policy-options policy-statement nodrop-ecmp then load-balance per-packet");
    set("routing-options forwarding-table export nodrop-ecmp");
    set(fmt::format("chassis maximum-ecmp {}", *config_.maximum_paths > 64 ? 128 : 64));
  }

  const SwitchConfig& config_;
  std::vector<Profile> profiles_;
  std::map<int, std::string> classes_;  // the options of each queue's class, where it must be defined
  std::string out_;
};

}  // namespace

std::string write_junos(const SwitchConfig& config) { return JunosWriter(config).write(); }

}  // namespace nodrop::configs
