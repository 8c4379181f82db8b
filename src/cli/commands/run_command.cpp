#include <algorithm>

#include "analysis/check/check.hpp"
#include "analysis/expect.hpp"
#include "analysis/explain.hpp"
#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "core/json.hpp"
#include "core/quantity_text.hpp"
#include "report/csv_files.hpp"
#include "report/terminal.hpp"
#include "simulation/model.hpp"

namespace nodrop {
namespace {

Results simulate_with_progress(const Model& model, RunOptions options) {
  ProgressBar bar;
  options.go_on = [&](const Progress& progress) {
    if (bar.is_due()) bar.draw(progress.share_done, "at " + rounded_text(progress.now));
    return !ProgressBar::interrupted();
  };
  return simulate(model, options);
}

int run(const Arguments& arguments) {
  RunOptions options{.threads = arguments.get("--threads", 1, 1024).value_or(0)};
  const Model model(load_scenario(arguments));
  check_expectations(model);
  warn(errors_before_run(model));

  const std::string folder = arguments.text("--out");
  std::optional<FlowsCsv> flows;
  if (!folder.empty()) options.observers.push_back(&flows.emplace(model, folder + "/flows.csv"));
  Results results = simulate_with_progress(model, options);
  explain(model, results);
  const std::vector<Finding> unmet = unmet_expectations(model.scenario.expect, summary_value(model, results));
  results.findings.insert(results.findings.begin(), unmet.begin(), unmet.end());

  const std::string summary = json_text(summary_value(model, results));
  print(arguments.has("--json") ? summary : terminal_summary(model, results));
  if (flows) {
    flows->commit();
    write_ports_csv(model, results, folder + "/ports.csv");
    write_file(folder + "/summary.json", summary);
  }
  if (results.status == Status::interrupted) return interrupted;
  return results.fabric_failed() || !unmet.empty() ? fabric_failed : fine;
}

}  // namespace

Command run_command() {
  return {
      "run", "Simulate a scenario",
      scenario_options({{"--out", "Write summary.json, flows.csv and ports.csv into this folder", Option::one, "DIR"},
                        {"--threads", "The results are the same for any number", Option::one, "N"}}),
      run};
}

}  // namespace nodrop
