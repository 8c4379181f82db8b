#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"

namespace nodrop::testing {

// Simulates TOML text with --set assignments, and returns what `run --json` prints, without `run`.
// With 0 threads it runs on the global-heap scheduler.
Value summary_of(const std::string& toml, const std::vector<std::string>& assignments = {}, int threads = 1);

}  // namespace nodrop::testing
