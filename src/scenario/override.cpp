#include "scenario/override.hpp"

#include <fmt/core.h>

#include "scenario/nic_settings.hpp"
#include "scenario/parameters.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop {

void Override::declare(Parameters& p) {
  p.add("nodes", nodes, "Names, patterns such as `\"spine*\"`, or host numbers and ranges.").by_default("all");
  p.add("ports", ports, "Only switch ports with these names, patterns or numbers.");
  p.add("peers", peers, "Only switch ports that are linked to these nodes.");
  p.add("speed", speed, "Only switch ports of this speed.");
  p.add("priority", priority, "Only this priority, or these.");
  p.add("switch", switch_settings, "Any keys of `[switch]`.");
  p.add("nic", nic_settings, "Any keys of `[nic]`.");
}

Override read_override(const Value& table) {
  auto result = read_settings<Override>(table, "override");
  result.place = table.place;
  if (result.switch_settings.is_null() && result.nic_settings.is_null()) {
    throw InputError(table.place, "this override sets nothing", "add a key such as switch.buffer or nic.cc");
  }
  const Scope selected = result.priority ? Scope::priority : result.selects_ports() ? Scope::port : Scope::node;
  if (selected != Scope::node && !result.nic_settings.is_null()) {
    throw InputError(result.nic_settings.place, "nic settings apply to whole hosts",
                     "move them to an override that has only `nodes`");
  }
  read_nic_settings(result.nic_settings);
  SwitchSettings settings = read_switch_settings(result.switch_settings);
  Parameters parameters;
  settings.declare(parameters);
  for (const Parameter& parameter : parameters.all()) {
    const Value& value = result.switch_settings.at_path(parameter.key);
    if (value.is_null() || parameter.scope >= selected) continue;
    const bool whole_port = parameter.scope == Scope::port;
    throw InputError(
        value.place, fmt::format("switch.{} applies to a whole {}", parameter.key, whole_port ? "port" : "switch"),
        whole_port ? "move it to an override without `priority`" : "move it to an override that has only `nodes`");
  }
  return result;
}

}  // namespace nodrop
