#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scenario/parameters.hpp"

namespace nodrop {

// A table of the scenario, as the schema and the reference page describe it.
struct Section {
  std::string path;  // "" for the top level, "switch", "nic.dcqcn"; "traffic[]" for the items of a list
  std::string kind;  // for keys that exist only with this `kind`
  std::string about;
  std::function<void(const std::function<void(const Parameters&)>&)> with_defaults;
};

template <class Settings>
Section section_of(std::string path, std::string kind, std::string about, const Settings& defaults = {}) {
  return {std::move(path), std::move(kind), std::move(about), [defaults](const auto& use) {
            Settings settings = defaults;
            Parameters parameters;
            settings.declare(parameters);
            use(parameters);
          }};
}

}  // namespace nodrop
