#pragma once

#include <string>
#include <string_view>

#include "core/value.hpp"

namespace nodrop {

// Values get their file, line and column. Throws InputError.
Value parse_toml(std::string_view text, const std::string& file);

// A value typed on a command line: TOML if it is valid TOML, and otherwise a string.
Value parse_loose_value(std::string_view text, const Place& place);

// A document as a person would write it: a [section] for each table, a [[section]] for each item of a list of
// tables, and dotted keys inside them. Null members are left out.
std::string toml_text(const Value& document);

// One value, on one line.
std::string toml_value_text(const Value& value);

// Lines of comment, wrapped, that stay comments whatever the text holds.
std::string toml_comment(std::string_view text);

}  // namespace nodrop
