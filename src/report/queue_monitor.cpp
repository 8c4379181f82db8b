#include "report/queue_monitor.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "report/csv_files.hpp"
#include "simulation/model.hpp"

namespace nodrop {

QueueMonitor::QueueMonitor(const Model& model, const MonitorSettings& settings, const std::string& path)
    : model_(model),
      file_(path),
      watch_{*settings.queue_high, *settings.queue_low, settings.queue_period, settings.queue_period,
             settings.watched_switches} {
  file_.write("type,time_us,node,port,peer,priority,queue_bytes,duration_us,peak_bytes,peak_after_us,tx_latency_us\n");
}

void QueueMonitor::on_flows(std::span<const FlowRecord> /*flows*/) {
  constexpr std::array types = {"start", "update", "end"};
  for (const QueueWatch::Record& record : std::exchange(watch_.records, {})) {
    const QueueWatch::Episode& episode = record.episode;
    file_.write(fmt::format("{},{},{},{},{},{},{},{},{}\n", types[record.type], microseconds(record.at),
                            port_cells(model_.fabric, record.port), record.priority, record.queued.count,
                            microseconds(record.at - episode.since), episode.peak.count,
                            microseconds(episode.peak_at - episode.since), microseconds(episode.longest_wait)));
  }
}

}  // namespace nodrop
