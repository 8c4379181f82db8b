#pragma once

#include <deque>
#include <memory>

#include "cli/command.hpp"
#include "report/pcap.hpp"
#include "report/run_folder.hpp"
#include "run/diagnosis/run_counters.hpp"
#include "run/simulate.hpp"

// For the commands that write a run's files.
namespace nodrop {

struct Model;

// The line that repeats a command, with those of `options` that were given.
std::string repeating_command(const std::string& name, const Arguments& arguments,
                              const std::vector<std::string>& options);

// From --pcap, --snaplen and --out, after open_folder.
std::deque<PcapFile> open_captures(const Arguments& arguments, const Model& model, Outputs& outputs);

// From --out; null without it.
std::unique_ptr<RunFolder> open_folder(const Arguments& arguments, const Model& model, const MonitorSettings& monitor,
                                       Outputs& outputs);

// For --counters, which needs every packet in one process. Throws InputError.
EngineChoice engine_for_counters(const RunOptions& options);

// From --counters and --dialect, and among the options' observers; null without them.
std::unique_ptr<RunCounters> watch_counters(const Arguments& arguments, const Model& model, Outputs& outputs,
                                            RunOptions& options);

// The lines that say where the report and the captures are.
std::string files_text(const Arguments& arguments, const std::deque<PcapFile>& captures);

// On standard error, for output that does not show people the findings of a run: the warnings about the traffic and its
// files, and the columns that were not used.
void warn_of_traffic(const Model& model);

}  // namespace nodrop
