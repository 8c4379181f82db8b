#pragma once

#include <string>
#include <vector>

#include "formats/config/assumptions.hpp"
#include "formats/config/cabling.hpp"
#include "formats/config/model.hpp"

namespace nodrop::configs {

struct NicFile {
  std::string file;
  std::string device;  // as its prompt names it
  Value keys;
};

struct Inputs {
  std::vector<SwitchConfig> switches;  // with names that are clean and distinct, in their natural order
  Cabling cabling;
  std::vector<NicFile> nics;
};

// Reads files and folders, telling each file's kind by its content. Throws InputError with every broken file.
Inputs read_inputs(const std::vector<std::string>& paths, Assumptions& assumptions, FindingList& findings);

}  // namespace nodrop::configs
