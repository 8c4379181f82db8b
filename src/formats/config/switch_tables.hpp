#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/value.hpp"
#include "formats/config/model.hpp"

namespace nodrop::configs {

// Turns resolved settings into a short [switch] table, with what most ports have, and overrides for the exceptions.
class SwitchTables {
 public:
  // A switch, and then its ports. Both throw InputError, at the configuration's line, for a value out of range.
  void add_switch(const SwitchConfig& config, const Settings& resolved, const Value& other_keys);
  void add_port(const SwitchConfig& config, const std::string& name, Rate speed, bool is_attached,
                const Settings& resolved);

  // Sets "switch", and adds to "override".
  void write(Value& document) const;

 private:
  // A dotted key with the priorities that it is for, where 0 stands for the whole port.
  using Keys = std::map<std::pair<int, std::string>, Value>;

  struct Kind {
    Keys keys;
    bool is_attached = true;
    std::int64_t weight = 0;
  };
  struct PortEntry {
    std::string name;
    Rate speed;
    std::size_t kind;
  };
  struct SwitchEntry {
    std::string name;
    Keys keys;
    std::vector<PortEntry> ports;
  };

  static Value selection_of(const std::vector<const PortEntry*>& chosen, const std::vector<PortEntry>& all);
  Keys common_port_keys() const;
  void write_port_overrides(const Keys& common, Value& overrides) const;

  std::vector<SwitchEntry> switches_;
  std::vector<Kind> kinds_;
  std::map<std::string, std::size_t> known_;  // by signature
};

}  // namespace nodrop::configs
