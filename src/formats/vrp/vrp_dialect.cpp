// Huawei VRP. The limits are those of the CloudEngine 6800's command reference, V300R023C00, for the CE8855 and its
// kin.

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/vrp/vrp.hpp"

namespace nodrop {
namespace configs {
namespace {

int vrp_likeness(const Capture& capture) {
  return 4 * static_cast<int>(std::ranges::count_if(capture.lines, [](const CapturedLine& line) {
           return line.text.starts_with("interface ") && line.text.size() > 10 && is_digit(line.text[10]);
         }));
}

// `display dcb`: "100GE1/0/1  default  ENABLE(A) ...", and `display interface`.
std::vector<PortState> vrp_states(const Capture& capture) {
  std::vector<PortState> states;
  bool in_table = false;
  std::string port;
  for (const CapturedLine& line : capture.lines) {
    if (is_digit(line.text[0]) && contains(line.text, " current state"))
      port = line.text.substr(0, line.text.find(' '));
    constexpr std::string_view longest = "Maximum Frame Length is ";
    if (const std::size_t at = port.empty() ? std::string::npos : line.text.find(longest); at != std::string::npos) {
      const std::string_view rest = std::string_view(line.text).substr(at + longest.size());
      if (const auto frame = parse_integer(rest.substr(0, rest.find(','))))
        states.push_back({port, {capture.file, line.number}, {}, *frame - 22});
    }
    if (!port.empty() && starts_with_any(line.text, {"Speed:", "Speed :"})) {
      const std::string_view rest = std::string_view(line.text).substr(line.text.find(':') + 1);
      if (const auto speed = parse_port_speed(trim(rest.substr(0, rest.find(',')))))
        states.push_back({.port = port, .place = {capture.file, line.number}, .speed = speed});
    }
    if (line.text.starts_with("Interface ")) in_table = contains(line.text, "PFC Status");
    if (!in_table || !is_digit(line.text[0]) || contains(line.text, " current state")) continue;
    const std::vector<std::string_view> words = split_words(line.text);
    if (words.size() < 3) continue;
    const PrioritySet paused = words[2].starts_with("ENABLE") ? PrioritySet::all() : PrioritySet{};
    states.push_back({std::string(words[0]), {capture.file, line.number}, paused});
  }
  return states;
}

std::string vrp_undone(std::string_view line) {
  if (line.starts_with("undo ")) return std::string(line.substr(5));
  if (line.starts_with("color ")) line = line.substr(0, line.find(' ', 6));
  for (const std::string_view last : {" shaping", " lr", " wred", " enable"}) {
    if (line.starts_with("qos ") && contains(line, last)) line = line.substr(0, line.find(last) + last.size());
  }
  return fmt::format("undo {}", line);
}

}  // namespace
}  // namespace configs

configs::Dialect vrp_dialect() {
  using namespace configs;
  return {.name = "vrp",
          .title = "Huawei VRP",
          .extension = ".cfg",
          .comment = "#",
          .signs = {"sysname ", "dcb pfc", "dcb ets", "undo ", "diffserv domain ", "low-latency fabric",
                    "drop-profile ", "trust dscp", "trust upstream", "qos pq ", "qos drr ", "qos queue ",
                    "load-balance ecmp", "qos fast-cnp", "!Software Version V"},
          .naming = {"sysname "},
          .likeness = vrp_likeness,
          .read = read_vrp,
          .read_states = vrp_states,
          .write = write_vrp,
          .limits = {{Field::mtu, 1496, 9478},
                     {Field::detect, 1e4, 1.5e6},
                     {Field::recover, 1e4, 1.5e6},
                     {Field::trip_limit, 1, 300},
                     {Field::pause_at, 1024, 31'457'280},
                     {Field::resume_offset, 1024, 31'457'280},
                     {Field::headroom, 16'384, 31'457'280},
                     {Field::headroom_pool, 16'384, 31'457'280},
                     {Field::reserve, 640, 25'600},
                     {Field::egress_limit, 0, 31'457'280},
                     {Field::ecn_min, 320, 34'078'720},
                     {Field::ecn_max, 320, 34'078'720},
                     {Field::hash_seed, 0, 255},
                     {Field::flowlet_gap, 16, 32'768}},
          .unconfirmed = {Field::alpha, Field::egress_alpha},
          .write_edit = [](const Edit& edit) { return edit_in_blocks(edit, " ", vrp_undone); },
          .speed_command =
              [](Rate speed) { return fmt::format("interface {}\nspeed {:.0f}", Command::port_mark, speed / 1_Mbps); },
          .port_name = [](int index,
                          Rate speed) { return fmt::format("{:.0f}GE1/0/{}", std::max(gbps(speed), 10.0), index + 1); },
          .is_port_name =
              [](std::string_view name) {
                return is_numbered(name.substr(std::min(name.find_first_not_of("0123456789"), name.size())), "GE");
              },
          .lag_prefix = "Eth-Trunk",
          .prompt_has_view = true,
          .most_lossless = 4};
}

}  // namespace nodrop
