#include "formats/config/intent.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "formats/config/names.hpp"
#include "scenario/parameters.hpp"

namespace nodrop::configs {

void Intent::declare(Parameters& p) {
  p.add("dscp", dscp, "").between(0, 63);
  p.add("priority", priority, "").between(0, 7);
  p.add("rdma_mtu", rdma_mtu, "").between(256_B, 4096_B);
  p.add("vlan", vlan, "");
  p.add("ports", ports, "");
}

bool Intent::read(std::string_view text, const std::string& file) {
  const bool is_named = lower(file_name(file)).starts_with("intent");
  const auto has_table = [&](std::string_view start) {
    return std::ranges::any_of(split_lines(text), [&](std::string_view line) { return trim(line).starts_with(start); });
  };
  if (!is_named &&
      (has_table("[topology") || !(has_table("[roce") || has_table("roce.") || has_table("[[check.waive"))))
    return false;
  const Value document = parse_toml(text, file);
  for (const auto& [key, table] : document.members()) {
    const bool is_waivers = key == "check" && table.members().size() == 1 && table["waive"].is_list();
    if (is_waivers) {
      for (const Value& waiver : table["waive"].items()) waivers.push(waiver);
    } else if (key != "roce") {
      throw InputError(table.place, "a file of intent has no " + in_quotes(key), "it holds [roce] and [[check.waive]]");
    } else if (!place.file.empty()) {
      throw InputError(table.place, "[roce] is already given in " + place.file, "keep one");
    } else {
      *this = read_settings<Intent>(table, "roce", *this);
      place = table.place;
    }
  }
  if (!ports.is_null() && !ports.is_list()) ports = Value::list({ports});
  for (const Value& entry : ports.items()) {
    if (!entry.is_string())
      throw InputError(entry.place, "roce.ports must hold names", R"(write "leaf*:Ethernet1-32")");
  }
  return true;
}

const Value* Intent::entry_for(const std::string& switch_name, const std::string& port) const {
  for (const Value& entry : ports.items()) {
    const std::string_view text = entry.string();
    const std::size_t colon = text.find(':');
    const bool names_switch = colon < text.find('/');  // Junos has colons in its ports' names
    if (names_switch && !matches_pattern(text.substr(0, colon), switch_name)) continue;
    if (names_port(text.substr(names_switch ? colon + 1 : 0), port, entry.place)) return &entry;
  }
  return nullptr;
}

}  // namespace nodrop::configs
