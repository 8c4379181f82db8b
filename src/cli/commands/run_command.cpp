#include <algorithm>

#include "analysis/check/check.hpp"
#include "analysis/expect.hpp"
#include "analysis/study.hpp"
#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "core/json.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "report/run_folder.hpp"
#include "report/terminal.hpp"
#include "simulation/model.hpp"

namespace nodrop {
namespace {

// Users' text as one word that a shell leaves alone.
std::string shell_word(const std::string& text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/=:";
  if (!text.empty() && text.find_first_not_of(plain) == std::string::npos) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string_view(&c, 1);
  return word + '\'';
}

std::string repeating_command(const Arguments& arguments) {
  std::string command = "nodrop run " + shell_word(arguments.text("SCENARIO"));
  for (const std::string option : {"--set", "--pcap", "--snaplen", "--out"}) {
    for (const std::string& value : arguments.all(option)) command.append(' ' + option + ' ').append(shell_word(value));
  }
  return command;
}

Results study_with_progress(const Model& model, RunOptions options) {
  ProgressBar bar;
  options.go_on = [&](const Progress& progress) {
    if (bar.is_due()) bar.draw(progress.share_done, "at " + rounded_text(progress.now));
    return !ProgressBar::interrupted();
  };
  return study(model, options);
}

int run(const Arguments& arguments) {
  RunOptions options{.threads = arguments.get("--threads", 1, 1024).value_or(0)};
  const Model model(load_scenario(arguments));
  const MonitorSettings monitor = read_monitor(model);
  check_expectations(model);
  warn(errors_before_run(model));

  const std::string path = arguments.text("--out");
  std::optional<RunFolder> folder;
  if (!path.empty()) {
    options.observers = folder.emplace(model, monitor, path).observers();
  } else if (!model.scenario.monitor.members().empty()) {
    warn({{Severity::note, "monitor", "[monitor] records nothing in this run.", {}, "add --out DIR"}});
  }
  const Results results = study_with_progress(model, options);

  const std::string summary = json_text(summary_value(model, results));
  print(arguments.has("--json") ? summary : terminal_summary(model, results));
  if (folder) {
    folder->write(results, summary, repeating_command(arguments));
    if (!arguments.has("--json")) print("The report is " + printable(path) + "/report.html.\n");
  }
  if (results.status == Status::interrupted) return interrupted;
  return went_wrong(results) ? fabric_failed : fine;
}

}  // namespace

Command run_command() {
  return {
      "run", "Simulate a scenario",
      scenario_options({{"--out", "Write report.html, summary.json and CSV files into this folder", Option::one, "DIR"},
                        {"--threads", "The results are the same for any number", Option::one, "N"}}),
      run};
}

}  // namespace nodrop
