#pragma once

#include <string>
#include <vector>

#include "model/model.hpp"
#include "run/study.hpp"
#include "run/summary.hpp"
#include "support/fabrics.hpp"
#include "support/leaf_spine.hpp"
#include "support/scenarios.hpp"

namespace nodrop::testing {

using Keys = std::vector<std::string>;

inline Value summary_with(const std::string& toml, const Keys& keys, const RunOptions& options) {
  const Model model(scenario_of(toml, keys));
  Value summary = summary_value(model, study(model, options));
  summary.erase("run");
  return summary;
}

inline Value by_flows(const std::string& toml, const Keys& keys = {}) {
  return summary_with(toml, keys, {.threads = 1, .engine = EngineChoice::flow});
}

inline Value by_packets(const std::string& toml, const Keys& keys = {}) {
  return summary_with(toml, keys, {.threads = 1, .engine = EngineChoice::packet});
}

inline std::string collective(std::string_view op, std::string_view size, std::string_view more = "") {
  return fmt::format("[[traffic]]\nname = 'job'\nkind = 'collective'\nop = '{}'\nsize = '{}'\n{}\n", op, size, more);
}

}  // namespace nodrop::testing
