#pragma once

#include "scenario/section.hpp"

namespace nodrop {

// The two descriptions of the whole scenario format: for editors, and for people.
Value json_schema(const std::vector<Section>& sections);
std::string reference_page(const std::vector<Section>& sections);

}  // namespace nodrop
