#pragma once

#include <string>
#include <vector>

#include "core/files.hpp"
#include "report/monitor_settings.hpp"
#include "simulation/simulate.hpp"

namespace nodrop {

// Streams queues.csv, after Arista's LANZ (EOS manual, "Latency Analyzer"): a start record when an egress queue passes
// the high threshold, updates while it stays above the low one, and an end record with its peak. Depths are bytes of
// buffer, not segments, and the updates of all queues fall on multiples of the period.
class QueueMonitor final : public Observer {
 public:
  QueueMonitor(const Model& model, const MonitorSettings& settings, const std::string& path);

  void add_mechanisms(std::vector<MechanismKind>& kinds) override;
  void on_flows(std::span<const FlowRecord> /*flows*/) override { write_records(); }
  Time next_sample() const override { return next_update_; }
  void on_sample(Time now, const Probe& probe) override;
  void on_end(const Results& results, const Probe& probe) override;
  void commit() { file_.commit(); }

 private:
  class Watcher;

  void write_records();

  const Model& model_;
  const MonitorSettings& settings_;
  OutputFile file_;
  Time next_update_;
  std::vector<Watcher*> watchers_;  // which their switches own
};

}  // namespace nodrop
