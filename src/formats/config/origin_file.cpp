#include "formats/config/origin_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/ids.hpp"
#include "core/json.hpp"
#include "core/result_version.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"

namespace nodrop::configs {
namespace {

std::string origin_key(const Setting& s) {
  return s.index == every ? scenario_key(s.field) : fmt::format("{}.{}", scenario_key(s.field), s.index);
}

std::string origin_text(Origin origin) {
  return origin.file == 0 ? std::to_string(origin.line) : fmt::format("[{},{}]", origin.file, origin.line);
}

// The members of a JSON object, each with a comma before it.
std::string lines_of(const Settings& settings) {
  std::string text;
  const Setting* previous = nullptr;
  for (const Setting& s : settings.all()) {
    if (s.field == Field::class_queue) text += fmt::format(R"(,"queue.{}":{})", s.index, s.whole());
    if (!s.origin.is_stated() || *scenario_key(s.field) == 0) continue;
    const bool is_map = topic_of(s.field) == Topic::classes;
    if (previous != nullptr && previous->field == s.field &&
        (is_map || (previous->origin.line == s.origin.line && previous->origin.file == s.origin.file))) {
      continue;
    }
    text += fmt::format(R"(,"{}":{})", origin_key(s), origin_text(s.origin));
    previous = &s;
  }
  return text;
}

// The entry for the setting's own index or the nearest below it; failing that, any of its field or topic.
const Value* find_line(const Value& lines, const Setting& setting) {
  for (Setting s = setting; s.index >= every; --s.index) {
    if (!lines[origin_key(s)].is_null()) return &lines[origin_key(s)];
  }
  std::vector<Field> fields = fields_between(Field::mtu, Field::ageing);
  fields.insert(fields.begin(), setting.field);
  for (const Field field : fields) {
    const std::string key = scenario_key(field);
    if (key.empty() || topic_of(field) != topic_of(setting.field)) continue;
    for (const auto& [name, line] : lines.members()) {
      if (name == key || name.starts_with(key + '.')) return &line;
    }
  }
  return nullptr;
}

}  // namespace

void OriginWriter::add_switch(const SwitchConfig& config, const Settings& resolved) {
  Value names = Value::table();
  for (const auto& [queue, name] : config.queue_names) names.append(std::to_string(queue), name);
  text_ += fmt::format("{}\n{}:{{\"dialect\":\"{}\",\"files\":{},\"queues\":{},\"lines\":{{\"line\":0{}}},\"ports\":{{",
                       text_.empty() ? "" : "}},", compact_json_text(config.name), config.dialect,
                       compact_json_text(Value::list_of(config.files)), compact_json_text(names), lines_of(resolved));
  has_ports_ = false;
}

void OriginWriter::add_port(const PortConfig& port, const Settings& resolved) {
  text_ += fmt::format("{}\n \"{}\":{{\"line\":{}{}}}", has_ports_ ? "," : "", port.name,
                       origin_text({std::max(port.origin.line, 0), port.origin.file}), lines_of(resolved));
  has_ports_ = true;
}

std::string OriginWriter::text() const {
  return fmt::format("{{\"version\":{},\"switches\":{{{}{}}}}}\n", result_version, text_, text_.empty() ? "" : "}}\n");
}

Place origin_of(const Value& entry, const std::string& port, const Setting* setting) {
  const Value& lines = port.empty() ? entry["lines"] : entry["ports"][port];
  const Value* found = setting != nullptr ? find_line(lines, *setting) : nullptr;
  const Value& line = found != nullptr ? *found : lines["line"];
  const bool is_pair = line.items().size() == 2;
  const std::size_t file = is_pair ? line.items()[0].integer() : 0;
  const std::vector<Value>& files = entry["files"].items();
  return {file < files.size() ? files[file].string() : "",
          static_cast<int>((is_pair ? line.items()[1] : line).integer())};
}

void restore_queues(const Value& entry, SwitchConfig& config) {
  for (int queue = 0; queue < priority_count; ++queue) {
    const Value& name = entry["queues"][std::to_string(queue)];
    if (name.is_string()) config.queue_names[queue] = clean_name(name.string());
    for (PortConfig& port : config.ports) {
      const Value& number = entry["ports"][port.name][fmt::format("queue.{}", queue)];
      if (number.is_integer()) port.settings.set(Field::class_queue, queue, number.integer() & (priority_count - 1));
    }
  }
}

}  // namespace nodrop::configs
