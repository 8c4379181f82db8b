#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"

namespace nodrop {
namespace {

Place place_of(const toml::source_region& region, const std::string& file) {
  return {file, std::max(1, static_cast<int>(region.begin.line)), static_cast<int>(region.begin.column)};
}

[[noreturn]] void refuse_depth(const Place& place) {
  throw InputError(place, fmt::format("nested more than {} levels deep", limits::nesting));
}

// The library recurses once for each part of a dotted key, with no limit of its own.
void refuse_deep_keys(std::string_view text, const std::string& file) {
  int line = 1, dots = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') {
      ++line;
      dots = 0;
      quote = 0;
    } else if (quote != 0) {
      if (c == '\\' && quote == '"') ++i;
      if (c == quote && quote != '#') quote = 0;
    } else if (c == '"' || c == '\'' || c == '#') {
      quote = c;
    } else if (c == ',' || c == '=') {
      dots = 0;
    } else if (c == '.' && ++dots > limits::nesting) {
      refuse_depth({file, line, 1});
    }
  }
}

Value convert(const toml::node& node, const std::string& file, int depth) {
  if (depth > limits::nesting) refuse_depth(place_of(node.source(), file));
  Value value;
  if (const auto* table = node.as_table()) {
    value = Value::table();
    for (const auto& [key, member] : *table) value.append(std::string(key.str()), convert(member, file, depth + 1));
    std::ranges::stable_sort(value.members(), {}, [](const Value::Member& member) {
      return std::pair(member.value.place.line, member.value.place.column);
    });
  } else if (const auto* array = node.as_array()) {
    value = Value::list();
    for (const toml::node& item : *array) value.push(convert(item, file, depth + 1));
  } else if (const auto* text = node.as_string()) {
    value = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value = integer->get();
  } else if (const auto* number = node.as_floating_point()) {
    value = number->get();
  } else if (const auto* flag = node.as_boolean()) {
    value = flag->get();
  } else {
    std::ostringstream date;
    date << toml::toml_formatter(node);
    value = date.str();
  }
  value.place = place_of(node.source(), file);
  return value;
}

std::string likely_fix(std::string_view text, int line_number) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const std::string_view line = lines[std::min<std::size_t>(line_number, lines.size()) - 1];
  if (line.find("“") != std::string_view::npos || line.find("”") != std::string_view::npos) {
    return "use straight quotes (\") in place of curly ones";
  }
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) return "a line is key = value, [section], [[section]] or a # comment";
  const std::string_view value = trim(split(line.substr(equals + 1), '#').front());
  if (value.empty() || value.find_first_of("\"'[{") != std::string_view::npos) return "";
  if (parse_number(value) || value == "true" || value == "false") return "";
  return fmt::format("words and quantities need quotes: {} = {}", trim(line.substr(0, equals)), in_quotes(value));
}

void set_places(Value& value, const Place& place) {
  value.place = place;
  for (Value& item : value.items()) set_places(item, place);
  for (Value::Member& member : value.members()) set_places(member.value, place);
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& file) {
  refuse_deep_keys(text, file);
  try {
    return convert(toml::parse(text), file, 0);
  } catch (const toml::parse_error& error) {
    const Place place = place_of(error.source(), file);
    throw InputError(place, fmt::format("not valid TOML: {}", error.description()), likely_fix(text, place.line));
  }
}

Value parse_loose_value(std::string_view text, const Place& place) {
  Value value = trim(text);
  if (text.find_first_of("\n#") == std::string_view::npos) {
    try {
      value = parse_toml(fmt::format("value = {}", text), place.file)["value"];
    } catch (const InputError&) {
      value = trim(text);
    }
  }
  set_places(value, place);
  return value;
}

}  // namespace nodrop
