#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/value.hpp"
#include "formats/config/observations.hpp"

// The JSON file beside an imported scenario that remembers where each value was written. Each of its "switches" holds
// "dialect", "files", "lines" and "ports"; "lines" and each port map a scenario key, with its priority where it has
// one, to a line of the first file or to [file, line]. A value is left out if the one for the priority before it shares
// its line. Their "commands" are indexes into the list of that name. The file also keeps what the scenario cannot:
// the "unmodelled" settings of each switch and port, "roce", "observations", "waivers" and "inputs".
namespace nodrop::configs {

struct Site;

class OriginWriter {
 public:
  // A switch, and then its ports, with their resolved settings.
  void add_switch(const SwitchConfig& config, const Settings& resolved);
  void add_port(const SwitchConfig& config, const PortConfig& port, const Settings& resolved);
  std::string text(const Site& site, const std::vector<Observation>& observations, const Value& inputs) const;

 private:
  std::size_t list_of(const std::vector<Command>& commands);
  std::size_t list_of(const SwitchConfig& config, const PortConfig& port);

  std::string text_, lists_;
  std::map<std::string, std::size_t> known_lists_;
  std::map<std::pair<std::string, std::vector<int>>, std::size_t> port_lists_;  // of this switch, by LAG and commands
  bool has_ports_ = false;
};

Observation observation_of(const Value& stored);
std::vector<Command> commands_of(const Value& list);

// From a switch's entry. `port` may be empty. The place of the port or file stands in for a value that has none.
Place origin_of(const Value& entry, const std::string& port, const Setting* setting);

// Adds the switch's names of queues, and to each port the queues whose number is not their priority.
void restore_queues(const Value& entry, SwitchConfig& config);

}  // namespace nodrop::configs
