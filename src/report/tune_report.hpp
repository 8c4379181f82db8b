#pragma once

#include "search/tune.hpp"

namespace nodrop {

std::string tuning_text(const Tuning& tuning);

// What `tune --json` prints.
Value tuning_value(const Tuning& tuning);

}  // namespace nodrop
