// SONiC's ports, with their cables, LAGs, addresses and VLANs.

#include <fmt/core.h>

#include <algorithm>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "formats/sonic/sonic_tables.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

// So that a table of profiles can be checked by itself.
void add_port_for_each_lookup(SonicTables& db) {
  for (const SonicTables::Lookup& row : db.lookups) {
    const std::string name = fmt::format("Ethernet{}", db.ports.size());
    const Origin origin = db.at(row.profile["speed"]);
    PortConfig& port = db.ports[name] = {.name = name, .origin = origin, .in_use = true};
    port.speed = (1_Mbps).scaled(number_in(row.profile["speed"], 1, 1e8));
    port.metres = row.metres;
    port.settings.set(Field::trust, every, Trust::dscp, origin);
    port.settings.set(Field::pfc, every, FlowControl::pfc, origin);
    port.settings.set(Field::lossless, 3, true, origin);
  }
  db.config.remarks.push_back({Severity::note, "assumed",
                               "without a config_db.json, each row of the table is a port with priority 3 lossless"});
}

void read_ports(SonicTables& db) {
  for (const auto& [name, entry] : db.table("PORT").members()) {
    PortConfig& port = db.ports[name] = {.name = clean_port_name(name), .origin = db.at(entry), .in_use = true};
    port.shut = entry["admin_status"].string() != "up";
    port.alias = entry["alias"].string();
    port.description = entry["description"].string();
    port.described_at = db.at(entry["description"]);
    if (!entry["speed"].is_null()) port.speed = (1_Mbps).scaled(number_in(entry["speed"], 1, 1e8));
    if (port.speed) port.speed_at = db.at(entry["speed"]);
    db.put(port.settings, Field::mtu, every, entry["mtu"]);
    db.lists_ports = true;
  }
  for (const auto& [group, lengths] : db.table("CABLE_LENGTH").members()) {
    for (const auto& [name, length] : lengths.members()) {
      const std::optional<Time> delay = parse_cable(length.text());
      if (!delay) throw InputError(length.place, in_quotes(length.text()) + " is not a length", "write it like \"5m\"");
      PortConfig* port = db.find_port(name, length);
      if (port == nullptr) continue;
      if (delay->count > 0) port->metres = *delay / 5_ns;
      port->settings.set(
          Field::sized_metres, every, *delay / 5_ns,
          db.cured(length, "CABLE_LENGTH", group, fmt::format("{} {}m", Command::port_mark, Command::value_mark)));
    }
  }
}

void read_links(SonicTables& db) {
  for (const auto& [name, entry] : db.table("PORTCHANNEL").members()) {
    db.ports[name] = {.name = clean_port_name(name), .origin = db.at(entry), .is_lag = true};
    db.put(db.ports[name].settings, Field::frame_mtu, every, entry["mtu"]);
    for (const Value& member : entry["members"].items()) {
      if (PortConfig* port = db.find_port(member.text(), member)) port->lag = clean_port_name(name);
    }
  }
  for (const auto& [key, entry] : db.table("PORTCHANNEL_MEMBER").members()) {
    if (PortConfig* port = db.find_port(key.substr(key.find('|') + 1), entry))
      port->lag = clean_port_name(key.substr(0, key.find('|')));
  }
  for (const auto& [key, entry] : db.table("MCLAG_INTERFACE").members()) {
    if (PortConfig* lag = db.find_port(key.substr(key.find('|') + 1), entry)) lag->mlag = lag_number(lag->name);
  }
  for (const char* name : {"INTERFACE", "PORTCHANNEL_INTERFACE"}) {
    for (const auto& [key, entry] : db.table(name).members()) {
      PortConfig* port = db.find_port(key.substr(0, key.find('|')), entry);
      if (port == nullptr) continue;
      port->routed = true;
      if (entry["vrf_name"].is_string()) port->vrf = entry["vrf_name"].string();
      if (const auto subnet = parse_subnet(key.substr(key.find('|') + 1)))
        port->subnets.push_back({subnet->address, subnet->length, db.at(entry)});
    }
  }
  for (const auto& [name, entry] : db.table("DEVICE_NEIGHBOR").members()) {
    PortConfig* port = db.find_port(name, entry);
    if (port == nullptr) continue;
    port->neighbour = entry["name"].string();
    port->neighbour_port = entry["port"].string();
    port->neighbour_at = db.at(entry);
  }
}

// The keys are "Ethernet0.10" or "Eth0.10", and again with each address.
void read_subinterfaces(SonicTables& db) {
  for (const auto& [key, entry] : db.table("VLAN_SUB_INTERFACE").members()) {
    const std::size_t dot = key.find('.');
    const auto parent = std::ranges::find_if(
        db.ports, [wanted = port_key(key.substr(0, dot))](const auto& each) { return port_key(each.first) == wanted; });
    const auto number = parse_integer(key.substr(dot + 1));
    if (!number || parent == db.ports.end()) continue;
    parent->second.tagged = true;
    VlanInterface& unit = parent->second.subinterfaces[static_cast<int>(*number & 0xffffff)];
    unit = {.name = clean_port_name(key), .has_address = true};
    if (entry["mtu"].is_null()) continue;
    unit.mtu = number_in(entry["mtu"]);
    unit.origin = db.cured(entry["mtu"], "VLAN_SUB_INTERFACE", key, fmt::format("mtu {}", Command::value_mark));
  }
}

void read_vlans(SonicTables& db) {
  for (const auto& [name, entry] : db.table("VXLAN_TUNNEL").members()) db.config.overlay = db.at(entry);
  for (const auto& [key, entry] : db.table("VLAN_INTERFACE").members()) {
    const std::string name = key.substr(0, key.find('|'));
    const auto vlan = parse_integer(lag_number(name));
    const Value& mtu = db["VLAN"][name]["mtu"];
    if (!vlan || mtu.is_null()) continue;
    const Origin origin = db.cured(mtu, "VLAN", name, fmt::format("mtu {}", Command::value_mark));
    db.config.vlan_interfaces[static_cast<int>(*vlan & 4095)] = {clean_name(name), origin, number_in(mtu), true};
  }
  for (const auto& [key, entry] : db.table("VLAN_MEMBER").members()) {
    PortConfig* port = db.find_port(key.substr(key.find('|') + 1), entry);
    const int vlan = static_cast<int>(parse_integer(lag_number(key.substr(0, key.find('|')))).value_or(0) & 4095);
    if (port == nullptr) continue;
    port->trunk_vlans.emplace_back(vlan, vlan);
    port->tagged |= entry["tagging_mode"].string() == "tagged";
    port->access_vlan = vlan;
  }
}

}  // namespace

void read_sonic_ports(SonicTables& db) {
  if (db.all.is_null()) add_port_for_each_lookup(db);
  read_ports(db);
  read_links(db);
  read_vlans(db);
  read_subinterfaces(db);
}

}  // namespace nodrop::configs
