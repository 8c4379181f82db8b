#pragma once

#include <string>

#include "core/files.hpp"
#include "simulation/simulate.hpp"

namespace nodrop {

class Recording;
struct Network;

// Streams flows.csv during a run. The file appears at commit().
class FlowsCsv final : public Observer {
 public:
  FlowsCsv(const Model& model, const std::string& path);

  void on_flows(std::span<const FlowRecord> flows) override;
  void commit() { file_.commit(); }

 private:
  const Model& model_;
  OutputFile file_;
};

// priorities.csv: the counters of each port and priority that has done anything. The file appears at commit().
class PrioritiesCsv final : public Observer {
 public:
  PrioritiesCsv(const Model& model, const std::string& path) : model_(model), file_(path) {}

  void on_end(const Results& results, const Probe& probe) override;
  void commit() { file_.commit(); }

 private:
  const Model& model_;
  OutputFile file_;
};

void write_ports_csv(const Model& model, const Results& results, const std::string& path);

// Time series: of the whole fabric, and of some ports.
void write_totals_csv(const Recording& recording, const std::string& path);
void write_series_csv(const Model& model, const Recording& recording, std::span<const PortId> ports,
                      const std::string& path);

// The cells "node,port,peer".
std::string port_cells(const Network& network, PortId port);

}  // namespace nodrop
