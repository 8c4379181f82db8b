#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "formats/config/capture.hpp"
#include "formats/config/model.hpp"
#include "formats/format.hpp"

namespace nodrop::configs {

struct Dialect {
  std::string name;       // as `nodrop export` knows it
  std::string title;      // as people do
  std::string extension;  // of its files
  std::string comment;    // what starts one; JSON has none

  // Writes the fields that the settings state, and so serves for a whole switch and for a correction alike. Indexes
  // are priorities, and `class_queue` says where a switch keeps one in a queue of another number.
  std::string (*write)(const SwitchConfig& config);

  std::string (*port_name)(int index, Rate speed);
  bool (*is_port_name)(std::string_view name);
  std::string lag_prefix;
};

Dialect eos_dialect();
Dialect junos_dialect();
Dialect nvue_dialect();
Dialect nxos_dialect();
Dialect sonic_dialect();
Dialect vrp_dialect();

// Null for a name that is none.
const Dialect* find_dialect(std::string_view name);

// The readers throw InputError.
SwitchConfig read_eos(const Capture& capture);
SwitchConfig read_junos(const Capture& capture);
SwitchConfig read_nvue(const Capture& capture);
SwitchConfig read_nxos(const Capture& capture);
SwitchConfig read_vrp(const Capture& capture);

// A SONiC switch may be spread over JSON files, of which the last wins, and a pg_profile_lookup.ini.
SwitchConfig read_sonic(const std::vector<const Capture*>& parts);

// The dialect that a capture's lines are most like; empty if none. "enterprise-sonic" is known, but not read.
std::string recognise_dialect(const Capture& capture);
SwitchConfig read_config(const Capture& capture, std::string_view dialect);

Exporter make_exporter(const Dialect& dialect);

// Ports whose settings are equal share a profile.
struct Profile {
  std::string name;
  Settings settings;
  std::vector<const PortConfig*> ports;

  bool has(Topic topic) const;
  std::vector<int> lossless() const;  // under PFC
  int queue(int priority) const { return settings.whole(Field::class_queue, priority, priority); }
  int class_of_dscp(int dscp) const { return settings.whole(Field::dscp_class, dscp, dscp / 8); }
  int class_of_pcp(int pcp) const { return settings.whole(Field::pcp_class, pcp, pcp); }
  bool marks(int priority) const;   // by fixed thresholds
  int percent(int priority) const;  // ECN's probability

  // Whole percentages for the queues that are not strict; all 0 where they share alike.
  std::array<int, priority_count> shares() const;
};

// The most used comes first: it gives what a dialect can only set for the whole switch.
std::vector<Profile> profiles_of(const SwitchConfig& config);
const Profile& profile_of(const std::vector<Profile>& profiles, const PortConfig& port);

std::string number_list(const std::vector<int>& numbers, std::string_view separator);
std::string lag_number(const std::string& name);  // "7" for Port-Channel7

// The n of alpha = 2^n, rounded down.
int alpha_exponent(double alpha);

// What the percentages and indexes of some dialects are taken to mean, unless the user says otherwise.
constexpr int queues_sharing_buffer = 8;
constexpr int index_of_alpha_one = 7;
int alpha_index(double alpha);

}  // namespace nodrop::configs
