#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/json.hpp"
#include "formats/config/names.hpp"
#include "formats/config/profiles.hpp"
#include "formats/sonic/sonic.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

std::string text(std::int64_t number) { return std::to_string(number); }
std::string exponent_text(double alpha) { return text(std::clamp(alpha_exponent(alpha), -8, 7)); }

class SonicWriter {
 public:
  explicit SonicWriter(const SwitchConfig& config) : config_(config) {}

  std::string write() {
    const Settings& whole = config_.settings;
    if (!config_.name.empty()) {
      entry("DEVICE_METADATA", "localhost").set("hostname", config_.name);
      if (config_.maximum_paths) entry("DEVICE_METADATA", "localhost").set("bgp_asn", config_.as_number);
      for (const auto& [name, type] : {std::pair{ingress_pool, "ingress"}, {egress_pool, "egress"}}) {
        entry("BUFFER_POOL", name) = Value::table(
            {{"type", type},
             {"mode", is_static(std::string_view(name) == ingress_pool ? Field::pause_at : Field::egress_limit)
                          ? "static"
                          : "dynamic"},
             {"size", text(whole.whole(Field::buffer))}});
      }
    }
    if (const Setting* pool = whole.stated(Field::headroom_pool))
      entry("BUFFER_POOL", ingress_pool).set("xoff", text(pool->whole()));
    for (const PortConfig& port : config_.ports) write_port(port);
    for (const Profile& profile : profiles_of(config_)) {
      if (profile.has(Topic::classes) || profile.has(Topic::pfc)) write_maps(profile);
      if (profile.has(Topic::pfc))
        bind(profile, "PORT_QOS_MAP", "", "pfc_enable", number_list(profile.lossless(), ","));
      for (const int p : profile.lossless()) write_ingress(profile, p);
      for (int p = 0; p < priority_count; ++p) write_queue(profile, p);
      if (profile.has(Topic::watchdog)) write_watchdog(profile);
    }
    write_hash(whole);
    if (poll_ms_) {
      entry("PFC_WD", "GLOBAL").set("POLL_INTERVAL", text(*poll_ms_));
      entry("FLEX_COUNTER_TABLE", "PFCWD").set("FLEX_COUNTER_STATUS", "enable");
    }
    if (!config_.name.empty()) {  // a pool is what the ports' own buffers leave
      const std::int64_t left = whole.whole(Field::buffer) - reserved_ - whole.whole(Field::headroom_pool);
      entry("BUFFER_POOL", ingress_pool).set("size", text(std::max(left, whole.whole(Field::buffer) / 4)));
    }
    return db_.is_null() ? "" : json_text(db_);
  }

 private:
  static constexpr const char* ingress_pool = "ingress_lossless_pool";
  static constexpr const char* egress_pool = "egress_lossless_pool";

  // A pool takes only thresholds of its own mode, so one fixed limit makes all of them fixed.
  bool is_static(Field limit) const {
    return std::ranges::any_of(config_.ports, [&](const PortConfig& port) {
      return std::ranges::find(port.settings.all(), limit, &Setting::field) != port.settings.all().end();
    });
  }

  // What one queue alone can hold under a dynamic threshold.
  std::string fixed_limit(double alpha) const {
    return text(std::llround(config_.settings.number(Field::buffer) * alpha / (1 + alpha)));
  }

  Value& entry(const std::string& table, const std::string& key) {
    Value& entries = db_.find(table) != nullptr ? *db_.find(table) : db_.append(table, Value::table());
    Value* old = entries.find(key);
    return old != nullptr ? *old : entries.append(key, Value::table());
  }

  void bind(const Profile& profile, const char* table, const std::string& suffix, const char* field,
            const std::string& value) {
    for (const PortConfig* port : profile.ports) entry(table, port->name + suffix).set(field, value);
  }

  void write_port(const PortConfig& port) {
    if (port.is_lag) {
      if (port.shut) entry("PORTCHANNEL", port.name).set("admin_status", *port.shut ? "down" : "up");
      if (const Setting* mtu = port.settings.stated(Field::mtu))
        entry("PORTCHANNEL", port.name).set("mtu", text(mtu->whole()));
      if (!port.mlag.empty()) entry("MCLAG_INTERFACE", "1|" + port.name).set("if_type", "PortChannel");
      return;
    }
    if (port.shut) entry("PORT", port.name).set("admin_status", *port.shut ? "down" : "up");
    if (!port.description.empty()) entry("PORT", port.name).set("description", port.description);
    if (port.speed) entry("PORT", port.name).set("speed", fmt::format("{:.0f}", *port.speed / 1_Mbps));
    if (const Setting* mtu = port.settings.stated(Field::mtu)) entry("PORT", port.name).set("mtu", text(mtu->whole()));
    if (port.metres)
      entry("CABLE_LENGTH", "AZURE").set(port.name, fmt::format("{:.0f}m", std::max(std::ceil(*port.metres), 1.0)));
    if (!port.lag.empty()) entry("PORTCHANNEL_MEMBER", port.lag + '|' + port.name);
  }

  void write_maps(const Profile& profile) {
    if (profile.settings.is(Field::trust, Trust::none)) return;
    const bool by_dscp = profile.settings.is(Field::trust, Trust::dscp);
    for (int code = 0; code < (by_dscp ? 64 : priority_count); ++code) {
      entry(by_dscp ? "DSCP_TO_TC_MAP" : "DOT1P_TO_TC_MAP", profile.name)
          .append(text(code), text(by_dscp ? profile.class_of_dscp(code) : profile.class_of_pcp(code)));
    }
    bind(profile, "PORT_QOS_MAP", "", by_dscp ? "dscp_to_tc_map" : "dot1p_to_tc_map", profile.name);
    for (int p = 0; p < priority_count; ++p) {
      for (const char* table : {"TC_TO_QUEUE_MAP", "MAP_PFC_PRIORITY_TO_QUEUE"})
        entry(table, profile.name).append(text(p), text(profile.queue(p)));
      entry("TC_TO_PRIORITY_GROUP_MAP", profile.name)
          .append(text(p), text(profile.settings.is(Field::lossless, true, p) ? p : 0));
    }
    for (const char* map : {"tc_to_queue_map", "tc_to_pg_map", "pfc_to_queue_map"})
      bind(profile, "PORT_QOS_MAP", "", map, profile.name);
  }

  void write_ingress(const Profile& profile, int p) {
    const Settings& settings = profile.settings;
    const std::string name = fmt::format("{}_group{}", profile.name, p), suffix = '|' + text(p);
    // Only some platforms can derive a profile, so it is always spelt out.
    if (!profile.has(Topic::ingress) && !profile.has(Topic::pfc)) return;
    const std::int64_t reserve = settings.whole(Field::reserve, p), headroom = settings.whole(Field::headroom, p);
    const bool pooled = config_.settings.find(Field::headroom_pool) != nullptr;
    reserved_ += std::ssize(profile.ports) * (reserve + (pooled ? 0 : headroom));
    Value& fields = entry("BUFFER_PROFILE", name) =
        Value::table({{"pool", ingress_pool},
                      {"size", text(reserve + (pooled ? 0 : headroom))},
                      {"xoff", text(headroom)},
                      {"xon", "0"},
                      {"xon_offset", text(settings.whole(Field::resume_offset, p))}});
    if (const Setting* level = settings.find(Field::pause_at, p)) {
      fields.set("static_th", text(std::max<std::int64_t>(level->whole() - reserve, 0)));
    } else if (is_static(Field::pause_at)) {
      fields.set("static_th", fixed_limit(settings.number(Field::alpha, p, 1)));
    } else {
      fields.set("dynamic_th", exponent_text(settings.number(Field::alpha, p, 1)));
    }
    bind(profile, "BUFFER_PG", suffix, "profile", name);
  }

  void write_queue(const Profile& profile, int p) {
    const Settings& settings = profile.settings;
    if (settings.stated(Field::strict, p) == nullptr) return;
    const std::string name = fmt::format("{}_queue{}", profile.name, p), suffix = '|' + text(profile.queue(p));
    entry("SCHEDULER", name) =
        settings.is(Field::strict, true, p)
            ? Value::table({{"type", "STRICT"}})
            : Value::table({{"type", "DWRR"}, {"weight", text(std::max(profile.shares()[p], 1))}});
    bind(profile, "QUEUE", suffix, "scheduler", name);
    if (profile.marks(p)) {
      entry("WRED_PROFILE", name) = Value::table({{"ecn", "ecn_all"},
                                                  {"wred_green_enable", "true"},
                                                  {"green_min_threshold", text(settings.whole(Field::ecn_min, p))},
                                                  {"green_max_threshold", text(settings.whole(Field::ecn_max, p))},
                                                  {"green_drop_probability", text(profile.percent(p))}});
      bind(profile, "QUEUE", suffix, "wred_profile", name);
    }
    const Setting *limit = settings.stated(Field::egress_limit, p), *alpha = settings.stated(Field::egress_alpha, p);
    if (limit == nullptr && alpha == nullptr && settings.stated(Field::egress_reserve, p) == nullptr) return;
    Value& fields = entry("BUFFER_PROFILE", name) =
        Value::table({{"pool", egress_pool}, {"size", text(settings.whole(Field::egress_reserve, p))}});
    if (!is_static(Field::egress_limit)) {
      fields.set("dynamic_th", alpha != nullptr ? exponent_text(alpha->value) : "7");
    } else if (limit == nullptr && alpha != nullptr) {
      fields.set("static_th", fixed_limit(alpha->value));
    } else {
      fields.set("static_th", text(limit != nullptr ? limit->whole() : config_.settings.whole(Field::buffer)));
    }
    bind(profile, "BUFFER_QUEUE", suffix, "profile", name);
  }

  void write_watchdog(const Profile& profile) {
    const Settings& settings = profile.settings;
    const std::int64_t detect = settings.whole(Field::detect) / 1000, recover = settings.whole(Field::recover) / 1000;
    const std::int64_t restore = std::max<std::int64_t>(recover, 100);
    poll_ms_ = std::min({poll_ms_.value_or(1000), detect, restore});  // neither time may be shorter than a poll
    const bool forwards = settings.is(Field::action, WatchdogAction::forward);
    bind(profile, "PORT_QOS_MAP", "", "pfcwd_sw_enable", number_list(profile.lossless(), ","));
    bind(profile, "PFC_WD", "", "action", recover == 0 ? "alert" : forwards ? "forward" : "drop");
    bind(profile, "PFC_WD", "", "detection_time", text(detect));
    bind(profile, "PFC_WD", "", "restoration_time", text(restore));
  }

  void write_hash(const Settings& whole) {
    if (whole.stated(Field::hash_fields) != nullptr) {
      entry("SWITCH_HASH", "GLOBAL")
          .set("ecmp_hash", whole.is(Field::hash_fields, HashFields::addresses)
                                ? Value::list({"SRC_IP", "DST_IP"})
                                : Value::list({"SRC_IP", "DST_IP", "IP_PROTOCOL", "L4_SRC_PORT", "L4_DST_PORT"}));
    }
  }

  const SwitchConfig& config_;
  Value db_;
  std::optional<std::int64_t> poll_ms_;
  std::int64_t reserved_ = 0;
};

}  // namespace

std::string write_sonic(const SwitchConfig& config) { return SonicWriter(config).write(); }

}  // namespace nodrop::configs
