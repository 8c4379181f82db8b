#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"
#include "formats/config/model.hpp"

// Between fields and the keys of [switch]. Types, words and defaults come from the keys' one declaration.
namespace nodrop {
struct Parameter;
struct SwitchSettings;
}  // namespace nodrop

namespace nodrop::configs {

// With its default value; null if [switch] has no such key.
const Parameter* find_parameter(std::string_view key);

// The fields that a [switch] table sets.
Settings settings_of_table(const Value& table, Origin origin);

// Its other keys, dotted.
std::vector<std::string> keys_without_field(const Value& table);

// A plain setting as the scenario writes it.
Value scenario_value(const Setting& setting);

}  // namespace nodrop::configs
