#include "report/run_folder.hpp"

#include "report/page_data.hpp"
#include "report/timeline.hpp"
#include "simulation/model.hpp"

namespace nodrop {

RunFolder::RunFolder(const Model& model, MonitorSettings settings, std::string path)
    : model_(model),
      settings_(std::move(settings)),
      path_(std::move(path)),
      flows_(model, path_ + "/flows.csv"),
      priorities_(model, path_ + "/priorities.csv"),
      recording_(model.fabric, settings_.buckets) {
  if (settings_.queue_high) queues_.emplace(model, settings_, path_ + "/queues.csv");
}

std::vector<Observer*> RunFolder::observers() {
  std::vector<Observer*> all = {&flows_, &priorities_, &recording_, &profile_};
  if (queues_) all.push_back(&*queues_);
  return all;
}

void RunFolder::write(const Results& results, const std::string& summary_json, const std::string& command) {
  write_file(path_ + "/summary.json", summary_json);
  flows_.commit();
  priorities_.commit();
  if (queues_) queues_->commit();
  write_ports_csv(model_, results, path_ + "/ports.csv");
  const std::vector<PortId> ports = notable_ports(model_.fabric, results, settings_.ports);
  write_totals_csv(recording_, path_ + "/totals.csv");
  write_series_csv(model_, recording_, ports, path_ + "/series.csv");
  write_timeline(model_, results, recording_, ports, path_ + "/timeline.json");
  write_file(path_ + "/report.html", report_page(page_data(model_, results, recording_, profile_, command)));
}

}  // namespace nodrop
