#include "cli/run_files.hpp"

#include <set>

#include "core/text.hpp"
#include "model/model.hpp"
#include "packet/mpi/processes.hpp"
#include "report/shell_word.hpp"

namespace nodrop {

std::string repeating_command(const std::string& name, const Arguments& arguments,
                              const std::vector<std::string>& options) {
  std::string command = "nodrop " + name + ' ' + shell_word(arguments.text("SCENARIO"));
  for (const std::string& option : options) {
    for (const std::string& value : arguments.all(option)) command.append(' ' + option + ' ').append(shell_word(value));
  }
  return command;
}

// A link that is named twice gets one file.
std::deque<PcapFile> open_captures(const Arguments& arguments, const Model& model, Outputs& outputs) {
  const std::optional<int> snap_length = arguments.get("--snaplen", 14, PcapFile::longest_snap);
  if (snap_length && !arguments.has("--pcap"))
    throw InputError({"--snaplen"}, "nothing is captured", "add --pcap NODE,PEER");
  const std::vector<std::string> links = arguments.all("--pcap");
  std::deque<PcapFile> captures;
  for (const std::string& link : std::set(links.begin(), links.end())) {
    Value ends(link);
    ends.place = {"--pcap"};
    captures.emplace_back(model, ends, outputs, arguments.has("--out") ? arguments.text("--out") : ".", snap_length);
  }
  return captures;
}

std::unique_ptr<RunFolder> open_folder(const Arguments& arguments, const Model& model, const MonitorSettings& monitor,
                                       Outputs& outputs) {
  const std::string path = arguments.text("--out");
  if (!path.empty()) return std::make_unique<RunFolder>(model, monitor, TableDestination{path, &outputs});
  if (!model.scenario.monitor.members().empty())
    warn({{Severity::note, "monitor", "[monitor] records nothing in this run.", {}, "add --out DIR"}});
  return nullptr;
}

EngineChoice engine_for_counters(const RunOptions& options) {
  if (options.engine == EngineChoice::flow)
    throw InputError({"--counters"}, "an approximate run has no packets to count", "leave out --approximate");
  if (options.processes != nullptr && options.processes->count() > 1)
    throw InputError({"--counters"}, "counters are not gathered from several processes", "run without mpirun");
  return EngineChoice::packet;
}

std::unique_ptr<RunCounters> watch_counters(const Arguments& arguments, const Model& model, Outputs& outputs,
                                            RunOptions& options) {
  if (!arguments.has("--counters")) {
    if (arguments.has("--dialect")) throw InputError({"--dialect"}, "no counters are written", "add --counters FILE");
    return nullptr;
  }
  outputs.check(arguments.text("--counters"));
  auto counters = std::make_unique<RunCounters>(model, arguments.value("--dialect"));
  options.observers.push_back(counters.get());
  return counters;
}

std::string files_text(const Arguments& arguments, const std::deque<PcapFile>& captures) {
  const std::string path = arguments.text("--out");
  std::string text = path.empty() ? "" : "The report is " + printable(path) + "/report.html\n";
  for (const PcapFile& capture : captures) text += "The capture is " + printable(capture.path()) + '\n';
  if (arguments.has("--counters")) text += "The counters are " + printable(arguments.text("--counters")) + '\n';
  return text;
}

void warn_of_traffic(const Model& model) {
  for (const auto& traffic : model.workload) {
    for (const Finding& finding : traffic->findings) {
      if (finding.severity != Severity::note || finding.rule == "unused-column") warn({finding});
    }
  }
}

}  // namespace nodrop
