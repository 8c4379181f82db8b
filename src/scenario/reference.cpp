#include "scenario/reference.hpp"

#include <fmt/core.h>

#include "core/table.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"

namespace nodrop {
namespace {

Value& member(Value& table, std::string_view key, const Value& fresh) {
  Value* found = table.find(key);
  return found != nullptr ? *found : table.set(key, fresh);
}

// The schema of the table at `path`, which is made if it is missing.
Value& table_schema(Value& schema, std::string_view path) {
  schema.set("type", "object");
  schema.set("additionalProperties", false);
  member(schema, "properties", Value::table());
  if (path.empty()) return schema;
  const std::string_view step = split(path, '.').front();
  const std::string_view rest = path.substr(std::min(step.size() + 1, path.size()));
  Value& inner = member(*schema.find("properties"), split(step, '[').front(), Value::table());
  if (!step.ends_with("[]")) return table_schema(inner, rest);
  inner.set("type", "array");
  return table_schema(member(inner, "items", Value::table()), rest);
}

Value json_types(ValueType type) {
  switch (type) {
    case ValueType::flag: return Value::list({"boolean", "string"});
    case ValueType::integer: return Value::list({"integer", "string"});
    case ValueType::priorities: return Value::list({"array", "integer", "string"});
    case ValueType::map: return "object";
    case ValueType::rate:
    case ValueType::length:
    case ValueType::word: return "string";
    default: return Value::list({"string", "number"});
  }
}

void describe(Value& schema, const Parameter& parameter) {
  const Encoded initial = parameter.current();
  schema.set("description", parameter.help);
  if (initial.type != ValueType::any) schema.set("type", json_types(initial.type));
  if (!parameter.words.empty()) schema.set("examples", Value::list_of(parameter.words));  // any letter case is valid
  if (parameter.min && parameter.min->value.is_number()) {
    schema.set("minimum", parameter.min->value);
    schema.set("maximum", parameter.max->value);
  }
  if (!initial.value.is_null() && !parameter.is_required && parameter.default_text.empty()) {
    schema.set("default", initial.value);
  }
}

void add_section(Value& root, const Section& section, const Parameters& parameters) {
  Value& table = table_schema(root, section.path);
  if (section.kind.empty()) table.set("description", section.about);
  for (const Parameter& parameter : parameters.all()) {
    const std::size_t dot = parameter.key.rfind('.');
    Value& owner = table_schema(table, dot == std::string::npos ? "" : parameter.key.substr(0, dot));
    Value& schema = member(*owner.find("properties"), parameter.key.substr(dot + 1), Value::table());
    if (section.kind.empty() || schema.members().empty()) {
      describe(schema, parameter);
    } else {  // kinds that share a key may give it different forms
      schema = Value::table({{"description", schema["description"]}});
    }
  }
}

std::string default_cell(const Parameter& parameter) {
  if (parameter.is_required) return "required";
  if (!parameter.default_text.empty()) return parameter.default_text;
  const Value value = parameter.current().value;
  return value.is_null() ? "" : fmt::format("`{}`", toml_value_text(value));
}

std::string values_cell(const Parameter& parameter) {
  if (!parameter.words.empty()) return fmt::format("`{}`", join(parameter.words, "`, `"));
  const char* name = type_name(parameter.current().type);
  if (!parameter.min) return name;
  return fmt::format("{}, {} to {}", name, parameter.min->value.text(), parameter.max->value.text());
}

std::string heading(const Section& section) {
  if (section.path.empty()) return "## Top level";
  if (!section.kind.empty()) return fmt::format("### `kind = \"{}\"`", section.kind);
  if (section.path.ends_with("[]")) return fmt::format("## `[[{}]]`", section.path.substr(0, section.path.size() - 2));
  return fmt::format("## `[{}]`", section.path);
}

}  // namespace

Value json_schema(const std::vector<Section>& sections) {
  Value root =
      Value::table({{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "nodrop scenario"}});
  for (const Section& section : sections) {
    section.with_defaults([&](const Parameters& parameters) { add_section(root, section, parameters); });
  }
  for (const char* name : {"switch", "nic"}) {
    const Value link = Value::table({{"$ref", fmt::format("#/properties/{}", name)}});
    table_schema(root, "override[]").find("properties")->set(name, link);
  }
  root.set("required", Value::list({"topology"}));
  return root;
}

std::string reference_page(const std::vector<Section>& sections) {
  std::string page =
      "# Scenario reference\n\n"
      "Every key of a scenario. [Scenarios](scenarios.md) explains units, hosts, overrides and presets.\n"
      "An override can set a key marked † for single ports, and one marked ‡ for single priorities too.\n"
      "`nodrop schema --markdown` writes this page from the declarations that the program reads.\n";
  for (const Section& section : sections) {
    Table table{{"key", "values", "default", "meaning"}};
    section.with_defaults([&](const Parameters& parameters) {
      for (const Parameter& parameter : parameters.all()) {
        const char* mark = parameter.scope == Scope::node ? "" : parameter.scope == Scope::port ? " †" : " ‡";
        table.rows.push_back({fmt::format("`{}`{}", parameter.key, mark), values_cell(parameter),
                              default_cell(parameter), parameter.help});
      }
    });
    page += fmt::format("\n{}\n\n{}\n", heading(section), wrap(section.about, 120, ""));
    if (!table.rows.empty()) page += '\n' + table.markdown();
  }
  return page;
}

}  // namespace nodrop
