#include "formats/sonic/sonic_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/sonic/sonic.hpp"

namespace nodrop::configs {
namespace {

bool is_pg_lookup(const Capture& capture) {
  return std::ranges::any_of(capture.lines, [](const CapturedLine& line) {
    return line.text.starts_with('#') && contains(line.text, "speed") && contains(line.text, "xoff");
  });
}

bool is_named_after(const std::string& whole, const Capture& fragment) {
  const std::string name = lower(file_name(fragment.file)), stem = lower(file_stem(whole));
  const std::vector<std::string_view> names = names_within(name);
  return std::ranges::find(names, stem.substr(0, std::min(stem.find("_config"), stem.find("-config")))) != names.end();
}

}  // namespace

bool SonicFolder::add(const Capture& capture) {
  const std::string text = capture.is_json() ? capture.text() : "";
  const auto has = [&](const char* key) { return contains(text, fmt::format("\"{}\"", key)); };
  if ((has("DEVICE_METADATA") && has("hostname")) || (has("PORT") && (has("speed") || has("lanes")))) {
    // As one long line it takes a fraction of the memory, which counts in a folder of a thousand.
    const CapturedLine& first = capture.lines.front();
    whole_.push_back(first.text.starts_with('{')
                         ? Capture{capture.file, {}, {{first.number, 0, std::string(trim(text))}}}
                         : capture);
    return true;
  }
  constexpr std::array tables{"PORT",           "PORT_QOS_MAP",   "QUEUE",           "BUFFER_POOL",
                              "BUFFER_PROFILE", "BUFFER_PG",      "CABLE_LENGTH",    "PFC_WD",
                              "WRED_PROFILE",   "DSCP_TO_TC_MAP", "DEVICE_NEIGHBOR", "SCHEDULER"};
  if (text.empty() ? !is_pg_lookup(capture) : std::ranges::none_of(tables, has)) return false;
  fragments_.push_back(capture);
  return true;
}

SwitchConfig SonicFolder::read(std::size_t index, const std::string& folder, std::size_t files_in_import) const {
  std::vector<const Capture*> parts;
  for (const Capture& fragment : fragments_) {
    const auto owns = [&](const Capture& whole) { return is_named_after(whole.file, fragment); };
    if (std::ranges::none_of(whole_, owns) || owns(whole_[index])) parts.push_back(&fragment);
  }
  if (whole_.empty()) {
    if (std::ranges::none_of(fragments_, &Capture::is_json) && files_in_import > parts.size()) {
      throw InputError({parts.front()->file}, "no switch uses this table of SONiC buffer profiles",
                       "put it in one folder with the config_db.json that uses it");
    }
    SwitchConfig config = read_sonic(parts);
    if (parts.size() > 1) config.name = file_name(folder);
    return config;
  }
  const Capture& whole = whole_[index];
  // What follows it in its own file changes it.
  const auto comes_before = [&](const Capture* part) {
    return part->file != whole.file || part->lines.front().number < whole.lines.front().number;
  };
  parts.insert(std::stable_partition(parts.begin(), parts.end(), comes_before), &whole);
  SwitchConfig config = read_sonic(parts);
  if (config.name.empty() && file_stem(whole.file) == "config_db") config.name = file_name(folder);
  return config;
}

}  // namespace nodrop::configs
