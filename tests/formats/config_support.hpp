#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/toml.hpp"
#include "fabric/fabric.hpp"
#include "fabric/profile.hpp"
#include "formats/format.hpp"
#include "scenario/nic_settings.hpp"
#include "scenario/scenario.hpp"
#include "support/files.hpp"

namespace nodrop::testing {

inline std::string eos_switch(const std::string& name, const std::string& first_port = "",
                              const std::string& rest = "") {
  return "hostname " + name + "\ninterface Ethernet1\n   mtu 9000\n" + first_port +
         "interface Ethernet2\n   mtu 9000\n" + rest;
}

// Files, saved in a folder, imported and resolved.
struct ImportedFolder {
  ImportedFolder(std::initializer_list<NamedText> files, const std::vector<std::string>& assumptions = {})
      : ImportedFolder(std::vector<NamedText>(files), assumptions) {}
  explicit ImportedFolder(const std::vector<NamedText>& files, const std::vector<std::string>& assumptions = {}) {
    for (const NamedText& file : files) folder.write(file.name, file.text);
    imported = find_importer("config").read({{folder.path()}, "fabric.toml", assumptions});
    for (const NamedText& file : imported.beside) folder.write(file.name, file.text);
    scenario = make_scenario(parse_toml(imported.scenario, "fabric.toml"), folder.path("fabric.toml"));
    fabric = build_fabric(scenario);
  }

  PortId id(const std::string& label) const {
    for (PortId port = 0; port < fabric.ports.size(); ++port) {
      if (fabric.port_label(port) == label) return port;
    }
    throw std::runtime_error("no port " + label + " in\n" + imported.scenario);
  }
  const PortProfile& port(const std::string& label) const { return fabric.profile(id(label)); }
  Rate speed(const std::string& label) const { return fabric.ports[id(label)].speed; }
  std::string peer(const std::string& label) const {
    const PortId far = fabric.ports[id(label)].peer;
    if (far == no_id) return "";
    return fabric.is_host(fabric.ports[far].node) ? fabric.nodes[fabric.ports[far].node].name : fabric.port_label(far);
  }

  // Each finding of a rule, with all its places.
  std::string said(const std::string& rule) const {
    std::string text;
    for (const Finding& finding : imported.findings) {
      if (finding.rule != rule) continue;
      text += finding.message;
      for (const std::string& where : finding.where) text += ' ' + where + ';';
    }
    return text;
  }

  ScratchFolder folder;
  Imported imported;
  Scenario scenario;
  Fabric fabric;
};

}  // namespace nodrop::testing
