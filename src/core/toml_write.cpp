#include <fmt/core.h>

#include <algorithm>

#include "core/json.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"

namespace nodrop {
namespace {

constexpr std::size_t line_width = 110;

std::string string_text(const std::string& text) {
  std::string result;
  for (const char c : compact_json_text(text)) result += c == '\x7f' ? "\\u007f" : std::string(1, c);
  return result;
}

std::string key_text(const std::string& key) {
  const auto bare = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_' || c == '-'); };
  return !key.empty() && std::ranges::all_of(key, bare) ? key : string_text(key);
}

// A table such as { 3 = 70, 4 = 30 } reads better on one line than as dotted keys.
bool is_lookup(const Value& table) { return table.members().empty() || parse_integer(table.members().front().key); }

bool is_section_list(const Value& value) {
  return !value.items().empty() && std::ranges::all_of(value.items(), &Value::is_table);
}

void write_member(std::string& out, const std::string& key, const Value& value) {
  if (value.is_null()) return;
  if (value.is_table() && !is_lookup(value)) {
    for (const auto& [inner, member] : value.members()) write_member(out, key + '.' + key_text(inner), member);
    return;
  }
  const std::string line = fmt::format("{} = {}\n", key, toml_value_text(value));
  if (line.size() <= line_width || !value.is_list()) {
    out += line;
    return;
  }
  out += key + " = [";
  std::size_t used = line_width;
  for (const Value& item : value.items()) {
    const std::string text = ' ' + toml_value_text(item) + ',';
    if (item.is_table() || used + text.size() > line_width) {
      out += "\n ";
      used = 1;
    }
    out += text;
    used += text.size();
  }
  out += "\n]\n";
}

void write_section(std::string& out, const std::string& header, const Value& table) {
  out += fmt::format("{}{}\n", out.empty() ? "" : "\n", header);
  for (const auto& [key, value] : table.members()) write_member(out, key_text(key), value);
}

}  // namespace

std::string toml_value_text(const Value& value) {
  std::vector<std::string> parts;
  if (value.is_list()) {
    for (const Value& item : value.items()) parts.push_back(toml_value_text(item));
    return fmt::format("[{}]", join(parts, ", "));
  }
  if (value.is_table()) {
    for (const auto& [key, member] : value.members()) {
      if (!member.is_null()) parts.push_back(fmt::format("{} = {}", key_text(key), toml_value_text(member)));
    }
    return parts.empty() ? "{}" : fmt::format("{{ {} }}", join(parts, ", "));
  }
  return value.is_string() ? string_text(value.string()) : compact_json_text(value);
}

std::string toml_text(const Value& document) {
  std::string out;
  for (const auto& [key, value] : document.members()) {
    if (!value.is_table() && !is_section_list(value)) write_member(out, key_text(key), value);
  }
  for (const auto& [key, value] : document.members()) {
    if (value.is_table()) write_section(out, fmt::format("[{}]", key_text(key)), value);
    if (!is_section_list(value)) continue;
    for (const Value& item : value.items()) write_section(out, fmt::format("[[{}]]", key_text(key)), item);
  }
  return out;
}

std::string toml_comment(std::string_view text) {
  std::string out;
  for (const std::string_view line : split_lines(text)) {
    out += line.empty() ? "#\n" : wrap("# " + printable(line), line_width, "#   ") + '\n';
  }
  return out;
}

}  // namespace nodrop
