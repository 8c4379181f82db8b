#include "formats/config/assumptions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/names.hpp"
#include "formats/config/scenario_keys.hpp"
#include "scenario/nic_settings.hpp"
#include "scenario/parameters.hpp"
#include "scenario/routing_settings.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

// The keys that only an import has. They are declared so that mistakes are refused like any others.
struct ImportKeys {
  std::string chip, vrfs = "joined";
  Rate speed, lane_speed;
  Cable cable;
  Bytes kbyte, queue_buffer;
  int alpha_one = 0;

  void declare(Parameters& p) {
    p.add("chip", chip, "");
    p.add("speed", speed, "").between(limits::min_rate, limits::max_rate);
    p.add("lane_speed", lane_speed, "").between(limits::min_rate, 1000_Gbps);
    p.add("cable", cable, "").between(Cable{0_ns}, Cable{limits::link_delay});
    p.add("kbyte", kbyte, "").between(1000_B, 1024_B);
    p.add("queue_buffer", queue_buffer, "").between(1_KB, 1000_GB);
    p.add("alpha_one", alpha_one, "").between(0, 16);
    p.word("vrfs", vrfs, {"joined", "separate"}, "");
  }
};

std::vector<std::string> import_keys() {
  ImportKeys keys;
  Parameters parameters;
  keys.declare(parameters);
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters.all()) names.push_back(parameter.key);
  return names;
}

// From the vendors' data sheets, and not verified: which is why a chip is listed as assumed.
std::string chip_of_model(const std::string& model) {
  const std::pair<const char*, const char*> chips[] = {
      {"qfx5240", "tomahawk5"}, {"7060x6", "tomahawk5"},  {"z9864", "tomahawk5"},  {"qfx5230", "tomahawk4"},
      {"7060dx5", "tomahawk4"}, {"7388", "tomahawk4"},    {"z9664", "tomahawk4"},  {"qfx5220", "tomahawk3"},
      {"7060dx4", "tomahawk3"}, {"7060px4", "tomahawk3"}, {"z9332", "tomahawk3"},  {"7260cx3", "tomahawk2"},
      {"z9264", "tomahawk2"},   {"qfx5210", "tomahawk2"}, {"7050cx3", "trident3"}, {"7050sx3", "trident3"},
      {"qfx5120", "trident3"},  {"sn5600", "spectrum4"},  {"sn5400", "spectrum4"}, {"sn4600", "spectrum3"},
      {"sn4700", "spectrum3"},  {"sn3700", "spectrum2"},  {"7280cr3", "jericho2"}, {"7800r3", "jericho2"}};
  for (const auto& [part, chip] : chips) {
    if (contains(model, part)) return chip;
  }
  return "";
}

template <class T>
T decoded(const Value& value) {
  T field{};
  decode(value, field);
  return field;
}

}  // namespace

void Assumptions::add(std::string_view text, const Place& place) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || std::ranges::count(text, '.') > limits::nesting) {
    throw InputError(place, "this is not KEY=VALUE", "write, for example, chip=tomahawk4 or 'leaf*:cable=5m'");
  }
  std::string_view key = trim(text.substr(0, equals));
  const std::size_t colon = key.rfind(':');
  Entry entry{colon == std::string_view::npos ? "" : std::string(trim(key.substr(0, colon)))};
  key = trim(key.substr(colon + 1));
  if (key.starts_with("switch.")) key.remove_prefix(7);
  if (key == "model") key = "chip";
  entry.path = key;
  entry.value = parse_loose_value(trim(text.substr(equals + 1)), place);

  const std::vector<std::string> own_keys = import_keys();
  const bool is_own = std::ranges::find(own_keys, key) != own_keys.end();
  if (!is_own && !starts_with_any(key, {"nic.", "routing."})) {
    if (const auto meant = nearest(key, own_keys); meant && find_parameter(key) == nullptr) {
      throw InputError(place, "there is no assumption " + in_quotes(key), "did you mean " + in_quotes(*meant) + '?');
    }
    entry.path.insert(0, "switch.");
  }
  if (!entry.switches.empty() && starts_with_any(key, {"nic.", "routing.", "vrfs"})) {
    throw InputError(place, in_quotes(key) + " holds for the whole fabric", "leave out the switches");
  }
  Value table = Value::table();
  table.place = place;
  table.set_path(entry.path, entry.value);
  if (is_own) read_settings<ImportKeys>(table, "");
  if (key == "chip") presets_.find("switch", entry.value);
  read_switch_settings(table["switch"]);
  read_nic_settings(table["nic"]);
  read_settings<RoutingSettings>(table["routing"], "routing");
  entries_.push_back(std::move(entry));
}

void Assumptions::refuse_unmatched(const std::vector<SwitchConfig>& switches) const {
  for (const Entry& entry : entries_) {
    const auto matches = [&](const SwitchConfig& config) { return matches_pattern(entry.switches, config.name); };
    const bool from_file = entry.value.place.line > 0 && !entry.value.place.file.starts_with("--");
    if (entry.switches.empty() || from_file || std::ranges::any_of(switches, matches)) continue;
    throw InputError(entry.value.place, "no switch is called " + in_quotes(entry.switches));
  }
}

Value Assumptions::given(const std::string& switch_name) const {
  Value table = Value::table();
  for (const Entry& entry : entries_) {
    if (entry.switches.empty() || matches_pattern(entry.switches, switch_name)) table.set_path(entry.path, entry.value);
  }
  return table;
}

Value Assumptions::take(const Value& given, const std::string& key, const Value& fallback, const std::string& meaning,
                        const std::string& where) {
  for (const Value* value : {&given.at_path(key), &given["switch"].at_path(key)}) {
    if (!value->is_null()) return *value;
  }
  const std::string text = fallback.is_string() ? fallback.string() : toml_value_text(fallback);
  findings_.add(Severity::note, "assumed", fmt::format("{} = {}: {}", key, text, meaning), where,
                fmt::format("--assume {}=VALUE", key));
  return fallback;
}

Hardware::Hardware(const SwitchConfig& config, Assumptions& assumptions)
    : config_(config), assumptions_(assumptions), given_(assumptions.given(config.name)) {
  const std::string guess = chip_of_model(lower(config.hardware + ' ' + config.place({}).file));
  const Value& table = given_["switch"];
  if (!guess.empty() || !given_["chip"].is_null()) {
    chip_ = assumptions.presets().find("switch", other_keys_.set("model", take("chip", guess, "going by the model")));
  } else if (table["buffer"].is_null()) {
    take("chip", "none", "the buffer, cell and latency that the files do not give are nodrop's defaults");
  }
  if (table.is_null()) return;
  given_settings_ = settings_of_table(table, {Origin::assumed});
  for (const std::string& key : keys_without_field(table)) other_keys_.set_path(key, table.at_path(key));
}

const Value& Hardware::take(const std::string& key, const Value& fallback, const std::string& meaning) {
  const Value* known = taken_.find(key);
  return known != nullptr ? *known
                          : taken_.append(key, assumptions_.take(given_, key, fallback, meaning, config_.name));
}

double Hardware::buffer() {
  if (const Setting* stated = config_.settings.find(Field::buffer)) return stated->value;
  if (const Setting* given = given_settings_.find(Field::buffer)) return given->value;
  if (!chip_["buffer"].is_null()) return decoded<Bytes>(chip_["buffer"]).count;
  return decoded<Bytes>(other_keys_.set("buffer", take("buffer", "32MB", "what percentages are taken of"))).count;
}

double Hardware::cell() {
  if (other_keys_["cell"].is_null() && !chip_["cell"].is_null()) return decoded<Bytes>(chip_["cell"]).count;
  return decoded<Bytes>(other_keys_.set("cell", take("cell", 254, "the bytes in a cell or segment"))).count;
}

double Hardware::queue_buffer() {
  if (queue_buffer_) return *queue_buffer_;
  const Bytes share{static_cast<std::int64_t>(buffer()) / queues_sharing_buffer};
  const Value& full = take("queue_buffer", to_text(share), "what 100% of a queue is: an eighth of the buffer");
  return queue_buffer_.emplace(decoded<Bytes>(full).count);
}

double Hardware::plain_value(const Setting& setting, Rate speed) {
  const auto kbyte = [&] {
    return static_cast<double>(decoded<Bytes>(take("kbyte", 1024, "the bytes in a kbyte")).count);
  };
  switch (setting.unit) {
    case Unit::plain: return setting.value;
    case Unit::kbytes: return setting.value * kbyte();
    case Unit::mbytes: return setting.value * kbyte() * kbyte();
    case Unit::cells: return setting.value * cell();
    case Unit::microseconds: return setting.value * gbps(speed) * 125;
    case Unit::buffer_percent: return setting.value * buffer() / 100;
    case Unit::queue_percent: return setting.value * queue_buffer() / 100;
    case Unit::alpha_index: break;
  }
  const Value& one = take("alpha_one", index_of_alpha_one, "the threshold index of alpha 1; each step doubles alpha");
  return std::ldexp(1, static_cast<int>(std::min(setting.value, 64.0)) - decoded<int>(one));
}

Rate Hardware::speed(const PortConfig& port) {
  if (port.lanes > 0 && (given_["speed"].is_null() || !given_["lane_speed"].is_null())) {
    return port.lanes * decoded<Rate>(take("lane_speed", "100G", "for breakout ports that give only their lanes"));
  }
  return decoded<Rate>(take("speed", "100G", "for links whose speed no file gives"));
}

double Hardware::metres() {
  return decoded<Cable>(take("cable", "30m", "for links whose length no file gives")).delay / 5_ns;
}

}  // namespace nodrop::configs
