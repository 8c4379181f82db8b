#pragma once

#include "formats/config/dialect.hpp"

namespace nodrop::configs {

SwitchConfig read_eos(const Capture& capture);
std::string write_eos(const SwitchConfig& config);

// What follows `speed`.
std::string eos_speed(Rate speed);

}  // namespace nodrop::configs
