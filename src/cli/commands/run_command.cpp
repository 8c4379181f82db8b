#include <deque>
#include <memory>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "cli/run_files.hpp"
#include "cli/worker_options.hpp"
#include "core/json.hpp"
#include "core/quantity_text.hpp"
#include "core/result_version.hpp"
#include "model/model.hpp"
#include "report/run_folder.hpp"
#include "report/terminal.hpp"
#include "run/study.hpp"
#include "run/summary.hpp"
#include "search/fix_trials.hpp"
#include "search/seeds.hpp"

namespace nodrop {
namespace {

constexpr int usual_tries = 2;
constexpr double most_hops_tried_unasked = 3e10;  // a few thousand GPUs; beyond, the answer would wait for minutes

Results study_with_progress(const Model& model, RunOptions options) {
  ProgressBar bar;
  options.on_findings = warn;
  options.go_on = [&](const Progress& progress) {
    if (bar.is_due()) bar.draw(progress.share_done, "at " + rounded_text(progress.now));
    return !ProgressBar::interrupted();
  };
  return study(model, options);
}

SeedRuns seeds_with_progress(const Scenario& scenario, int count, const RunOptions& options) {
  ProgressBar bar;
  return run_seeds(scenario, count,
                   {.workers = options.threads,
                    .go_on =
                        [&](std::size_t done) {
                          if (bar.is_due())
                            bar.draw(static_cast<double>(done) / count, std::to_string(done) + " seeds");
                          return !ProgressBar::interrupted();
                        },
                    .engine = options.engine,
                    .processes = options.processes});
}

void try_fixes_with_progress(const Model& model, int count, int threads, Results& results) {
  ProgressBar bar;
  const auto go_on = [&](std::size_t done) {
    if (bar.is_due()) bar.draw(static_cast<double>(done) / count, "trying the fixes; Ctrl-C skips them");
    return !ProgressBar::interrupted();
  };
  try_fixes(
      model.scenario, summary_value(model, results), count,
      {.workers = threads, .go_on = go_on, .engine = results.approximation ? EngineChoice::flow : EngineChoice::packet},
      results.findings);
}

int run(const Arguments& arguments) {
  RunOptions options{.threads = arguments.get("--threads", 1, 1024).value_or(0),
                     .engine = read_engine(arguments),
                     .processes = arguments.processes};
  const std::optional<int> seed_count = arguments.get("--seeds", 1, 10'000);
  const std::optional<int> tries = arguments.get("--try", 0, 100);
  auto model = std::make_unique<const Model>(load_scenario(arguments));
  if (arguments.has("--json")) warn_of_traffic(*model);
  const MonitorSettings monitor = read_monitor(*model);
  Outputs outputs(arguments.has("--force"));
  if (arguments.has("--counters")) options.engine = engine_for_counters(options);
  if (!arguments.text("--out").empty()) claim_run_folder(outputs, arguments.text("--out"));

  // The seeds' runs record nothing, so the median one is run again and stands for them all.
  std::optional<SeedRuns> seeds;
  if (seed_count) {
    const Scenario scenario = model->scenario;
    model.reset();
    seeds = seeds_with_progress(scenario, *seed_count, options);
    if (seeds->interrupted) {
      print(arguments.has("--json")
                ? json_text(versioned(Value::table({{"status", "interrupted"}, {"seeds", to_value(*seeds)}})))
                : "Interrupted; " + to_text(*seeds));
      return interrupted;
    }
    model = std::make_unique<const Model>(Trial{&scenario, {assignment_of("seed", seeds->median().seed)}}.scenario());
  }

  const std::unique_ptr<RunFolder> folder = open_folder(arguments, *model, monitor, outputs);
  if (seeds && seeds->median().outcome.summary["engine"].text() == "flow")
    options.processes = nullptr;  // they have shared the seeds
  std::deque<PcapFile> captures = open_captures(arguments, *model, outputs);
  if (folder) options.observers = folder->observers();
  for (PcapFile& capture : captures) options.observers.push_back(&capture);
  const std::unique_ptr<RunCounters> watch = watch_counters(arguments, *model, outputs, options);
  Results results = study_with_progress(*model, options);
  if (watch) outputs.write_apart(arguments.text("--counters"), counters::snapshot_text(watch->snapshot()));

  const bool has_ended = results.status != Status::interrupted;
  if (has_ended && tries > 0) try_fixes_with_progress(*model, *tries, options.threads, results);
  Value summary = summary_value(*model, results);
  // Unasked, the gains are for people: the summary does not depend on how it is printed.
  if (has_ended && !tries && results.approximation && !arguments.has("--json") &&
      summary["packets"]["data_hops"].number() <= most_hops_tried_unasked)
    try_fixes_with_progress(*model, usual_tries, options.threads, results);
  if (seeds) summary.append("seeds", to_value(*seeds));
  const std::string json = json_text(summary);
  const std::string seeds_line =
      seeds ? "Seeds    " + to_text(*seeds) + "         seed " + std::to_string(seeds->median().seed) + " follows\n"
            : "";
  print(arguments.has("--json") ? json : seeds_line + terminal_summary(*model, results));
  const std::vector<std::string> repeated = {"--set", "--seeds", "--pcap", "--snaplen", "--out"};
  const std::string command = repeating_command("run", arguments, repeated) + engine_flag(options.engine);
  if (folder) folder->write(results, json, command, seeds ? to_text(*seeds) : "");
  warn(outputs.commit());
  if (!arguments.has("--json")) print(files_text(arguments, captures));
  if (results.status == Status::interrupted) return interrupted;
  return went_wrong(results) || (seeds && seeds->any_went_wrong()) ? fabric_failed : fine;
}

}  // namespace

Command run_command() {
  return {"run", "Simulate a scenario",
          scenario_options(with_engine_options(
              {{"--out", "Write report.html, summary.json and CSV files into this folder", Option::one, "DIR"},
               force_option(),
               {"--pcap", "Capture a link's frames in NODE-PEER.pcap", Option::many, "NODE,PEER"},
               {"--snaplen", "Keep only this many bytes of each captured frame", Option::one, "BYTES"},
               {"--counters", "Write the counters as the devices would show them, for `diagnose`", Option::one, "FILE"},
               {"--dialect", "Of those counters: eos, junos, nvue, nxos, sonic or vrp; and prometheus for servers",
                Option::one, "NAME,..."},
               {"--seeds", "Run this many seeds; show the median run, and name the worst", Option::one, "N"},
               {"--try",
                "Run again with each of the first N fixes, and print the gains; 2 for quick runs of the flow engine",
                Option::one, "N"},
               {"--threads", "The results are the same for any number", Option::one, "N"}})),
          run};
}

}  // namespace nodrop
