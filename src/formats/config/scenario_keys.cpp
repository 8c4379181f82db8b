#include "formats/config/scenario_keys.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "scenario/parameters.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

constexpr const char* low_latency_profile = "low-latency-fabric";

struct Declared {
  explicit Declared(SwitchSettings given) : settings(std::move(given)) { settings.declare(parameters); }
  SwitchSettings settings;
  Parameters parameters;
};

const Declared& defaults() {
  static const Declared declared({});
  return declared;
}

std::optional<Field> field_of(std::string_view key) {
  for (const Field field : fields_between(Field::mtu, Field::ageing)) {
    if (key == scenario_key(field)) return field;
  }
  return std::nullopt;
}

}  // namespace

const Parameter* find_parameter(std::string_view key) {
  const auto& all = defaults().parameters.all();
  const auto found = std::ranges::find(all, key, &Parameter::key);
  return found == all.end() ? nullptr : &*found;
}

Settings settings_of_table(const Value& table, Origin origin) {
  const Declared declared(read_switch_settings(table));
  Settings settings;
  for (const Parameter& parameter : declared.parameters.all()) {
    const auto field = table.at_path(parameter.key).is_null() ? std::nullopt : field_of(parameter.key);
    const Encoded now = parameter.current();
    if (!field || now.value.is_null()) continue;
    const auto set = [&](int index, Amount amount) { settings.set(*field, index, amount, origin); };
    if (*field == Field::low_latency) {
      if (plain_word(now.value.string()) == low_latency_profile) set(every, true);
    } else if (!parameter.words.empty()) {
      set(every, std::ranges::find(parameter.words, now.value.string()) - parameter.words.begin());
    } else if (now.type == ValueType::priorities) {
      for (int priority = 0; priority < priority_count; ++priority) set(priority, false);
      for (const Value& priority : now.value.items()) set(priority.integer(), true);
    } else if (now.type == ValueType::map) {
      for (const auto& [key, value] : now.value.members()) set(std::stoi(key), value.integer());
    } else {
      set(every, now.magnitude.value_or(now.value.flag() ? 1 : 0) / (now.type == ValueType::time ? 1e6 : 1));
    }
  }
  if (const Setting* detect = settings.find(Field::detect)) settings.set(Field::watchdog, every, true, detect->origin);
  return settings;
}

std::vector<std::string> keys_without_field(const Value& table) {
  std::vector<std::string> keys;
  for (const Parameter& parameter : defaults().parameters.all()) {
    if (!table.at_path(parameter.key).is_null() && !field_of(parameter.key)) keys.push_back(parameter.key);
  }
  return keys;
}

Value scenario_value(const Setting& setting) {
  if (setting.field == Field::low_latency) return low_latency_profile;
  const Parameter& parameter = *find_parameter(scenario_key(setting.field));
  if (!parameter.words.empty()) return parameter.words.at(setting.whole());
  switch (parameter.current().type) {
    case ValueType::flag: return setting.value != 0;
    case ValueType::time: return to_text(Time{std::llround(std::min(setting.value, 1e12) * 1e6)});
    case ValueType::size:
      return setting.whole() % 1000 == 0 && setting.value > 0 ? Value(to_text(Bytes{setting.whole()}))
                                                              : setting.whole();
    case ValueType::share: return std::round(setting.value * 1e9) / 1e9;
    case ValueType::number: return setting.value;
    default: return setting.whole();
  }
}

}  // namespace nodrop::configs
