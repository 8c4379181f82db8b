#include "simulation/machine.hpp"

#include <ctime>

#include "core/memory.hpp"
#include "nic/cc/algorithms.hpp"
#include "simulation/model.hpp"
#include "simulation/partition.hpp"
#include "simulation/reduction_trees.hpp"
#include "simulation/split_run.hpp"

namespace nodrop {
namespace {

Time lookahead_of(const Model& model) {
  Time least = std::min(least_link_latency(model.fabric), model.scenario.control_delay);
  for (const auto& traffic : model.workload) least = std::min(least, traffic->least_signal_delay.value_or(never));
  return least;
}

QueueWatch* queue_watch_of(const RunOptions& options) {
  for (Observer* observer : options.observers) {
    if (QueueWatch* watch = observer->queue_watch()) return watch;
  }
  return nullptr;
}

// Every rank has as many as the one with the fewest cores.
int thread_count(const Fabric& fabric, const std::vector<double>& loads, const RunOptions& options,
                 const Ranks& ranks) {
  if (options.global_heap) return 1;
  int threads = options.threads;
  if (threads == 0) {
    threads = std::max(1, threads_worth(fabric, loads) / ranks.count());
    if (ranks.count() == 1 && threads > 1) return std::min(threads, idle_cores());
    for (int rank = 0; rank < ranks.count() && threads > 1; ++rank) threads = std::min(threads, ranks.cores_of(rank));
  }
  return std::min(threads, UINT16_MAX / ranks.count());
}

Engine engine_for(const Model& model, const RunOptions& options, const QueueWatch* watch, Ranks& ranks) {
  const bool is_whole = options.threads == 1 && ranks.count() == 1;
  const std::vector<double> loads = is_whole ? std::vector<double>{} : host_loads(model.fabric, model.workload);
  const int threads = thread_count(model.fabric, loads, options, ranks);
  if (ranks.count() > 1 && ranks.leads()) order_split_run(ranks, model, threads, watch);
  return {partition(model.fabric, loads, ranks.count() * threads), lookahead_of(model),
          options.global_heap ? Scheduling::global_heap : Scheduling::windows, &ranks,
          static_cast<std::size_t>(threads)};
}

// For the nodes on this rank. A host that has traffic needs a connection, and its switches their queues. What is in
// flight comes on top.
double least_bytes(const Fabric& fabric, const Engine& engine, const std::vector<std::vector<HostId>>& participants) {
  std::vector<bool> has_traffic(fabric.host_count);
  for (const std::vector<HostId>& hosts : participants) {
    for (const HostId host : hosts) has_traffic[host] = true;
  }
  const double busy_share =
      static_cast<double>(std::ranges::count(has_traffic, true)) / std::max(fabric.host_count, 1U);
  const double for_host = sizeof(Host) + busy_share * sizeof(QueuePair);
  const double for_switch_port = sizeof(Transceiver) + busy_share * (sizeof(EgressQueue) + sizeof(IngressGroup));
  double bytes = 0;
  for (NodeId node = 0; node < fabric.node_count(); ++node) {
    if (!engine.is_here(node)) continue;
    const double ports = fabric.nodes[node].port_count;
    bytes += fabric.is_host(node) ? for_host + ports * sizeof(Transceiver) : sizeof(Switch) + ports * for_switch_port;
  }
  return bytes;
}

}  // namespace

Machine::Machine(const Model& description, const RunOptions& options)
    : Machine(description, options, queue_watch_of(options)) {}

Machine::Machine(const Model& description, const RunOptions& options, QueueWatch* watch)
    : model_(description),
      fabric_(description.fabric),
      ranks_(options.ranks != nullptr ? *options.ranks : alone_),
      paths_(fabric_),
      kinds_(nodrop::mechanism_kinds()),
      engine_(engine_for(model_, options, watch, ranks_)),
      hosts_(fabric_.host_count),
      switches_(fabric_.switch_count()) {
  cost_before_ = cost_so_far();
  std::vector<std::vector<HostId>> participants;
  switching_plan_ = {.tenants = &model_.tenants, .increase_period = never};
  for (const auto& traffic : model_.workload) {
    entries_.push_back({&traffic->channel, traffic->least_signal_delay.value_or(model_.scenario.control_delay)});
    for (const HostId id : participants.emplace_back(traffic->hosts())) {
      const Algorithm& algorithm = model_.algorithms->of(id).of(traffic->channel);
      switching_plan_.telemetry |= (algorithm.packet_flags & Packet::telemetry) != 0;
      switching_plan_.qcn |= (algorithm.packet_flags & Packet::wants_feedback) != 0;
      for (const PortId link : fabric_.ports_of(id)) {
        switching_plan_.increase_period =
            std::min(switching_plan_.increase_period, algorithm.increase_period.at(fabric_.ports[link].speed));
      }
    }
  }
  for (const FaultEvent& fault : model_.faults)
    switching_plan_.links_change_speed |= fault.type == FaultEvent::Type::link_speed;
  plan_reductions(model_, entries_, switching_plan_);
  if (watch != nullptr) kinds_.push_back(watchers_.emplace(*watch).mechanism_kind());
  std::ranges::stable_sort(kinds_, {}, &MechanismKind::order);

  require_memory(least_bytes(fabric_, engine_, participants), "this run",
                 "simulate fewer hosts, or split the run over more machines with mpirun");

  for (std::size_t index = 0; index < engine_.partitions(); ++index) {
    surroundings_.push_back(
        {fabric_, paths_, entries_, model_.scenario.control_delay, workspaces_.emplace_back(engine_.context(index))});
  }
  for (HostId id = 0; id < fabric_.host_count; ++id) {
    if (!engine_.is_here(id)) continue;
    hosts_[id] = std::make_unique<Host>(id, model_.algorithms->of(id), surroundings_[engine_.partition_of(id)]);
    engine_.place(id, host(id).nic());
  }
  for (const NodeId node : fabric_.switches()) {
    if (!engine_.is_here(node)) continue;
    switches_[node - fabric_.host_count] =
        std::make_unique<Switch>(fabric_, node, switching_plan_, kinds_, workspaces_[engine_.partition_of(node)]);
    engine_.place(node, switch_at(node));
    engine_.act(node, [&] { switch_at(node).start(); });
  }
  for (std::uint32_t entry = 0; entry < participants.size(); ++entry) {
    const Traffic& traffic = *model_.workload[entry];
    for (const HostId id : participants[entry]) {
      engine_.act(id, [&] { hosts_[id]->install(entry, traffic.application(id), traffic.start); });
    }
  }
}

Transceiver& Machine::port(PortId id) {
  const NodeId node = fabric_.ports[id].node;
  return fabric_.is_host(node) ? host(node).nic().port(fabric_.index_of(id))
                               : switch_at(node).port(fabric_.index_of(id));
}

void Machine::change_port(PortId id, const std::function<void(Transceiver&)>& change) {
  const NodeId node = fabric_.ports[id].node;
  engine_.act(node, [&] {
    change(port(id));
    if (fabric_.is_host(node)) return host(node).nic().on_port_changed(fabric_.index_of(id));
    switch_at(node).on_port_changed(fabric_.index_of(id));
  });
}

RankCost Machine::cost_so_far() const {
  return {.cpu_s = static_cast<double>(std::clock()) / CLOCKS_PER_SEC - cost_before_.cpu_s,
          .waiting_s = std::chrono::duration<double>(ranks_.waited()).count() - cost_before_.waiting_s,
          .sent_bytes = ranks_.sent_bytes() - cost_before_.sent_bytes};
}

}  // namespace nodrop
