#pragma once

#include <map>

#include "core/value.hpp"
#include "formats/config/model.hpp"

namespace nodrop::configs {

constexpr const char* sized_metres_name = "metres that headroom is sized for";

// What a switch or a port sets that the scenario has no key for, under names that people can read. The record of an
// import keeps them, so that two imports can be compared.
Value unmodelled_settings(const Settings& settings, const std::map<int, VlanInterface>& interfaces);

}  // namespace nodrop::configs
