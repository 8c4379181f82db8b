#include "formats/config/origin_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/ids.hpp"
#include "core/json.hpp"
#include "core/result_version.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/config/resolve.hpp"
#include "formats/config/site.hpp"
#include "formats/config/unmodelled.hpp"

namespace nodrop::configs {
namespace {

std::string origin_key(const Setting& s) {
  return s.index == every ? scenario_key(s.field) : scenario_key(s.field) + ('.' + std::to_string(s.index));
}

std::string origin_text(Origin origin) {
  return origin.file == 0 ? std::to_string(origin.line) : fmt::format("[{},{}]", origin.file, origin.line);
}

// The members of a JSON object, each with a comma before it.
std::string lines_of(const Settings& settings) {
  std::string text;
  const Setting* previous = nullptr;
  const PrioritySet lossless = lossless_of(settings);
  for (const Setting& s : settings.all()) {
    if (s.field == Field::class_queue) text += fmt::format(R"(,"queue.{}":{})", s.index, s.whole());
    if (!s.origin.is_stated() || *scenario_key(s.field) == 0) continue;
    const bool follows = previous != nullptr && previous->field == s.field;
    if (follows && previous->origin.line == s.origin.line && previous->origin.file == s.origin.file) continue;
    // Of a map, the first line and those that RoCE and CNPs can meet.
    const bool is_idle = s.field == Field::dscp_class && s.index != 24 && s.index != 26 && s.index != 48 &&
                         !lossless.has(static_cast<int>(s.whole()));
    if (follows && is_idle) continue;
    text.append(",\"").append(origin_key(s)).append("\":").append(origin_text(s.origin));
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

// Adds the commands that are in force, after those that they may replace.
void add_in_force(const Command& command, std::vector<Command>& commands) {
  if (command.text.empty()) return;
  std::erase_if(commands, [&](const Command& old) {
    return old.key == command.key && old.owner == command.owner && old.block() == command.block();
  });
  if (!command.withdraws) commands.push_back(command);
}

Value stored(const Observation& seen) {
  Value table =
      Value::table({{"severity", static_cast<int>(seen.severity)}, {"rule", seen.rule}, {"message", seen.message}});
  for (const auto& [key, text] : {std::pair{"place", &seen.place},
                                  {"node", &seen.node},
                                  {"advice", &seen.advice},
                                  {"dialect", &seen.dialect},
                                  {"machine", &seen.machine}}) {
    if (!text->empty()) table.append(key, *text);
  }
  for (const auto& [key, list] :
       {std::pair{"ports", &seen.ports}, {"removed", &seen.edit.removed}, {"added", &seen.edit.added}}) {
    if (!list->empty()) table.append(key, Value::list_of(*list));
  }
  if (seen.may_copy_peer) table.append("may_copy_peer", true);
  return table;
}

std::vector<std::string> strings_of(const Value& list) {
  std::vector<std::string> strings;
  strings.reserve(list.items().size());
  for (const Value& item : list.items()) strings.push_back(item.string());
  return strings;
}

}  // namespace

Observation observation_of(const Value& stored) {
  return {static_cast<Severity>(std::clamp<std::int64_t>(stored["severity"].integer(), 0, 2)),
          stored["rule"].string(),
          stored["message"].string(),
          stored["place"].string(),
          stored["node"].string(),
          strings_of(stored["ports"]),
          stored["advice"].string(),
          stored["dialect"].string(),
          stored["machine"].string(),
          {strings_of(stored["removed"]), strings_of(stored["added"])},
          stored["may_copy_peer"].flag()};
}

std::vector<Command> commands_of(const Value& list) {
  std::vector<Command> commands;
  for (const Value& item : list.items()) {
    if (const std::vector<std::string> parts = strings_of(item); parts.size() == 3)
      commands.push_back({parts[0], parts[1], parts[2]});
  }
  return commands;
}

std::size_t OriginWriter::list_of(const std::vector<Command>& commands) {
  std::string key;
  for (const Command& command : commands) key.append(command.text) += '\0';
  const auto [found, is_new] = known_lists_.try_emplace(key, known_lists_.size());
  if (!is_new) return found->second;
  Value list = Value::list();
  for (const Command& command : commands) list.push(Value::list({command.text, command.key, command.owner}));
  lists_ += fmt::format("{}\n{}", lists_.empty() ? "" : ",", compact_json_text(list));
  return found->second;
}

void OriginWriter::add_switch(const SwitchConfig& config, const Settings& resolved) {
  Value names = Value::table();
  for (const auto& [queue, name] : config.queue_names) names.append(std::to_string(queue), name);
  std::map<std::string, std::vector<Command>> by_block;
  std::vector<std::vector<Command>*> blocks;
  for (const Command& command : config.commands) {
    if (command.kind != Command::of_switch) continue;
    const auto [found, is_new] = by_block.try_emplace(std::string(command.block()).append(command.owner));
    if (is_new) blocks.push_back(&found->second);
    add_in_force(command, found->second);
  }
  std::vector<Command> commands;
  for (std::vector<Command>* block : blocks) std::ranges::move(*block, std::back_inserter(commands));
  text_ += fmt::format(
      R"({}{}{}:{{"dialect":"{}","files":{},"queues":{},"commands":{},"unmodelled":{},"lines":{{"line":0{}}},"ports":{{)",
      text_.empty() ? "" : "}},", '\n', compact_json_text(config.name), config.dialect,
      compact_json_text(Value::list_of(config.files)), compact_json_text(names), list_of(commands),
      compact_json_text(unmodelled_settings(config.settings, config.vlan_interfaces)), lines_of(resolved));
  has_ports_ = false;
  port_lists_.clear();
}

std::size_t OriginWriter::list_of(const SwitchConfig& config, const PortConfig& port) {
  const auto [found, is_new] = port_lists_.try_emplace({port.lag, port.commands});
  if (!is_new) return found->second;
  std::vector<Command> commands;
  const PortConfig* lag = config.lag_of(port);
  for (std::size_t i = 0; lag != nullptr && i < lag->commands.size(); ++i) {
    Command command = config.commands[lag->commands[i]];
    command.text = Edit{{}, {command.text}}.with(Command::port_mark, std::string(Command::lag_mark)).added.front();
    command.key += Command::lag_mark;
    add_in_force(command, commands);
  }
  for (const int id : port.commands) add_in_force(config.commands[id], commands);
  return found->second = list_of(commands);
}

void OriginWriter::add_port(const SwitchConfig& config, const PortConfig& port, const Settings& resolved) {
  std::string more = fmt::format(R"(,"commands":{})", list_of(config, port));
  if (const PortConfig* lag = config.lag_of(port)) more += fmt::format(R"(,"lag":"{}")", lag->name);
  if (const Value others = unmodelled_settings(port.settings, port.subinterfaces); !others.members().empty())
    more.append(R"(,"unmodelled":)").append(compact_json_text(others));
  if (!resolved.all().empty() && resolved.all().back().field == Field::vendor_headroom)
    more += R"(,"vendor_headroom":true)";
  text_ += fmt::format("{}\n \"{}\":{{\"line\":{}{}{}}}", has_ports_ ? "," : "", port.name,
                       origin_text({std::max(port.origin.line, 0), port.origin.file}), more, lines_of(resolved));
  has_ports_ = true;
}

std::string OriginWriter::text(const Site& site, const std::vector<Observation>& observations,
                               const Value& inputs) const {
  Value classes = Value::list(), waivers = Value::list();
  for (const auto& [priority, dscp] : site.roce.classes)
    classes.push(Value::table({{"priority", priority}, {"dscp", dscp}, {"tagged", site.roce.tagged}}));
  for (const Value& waiver : site.inputs.intent.waivers.items())
    waivers.push(Value::table({{"file", waiver.place.file}, {"line", waiver.place.line}, {"waiver", waiver}}));
  std::string seen;
  for (const Observation& each : observations)
    seen += fmt::format("{}\n{}", seen.empty() ? "" : ",", compact_json_text(stored(each)));
  return fmt::format(
      "{{\"version\":{},\n\"roce\":{},\n\"waivers\":{},\n\"inputs\":{},\n\"observations\":[{}],\n\"commands\":[{}],"
      "\n\"switches\":{{{}{}}}}}\n",
      result_version, compact_json_text(classes), compact_json_text(waivers), compact_json_text(inputs), seen, lists_,
      text_, text_.empty() ? "" : "}}\n");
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
