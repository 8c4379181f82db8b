#pragma once

#include "formats/config/dialect.hpp"

namespace nodrop::configs {

SwitchConfig read_nvue(const Capture& capture);
std::string write_nvue(const SwitchConfig& config);

// What follows `link speed`.
std::string nvue_speed(Rate speed);

}  // namespace nodrop::configs
