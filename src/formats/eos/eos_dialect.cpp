// Arista EOS. The limits are those of the eos_cli_config_gen schema in aristanetworks/avd.

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/eos/eos.hpp"

namespace nodrop {
namespace configs {
namespace {

int eos_likeness(const Capture& capture) {
  return std::ranges::any_of(capture.lines,
                             [](const CapturedLine& line) {
                               return starts_with_any(line.text, {"interface Et", "interface et", "int Et", "int et"});
                             })
             ? 1
             : 0;
}

// `show priority-flow-control`, whose rows are "Et1 Yes 3 Yes" or, with flags for enabled and active, "Et1 E A W 34".
// No source of Arista's shows the table, so other headings are left unread, and a row can only add a finding.
std::vector<PortState> eos_states(const Capture& capture) {
  std::vector<PortState> states = read_shown_interfaces(capture);
  bool in_table = false;
  for (const CapturedLine& line : capture.lines) {
    if (line.text.starts_with("Port ")) {
      const std::vector<std::string_view> columns = split_words(line.text);
      in_table = columns.size() > 3 && columns[2] == "Priorities" &&
                 (columns[1] == "Status" || (columns[1] == "Enabled" && columns[3] == "Active"));
    }
    if (line.text.starts_with("Global PFC") && line.text.ends_with("Disabled"))
      states.push_back({"", {capture.file, line.number}, PrioritySet{}});
    if (!in_table || !line.text.starts_with("Et")) continue;
    const std::vector<std::string_view> words = split_words(line.text);
    const auto says = [&](std::string_view word) { return std::ranges::find(words, word) != words.end(); };
    const auto list =
        std::ranges::find_if(words, [](std::string_view word) { return is_digit(word[0]) && !contains(word, "."); });
    PrioritySet paused;
    for (const char c : list == words.end() || says("No") || !(says("Yes") || says("A")) ? "" : *list) {
      if (c >= '0' && c < '8') paused.add(c - '0');
    }
    states.push_back({std::string(words[0]), {capture.file, line.number}, paused});
  }
  return states;
}

// For some commands "no" is a value of its own.
std::string eos_undone(std::string_view line) {
  if (line.starts_with("no ")) return fmt::format("default {}", line.substr(3));
  const bool has_own_no = starts_with_any(line, {"qos trust", "priority"});
  return fmt::format("{} {}", has_own_no ? "default" : "no", line);
}

}  // namespace
}  // namespace configs

configs::Dialect eos_dialect() {
  using namespace configs;
  return {.name = "eos",
          .title = "Arista EOS",
          .extension = ".cfg",
          .comment = "!",
          .signs = {"qos profile ", "qos trust", "qos map ", "priority-flow-control on", "tx-queue ",
                    "priority-flow-control priority", "priority-flow-control pause", "uc-tx-queue ", "service-profile ",
                    "platform trident", "platform sand", "load-balance policies", "load-balance cluster",
                    "! device:", "interface Management", "service routing prot"},
          .naming = {"hostname "},
          .likeness = eos_likeness,
          .read = read_eos,
          .read_states = eos_states,
          .write = write_eos,
          .limits = {{Field::mtu, 68, 9214},
                     {Field::detect, 1e4, 6e7},
                     {Field::recover, 0, 6e7},
                     {Field::ecn_min, 1, 256e6},
                     {Field::ecn_max, 1, 256e6},
                     {Field::alpha, 1.0 / 128, 8},
                     {Field::egress_alpha, 1.0 / 128, 8},
                     {Field::ageing, 30e6, 2e12}},
          .speeds = {10_Mbps, 100_Mbps, 1_Gbps, 2500_Mbps, 5_Gbps, 10_Gbps, 25_Gbps, 40_Gbps, 50_Gbps, 100_Gbps,
                     200_Gbps, 400_Gbps, 800_Gbps, 1600_Gbps},
          .unconfirmed = {Field::hash_seed, Field::hash_fields, Field::flowlet_gap, Field::forwarding},
          .write_edit = [](const Edit& edit) { return edit_in_blocks(edit, "   ", eos_undone); },
          .speed_command =
              [](Rate speed) { return fmt::format("interface {}\nspeed {}", Command::port_mark, eos_speed(speed)); },
          .port_name = [](int index, Rate) { return fmt::format("Ethernet{}", index + 1); },
          .is_port_name = [](std::string_view name) { return is_numbered(name, "Ethernet"); },
          .lag_prefix = "Port-Channel"};
}

}  // namespace nodrop
