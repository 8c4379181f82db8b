#pragma once

#include <string>

#include "core/files.hpp"
#include "simulation/simulate.hpp"

namespace nodrop {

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

void write_ports_csv(const Model& model, const Results& results, const std::string& path);

}  // namespace nodrop
