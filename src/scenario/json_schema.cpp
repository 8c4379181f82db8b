#include <fmt/core.h>

#include "core/text.hpp"
#include "scenario/reference.hpp"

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

}  // namespace nodrop
