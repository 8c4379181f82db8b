#include "report/csv_files.hpp"

#include <fmt/core.h>

#include <array>

#include "core/csv.hpp"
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
    file.write(fmt::format("{},{},{},{},{},{},{:.4f},{},{:.3f},{},{},{},{},{},{}\n",
                           csv_cell(fabric.nodes[fabric.ports[id].node].name), csv_cell(fabric.port_name(id)),
                           csv_cell(fabric.nodes[fabric.peer_node(id)].name), gbps(fabric.ports[id].speed), port.frames,
                           port.bytes.count, link_use(model, results, id), port.peak_queued.count, port.mean_delay_us(),
                           port.marked, port.dropped, port.pauses_sent, port.pauses_received, microseconds(port.paused),
                           port.watchdog_trips));
  }
  file.commit();
}

}  // namespace nodrop
