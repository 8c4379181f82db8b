#pragma once

#include <vector>

#include "formats/config/reader.hpp"

namespace nodrop::configs {

// Braces or `set` lines as one statement for each value. Lists, applied groups and interface ranges are expanded, and
// what is inactive or deleted is left out. Throws InputError.
std::vector<Statement> junos_statements(const Capture& capture);

}  // namespace nodrop::configs
