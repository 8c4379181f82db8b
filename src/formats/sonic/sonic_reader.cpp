// SONiC's config_db.json. Left out: access lists.

#include <algorithm>
#include <array>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "formats/sonic/sonic.hpp"
#include "formats/sonic/sonic_tables.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

void read_system(SonicTables& db) {
  const Value& metadata = db.table("DEVICE_METADATA")["localhost"];
  db.config.name = metadata["hostname"].string();
  db.config.hardware = metadata["hwsku"].string() + ' ' + metadata["platform"].string();
  if (!metadata["bgp_asn"].is_null()) db.config.as_number = metadata["bgp_asn"].text();
  for (const auto& [key, route] : db.table("STATIC_ROUTE").members()) {
    if (contains(key, "|") && !key.starts_with("default|")) continue;  // of another VRF
    for (const std::string_view hop : split(route["nexthop"].string(), ',')) {
      db.config.static_routes.push_back(parse_static_route({split(key, '|').back(), hop}, db.at(route)));
    }
  }
  db.config.settings.set(Field::mtu, every, 9100);
  db.config.settings.set(Field::ecn_probability, every, 1);
  db.config.settings.set(Field::trust, every, Trust::none);
}

void keep_entry(SonicTables& db, const std::string& table_name, const std::string& key, const Value& entry,
                PortConfig* port) {
  std::string text;
  for (const auto& [field, value] : entry.members()) {
    if (table_name == "PORT" && field != "mtu") continue;
    text.assign(table_name)
        .append("\n")
        .append(key)
        .append("\n")
        .append(field)
        .append(" ")
        .append(referred_name(value));
    if (port != nullptr) {
      const auto [found, is_new] = db.port_commands.try_emplace(text, static_cast<int>(db.config.commands.size()));
      port->commands.push_back(found->second);
      if (!is_new) continue;
    }
    // A derived profile draws on the lossless pool without a line that names it.
    const bool is_named = port == nullptr && !is_one_of(key, {"GLOBAL", "global", "ingress_lossless_pool"});
    db.config.commands.push_back(
        {text, field, is_named ? key : "", port != nullptr ? Command::of_ports : Command::of_switch});
  }
}

void keep_commands(SonicTables& db) {
  for (const std::string name : {"DSCP_TO_TC_MAP", "DOT1P_TO_TC_MAP", "TC_TO_QUEUE_MAP", "TC_TO_PRIORITY_GROUP_MAP",
                                 "TC_TO_DSCP_MAP", "MAP_PFC_PRIORITY_TO_QUEUE", "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP",
                                 "WRED_PROFILE", "SCHEDULER", "BUFFER_POOL", "BUFFER_PROFILE"}) {
    for (const auto& [key, entry] : db[name].members()) keep_entry(db, name, key, entry, nullptr);
  }
  for (const std::string name : {"PORT", "PORT_QOS_MAP", "QUEUE", "BUFFER_PG", "BUFFER_QUEUE", "PFC_WD"}) {
    for (const auto& [key, entry] : db[name].members()) {
      if (key == "global") keep_entry(db, name, key, entry, nullptr);
      const std::size_t bar = std::min(key.find('|'), key.size());
      for (const std::string_view port : split(std::string_view(key).substr(0, bar), ',')) {
        const auto found = db.ports.find(std::string(port));
        if (found != db.ports.end())
          keep_entry(db, name, std::string(Command::port_mark).append(key, bar), entry, &found->second);
      }
    }
  }
}

void read_lookup(SonicTables& db, const Capture& capture) {
  for (const CapturedLine& line : capture.lines) {
    if (line.text.starts_with('#')) continue;
    const std::vector<std::string_view> words = split_words(line.text);
    const Place place{capture.file, line.number};
    const auto cable = words.size() >= 6 ? parse_cable(words[1]) : std::nullopt;
    if (!cable || words.size() > 7) throw InputError(place, "expected speed, cable, size, xon, xoff and threshold");
    Value profile;
    const char* columns[] = {"speed", "cable", "size", "xon", "xoff", "dynamic_th", "xon_offset"};
    for (std::size_t i = 0; i < words.size(); ++i) profile.append(columns[i], words[i]).place = place;
    db.lookups.push_back({number_in(profile["speed"]), *cable / 5_ns, profile});
  }
}

void read_balancing(SonicTables& db) {
  Settings& whole = db.config.settings;
  if (const Value& fields = db.table("SWITCH_HASH")["GLOBAL"]["ecmp_hash"]; !fields.is_null()) {
    const bool with_ports =
        contains(fields.text(), "L4_SRC_PORT") ||
        std::ranges::any_of(fields.items(), [](const Value& v) { return v.string() == "L4_SRC_PORT"; });
    whole.set(Field::hash_fields, every, with_ports ? HashFields::five_tuple : HashFields::addresses, db.at(fields));
  }
  db.used.insert({"ARS_PROFILE", "ARS_INTERFACE"});
  for (const auto& [name, entry] : db.table("ARS_OBJECT").members()) {
    whole.set(Field::balance, every,
              contains(entry["assign_mode"].string(), "packet") ? BalanceMode::adaptive : BalanceMode::flowlet,
              db.at(entry));
    db.put(whole, Field::flowlet_gap, every, entry["flowlet_idle_time"]);
  }
}

void not_modelled(SonicTables& db, const std::string& what, const Value& where) {
  db.config.remarks.push_back(
      {Severity::warning, "not-modelled", what + " is not understood or not modelled", db.at(where)});
}

// In the tables that are read.
void report_other_fields(SonicTables& db) {
  const auto report = [&](const std::string& name, std::initializer_list<std::string_view> known) {
    for (const auto& [key, entry] : db[name].members()) {
      for (const auto& [field, value] : entry.members()) {
        if (!is_one_of(field, known) && !(field == "packet_discard_action" && value.string() == "drop"))
          not_modelled(db, in_quotes(field) + " in " + name, value);
      }
    }
  };
  report("PORT_QOS_MAP", {"dscp_to_tc_map", "dot1p_to_tc_map", "tc_to_queue_map", "tc_to_pg_map", "tc_to_dscp_map",
                          "pfc_to_queue_map", "pfc_to_pg_map", "pfc_enable", "pfcwd_sw_enable", "scheduler"});
  report("QUEUE", {"scheduler", "wred_profile"});
  report("BUFFER_POOL", {"type", "mode", "size", "xoff"});
  report("BUFFER_PROFILE",
         {"pool", "mode", "size", "xon", "xoff", "xon_offset", "dynamic_th", "static_th", "headroom_type"});
  for (const auto& [name, entry] : db["PORT"].members()) {
    if (entry["pfc_asym"].string() == "on") not_modelled(db, "asymmetric PFC", entry["pfc_asym"]);
  }
  for (const auto& [key, rule] : db["ACL_RULE"].members()) {
    const std::string type = lower(db["ACL_TABLE"][key.substr(0, key.find('|'))]["type"].string());
    if (!starts_with_any(type, {"ctrlplane", "mirror"})) not_modelled(db, "an access list", rule);
  }
}

void report_other_tables(SonicTables& db) {
  for (const auto& [name, entries] : db.all.members()) {
    if (db.used.contains(name) ||
        is_one_of(name, {"SCHEDULER", "WRED_PROFILE", "BUFFER_PROFILE", "DEFAULT_LOSSLESS_BUFFER_PARAMETER",
                         "DSCP_TO_TC_MAP", "MAP_PFC_PRIORITY_TO_QUEUE"})) {
      continue;
    }
    const auto concerns = [&table_name = name](const char* part) { return contains(table_name, part); };
    if (std::ranges::any_of(
            std::array{"BUFFER", "PFC", "QOS", "TC_", "LOSSLESS", "HASH", "ARS_", "SYSTEM_PORT", "POLICER"},
            concerns)) {
      not_modelled(db, "the table " + in_quotes(name), entries);
    } else {
      db.config.unrelated_lines += std::ssize(entries.members());
    }
  }
}

}  // namespace

SwitchConfig read_sonic(const std::vector<const Capture*>& parts) {
  SonicTables db;
  db.config.dialect = "sonic";
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) db.config.files.push_back((*part)->file);
  for (const Capture* part : parts) {
    if (!part->is_json()) {
      read_lookup(db, *part);
    } else if (db.all.is_null()) {
      db.all = part->json();
    } else {
      db.all.merge(part->json());
    }
  }
  read_system(db);
  read_sonic_ports(db);
  read_sonic_classes(db);
  read_sonic_buffers(db);
  read_balancing(db);
  keep_commands(db);
  report_other_fields(db);
  report_other_tables(db);
  const auto has_pfc = [](const auto& entry) { return entry.second.settings.find(Field::pfc) != nullptr; };
  const bool is_partial = !db.lists_ports && std::ranges::any_of(db.ports, has_pfc);
  for (auto& entry : db.ports) {
    entry.second.may_be_down = is_partial && !has_pfc(entry);
    db.config.ports.push_back(std::move(entry.second));
  }
  std::ranges::sort(db.config.ports, naturally_before, &PortConfig::name);
  return std::move(db.config);
}

}  // namespace nodrop::configs
