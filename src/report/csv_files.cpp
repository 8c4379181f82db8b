#include "report/csv_files.hpp"

#include <fmt/core.h>

#include <array>

#include "core/csv.hpp"
#include "report/recording.hpp"
#include "simulation/model.hpp"

namespace nodrop {

FlowsCsv::FlowsCsv(const Model& model, const std::string& path) : model_(model), file_(path) {
  file_.write("src,dst,bytes,start_us,fct_us,slowdown,traffic,status\n");
}

void FlowsCsv::on_flows(std::span<const FlowRecord> flows) {
  constexpr std::array outcomes = {"completed", "failed", "unfinished"};
  for (const FlowRecord& flow : flows) {
    const bool completed = flow.outcome == FlowRecord::Outcome::completed;
    file_.write(
        fmt::format("{},{},{},{},{},{},{}\n", csv_cell(model_.fabric.nodes[flow.src].name),
                    csv_cell(model_.fabric.nodes[flow.dst].name), flow.size.count, microseconds(flow.start),
                    completed ? fmt::format("{},{:.4f}", microseconds(flow.end - flow.start), flow.slowdown()) : ",",
                    csv_cell(model_.workload[flow.entry]->name), outcomes[static_cast<int>(flow.outcome)]));
  }
}

void write_ports_csv(const Model& model, const Results& results, const std::string& path) {
  const Fabric& fabric = model.fabric;
  OutputFile file(path);
  file.write(
      "node,port,peer,speed_gbps,tx_frames,tx_bytes,use,peak_queue_bytes,mean_delay_us,ecn_marked,dropped,"
      "pause_frames_sent,pause_frames_received,paused_us,watchdog_trips\n");
  for (PortId id = 0; id < fabric.ports.size(); ++id) {
    if (fabric.ports[id].peer == no_id) continue;
    const PortCounters& port = results.ports[id];
    file.write(fmt::format("{},{},{},{},{:.4f},{},{:.3f},{},{},{},{},{},{}\n", port_cells(fabric, id),
                           gbps(fabric.ports[id].speed), port.frames, port.bytes.count, link_use(model, results, id),
                           port.peak_queued.count, port.mean_delay_us(), port.marked, port.dropped, port.pauses_sent,
                           port.pauses_received, microseconds(port.paused), port.watchdog_trips));
  }
  file.commit();
}

void PrioritiesCsv::on_end(const Results& results, const Probe& probe) {
  file_.write(
      "node,port,peer,priority,tx_frames,tx_bytes,peak_queue_bytes,mean_delay_us,ecn_marked,dropped,"
      "pause_frames_sent,pause_frames_received,paused_us,watchdog_trips\n");
  const auto is_blank = [](const PortCounters& counters) {
    return counters.frames + counters.peak_queued.count + counters.dropped + counters.pauses_sent +
               counters.pauses_received + counters.paused.count ==
           0;
  };
  for (PortId id = 0; id < results.ports.size(); ++id) {
    if (model_.fabric.ports[id].peer == no_id || is_blank(results.ports[id])) continue;
    for (int priority = 0; priority < priority_count; ++priority) {
      const PortCounters lane = probe.counters(id, priority);
      if (is_blank(lane)) continue;
      file_.write(fmt::format("{},{},{},{},{},{:.3f},{},{},{},{},{},{}\n", port_cells(model_.fabric, id), priority,
                              lane.frames, lane.bytes.count, lane.peak_queued.count, lane.mean_delay_us(), lane.marked,
                              lane.dropped, lane.pauses_sent, lane.pauses_received, microseconds(lane.paused),
                              lane.watchdog_trips));
    }
  }
}

void write_totals_csv(const Recording& recording, const std::string& path) {
  OutputFile file(path);
  file.write("start_us,end_us,goodput_gbps,queued_bytes,paused_queues,dropped,retransmitted,cnps\n");
  for (std::size_t bucket = 0; bucket < recording.buckets(); ++bucket) {
    const Recording::Totals totals = recording.totals(bucket);
    file.write(fmt::format("{},{},{:.3f},{},{},{},{},{}\n", microseconds(recording.start(bucket)),
                           microseconds(recording.end(bucket)), totals.goodput_gbps, totals.queued.count,
                           totals.paused_queues, totals.dropped, totals.retransmitted, totals.cnps));
  }
  file.commit();
}

void write_series_csv(const Model& model, const Recording& recording, std::span<const PortId> ports,
                      const std::string& path) {
  OutputFile file(path);
  file.write("node,port,peer,start_us,end_us,tx_gbps,queue_bytes,paused_share\n");
  for (const PortId port : ports) {
    const std::string names = port_cells(model.fabric, port);
    for (std::size_t bucket = 0; bucket < recording.buckets(); ++bucket) {
      const Recording::PortState state = recording.port(port, bucket, bucket + 1);
      file.write(fmt::format("{},{},{},{:.3f},{},{:.4f}\n", names, microseconds(recording.start(bucket)),
                             microseconds(recording.end(bucket)), state.gbps, state.queued.count, state.paused_share));
    }
  }
  file.commit();
}

std::string port_cells(const Network& network, PortId port) {
  return csv_cell(network.nodes[network.ports[port].node].name) + ',' + csv_cell(network.port_name(port)) + ',' +
         csv_cell(network.nodes[network.peer_node(port)].name);
}

}  // namespace nodrop
