// NVIDIA Cumulus Linux 5, with NVUE.

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/nvue/nvue.hpp"

namespace nodrop {
namespace configs {
namespace {

// `nv show qos roce` and `nv show interface PORT qos roce status` or `link`. The first column is the operational one.
std::vector<PortState> nvue_states(const Capture& capture) {
  const std::vector<std::string_view> command = split_words(capture.command.text);
  if (command.size() < 4 || command[0] != "nv" || command[1] != "show") return {};
  const std::string port(command[2] == "interface" ? command[3] : "");
  const bool of_pfc = contains(capture.command.text, "qos roce") || command.back() == "pfc";
  std::vector<PortState> states;
  for (const CapturedLine& line : capture.lines) {
    const std::vector<std::string_view> words = split_words(line.text);
    if (words.size() < 2) continue;
    const Place place{capture.file, line.number};
    if (words[0] == "mtu" && !port.empty()) states.push_back({port, place, {}, parse_integer(words[1])});
    if (words[0] == "speed" && !port.empty())
      states.push_back({.port = port, .place = place, .speed = parse_port_speed(words[1])});
    if (!of_pfc) continue;
    if (words[0] == "trust-mode" && is_one_of(words[1], {"pcp", "port"}))
      states.push_back({.port = port, .place = place, .ignores_dscp = true});
    PrioritySet paused;
    for (const char c : words[1]) {
      if (c >= '0' && c < '8') paused.add(c - '0');
    }
    const bool is_off = is_one_of(words[0], {"rx-enabled", "tx-enabled", "rx", "tx", "mode"}) &&
                        is_one_of(words[1], {"no", "off", "disable", "disabled", "lossy"});
    if (is_off || is_one_of(words[0], {"pfc-priority", "[switch-priority]"})) states.push_back({port, place, paused});
  }
  return states;
}

bool nvue_ends_in_value(const std::vector<std::string_view>& words) {
  const bool is_collection = words[words.size() - 2] == "switch-priority" && words[1] != "mapping";
  return !is_collection && !is_one_of(words.back(), {"roce", "pfc-watchdog"});
}

// Cumulus Linux allows no underscore.
std::string nvue_host_name(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name.starts_with('-') ? "switch" + name : name;
}

}  // namespace
}  // namespace configs

configs::Dialect nvue_dialect() {
  using namespace configs;
  return {
      .name = "nvue",
      .title = "NVIDIA NVUE",
      .extension = ".nvue",
      .comment = "#",
      .signs = {"nv set ", "nv unset ", "sudo nv set ", "- set:", "- header:"},
      .naming = {"nv set system hostname ", "- set:"},
      .read = read_nvue,
      .read_states = nvue_states,
      .write = write_nvue,
      .limits = {{Field::mtu, 552, 9216}, {Field::detect, 1e5, 5e6}},
      .speeds = {10_Mbps, 100_Mbps, 1_Gbps, 10_Gbps, 25_Gbps, 40_Gbps, 50_Gbps, 100_Gbps, 200_Gbps, 400_Gbps, 800_Gbps},
      .write_edit = [](const Edit& edit) { return edit_in_paths(edit, "nv set", "nv unset", nvue_ends_in_value); },
      .speed_command =
          [](Rate speed) { return fmt::format("interface {} link speed {}", Command::port_mark, nvue_speed(speed)); },
      .port_name = [](int index, Rate) { return fmt::format("swp{}", index + 1); },
      .is_port_name = [](std::string_view name) { return is_numbered(name, "swp"); },
      .lag_prefix = "bond",
      .longest_cable = 100'000,
      .host_name = nvue_host_name};
}

}  // namespace nodrop
