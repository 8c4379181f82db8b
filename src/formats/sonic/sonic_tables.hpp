#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/text.hpp"
#include "core/value.hpp"
#include "formats/config/names.hpp"

// What the readers of config_db.json's tables share.
namespace nodrop::configs {

// "[BUFFER_PROFILE|name]" in older files is "name".
std::string referred_name(const Value& reference);

// These throw InputError.
double number_in(const Value& value, double least = 0, double most = 1e13);
int index_in(std::string_view text, const Place& place, int count);

// One switch's tables, and what has been read from them so far.
struct SonicTables {
  struct Lookup {  // a row of pg_profile_lookup.ini
    double speed, metres;
    Value profile;
  };

  const Value& operator[](const std::string& name) const { return all[name]; }
  const Value& table(const std::string& name);  // which then counts as understood
  const Value& referred(const std::string& table_name, const Value& reference);

  Origin at(const Value& value) const;
  Origin cured(const Value& where, const std::string& table_name, const std::string& key, const std::string& field);
  // For a field that is best taken away.
  Origin removable(const Value& where, const std::string& table_name, const std::string& key, const std::string& field);

  void put(Settings& settings, Field field, int index, const Value& value, double scale = 1) const;

  // Without a PORT table, as in a file of QoS tables alone, the keys name the ports.
  PortConfig* find_port(std::string_view name, const Value& where);

  // For keys such as "Ethernet0,Ethernet4|3-4", before which a chassis puts its card and chip.
  template <class Action>
  void each_queue(const std::string& table_name, const Action& action) {
    for (const auto& [key, entry] : table(table_name).members()) {
      const std::vector<std::string_view> parts = split(key, '|');
      if (parts.size() < 2) continue;
      const std::string_view range = parts.back();
      const int first = index_in(range.substr(0, range.find('-')), entry.place, 64);
      const int last = index_in(range.substr(range.find('-') + 1), entry.place, 64);
      for (const std::string_view name : split(parts[parts.size() - 2], ',')) {
        PortConfig* port = find_port(name, entry);
        for (int i = first; port != nullptr && i <= std::min(last, priority_count - 1); ++i)
          action(*port, i, entry, std::string(Command::port_mark).append("|").append(range));
      }
    }
  }

  Value all;
  std::vector<Lookup> lookups;
  SwitchConfig config;
  std::map<std::string, PortConfig> ports;
  std::set<std::string> used;
  std::map<const Value*, Settings> maps;               // by entry, since many ports refer to each
  std::unordered_map<std::string, int> port_commands;  // which the ports share, by their text
  bool lists_ports = false;
};

// In this order.
void read_sonic_ports(SonicTables& db);
void read_sonic_classes(SonicTables& db);
void read_sonic_buffers(SonicTables& db);

}  // namespace nodrop::configs
