#include <algorithm>
#include <deque>
#include <memory>
#include <set>

#include "analysis/check/check.hpp"
#include "analysis/expect.hpp"
#include "analysis/study.hpp"
#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "core/json.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "report/pcap.hpp"
#include "report/run_folder.hpp"
#include "report/terminal.hpp"
#include "search/seeds.hpp"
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
  for (const std::string option : {"--set", "--seeds", "--pcap", "--snaplen", "--out"}) {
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

SeedRuns seeds_with_progress(const Scenario& scenario, int count, int workers) {
  ProgressBar bar;
  return run_seeds(scenario, count, {.workers = workers, .go_on = [&](std::size_t done) {
                                       if (bar.is_due())
                                         bar.draw(static_cast<double>(done) / count, std::to_string(done) + " seeds");
                                       return !ProgressBar::interrupted();
                                     }});
}

// A link that is named twice gets one file.
std::deque<PcapFile> open_captures(const Arguments& arguments, const Model& model) {
  const std::optional<int> snap_length = arguments.get("--snaplen", 14, PcapFile::longest_snap);
  if (snap_length && !arguments.has("--pcap"))
    throw InputError({"--snaplen"}, "nothing is captured", "add --pcap NODE,PEER");
  const std::vector<std::string> links = arguments.all("--pcap");
  std::deque<PcapFile> captures;
  for (const std::string& link : std::set(links.begin(), links.end())) {
    Value ends(link);
    ends.place = {"--pcap"};
    captures.emplace_back(model, ends, arguments.has("--out") ? arguments.text("--out") : ".", snap_length);
    if (std::ranges::count(captures, captures.back().path(), &PcapFile::path) > 1)
      throw InputError(ends.place, "two captures would be written to " + in_quotes(captures.back().path()),
                       "leave one out");
  }
  return captures;
}

int run(const Arguments& arguments) {
  RunOptions options{.threads = arguments.get("--threads", 1, 1024).value_or(0)};
  const std::optional<int> seed_count = arguments.get("--seeds", 1, 10'000);
  auto model = std::make_unique<const Model>(load_scenario(arguments));
  const MonitorSettings monitor = read_monitor(*model);
  check_expectations(*model);
  warn(errors_before_run(*model));

  // The seeds' runs record nothing, so the median one is run again and stands for them all.
  std::optional<SeedRuns> seeds;
  if (seed_count) {
    const Scenario scenario = model->scenario;
    model.reset();
    seeds = seeds_with_progress(scenario, *seed_count, options.threads);
    if (seeds->interrupted) {
      print(arguments.has("--json") ? json_text(Value::table({{"status", "interrupted"}, {"seeds", to_value(*seeds)}}))
                                    : "Interrupted; " + to_text(*seeds));
      return interrupted;
    }
    model = std::make_unique<const Model>(Trial{&scenario, {assignment_of("seed", seeds->median().seed)}}.scenario());
  }

  std::deque<PcapFile> captures = open_captures(arguments, *model);
  const std::string path = arguments.text("--out");
  std::optional<RunFolder> folder;
  if (!path.empty()) {
    options.observers = folder.emplace(*model, monitor, path).observers();
  } else if (!model->scenario.monitor.members().empty()) {
    warn({{Severity::note, "monitor", "[monitor] records nothing in this run.", {}, "add --out DIR"}});
  }
  for (PcapFile& capture : captures) options.observers.push_back(&capture);
  const Results results = study_with_progress(*model, options);

  Value summary = summary_value(*model, results);
  if (seeds) summary.append("seeds", to_value(*seeds));
  const std::string json = json_text(summary);
  const std::string seeds_line = seeds ? "Seeds    " + to_text(*seeds) + "         the median run follows\n" : "";
  print(arguments.has("--json") ? json : seeds_line + terminal_summary(*model, results));
  if (folder) folder->write(results, json, repeating_command(arguments));
  if (!arguments.has("--json")) {
    if (folder) print("The report is " + printable(path) + "/report.html\n");
    for (const PcapFile& capture : captures) print("The capture is " + printable(capture.path()) + '\n');
  }
  if (results.status == Status::interrupted) return interrupted;
  return went_wrong(results) || (seeds && seeds->any_went_wrong()) ? fabric_failed : fine;
}

}  // namespace

Command run_command() {
  return {
      "run", "Simulate a scenario",
      scenario_options({{"--out", "Write report.html, summary.json and CSV files into this folder", Option::one, "DIR"},
                        {"--pcap", "Capture a link's frames in NODE-PEER.pcap", Option::many, "NODE,PEER"},
                        {"--snaplen", "Keep only this many bytes of each captured frame", Option::one, "BYTES"},
                        {"--seeds", "Run this many seeds; show the median run, and name the worst", Option::one, "N"},
                        {"--threads", "The results are the same for any number", Option::one, "N"}}),
      run};
}

}  // namespace nodrop
