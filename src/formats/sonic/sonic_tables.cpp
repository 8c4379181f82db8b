#include "formats/sonic/sonic_tables.hpp"

#include <fmt/core.h>

#include "formats/config/reader.hpp"

namespace nodrop::configs {

std::string referred_name(const Value& reference) {
  std::string text = reference.text();
  if (!text.starts_with('[') || !text.ends_with(']')) return text;
  const std::size_t start = text.find('|') + 1;
  return text.substr(start, text.size() - start - 1);
}

double number_in(const Value& value, double least, double most) {
  const std::optional<double> parsed = parse_number(value.text());
  if (parsed && *parsed >= least && *parsed <= most) return *parsed;
  throw InputError(value.place,
                   fmt::format("{} is not a number from {:.0f} to {:.0f}", in_quotes(value.text()), least, most));
}

int index_in(std::string_view text, const Place& place, int count) {
  if (const auto index = parse_integer(text); index && *index >= 0 && *index < count) return static_cast<int>(*index);
  Value value = trim(text);
  value.place = place;
  return static_cast<int>(number_in(value, 0, count - 1));
}

const Value& SonicTables::table(const std::string& name) {
  used.insert(name);
  return all[name];
}

Origin SonicTables::at(const Value& value) const {
  const auto file = std::ranges::find(config.files, value.place.file);
  return {std::max(value.place.line, 1),
          file == config.files.end() ? 0 : static_cast<int>(file - config.files.begin())};
}

Origin SonicTables::cured(const Value& where, const std::string& table_name, const std::string& key,
                          const std::string& field) {
  return config.cured_by(where.is_null() ? Origin{} : at(where), fmt::format("{}\n{}\n{}", table_name, key, field));
}

Origin SonicTables::removable(const Value& where, const std::string& table_name, const std::string& key,
                              const std::string& field) {
  const Origin origin = cured(where, table_name, key, field);
  config.commands.back().kind = Command::of_ports;
  return origin;
}

void SonicTables::put(Settings& settings, Field field, int index, const Value& value, double scale) const {
  if (!value.is_null()) settings.set(field, index, number_in(value) * scale, at(value));
}

const Value& SonicTables::referred(const std::string& table_name, const Value& reference) {
  const Value& entry = all[table_name][reference.is_null() ? "" : referred_name(reference)];
  if (entry.is_null() && !reference.is_null() && reference.text() != "NULL")
    report_undefined(config, {referred_name(reference), at(reference)});
  return entry;
}

PortConfig* SonicTables::find_port(std::string_view name, const Value& where) {
  const auto found = ports.find(std::string(name));
  if (found != ports.end()) return &found->second;
  if (lists_ports || !is_numbered(name, "Ethernet")) return nullptr;
  return &(ports[std::string(name)] = {.name = clean_port_name(name), .origin = at(where), .in_use = true});
}

}  // namespace nodrop::configs
