// SONiC. The limits are those of the YANG models in sonic-net/sonic-buildimage. A command is a table, a key, and a
// field with its value.

#include <fmt/core.h>

#include <algorithm>

#include "core/json.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/sonic/sonic.hpp"

namespace nodrop {
namespace configs {
namespace {

int enterprise_likeness(const Capture& capture) {
  const bool is_its_cli = capture.has_line("qos wred-policy ") || capture.has_line("qos scheduler-policy ") ||
                          capture.has_line("qos map dscp-tc ");
  return is_its_cli ? 1'000'000 : 0;
}

SwitchConfig read_one_sonic_file(const Capture& capture) {
  if (capture.is_json()) return read_sonic({&capture});
  throw InputError({capture.file}, "this is the command line of Enterprise SONiC, which nodrop does not read",
                   "give it the switch's config_db.json");
}

// `show pfc priority` and `show interfaces status`.
std::vector<PortState> sonic_states(const Capture& capture) {
  enum { none, priorities, status } table = none;
  std::vector<PortState> states;
  for (const CapturedLine& line : capture.lines) {
    if (line.text.starts_with("Interface ")) {
      table = contains(line.text, "Lossless priorities")                   ? priorities
              : contains(line.text, "Lanes") && contains(line.text, "MTU") ? status
                                                                           : none;
    }
    if (table == none || !line.text.starts_with("Ethernet")) continue;
    const std::vector<std::string_view> words = split_words(line.text);
    PortState& state = states.emplace_back(PortState{std::string(words[0]), {capture.file, line.number}});
    if (table == status && words.size() > 3) state.mtu = parse_integer(words[3]);
    if (table == status && words.size() > 3) state.speed = parse_port_speed(words[2]);
    if (table == status) continue;
    state.paused.emplace();
    for (const char c : words.size() > 1 ? words[1] : "") {
      if (c >= '0' && c < '8') state.paused->add(c - '0');
    }
  }
  return states;
}

// `config load` merges JSON, which cannot take a field away.
std::string sonic_edit(const Edit& edit) {
  std::string out;
  Value added;
  for (const std::vector<std::string>* commands : {&edit.removed, &edit.added}) {
    for (const std::string& command : *commands) {
      const std::vector<std::string_view> parts = split(command, '\n');
      if (parts.size() != 3) continue;
      const std::string_view field = parts[2].substr(0, parts[2].find(' '));
      if (commands == &edit.removed) {
        std::string key = fmt::format("{}|{}", parts[0], parts[1]);
        std::erase(key, '\'');
        out += fmt::format("sonic-db-cli CONFIG_DB HDEL '{}' {}\n", key, clean_name(field));
        continue;
      }
      const Value entry = Value::table({{std::string(field), trim(parts[2].substr(field.size()))}});
      added.merge(Value::table({{std::string(parts[0]), Value::table({{std::string(parts[1]), entry}})}}));
    }
  }
  return added.is_null() ? out : out + compact_json_text(added) + '\n';
}

}  // namespace
}  // namespace configs

configs::Dialect sonic_dialect() {
  using namespace configs;
  return {.name = "sonic",
          .title = "SONiC",
          .extension = ".json",
          .likeness = enterprise_likeness,
          .read = read_one_sonic_file,
          .read_states = sonic_states,
          .write = write_sonic,
          .limits = {{Field::mtu, 68, 9216},
                     {Field::detect, 1e5, 5e6},
                     {Field::recover, 0, 6e7},
                     {Field::alpha, 1.0 / 256, 128},
                     {Field::egress_alpha, 1.0 / 256, 128}},
          .unconfirmed = {Field::balance, Field::flowlet_gap},  // the tables of adaptive routing are only a proposal
          .write_edit = sonic_edit,
          .speed_command =
              [](Rate speed) { return fmt::format("PORT\n{}\nspeed {:.0f}", Command::port_mark, speed / 1_Mbps); },
          .port_name = [](int index, Rate) { return fmt::format("Ethernet{}", 4 * index); },
          .is_port_name = [](std::string_view name) { return is_numbered(name, "Ethernet") && !contains(name, "/"); },
          .lag_prefix = "PortChannel",
          .fastest = 1600_Gbps,
          // 63 bytes, less room for a number that tells two such names apart.
          .host_name =
              [](std::string name) {
                if (name.size() > 63) name = first_bytes(name, 56);
                return name;
              }};
}

}  // namespace nodrop
