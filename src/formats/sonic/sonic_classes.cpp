// SONiC's maps, PFC, queues and watchdog. Left out: yellow and red thresholds.

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/sonic/sonic_tables.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

using WatchedQueues = std::map<std::string, std::string>;  // pfcwd_sw_enable, by port

void read_map(SonicTables& db, const char* table_name, const Value& reference, Field field, int codes,
              Settings& settings) {
  db.used.emplace(table_name);
  const Value& entry = db.referred(table_name, reference);
  const auto [map, is_new] = db.maps.try_emplace(&entry);
  for (std::size_t i = 0; is_new && i < entry.members().size(); ++i) {
    const auto& [from, to] = entry.members()[i];
    const int code = index_in(from, to.place, 64), target = index_in(to.text(), to.place, 64);
    if (code < codes)
      map->second.set(field, code, target < priority_count || field == Field::egress_dscp ? target : 0, db.at(to));
  }
  settings.overlay(map->second);
}

// A lossless class must be counted in a group that pauses, and wait in the queue that its pause stops.
void check_class_maps(SonicTables& db, const Value& entry, const Settings& groups, Settings& settings) {
  Settings stopped;
  read_map(db, "MAP_PFC_PRIORITY_TO_QUEUE", entry["pfc_to_queue_map"], Field::class_queue, priority_count, stopped);
  Settings pausing;
  read_map(db, "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", entry["pfc_to_pg_map"], Field::class_priority, priority_count,
           pausing);
  const auto fault = [&](const Setting* given, const char* table_name, const char* field, int from, std::int64_t to) {
    if (entry[field].is_null()) return Origin{db.at(entry)};
    const std::string cure = fmt::format("{}\n{}\n{} {}", table_name, referred_name(entry[field]), from, to);
    return db.config.cured_by(given != nullptr ? given->origin : db.at(entry[field]), cure);
  };
  for (int c = 0; c < priority_count; ++c) {
    const int group = static_cast<int>(settings.whole(Field::class_priority, c, c));
    if (!settings.is(Field::lossless, true, group)) continue;
    const Setting* counted_in = groups.find(Field::class_priority, c);
    if (!settings.is(Field::lossless, true, counted_in != nullptr ? static_cast<int>(counted_in->whole()) : 0))
      settings.set(Field::lossy_class, c, true,
                   fault(counted_in, "TC_TO_PRIORITY_GROUP_MAP", "tc_to_pg_map", c, group));
    if (const Setting* s = pausing.find(Field::class_priority, group); s != nullptr && s->whole() != group)
      settings.set(Field::lossy_group, group, true,
                   fault(s, "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", "pfc_to_pg_map", group, group));
    const Setting *waits_in = settings.find(Field::class_queue, c), *stops = stopped.find(Field::class_queue, group);
    const std::int64_t queue = waits_in != nullptr ? waits_in->whole() : db["TC_TO_QUEUE_MAP"].is_null() ? c : 0;
    if (queue == (stops != nullptr ? stops->whole() : group)) continue;
    settings.set(Field::wrong_queue, c, true,
                 queue == group ? fault(stops, "MAP_PFC_PRIORITY_TO_QUEUE", "pfc_to_queue_map", group, queue)
                                : fault(waits_in, "TC_TO_QUEUE_MAP", "tc_to_queue_map", c, group));
  }
}

void read_port_maps(SonicTables& db, const Value& entry, Settings& settings) {
  for (const bool by_dscp : {false, true}) {
    const Value& map = entry[by_dscp ? "dscp_to_tc_map" : "dot1p_to_tc_map"];
    if (map.is_null()) continue;
    const Field field = by_dscp ? Field::dscp_class : Field::pcp_class;
    settings.set(Field::trust, every, by_dscp ? Trust::dscp : Trust::pcp, db.at(map));
    for (int code = 0; code < (by_dscp ? 64 : priority_count); ++code) settings.set(field, code, 0, db.at(map));
    read_map(db, by_dscp ? "DSCP_TO_TC_MAP" : "DOT1P_TO_TC_MAP", map, field, by_dscp ? 64 : priority_count, settings);
  }
  read_map(db, "TC_TO_QUEUE_MAP", entry["tc_to_queue_map"], Field::class_queue, priority_count, settings);
  const Value& enabled = entry["pfc_enable"];
  const std::string priorities = enabled.is_null() ? "" : enabled.text();
  for (const std::string_view priority : split(priorities, ',')) {
    if (trim(priority).empty()) continue;
    settings.set(Field::pfc, every, FlowControl::pfc, db.at(enabled));
    settings.set(Field::lossless, index_in(priority, enabled.place, priority_count), true, db.at(enabled));
  }
  Settings groups;
  read_map(db, "TC_TO_PRIORITY_GROUP_MAP", entry["tc_to_pg_map"], Field::class_priority, priority_count, groups);
  for (const Setting& s : groups.all()) {
    const bool has_own_class = s.index != s.whole() && groups.is(s.field, s.value, s.whole());
    if (settings.is(Field::lossless, true, s.whole()) && !has_own_class)
      settings.set(s.field, s.index, s.value, s.origin);
  }
  read_map(db, "TC_TO_DSCP_MAP", entry["tc_to_dscp_map"], Field::egress_dscp, priority_count, settings);
  check_class_maps(db, entry, groups, settings);
}

void read_shaper(SonicTables& db, const Value& reference, int queue, Settings& settings) {
  const Value& rate = db.referred("SCHEDULER", reference)["pir"];
  if (!rate.is_null() && number_in(rate) > 0)
    settings.set(Field::shaper, queue, true, db.removable(rate, "SCHEDULER", referred_name(reference), "pir"));
}

void read_maps(SonicTables& db, WatchedQueues& watched) {
  for (const auto& [key, entry] : db.table("PORT_QOS_MAP").members()) {
    if (key == "global") read_port_maps(db, entry, db.config.settings);
    for (const std::string_view name : split(key, ',')) {
      PortConfig* port = db.find_port(name, entry);
      if (port == nullptr) continue;
      read_port_maps(db, entry, port->settings);
      read_shaper(db, entry["scheduler"], every, port->settings);
      if (!entry["pfcwd_sw_enable"].is_null()) watched[port->name] = entry["pfcwd_sw_enable"].text();
    }
  }
}

void read_queues(SonicTables& db) {
  db.each_queue("QUEUE", [&](PortConfig& port, int queue, const Value& entry, const std::string&) {
    const Value& scheduler = db.referred("SCHEDULER", entry["scheduler"]);
    if (scheduler["type"].string() == "STRICT") port.settings.set(Field::strict, queue, true, db.at(scheduler["type"]));
    db.put(port.settings, Field::weight, queue, scheduler["weight"]);
    read_shaper(db, entry["scheduler"], queue, port.settings);
    const Value& wred = db.referred("WRED_PROFILE", entry["wred_profile"]);
    if (wred.is_null()) return;
    if (wred["ecn"].string() != "ecn_all" && !contains(wred["ecn"].string(), "green")) {
      if (wred["wred_green_enable"].text() != "true") return;
      const Value& where = wred["ecn"].is_null() ? wred : wred["ecn"];
      return port.settings.set(Field::wred_drop, queue, true,
                               db.cured(where, "WRED_PROFILE", referred_name(entry["wred_profile"]), "ecn ecn_all"));
    }
    port.settings.set(Field::ecn, queue, EcnMode::fixed, db.at(wred["ecn"]));
    db.put(port.settings, Field::ecn_min, queue, wred["green_min_threshold"]);
    db.put(port.settings, Field::ecn_max, queue, wred["green_max_threshold"]);
    db.put(port.settings, Field::ecn_probability, queue, wred["green_drop_probability"], 0.01);
  });
}

// Releases before this version of the database know no pfcwd_sw_enable, and watch every lossless queue.
bool predates_watched_queues(const SonicTables& db) {
  const std::string& version = db["VERSIONS"]["DATABASE"]["VERSION"].string();
  const auto has_old_reference = [](const Value::Member& entry) {
    return entry.value["dscp_to_tc_map"].string().starts_with('[');
  };
  return version.empty() ? std::ranges::any_of(db["PORT_QOS_MAP"].members(), has_old_reference)
                         : naturally_before(version, "version_3_0_5");
}

bool watches_lossless_queues(const WatchedQueues& watched, const PortConfig& port) {
  const auto found = watched.find(port.name);
  for (int p = 0; p < priority_count; ++p) {
    if (port.settings.is(Field::lossless, true, p) &&
        (found == watched.end() || !contains(found->second, std::to_string(p))))
      return false;
  }
  return true;
}

void read_watchdog(SonicTables& db, const WatchedQueues& watched) {
  if (const Value& all = db["PFC_WD"]["GLOBAL"]["BIG_RED_SWITCH"]; all.string() == "enable") {
    db.config.remarks.push_back({Severity::error, "lossy-class",
                                 "BIG_RED_SWITCH makes the watchdog drop from every lossless queue; disable it",
                                 db.at(all)});
  }
  const bool watches_all = watched.empty() && predates_watched_queues(db);
  const bool polls = db["FLEX_COUNTER_TABLE"]["PFCWD"]["FLEX_COUNTER_STATUS"].string() != "disable";
  for (const char* name : {"PFC_WD", "PFC_WD_TABLE"}) {
    for (const auto& [key, entry] : db.table(name).members()) {
      PortConfig* port = db.find_port(key, entry);
      if (port == nullptr || !polls || !(watches_all || watches_lossless_queues(watched, *port))) continue;
      port->settings.set(Field::watchdog, every, true, db.at(entry));
      db.put(port->settings, Field::detect, every, entry["detection_time"], 1e3);
      db.put(port->settings, Field::recover, every, entry["restoration_time"],
             entry["action"].string() == "alert" ? 0 : 1e3);
      if (entry["action"].string() == "forward")
        port->settings.set(Field::action, every, WatchdogAction::forward, db.at(entry["action"]));
    }
  }
}

}  // namespace

void read_sonic_classes(SonicTables& db) {
  WatchedQueues watched;
  read_maps(db, watched);
  read_queues(db);
  read_watchdog(db, watched);
}

}  // namespace nodrop::configs
