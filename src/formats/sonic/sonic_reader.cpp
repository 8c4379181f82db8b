#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/names.hpp"
#include "scenario/switch_settings.hpp"

// SONiC's config_db.json. Left out: the split of the buffer into pools, the buffers of lossy priority groups, yellow
// and red thresholds, and dropping WRED.
namespace nodrop::configs {
namespace {

// "[BUFFER_PROFILE|name]" in older files is "name".
std::string referred_name(const Value& reference) {
  std::string text = reference.text();
  if (!text.starts_with('[') || !text.ends_with(']')) return text;
  const std::size_t start = text.find('|') + 1;
  return text.substr(start, text.size() - start - 1);
}

class SonicReader {
 public:
  explicit SonicReader(const std::vector<const Capture*>& parts) {
    config_.dialect = "sonic";
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) config_.files.push_back((*part)->file);
    for (const Capture* part : parts) {
      if (!part->is_json()) {
        read_lookup(*part);
      } else if (db_.is_null()) {
        db_ = part->json();
      } else {
        db_.merge(part->json());
      }
    }
  }

  SwitchConfig read() {
    const Value& metadata = table("DEVICE_METADATA")["localhost"];
    config_.name = metadata["hostname"].string();
    config_.hardware = metadata["hwsku"].string() + ' ' + metadata["platform"].string();
    if (!metadata["bgp_asn"].is_null()) config_.as_number = metadata["bgp_asn"].text();
    for (const auto& [key, route] : table("STATIC_ROUTE").members()) {
      if (contains(key, "|") && !key.starts_with("default|")) continue;  // of another VRF
      for (const std::string_view hop : split(route["nexthop"].string(), ',')) {
        config_.static_routes.push_back(parse_static_route({split(key, '|').back(), hop}, at(route)));
      }
    }
    config_.settings.set(Field::mtu, every, 9100);
    config_.settings.set(Field::ecn_probability, every, 1);
    config_.settings.set(Field::trust, every, Trust::none);
    if (db_.is_null()) add_port_for_each_lookup();
    read_ports();
    read_links();
    read_maps();
    read_queues();
    read_buffers();
    read_watchdog();
    read_balancing();
    report_other_tables();
    for (auto& [name, port] : ports_) config_.ports.push_back(std::move(port));
    std::ranges::sort(config_.ports, naturally_before, &PortConfig::name);
    return std::move(config_);
  }

 private:
  struct Lookup {
    double speed, metres;
    Value profile;
  };

  const Value& table(const std::string& name) {
    used_.push_back(name);
    return db_[name];
  }

  Origin at(const Value& value) const {
    const auto file = std::ranges::find(config_.files, value.place.file);
    return {std::max(value.place.line, 1),
            file == config_.files.end() ? 0 : static_cast<int>(file - config_.files.begin())};
  }

  static double number(const Value& value, double least = 0, double most = 1e13) {
    const std::optional<double> parsed = parse_number(value.text());
    if (parsed && *parsed >= least && *parsed <= most) return *parsed;
    throw InputError(value.place,
                     fmt::format("{} is not a number from {:.0f} to {:.0f}", in_quotes(value.text()), least, most));
  }

  static int index(std::string_view text, const Place& place, int count) {
    Value value = trim(text);
    value.place = place;
    return static_cast<int>(number(value, 0, count - 1));
  }

  void put(Settings& settings, Field field, int index, const Value& value, double scale = 1) const {
    if (!value.is_null()) settings.set(field, index, number(value) * scale, at(value));
  }

  const Value& referred(const std::string& table_name, const Value& reference) {
    const Value& entry = db_[table_name][reference.is_null() ? "" : referred_name(reference)];
    if (entry.is_null() && !reference.is_null() && reference.text() != "NULL") {
      config_.remarks.push_back({Severity::warning, "undefined-profile",
                                 in_quotes(referred_name(reference)) + " is used but not defined, so it sets nothing",
                                 at(reference)});
    }
    return entry;
  }

  // Without a PORT table, as in a file of QoS tables alone, the keys name the ports.
  PortConfig* find_port(std::string_view name, const Value& where) {
    const auto found = ports_.find(std::string(name));
    if (found != ports_.end()) return &found->second;
    if (lists_ports_ || !is_numbered(name, "Ethernet")) return nullptr;
    return &(ports_[std::string(name)] = {.name = clean_port_name(name), .origin = at(where), .in_use = true});
  }

  // For keys such as "Ethernet0,Ethernet4|3-4", before which a chassis puts its card and chip.
  template <class Action>
  void each_queue(const std::string& table_name, const Action& action) {
    for (const auto& [key, entry] : table(table_name).members()) {
      const std::vector<std::string_view> parts = split(key, '|');
      if (parts.size() < 2) continue;
      const std::string_view range = parts.back();
      const int first = index(range.substr(0, range.find('-')), entry.place, 64);
      const int last = index(range.substr(range.find('-') + 1), entry.place, 64);
      for (const std::string_view name : split(parts[parts.size() - 2], ',')) {
        PortConfig* port = find_port(name, entry);
        for (int i = first; port != nullptr && i <= std::min(last, priority_count - 1); ++i) action(*port, i, entry);
      }
    }
  }

  void read_lookup(const Capture& capture) {
    for (const CapturedLine& line : capture.lines) {
      if (line.text.starts_with('#')) continue;
      const std::vector<std::string_view> words = split_words(line.text);
      const Place place{capture.file, line.number};
      const auto cable = words.size() >= 6 ? parse_cable(words[1]) : std::nullopt;
      if (!cable || words.size() > 7) throw InputError(place, "expected speed, cable, size, xon, xoff and threshold");
      Value profile;
      const char* columns[] = {"speed", "cable", "size", "xon", "xoff", "dynamic_th", "xon_offset"};
      for (std::size_t i = 0; i < words.size(); ++i) profile.append(columns[i], words[i]).place = place;
      lookups_.push_back({number(profile["speed"]), *cable / 5_ns, profile});
    }
  }

  // So that a table of profiles can be checked by itself.
  void add_port_for_each_lookup() {
    for (const Lookup& row : lookups_) {
      const std::string name = fmt::format("Ethernet{}", ports_.size());
      const Origin origin = at(row.profile["speed"]);
      PortConfig& port = ports_[name] = {.name = name, .origin = origin, .in_use = true};
      port.speed = (1_Mbps).scaled(number(row.profile["speed"], 1, 1e8));
      port.metres = row.metres;
      port.settings.set(Field::trust, every, Trust::dscp, origin);
      port.settings.set(Field::pfc, every, FlowControl::pfc, origin);
      port.settings.set(Field::lossless, 3, true, origin);
    }
    config_.remarks.push_back({Severity::note, "assumed",
                               "without a config_db.json, each row of the table is a port with priority 3 lossless"});
  }

  void read_ports() {
    for (const auto& [name, entry] : table("PORT").members()) {
      PortConfig& port = ports_[name] = {.name = clean_port_name(name), .origin = at(entry), .in_use = true};
      port.shut = entry["admin_status"].string() != "up";
      port.alias = entry["alias"].string();
      port.description = entry["description"].string();
      port.described_at = at(entry["description"]);
      if (!entry["speed"].is_null()) port.speed = (1_Mbps).scaled(number(entry["speed"], 1, 1e8));
      put(port.settings, Field::mtu, every, entry["mtu"]);
      lists_ports_ = true;
    }
    for (const auto& [group, lengths] : table("CABLE_LENGTH").members()) {
      for (const auto& [name, length] : lengths.members()) {
        const std::optional<Time> delay = parse_cable(length.text());
        if (!delay)
          throw InputError(length.place, in_quotes(length.text()) + " is not a length", "write it like \"5m\"");
        if (PortConfig* port = find_port(name, length); port != nullptr && delay->count > 0)
          port->metres = *delay / 5_ns;
      }
    }
  }

  void read_links() {
    for (const auto& [name, entry] : table("PORTCHANNEL").members()) {
      ports_[name] = {.name = clean_port_name(name), .origin = at(entry), .is_lag = true};
      for (const Value& member : entry["members"].items()) {
        if (PortConfig* port = find_port(member.text(), member)) port->lag = clean_port_name(name);
      }
    }
    for (const auto& [key, entry] : table("PORTCHANNEL_MEMBER").members()) {
      if (PortConfig* port = find_port(key.substr(key.find('|') + 1), entry))
        port->lag = clean_port_name(key.substr(0, key.find('|')));
    }
    for (const auto& [key, entry] : table("MCLAG_INTERFACE").members()) {
      if (PortConfig* lag = find_port(key.substr(key.find('|') + 1), entry)) lag->mlag = lag_number(lag->name);
    }
    for (const char* name : {"INTERFACE", "PORTCHANNEL_INTERFACE"}) {
      for (const auto& [key, entry] : table(name).members()) {
        PortConfig* port = find_port(key.substr(0, key.find('|')), entry);
        if (port == nullptr) continue;
        if (entry["vrf_name"].is_string()) port->vrf = entry["vrf_name"].string();
        if (const auto subnet = parse_subnet(key.substr(key.find('|') + 1)))
          port->subnets.push_back({subnet->address, subnet->length, at(entry)});
      }
    }
    for (const auto& [name, entry] : table("DEVICE_NEIGHBOR").members()) {
      PortConfig* port = find_port(name, entry);
      if (port == nullptr) continue;
      port->neighbour = entry["name"].string();
      port->neighbour_port = entry["port"].string();
      port->neighbour_at = at(entry);
    }
  }

  void read_map(const char* table_name, const Value& reference, Field field, int codes, Settings& settings) {
    used_.emplace_back(table_name);
    for (const auto& [from, to] : referred(table_name, reference).members()) {
      const int code = index(from, to.place, 64), target = index(to.text(), to.place, 64);
      if (code < codes) settings.set(field, code, target < priority_count ? target : 0, at(to));
    }
  }

  void read_port_maps(const Value& entry, Settings& settings) {
    for (const bool by_dscp : {false, true}) {
      const Value& map = entry[by_dscp ? "dscp_to_tc_map" : "dot1p_to_tc_map"];
      if (map.is_null()) continue;
      const Field field = by_dscp ? Field::dscp_class : Field::pcp_class;
      settings.set(Field::trust, every, by_dscp ? Trust::dscp : Trust::pcp, at(map));
      for (int code = 0; code < (by_dscp ? 64 : priority_count); ++code) settings.set(field, code, 0, at(map));
      read_map(by_dscp ? "DSCP_TO_TC_MAP" : "DOT1P_TO_TC_MAP", map, field, by_dscp ? 64 : priority_count, settings);
    }
    read_map("TC_TO_QUEUE_MAP", entry["tc_to_queue_map"], Field::class_queue, priority_count, settings);
    const Value& enabled = entry["pfc_enable"];
    const std::string priorities = enabled.is_null() ? "" : enabled.text();
    for (const std::string_view priority : split(priorities, ',')) {
      if (trim(priority).empty()) continue;
      settings.set(Field::pfc, every, FlowControl::pfc, at(enabled));
      settings.set(Field::lossless, index(priority, enabled.place, priority_count), true, at(enabled));
    }
    Settings groups;
    read_map("TC_TO_PRIORITY_GROUP_MAP", entry["tc_to_pg_map"], Field::class_priority, priority_count, groups);
    for (const Setting& s : groups.all()) {
      const bool has_own_class = s.index != s.whole() && groups.is(s.field, s.value, s.whole());
      if (settings.is(Field::lossless, true, s.whole()) && !has_own_class)
        settings.set(s.field, s.index, s.value, s.origin);
    }
  }

  void read_maps() {
    for (const auto& [key, entry] : table("PORT_QOS_MAP").members()) {
      if (key == "global") read_port_maps(entry, config_.settings);
      for (const std::string_view name : split(key, ',')) {
        if (PortConfig* port = find_port(name, entry)) read_port_maps(entry, port->settings);
      }
    }
  }

  void read_queues() {
    each_queue("QUEUE", [&](PortConfig& port, int queue, const Value& entry) {
      const Value& scheduler = referred("SCHEDULER", entry["scheduler"]);
      if (scheduler["type"].string() == "STRICT") port.settings.set(Field::strict, queue, true, at(scheduler["type"]));
      put(port.settings, Field::weight, queue, scheduler["weight"]);
      if (!scheduler["pir"].is_null()) not_modelled("a scheduler's rate limit", scheduler["pir"]);
      const Value& wred = referred("WRED_PROFILE", entry["wred_profile"]);
      if (wred.is_null()) return;
      if (wred["ecn"].string() != "ecn_all" && !contains(wred["ecn"].string(), "green"))
        return not_modelled("WRED that drops", wred);
      port.settings.set(Field::ecn, queue, EcnMode::fixed, at(wred["ecn"]));
      put(port.settings, Field::ecn_min, queue, wred["green_min_threshold"]);
      put(port.settings, Field::ecn_max, queue, wred["green_max_threshold"]);
      put(port.settings, Field::ecn_probability, queue, wred["green_drop_probability"], 0.01);
    });
  }

  void put_alpha(Settings& settings, Field field, int index, const Value& exponent) const {
    if (!exponent.is_null())
      settings.set(field, index, std::ldexp(1, static_cast<int>(number(exponent, -10, 10))), at(exponent));
  }

  // A profile's size includes its headroom, unless that comes from a shared pool.
  void read_ingress(const Value& profile, int group, Settings& settings) const {
    put(settings, Field::headroom, group, profile["xoff"]);
    put(settings, Field::resume_offset, group, profile["xon_offset"]);
    put_alpha(settings, Field::alpha, group, profile["dynamic_th"]);
    if (!profile["size"].is_null()) {
      const double size = number(profile["size"]), headroom = settings.number(Field::headroom, group);
      const bool pooled = config_.settings.find(Field::headroom_pool) != nullptr || size < headroom;
      settings.set(Field::reserve, group, pooled ? size : size - headroom, at(profile["size"]));
    }
    if (const Value& limit = profile["static_th"]; !limit.is_null()) {
      settings.set(Field::pause_at, group, std::max(number(limit) + settings.number(Field::reserve, group), 1.0),
                   at(limit));
    }
  }

  // As the switch does for a lossless group without a profile.
  void derive_ingress(PortConfig& port, int group) {
    const auto row = std::ranges::find_if(lookups_, [&](const Lookup& entry) {
      return port.speed && entry.speed == *port.speed / 1_Mbps && entry.metres == port.metres;
    });
    if (row != lookups_.end()) return read_ingress(row->profile, group, port.settings);
    for (const auto& [name, entry] : db_["DEFAULT_LOSSLESS_BUFFER_PARAMETER"].members()) {
      put_alpha(port.settings, Field::alpha, group, entry["default_dynamic_th"]);
    }
    if (!lookups_.empty()) {
      config_.remarks.push_back({Severity::warning, "undefined-profile",
                                 "pg_profile_lookup.ini has no row for the speed and cable length of this port",
                                 port.origin});
    }
  }

  void read_buffers() {
    Settings& whole = config_.settings;
    for (const auto& [name, pool] : table("BUFFER_POOL").members()) {
      if (!pool["size"].is_null() && number(pool["size"]) > whole.number(Field::buffer))
        put(whole, Field::buffer, every, pool["size"]);
      if (!pool["xoff"].is_null() && number(pool["xoff"]) > 0) put(whole, Field::headroom_pool, every, pool["xoff"]);
    }
    if (const Setting* buffer = whole.find(Field::buffer)) {
      config_.remarks.push_back({Severity::note, "assumed",
                                 "the largest buffer pool is the whole buffer, which all queues share",
                                 buffer->origin});
    }
    each_queue("BUFFER_PG", [&](PortConfig& port, int group, const Value& entry) {
      read_ingress(referred("BUFFER_PROFILE", entry["profile"]), group, port.settings);
    });
    each_queue("BUFFER_QUEUE", [&](PortConfig& port, int queue, const Value& entry) {
      const Value& profile = referred("BUFFER_PROFILE", entry["profile"]);
      if (!profile["size"].is_null() && number(profile["size"]) > 0)
        put(port.settings, Field::egress_reserve, queue, profile["size"]);
      put_alpha(port.settings, Field::egress_alpha, queue, profile["dynamic_th"]);
      const Value& limit = profile["static_th"];
      const Value& pool = db_["BUFFER_POOL"][referred_name(profile["pool"])]["size"];
      if (!limit.is_null() && number(limit) > 0 && (pool.is_null() || number(limit) < number(pool)))
        put(port.settings, Field::egress_limit, queue, limit);
    });
    for (auto& [name, port] : ports_) {
      for (int group = 0; group < priority_count; ++group) {
        if (port.settings.is(Field::lossless, true, group) && port.settings.find(Field::headroom, group) == nullptr)
          derive_ingress(port, group);
      }
    }
  }

  void read_watchdog() {
    for (const char* name : {"PFC_WD", "PFC_WD_TABLE"}) {
      for (const auto& [key, entry] : table(name).members()) {
        PortConfig* port = find_port(key, entry);
        if (port == nullptr) continue;
        port->settings.set(Field::watchdog, every, true, at(entry));
        put(port->settings, Field::detect, every, entry["detection_time"], 1e3);
        put(port->settings, Field::recover, every, entry["restoration_time"],
            entry["action"].string() == "alert" ? 0 : 1e3);
        if (entry["action"].string() == "forward")
          port->settings.set(Field::action, every, WatchdogAction::forward, at(entry["action"]));
      }
    }
  }

  void read_balancing() {
    Settings& whole = config_.settings;
    if (const Value& fields = table("SWITCH_HASH")["GLOBAL"]["ecmp_hash"]; !fields.is_null()) {
      const bool with_ports =
          contains(fields.text(), "L4_SRC_PORT") ||
          std::ranges::any_of(fields.items(), [](const Value& v) { return v.string() == "L4_SRC_PORT"; });
      whole.set(Field::hash_fields, every, with_ports ? HashFields::five_tuple : HashFields::addresses, at(fields));
    }
    for (const auto& [name, entry] : table("ARS_OBJECT").members()) {
      whole.set(Field::balance, every,
                contains(entry["assign_mode"].string(), "packet") ? BalanceMode::adaptive : BalanceMode::flowlet,
                at(entry));
      put(whole, Field::flowlet_gap, every, entry["flowlet_idle_time"]);
    }
  }

  void not_modelled(const std::string& what, const Value& where) {
    config_.remarks.push_back(
        {Severity::warning, "not-modelled", what + " is not understood or not modelled", at(where)});
  }

  void report_other_tables() {
    for (const auto& [name, entries] : db_.members()) {
      if (std::ranges::find(used_, name) != used_.end() ||
          is_one_of(name, {"SCHEDULER", "WRED_PROFILE", "BUFFER_PROFILE", "DEFAULT_LOSSLESS_BUFFER_PARAMETER",
                           "DSCP_TO_TC_MAP"})) {
        continue;
      }
      const auto is_identity = [](const Value::Member& map) {
        return std::ranges::all_of(map.value.members(), [](const Value::Member& m) { return m.key == m.value.text(); });
      };
      if (name == "MAP_PFC_PRIORITY_TO_QUEUE" && std::ranges::all_of(entries.members(), is_identity)) continue;
      const auto concerns = [&table_name = name](const char* part) { return contains(table_name, part); };
      if (std::ranges::any_of(std::array{"BUFFER", "PFC", "QOS", "TC_", "LOSSLESS", "HASH", "ARS_", "SYSTEM_PORT"},
                              concerns)) {
        not_modelled("the table " + in_quotes(name), entries);
      } else {
        config_.unrelated_lines += std::ssize(entries.members());
      }
    }
  }

  Value db_;
  SwitchConfig config_;
  std::map<std::string, PortConfig> ports_;
  std::vector<Lookup> lookups_;
  std::vector<std::string> used_;
  bool lists_ports_ = false;
};

}  // namespace

SwitchConfig read_sonic(const std::vector<const Capture*>& parts) { return SonicReader(parts).read(); }

}  // namespace nodrop::configs
