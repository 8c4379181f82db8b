#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/csv_files.hpp"
#include "report/flow_profile.hpp"
#include "report/monitor_settings.hpp"
#include "report/queue_monitor.hpp"
#include "report/recording.hpp"

namespace nodrop {

// Everything that `run --out` writes, but for captures.
class RunFolder {
 public:
  RunFolder(const Model& model, MonitorSettings settings, std::string path);

  // For the run's options.
  std::vector<Observer*> observers();

  // `command` is the line that repeats the run.
  void write(const Results& results, const std::string& summary_json, const std::string& command);

 private:
  const Model& model_;
  MonitorSettings settings_;
  std::string path_;
  FlowsCsv flows_;
  PrioritiesCsv priorities_;
  Recording recording_;
  FlowProfile profile_;
  std::optional<QueueMonitor> queues_;
};

}  // namespace nodrop
