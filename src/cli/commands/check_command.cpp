#include "check/check.hpp"
#include "cli/command.hpp"
#include "cli/run_files.hpp"
#include "core/json.hpp"
#include "core/outputs.hpp"
#include "formats/config/folder.hpp"
#include "model/model.hpp"

namespace nodrop {
namespace {

constexpr int most_failures = 16;
const std::vector<std::string> check_formats = {"text", "json", "sarif", "junit"};

Finding write_witness(const CheckResult& result, const Model& model, const Arguments& arguments) {
  const std::string path = arguments.text("--witness");
  if (!result.cycle && !result.transient_cycle)
    return {Severity::note, "witness", "no cycle was found, so no witness was written"};
  write_output(arguments, path, witness_text(result, model, path));
  return {Severity::note, "witness", "`nodrop run` on this scenario tries to bring the deadlock about", {path}};
}

int check_scenario(const Arguments& arguments) {
  const CheckOptions options{arguments.get("--failures", 0, most_failures).value_or(0)};
  const Value asked =
      Value::table({{"format", arguments.has("--format") ? arguments.value("--format")
                                                         : Value(arguments.has("--json") ? "json" : "text")}});
  const std::string& format = check_formats[read_kind(asked, "", "format", check_formats)];
  if (arguments.has("--json") && format != "json")
    throw InputError({"--format"}, "--json asks for another format", "leave one out");
  const auto load = [&](const char* name) {
    return load_scenario_or_folder(arguments.text(name), arguments.all("--set"), arguments.all("--assume"));
  };
  const Model model(load("SCENARIO"));
  if (arguments.has("--witness")) Outputs(arguments.has("--force")).check(arguments.text("--witness"));
  warn_of_traffic(model);
  CheckResult result = check(model, options);
  if (arguments.has("--against")) {
    const Model old(load("--against"));
    compare(result, model, check(old, options), old);
  }
  const bool strict = arguments.has("--strict");
  print(format == "json"    ? json_text(to_value(result, model))
        : format == "sarif" ? sarif_text(result, arguments.text("SCENARIO"))
        : format == "junit" ? junit_text(result, arguments.text("SCENARIO"), strict)
                            : to_text(result, model));
  if (arguments.has("--witness")) warn({write_witness(result, model, arguments)});
  return result.has_errors() || (strict && result.has_warnings()) ? fabric_failed : fine;
}

}  // namespace

Command check_command() {
  std::vector<Option> options = scenario_options(
      {{"--failures", "Also search every combination of up to K failed links", Option::one, "K"},
       {"--witness", "Write a scenario that tries to bring the deadlock about", Option::one, "FILE"},
       force_option(),
       {"--strict", "Fail on warnings too", Option::flag},
       {"--format", "Print text, json, sarif or junit", Option::one, "FORMAT"},
       {"--against", "List what has changed since this scenario or folder, and fail only on new findings", Option::one,
        "OLD"},
       {"--assume", "Give a value that a folder's files do not", Option::many, "KEY=VALUE"}});
  options.front().help = "A scenario file, a switch's configuration, or a folder of them";
  return {"check", "Find loss, deadlock and misconfiguration without simulating", options, check_scenario};
}

}  // namespace nodrop
