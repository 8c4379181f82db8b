#pragma once

#include "formats/config/wiring.hpp"

namespace nodrop::configs {

// Chooses the routing mode from the AS numbers, and reports what else of the routing was seen. Adds to `document`.
void describe_routing(const std::vector<SwitchConfig>& switches, const Wiring& wiring, Assumptions& assumptions,
                      FindingList& findings, Value& document);

}  // namespace nodrop::configs
