// Junos, on the QFX5000. The watchdog's limits are those of the YANG models of release 23.4R1, in Juniper/yang.

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/junos/junos.hpp"

namespace nodrop {
namespace configs {
namespace {

int junos_likeness(const Capture& capture) {
  return 4 * static_cast<int>(std::ranges::count_if(capture.lines, [](const CapturedLine& line) {
           const bool is_command = line.text.starts_with("set ");
           return (is_command || (line.indent <= 0 && line.text.ends_with(" {"))) &&
                  starts_with_any(std::string_view(line.text).substr(is_command ? 4 : 0),
                                  {"system ", "interfaces ", "class-of-service ", "protocols ", "routing-options ",
                                   "forwarding-options ", "groups ", "chassis "});
         }));
}

// `show class-of-service interface` and `show interfaces`.
std::vector<PortState> junos_states(const Capture& capture) {
  std::vector<PortState> states;
  std::string port;
  for (const CapturedLine& line : capture.lines) {
    const auto value = [&](std::string_view key) {
      const std::string_view rest = std::string_view(line.text).substr(line.text.find(key) + key.size());
      return trim(rest.substr(0, rest.find(',')));
    };
    if (line.text.starts_with("Physical interface:")) port = value("Physical interface:");
    if (port.empty()) continue;
    const Place place{capture.file, line.number};
    if (line.text.starts_with("Congestion-notification:"))
      states.push_back({port, place, value(":") == "Enabled" ? PrioritySet::all() : PrioritySet{}});
    if (!line.text.starts_with("Link-level type:") || !contains(line.text, "MTU:")) continue;
    if (contains(line.text, "Speed:"))
      states.push_back({.port = port, .place = place, .speed = parse_port_speed(value("Speed:"))});
    if (const auto frame = parse_integer(value("MTU:"))) states.push_back({port, place, {}, *frame - 14});
  }
  return states;
}

bool junos_ends_in_value(const std::vector<std::string_view>& words) {
  return !is_one_of(words[words.size() - 2], {"code-points", "code-point"}) &&
         !is_one_of(words.back(), {"no-loss", "explicit-congestion-notification", "pfc", "pfc-watchdog", "exact",
                                   "flow-control", "on", "disable"});
}

}  // namespace
}  // namespace configs

configs::Dialect junos_dialect() {
  using namespace configs;
  const std::vector<Rate> speeds = {1_Gbps,  2500_Mbps, 5_Gbps,   10_Gbps,  25_Gbps, 40_Gbps,
                                    50_Gbps, 100_Gbps,  200_Gbps, 400_Gbps, 800_Gbps};
  return {.name = "junos",
          .title = "Junos",
          .extension = ".conf",
          .comment = "#",
          .naming = {"set system host-name ", "host-name "},
          .likeness = junos_likeness,
          .read = read_junos,
          .read_states = junos_states,
          .write = write_junos,
          .limits = {{Field::mtu, 256, 9202},
                     {Field::detect, 2e5, 1e7},
                     {Field::recover, 2e5, 1e6},
                     {Field::flow_table, 256, 32'768},
                     {Field::alpha, 1.0 / 128, 8},
                     {Field::egress_alpha, 1.0 / 128, 8},
                     {.field = Field::flowlet_gap, .least = 16, .most = 256, .by_examples = true}},
          .speeds = speeds,
          .write_edit = [](const Edit& edit) { return edit_in_paths(edit, "set", "delete", junos_ends_in_value); },
          .speed_command =
              [](Rate speed) { return fmt::format("interfaces {} speed {:g}g", Command::port_mark, gbps(speed)); },
          .port_name = [](int index, Rate) { return fmt::format("et-0/0/{}", index); },
          .is_port_name =
              [](std::string_view name) {
                return is_numbered(name, "et-") || is_numbered(name, "xe-") || is_numbered(name, "ge-");
              },
          .lag_prefix = "ae",
          .most_lossless = 6};
}

}  // namespace nodrop
