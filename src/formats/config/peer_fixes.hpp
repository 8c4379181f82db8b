#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "formats/config/import_record.hpp"

namespace nodrop::configs {

// Mends a port with the commands of one that is sound, so that the fix is in the operator's own words and names.
class PeerFixes {
 public:
  PeerFixes(const ImportRecord& record, const Fabric& fabric);

  // Those that the import saw are known already.
  void note_flaw(const std::string& rule, const std::string& port_label) { flaws_[port_label].insert(rule); }

  // From a lossless port that keeps `rule` and `suits`: by preference on a switch with the same definitions, with the
  // fewest other flaws, in the same role, of the commonest kind. Nothing if it takes more than a few commands.
  std::optional<Edit> edit_for(PortId port, const std::string& rule, const std::function<bool(PortId)>& suits);

  // Replaces the edits that a peer's commands would do better.
  void improve(std::vector<Observation>& observations);

 private:
  // Ports with the same commands, settings and role.
  struct Kind {
    std::vector<PortId> ports;
    std::int64_t of_switch, of_port;
  };

  void group_ports();
  std::vector<Command> commands_reaching(std::int64_t of_switch, std::int64_t of_port) const;
  bool shortens_headroom(const Edit& edit, PortId port, PortId peer) const;
  const Edit& difference(const Kind& own, const Kind& peer);

  const ImportRecord& record_;
  const Fabric& fabric_;
  std::map<std::string, std::set<std::string>> flaws_;  // the rules that each port breaks
  std::vector<Kind> kinds_;
  std::vector<std::uint32_t> kind_of_;  // by port
  std::map<std::array<std::int64_t, 4>, Edit> differences_;
};

}  // namespace nodrop::configs
