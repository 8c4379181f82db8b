// Cisco NX-OS, on the Nexus 9000 with Cloud Scale chips. The limits are those of Cisco's models for automation.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/nxos/nxos.hpp"

namespace nodrop {
namespace configs {
namespace {

// Ports alone could be EOS's, but for speeds in Mb/s.
int nxos_likeness(const Capture& capture) {
  const bool has_mbps = std::ranges::any_of(capture.lines, [](const CapturedLine& line) {
    return line.text.starts_with("speed ") && line.text.ends_with("000");
  });
  return has_mbps && (capture.has_line("interface Et") || capture.has_line("interface et")) ? 2 : 0;
}

// `show interface priority-flow-control`: "Ethernet1/2  Auto On  (8)  0  0", with the priorities as a hexadecimal map.
std::vector<PortState> nxos_states(const Capture& capture) {
  std::vector<PortState> states;
  bool in_table = false;
  for (const CapturedLine& line : capture.lines) {
    if (line.text.starts_with("Port ")) in_table = contains(line.text, "VL bmap");
    if (!in_table || !line.text.starts_with("Eth")) continue;
    const std::string text = lower(line.text);
    const std::vector<std::string_view> words = split_words(text);
    if (words.size() < 3 || !starts_with_any(words[2], {"on", "off"})) continue;
    unsigned bits = words[2].starts_with("on") ? 0xff : 0;
    if (const std::size_t open = text.find('('); open != std::string::npos && bits != 0)
      std::from_chars(text.data() + open + 1, text.data() + text.size(), bits, 16);
    states.push_back(
        {std::string(words[0]), {capture.file, line.number}, PrioritySet{static_cast<std::uint8_t>(bits)}});
  }
  return states;
}

std::string nxos_undone(std::string_view line) {
  return line.starts_with("no ") ? std::string(line.substr(3)) : fmt::format("no {}", line);
}

}  // namespace
}  // namespace configs

configs::Dialect nxos_dialect() {
  using namespace configs;
  return {.name = "nxos",
          .title = "Cisco NX-OS",
          .extension = ".cfg",
          .comment = "!",
          .signs = {"feature ", "system qos", "policy-map type network-qos", "policy-map type queuing",
                    "policy-map type qos", "priority-flow-control mode", "interface mgmt0", "switchname ", "vpc ",
                    "hardware profile dlb", "!Command: show", "interface breakout", "vdc ",
                    "priority-flow-control watch-dog", "service-policy type queuing", "boot nxos"},
          .naming = {"hostname ", "switchname "},
          .likeness = nxos_likeness,
          .read = read_nxos,
          .read_states = nxos_states,
          .write = write_nxos,
          .limits = {{Field::mtu, 1500, 9216},
                     {Field::detect, 1e5, 1e6},
                     {Field::pause_at, 5000, 134'217'728},  // with the headroom, a buffer of 5000 bytes to 256 MiB
                     {Field::headroom, 0, 134'217'728},
                     {Field::hash_seed, 1, 4'294'967'295},
                     {Field::flowlet_gap, 1, 2e6}},
          .speeds = {10_Mbps, 100_Mbps, 1_Gbps, 2500_Mbps, 5_Gbps, 10_Gbps, 25_Gbps, 40_Gbps, 50_Gbps, 100_Gbps,
                     200_Gbps, 400_Gbps, 800_Gbps},
          .unconfirmed = {Field::recover, Field::egress_limit, Field::egress_alpha},
          .write_edit = [](const Edit& edit) { return edit_in_blocks(edit, "  ", nxos_undone); },
          .speed_command =
              [](Rate speed) { return fmt::format("interface {}\nspeed {:.0f}", Command::port_mark, speed / 1_Mbps); },
          .port_name = [](int index, Rate) { return fmt::format("Ethernet1/{}", index + 1); },
          .is_port_name = [](std::string_view name) { return is_numbered(name, "Ethernet") && contains(name, "/"); },
          .lag_prefix = "port-channel"};
}

}  // namespace nodrop
