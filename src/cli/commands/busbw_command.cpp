#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "check/check.hpp"
#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "cli/worker_options.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/limits.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "report/busbw_report.hpp"
#include "search/rewrite.hpp"

namespace nodrop {
namespace {

std::vector<BandwidthTest> tests_asked_for(const Arguments& arguments) {
  const bool fits = arguments.has("--fit");
  if (fits && !arguments.has("--log")) throw InputError({"--fit"}, "there is nothing to fit to", "add --log FILE");
  if (!fits && arguments.has("--output"))
    throw InputError({"--output"}, "this writes the fitted scenario", "add --fit, or use --out DIR for the plots");
  const Scenario scenario = load_scenario(arguments);
  std::vector<LoggedTest> logged;
  for (const std::string& path : arguments.all("--log")) {
    for (LoggedTest& test : read_nccl_log(read_text(path, {"--log"}), path)) logged.push_back(std::move(test));
  }
  const SizeRange range{arguments.get("--from", 0_B, limits::message_size),
                        arguments.get("--to", 0_B, limits::message_size), arguments.get("--factor", 2, 1 << 20)};
  std::vector<BandwidthTest> tests = plan_bandwidth_tests(scenario, logged, range, fits);
  if (fits) refuse_to_fit_bare(tests);
  return tests;
}

class RowRunner {
 public:
  explicit RowRunner(const Arguments& arguments)
      : options_{.threads = arguments.get("--threads", 1, 1024).value_or(0),
                 .engine = read_engine(arguments),
                 .processes = arguments.processes} {
    if (arguments.has("--fit") && options_.engine == EngineChoice::automatic) options_.engine = EngineChoice::flow;
  }

  // Returns whether every size finished.
  bool run(BandwidthTest& test, bool prints) {
    tell(test.findings);
    if (prints) print(busbw_heading(test));
    for (std::size_t row = 0; row < test.rows.size(); ++row) {
      const std::string size = rounded_text(test.rows[row].measured.size);
      const Results results = run_with_progress(test, row, size);
      const bool has_finished = !test.rows[row].figures.is_null();
      std::vector<Finding> findings = results.findings;
      std::erase_if(findings, [&](const Finding& finding) {
        return finding.rule == "expect" ||
               (has_finished && finding.severity == Severity::note && !is_about_a_setting(finding.rule));
      });
      if (!has_finished)
        findings.push_back(
            {Severity::error, "busbw", fmt::format("the run at {} ended as {}", size, to_text(results.status))});
      for (const Finding& finding : tell(findings)) test.findings.push_back(finding);
      if (!has_finished) {
        status = results.status == Status::interrupted ? interrupted : fabric_failed;
        return false;
      }
      if (prints) print(busbw_row(test.rows[row]));
    }
    return true;
  }

  int status = fine;

 private:
  Results run_with_progress(BandwidthTest& test, std::size_t row, const std::string& size) const {
    ProgressBar bar;
    RunOptions options = options_;
    options.go_on = [&](const Progress& progress) {
      if (bar.is_due()) bar.draw(progress.share_done, size);
      return !ProgressBar::interrupted();
    };
    return run_row(test, row, options);
  }

  // Most are the same at every size. Returns the new ones.
  std::vector<Finding> tell(std::vector<Finding> findings) {
    std::erase_if(findings, [&](const Finding& finding) {
      const bool is_of_input = is_about_a_setting(finding.rule) || finding.rule == "nccl-log";
      return !told_.insert(is_of_input ? finding.message : finding.rule).second;
    });
    warn(findings);
    return findings;
  }

  RunOptions options_;
  std::set<std::string> told_;
};

std::string fitted_scenario(const Arguments& arguments, const BandwidthFit& fit) {
  std::vector<std::string> assignments = arguments.all("--set");
  if (const std::string& model = fit.tests.front().server_model; !model.empty())
    assignments.push_back("server.model=" + model);
  for (const FittedConstant& constant : fit.constants) assignments.push_back(constant.assignment());
  const std::string path = arguments.text("SCENARIO");
  return rewritten_scenario(read_bytes(path), path, assignments, arguments.text("--output"));
}

int busbw(const Arguments& arguments) {
  std::vector<BandwidthTest> tests = tests_asked_for(arguments);
  const bool as_json = arguments.has("--json"), fits = arguments.has("--fit");
  const std::string folder = arguments.text("--out"), output = arguments.text("--output");
  Outputs outputs(arguments.has("--force"));
  if (!folder.empty()) claim_busbw_folder(outputs, folder);
  if (!output.empty()) outputs.check(output);

  RowRunner runner(arguments);
  const auto conclude = [&](BandwidthTest& test) {
    if (test.log) test.gaps = find_gaps(test);
    if (!as_json) print(busbw_footer(test) + (&test == &tests.back() && !fits ? "" : "\n"));
  };
  for (BandwidthTest& test : tests) {
    if (!runner.run(test, !as_json && !fits)) break;
    if (!fits) conclude(test);
  }
  std::optional<BandwidthFit> fit;
  if (fits && runner.status == fine)
    fit = fit_to_logs(tests, [&](BandwidthTest& test) { return runner.run(test, false); });
  for (std::size_t index = 0; fit && index < tests.size(); ++index) {
    BandwidthTest& test = tests[index] = fit->tests[index];
    if (!as_json) print(busbw_heading(test));
    for (std::size_t row = 0; !as_json && row < test.rows.size(); ++row) print(busbw_row(test.rows[row]));
    conclude(test);
  }
  if (as_json) print(json_text(busbw_value(tests, fit ? &*fit : nullptr)));
  if (runner.status != fine) return runner.status;

  if (!folder.empty()) write_busbw_files(tests, fit ? &*fit : nullptr, outputs, folder);
  if (fit && !output.empty()) outputs.write_apart(output, fitted_scenario(arguments, *fit));
  warn(outputs.commit());
  if (as_json) return fine;
  if (fit) print(fit_text(*fit));
  if (!output.empty()) print(fmt::format("Wrote {}.\n", printable(output)));
  if (!folder.empty()) print(fmt::format("# The plots are in {}/busbw.html.\n", printable(folder)));
  return fine;
}

}  // namespace

Command busbw_command() {
  return {"busbw", "Run a collective at many sizes, as nccl-tests does, and compare it with your cluster's logs",
          scenario_options(with_engine_options(
              {{"--from", "The first size (1KiB)", Option::one, "SIZE"},
               {"--to", "The last size (64MiB)", Option::one, "SIZE"},
               {"--factor", "From one size to the next (2)", Option::one, "N"},
               {"--log", "Output of nccl-tests: run its tests, and show its figures too", Option::many, "FILE"},
               {"--out", "Write the table and its plots here", Option::one, "DIR"},
               {"--fit", "Fit a few latencies and rates to the logs", Option::flag},
               {"-o,--output", "Write the scenario with the fitted constants", Option::one, "FILE"},
               force_option(),
               {"--threads", "The results are the same for any number", Option::one, "N"}})),
          busbw};
}

}  // namespace nodrop
