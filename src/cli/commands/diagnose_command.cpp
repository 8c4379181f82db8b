#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "core/json.hpp"
#include "core/outputs.hpp"
#include "core/text.hpp"
#include "formats/config/folder.hpp"
#include "model/model.hpp"
#include "report/diagnosis_report.hpp"

namespace nodrop {
namespace {

int print_collect_commands(const std::vector<std::string>& kinds) {
  const std::vector<std::string> known = counters::device_kinds();
  std::vector<std::string> parts;
  for (const std::string& kind : kinds.empty() ? known : kinds) {
    parts.push_back(counters::collect_commands(lower(kind)));
    if (parts.back().empty())
      throw InputError({"--collect"}, "there is no kind of device " + in_quotes(kind), suggest(kind, known));
  }
  print(join(parts, "\n"));
  return fine;
}

counters::Snapshot read_some_counters(const std::vector<std::string>& paths, const counters::KnownNames& known) {
  counters::Snapshot snapshot = counters::read_snapshot(paths, known);
  if (!snapshot.empty()) return snapshot;
  Diagnostic why =
      snapshot.unread.empty() ? Diagnostic{{paths.front()}, "there are no counters here"} : snapshot.unread.front();
  if (why.fix.empty()) why.fix = "`nodrop diagnose --collect` prints the commands whose output is read";
  throw InputError({why});
}

struct DiagnosisInputs {
  std::unique_ptr<const Model> model;
  counters::KnownNames names;
  counters::Snapshot now;
};

bool is_scenario_file(const std::string& path) { return lower(path).ends_with(".toml"); }

// The first path is the fabric if it is a scenario, or a folder with configurations or with nothing else to read.
DiagnosisInputs read_in_order(std::vector<std::string> paths, const Arguments& arguments) {
  const std::string first = paths.front();
  DiagnosisInputs inputs;
  if (is_folder(first)) inputs.now = counters::read_snapshot({first});
  if (is_scenario_file(first) || inputs.now.has_configuration ||
      (is_folder(first) && inputs.now.empty() && paths.size() > 1)) {
    const bool holds_both = paths.size() == 1 && !inputs.now.empty();
    if (!holds_both) paths.erase(paths.begin());
    if (paths.empty())
      throw InputError({first}, "this is a fabric, and no counters follow it", "add their files or folder");
    inputs.model = std::make_unique<const Model>(
        load_scenario_or_folder(first, arguments.all("--set"), arguments.all("--assume")));
    inputs.names = device_names(inputs.model->fabric);
  }
  if (inputs.model || paths.size() > 1 || inputs.now.empty()) inputs.now = read_some_counters(paths, inputs.names);
  if (inputs.model && paths.front() == first)  // a file without counters is then its cabling or the like
    std::erase_if(inputs.now.unread, [](const Diagnostic& each) { return each.place.line == 0 && each.fix.empty(); });
  return inputs;
}

// The fabric may also follow the counters.
DiagnosisInputs read_diagnosis_inputs(const Arguments& arguments) {
  std::vector<std::string> paths = arguments.all("PATH");
  if (const auto scenario = std::ranges::find_if(paths, is_scenario_file); scenario != paths.end())
    std::rotate(paths.begin(), scenario, scenario + 1);
  DiagnosisInputs inputs = read_in_order(paths, arguments);
  if (!inputs.model && inputs.now.has_configuration) {
    const auto folder = std::ranges::find_if(paths, [](const std::string& path) {
      return is_folder(path) && counters::read_snapshot({path}).has_configuration;
    });
    if (folder != paths.end()) {
      std::rotate(paths.begin(), folder, folder + 1);
      inputs = read_in_order(paths, arguments);
    }
  }
  for (const char* option : {"--set", "--assume", "--output"}) {
    if (arguments.has(option) && !inputs.model)
      throw InputError({option}, "this needs the fabric", "add its scenario or its folder of configurations");
  }
  return inputs;
}

int diagnose_fabric(const Arguments& arguments) {
  if (arguments.has("--collect")) return print_collect_commands(arguments.all("PATH"));
  if (!arguments.has("PATH")) throw InputError({"nodrop"}, "no counters were given", "see nodrop diagnose --help");
  auto [model, names, now] = read_diagnosis_inputs(arguments);
  std::vector<Finding> notes;
  if (arguments.has("--before")) {
    const counters::Snapshot before = read_some_counters(arguments.all("--before"), names);
    notes = counters::subtract(now, before);
    now.unread.insert(now.unread.end(), before.unread.begin(), before.unread.end());
  }
  const Diagnosis diagnosis = diagnose(now, model.get(), notes);

  Outputs outputs(arguments.has("--force"));
  const std::string folder = arguments.text("--out"), scenario = arguments.text("--output");
  std::string written;
  if (!folder.empty()) {
    outputs.claim_folder(folder, {"diagnosis", {"diagnosis.json", "report.html"}, R"({"version":1,"read":)"});
    outputs.write(folder + "/diagnosis.json", json_text(to_value(diagnosis)));
    outputs.write(folder + "/report.html", diagnosis_page(diagnosis, model.get()));
    written += "\nThe report is " + printable(folder) + "/report.html";
  }
  if (!scenario.empty()) {
    outputs.write_apart(scenario, suspect_scenario(diagnosis, *model, scenario));
    written += "\nThe scenario with the suspected fault is " + printable(scenario);
  }
  warn(outputs.commit());
  print(arguments.has("--json") ? json_text(to_value(diagnosis))
                                : to_text(diagnosis) + written + (written.empty() ? "" : "\n"));
  return diagnosis.has_errors() ? fabric_failed : fine;
}

}  // namespace

Command diagnose_command() {
  return {
      "diagnose",
      "Find from a real fabric's counters why it is slow",
      {{"PATH",
        "The fabric, if you have its scenario or folder of configurations; then files or folders of counters and logs",
        Option::many},
       {"--before", "An earlier capture, so that only growth counts", Option::many, "PATH"},
       {"--collect", "Print the read-only commands to run, for all kinds of device or for those in place of PATH",
        Option::flag},
       {"--out", "Write report.html and diagnosis.json into this folder", Option::one, "DIR"},
       {"-o,--output", "Write a scenario with the suspected fault", Option::one, "FILE"},
       force_option(),
       {"--set", "Change a key of the fabric", Option::many, "KEY=VALUE"},
       {"--assume", "Give a value that the configurations do not", Option::many, "KEY=VALUE"},
       {"--json", "Print one JSON document", Option::flag}},
      diagnose_fabric};
}

}  // namespace nodrop
