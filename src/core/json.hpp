#pragma once

#include <string>
#include <string_view>

#include "core/value.hpp"

namespace nodrop {

// Values get their file and line. Throws InputError.
Value parse_json(std::string_view text, const std::string& file);

// Indented, and ending in a newline.
std::string json_text(const Value& value);
std::string compact_json_text(const Value& value);

}  // namespace nodrop
