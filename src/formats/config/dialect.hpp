#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/config/capture.hpp"
#include "formats/config/model.hpp"
#include "formats/format.hpp"

namespace nodrop::configs {

// The values that a platform takes for a field, in the field's plain unit.
struct Limit {
  Field field;
  double least, most;
  bool by_examples = false;  // no source gives the range, and published configurations span this one
};

// A vendor. A file NAME_dialect.cpp defines `Dialect NAME_dialect()`.
struct Dialect {
  std::string name;       // as `nodrop export` knows it
  std::string title;      // as people do
  std::string extension;  // of its files
  std::string comment;    // what starts one; JSON has none

  std::vector<std::string_view> signs;   // the starts of lines that no other dialect has
  std::vector<std::string_view> naming;  // and of those that give a switch its name
  int (*likeness)(const Capture&);       // further evidence, where a line of `signs` counts 4; may be null

  SwitchConfig (*read)(const Capture&);                   // throws InputError
  std::vector<PortState> (*read_states)(const Capture&);  // from the output of `show` commands

  // Writes the fields that the settings state, and so serves for a whole switch and for a correction alike. Indexes
  // are priorities, and `class_queue` says where a switch keeps one in a queue of another number.
  std::string (*write)(const SwitchConfig& config);
  std::vector<Limit> limits;
  std::vector<Rate> speeds;        // all that a port can have; empty if no source lists them
  std::vector<Field> unconfirmed;  // not written, since no source gives the command, its range or its scale
  std::string (*write_edit)(const Edit& edit);
  std::string (*speed_command)(Rate speed);

  std::string (*port_name)(int index, Rate speed);
  bool (*is_port_name)(std::string_view name);
  std::string lag_prefix;
  bool prompt_has_view = false;  // as in [leaf1-100GE1/0/1]
  int most_lossless = priority_count;
  std::optional<Rate> fastest;                           // where a source gives a range of speeds
  std::optional<double> longest_cable;                   // that a lossless port can be told of, in metres
  std::string (*host_name)(std::string name) = nullptr;  // the nearest that a switch can have, if it cannot have all
};

const std::vector<Dialect>& all_dialects();

// Null for a name that is none.
const Dialect* find_dialect(std::string_view name);

// The dialect that a capture's lines are most like, or null.
const Dialect* recognise_dialect(const Capture& capture);

Exporter make_exporter(const Dialect& dialect);

// For dialects with blocks. `undone` gives the line that takes one back.
std::string edit_in_blocks(const Edit& edit, std::string_view indent, std::string (*undone)(std::string_view line));

// For dialects whose commands are paths.
std::string edit_in_paths(const Edit& edit, std::string_view set, std::string_view unset,
                          bool (*ends_in_value)(const std::vector<std::string_view>& words));

// `show interfaces` of EOS and NX-OS: the MTU, speed and PAUSE of the long form, and the speed of `status`.
std::vector<PortState> read_shown_interfaces(const Capture& capture);

// What the percentages and indexes of some dialects are taken to mean, unless the user says otherwise.
constexpr int queues_sharing_buffer = 8;
constexpr int index_of_alpha_one = 7;

}  // namespace nodrop::configs

namespace nodrop {
std::vector<configs::Dialect> dialects();
}
