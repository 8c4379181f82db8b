#include "scenario/reference.hpp"

#include <fmt/core.h>

#include "core/table.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"

namespace nodrop {
namespace {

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
