#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/config/assumptions.hpp"
#include "formats/config/cabling.hpp"
#include "formats/config/model.hpp"

// Joins what every source says of the cables into one network.
namespace nodrop::configs {

struct PortAt {
  int node = -1;
  int port = -1;

  bool exists() const { return node >= 0; }
  bool operator==(const PortAt&) const = default;
};

struct Wire {
  PortAt peer;       // on another switch
  std::string host;  // or a host
  Rate speed;        // 0 if nothing is attached and no file gives it
  double metres = 0;
  bool down = false;

  bool is_attached() const { return peer.exists() || !host.empty(); }
};

struct Wiring {
  std::vector<std::vector<Wire>> wires;  // by switch and port
  std::vector<std::string> hosts;
};

// For cabling that comes without configurations: the nodes that seem to be switches, with no settings.
std::vector<SwitchConfig> switches_of_cabling(Cabling& cabling);

// Adds the ports that only the cabling names.
Wiring join_cabling(std::vector<SwitchConfig>& switches, std::vector<Hardware>& hardware, Cabling cabling,
                    FindingList& findings);

// The words of a name or description, and each run of them with what lies between: the names that it may hold.
std::vector<std::string_view> names_within(std::string_view text);

}  // namespace nodrop::configs
