#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostic.hpp"
#include "core/ids.hpp"
#include "core/units.hpp"

// A switch's configuration in no vendor's words. Readers fill it in the device's own terms and units; resolve.hpp
// turns those into the scenario's; writers start from it.
namespace nodrop::configs {

// A frame is sorted into a class, which waits in a queue and is paused under a priority. Sizes are in bytes unless a
// setting names another unit, times are in microseconds, and choices are the scenario's enumerations.
// clang-format off
enum class Field : std::uint8_t {
  mtu, lag, trust, dscp_class, pcp_class, class_queue, class_priority, pfc,
  // For each priority. Some dialects give resume_at and group_size in place of resume_offset and headroom.
  lossless, pause_at, alpha, resume_offset, reserve, headroom, resume_at, group_size,
  // For each queue.
  egress_limit, egress_alpha, egress_reserve, ecn, ecn_min, ecn_max, ecn_probability, ecn_average, strict, weight,
  watchdog, detect, recover, action, trip_limit,
  // For the whole switch.
  buffer, headroom_pool, forwarding, low_latency, target_delay, iqcn, fast_cnp, prevention, rewrite,
  balance, hash_fields, hash_seed, flowlet_gap, flow_table, ageing,
  // A second limit on the size of packets, of which the lower holds.
  frame_mtu,
  // The scenario has no keys for the rest, which hazards.cpp judges. For a port:
  link_pause, negotiated, pauses_by_pcp, marking_off, sized_metres, sized_frame, usual_headroom, no_headroom_pool,
  // For each queue; `every` is the port.
  wred_drop, shaper, lossy_queue, no_egress_pool,
  // For each class, and the last two for each DSCP.
  policer, egress_dscp, lossy_class, wrong_queue, unpaused_code, dropped_code,
  // For each priority.
  lossy_group, no_pool, vendor_headroom,
};
// clang-format on

constexpr Field first_switch_field = Field::buffer;

// The fields from one to another, both included.
std::vector<Field> fields_between(Field first, Field last);

// Fields that dialects set together.
enum class Topic { link, classes, pfc, ingress, queues, watchdog, buffer, features, prevention, balance };

const char* scenario_key(Field field);  // under [switch]; empty if the scenario has none
Topic topic_of(Field field);

enum class Unit : std::uint8_t {
  plain,
  kbytes,
  mbytes,
  cells,
  microseconds,
  queue_percent,
  buffer_percent,
  alpha_index
};

struct Origin {
  static constexpr int vendor_default = -1;
  static constexpr int assumed = 0;  // given with --assume

  int line = vendor_default;
  int file = 0;      // into SwitchConfig::files
  int command = -1;  // into SwitchConfig::commands

  bool is_stated() const { return line > 0; }
  int rank() const { return is_stated() ? 1 : line; }
};

constexpr int every = -1;  // the index of a field that has none, or of a value for all indexes

// Converts from the numbers, flags and enumerations that fields hold.
struct Amount {
  template <class T>
  Amount(T number, Unit in = Unit::plain) : value(static_cast<double>(number)), unit(in) {}
  double value;
  Unit unit;
};

struct Setting {
  Field field;
  Unit unit;
  std::int16_t index;
  Origin origin;
  double value;

  std::int64_t whole() const;
};

class Settings {
 public:
  void set(Field field, int index, Amount amount, Origin origin = {});
  void erase(Field field, int index);

  // The setting at `index` or else at `every`, but a stated one before a default.
  const Setting* find(Field field, int index = every) const;
  const Setting* stated(Field field, int index = every) const;
  double number(Field field, int index = every, double otherwise = 0) const;
  std::int64_t whole(Field field, int index = every, std::int64_t otherwise = 0) const;
  bool is(Field field, Amount choice, int index = every) const;

  // Those of `other` win, except that a default never replaces what was stated.
  void overlay(const Settings& other);

  const std::vector<Setting>& all() const { return settings_; }

  // Equal for settings that differ only in their lines.
  std::string signature() const;

 private:
  std::size_t position(Field field, int index) const;

  std::vector<Setting> settings_;  // sorted
  std::bitset<128> fields_;        // those that were ever set, since most searches are for others
};

// A line that bears on losslessness, kept so that a fix can take it back, or copy it to a port that lacks it.
struct Command {
  static constexpr std::string_view port_mark = "{port}", lag_mark = "{lag}", value_mark = "{value}";

  std::string text;   // the headings of its blocks, and then itself, a line each
  std::string key;    // what it sets: it replaces an earlier command with this key in the same block
  std::string owner;  // the profile, map or policy that it is a part of
  enum Kind : std::uint8_t { of_switch, of_ports, cure } kind = of_switch;  // a cure is one that the file lacks
  bool withdraws = false;                                                   // it only takes an earlier one back

  std::string_view block() const { return std::string_view(text).substr(0, text.rfind('\n') + 1); }
  std::string_view line() const { return std::string_view(text).substr(text.rfind('\n') + 1); }
};

// Commands to take back, and commands to give.
struct Edit {
  std::vector<std::string> removed, added;

  bool empty() const { return removed.empty() && added.empty(); }
  void add(const Edit& other);  // those that are new
  Edit with(std::string_view mark, const std::string& value) const;
  bool operator==(const Edit&) const = default;
};

// The routed interface of a VLAN, or a subinterface.
struct VlanInterface {
  std::string name;
  Origin origin;  // of its MTU, or else of itself; the command is a cure
  std::optional<double> mtu;
  bool has_address = false;
};

// What a `show` command says of a port, or of all if it names none.
struct PortState {
  std::string port;
  Place place;
  std::optional<PrioritySet> paused;  // the priorities for which PFC is at work
  std::optional<std::int64_t> mtu;
  bool ignores_dscp = false;
  std::optional<Rate> speed;
  bool link_pause = false;
};

struct Subnet {
  std::uint32_t address = 0;
  int length = 0;
  Origin origin;
};

struct StaticRoute {
  Origin origin;
  std::optional<Subnet> prefix, next_hop;  // where they are IPv4 addresses
  bool is_floating = false;                // it is set to lose to BGP
};

constexpr int most_lanes = 16;

struct PortConfig {
  static constexpr int unknown_lanes = -1;

  std::string name;
  Origin origin;
  bool is_lag = false;
  bool in_use = false;  // something in the configuration suggests a cable
  bool is_uplink = false;
  bool may_be_down = false;  // no table of ports says
  std::optional<bool> shut;
  std::optional<Rate> speed;
  int lanes = 0;                 // of each breakout port; 0 without breakout
  std::optional<double> metres;  // what the switch is told of the cable
  std::string alias;
  std::string description;
  Origin described_at;
  std::string lag;      // that it is a member of
  std::string mlag;     // of a LAG: its id within an M-LAG pair
  std::string segment;  // of a LAG: its EVPN Ethernet segment
  std::string vrf;
  std::vector<Subnet> subnets;
  std::string neighbour, neighbour_port;
  Origin neighbour_at;
  Settings settings;
  Origin speed_at;
  bool routed = false;
  bool tagged = false;  // it is a trunk, or has subinterfaces
  int access_vlan = 0;
  std::vector<std::pair<int, int>> trunk_vlans;  // ranges; none for all
  std::map<int, VlanInterface> subinterfaces;
  std::vector<int> commands;  // into SwitchConfig::commands
};

// Something about a file that the user should know. Equal ones from many switches become one finding.
struct Remark {
  Severity severity;
  std::string rule;
  std::string message;
  Origin origin;
};

struct SwitchConfig {
  std::string name;
  std::string dialect;
  std::vector<std::string> files;
  std::string hardware;  // whatever the file says of the model
  Settings settings;     // of the switch, and of each port that does not say otherwise
  std::vector<PortConfig> ports;
  std::map<int, std::string> queue_names;

  std::string as_number;
  bool accepts_own_as = false;
  std::optional<int> maximum_paths;
  std::vector<StaticRoute> static_routes;

  Origin overlay;  // the line that makes it the end of VXLAN tunnels
  std::map<int, VlanInterface> vlan_interfaces;
  std::vector<Command> commands;
  std::vector<PortState> states;
  std::vector<Remark> remarks;
  std::int64_t unrelated_lines = 0;

  Place place(Origin origin) const;

  // `origin`, for a fault that this command would cure.
  Origin cured_by(Origin origin, std::string command);
  // The cure, or else the removal of the command at `origin`.
  Edit remedy(Origin origin) const;

  // The port's own settings, over its LAG's, over the switch's. Of the two MTUs the lower holds.
  Settings settings_of(const PortConfig& port) const;
  const PortConfig* lag_of(const PortConfig& port) const;
};

}  // namespace nodrop::configs
