#pragma once

#include <gtest/gtest.h>

#include "simulation/model.hpp"
#include "simulation/simulate.hpp"
#include "support/fabrics.hpp"
#include "support/scenarios.hpp"
#include "support/simulate.hpp"

namespace nodrop::testing {

inline Value summary_with(const std::string& toml, const std::vector<std::string>& assignments,
                          const RunOptions& options) {
  const Model model(scenario_of(toml, assignments));
  Value summary = summary_value(model, simulate(model, options));
  summary.erase("run");
  return summary;
}

inline Value approximately(const std::string& toml, const std::vector<std::string>& assignments = {}) {
  return summary_with(toml, assignments, {.threads = 1, .approximate = true});
}

// The share of the packet-hops.
inline double skipped_share(const Value& summary) {
  return figure(summary, "approximate.skipped_data_hops") / figure(summary, "packets.data_hops");
}

// One scenario, run exactly and approximately. What is counted and not extrapolated must be equal.
struct BothWays {
  explicit BothWays(const std::string& toml, const std::vector<std::string>& assignments = {})
      : exact(summary_with(toml, assignments, {.threads = 1})), fast(approximately(toml, assignments)) {
    EXPECT_EQ(fast["status"].string(), exact["status"].string());
    for (const char* path : {"flows.total", "flows.completed", "bytes.offered"})
      EXPECT_EQ(figure(fast, path), figure(exact, path)) << path;
  }

  double error(std::string_view path) const { return std::abs(figure(fast, path) / figure(exact, path) - 1); }

  Value exact, fast;
};

inline std::string leaf_spine(int leaves, int spines, int hosts_per_leaf) {
  return fmt::format(
      "{}[topology]\nkind = \"leaf-spine\"\nleaves = {}\nspines = {}\nhosts_per_leaf = {}\nspeed = \"100G\"\n",
      bare_settings, leaves, spines, hosts_per_leaf);
}

inline std::string job(std::string_view kind, std::string_view lines) {
  return fmt::format("[[traffic]]\nname = \"job\"\nkind = \"{}\"\n{}\n", kind, lines);
}

}  // namespace nodrop::testing
