#include "search/workload_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/files.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "scenario/scenario.hpp"

namespace nodrop {

Scenario with_workload(const Scenario& scenario, const Value& path, const std::vector<std::string>& assignments,
                       std::vector<Finding>& findings) {
  const std::vector<std::string> work = {"traffic", "fault", "stop", "expect"};
  const Value other = parse_toml(read_text(path.text(), path.place), path.text());
  if (other["traffic"].is_null()) throw InputError(path.place, in_quotes(path.text()) + " has no [[traffic]]");
  Value document = scenario.document;
  for (const std::string& key : work) document.erase(key);
  std::vector<std::string> ignored;
  for (const auto& [key, value] : other.members()) {
    if (std::ranges::count(work, key) > 0 || key == "server" || key == "version") {
      document.set(key, value);
    } else if (!(value == scenario.document[key])) {
      ignored.push_back(key);
    }
  }
  if (!ignored.empty()) {
    findings.push_back({Severity::warning,
                        "unused-key",
                        fmt::format("a workload runs on the fabric of {}, so its own {} had no effect", scenario.file,
                                    abridged(ignored, 6)),
                        {path.text()}});
  }
  const auto make_absolute = [&](Value& name) { name = std::filesystem::absolute(scenario.path_of(name)).string(); };
  for (const char* key : {"presets", "origins"}) {
    Value* names = document.find(key);
    if (names != nullptr && names->is_string()) make_absolute(*names);
    if (names != nullptr) std::ranges::for_each(names->items(), make_absolute);
  }
  return make_scenario(document, path.text(), assignments);
}

}  // namespace nodrop
