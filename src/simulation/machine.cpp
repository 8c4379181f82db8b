#include "simulation/machine.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "nic/cc/algorithms.hpp"
#include "simulation/model.hpp"
#include "simulation/partition.hpp"
#include "simulation/reduction_trees.hpp"

namespace nodrop {
namespace {

Time lookahead_of(const Model& model) {
  Time least = std::min(least_link_latency(model.fabric), model.scenario.control_delay);
  for (const auto& traffic : model.workload) least = std::min(least, traffic->least_signal_delay.value_or(never));
  return least;
}

}  // namespace

Machine::Machine(const Model& description, const RunOptions& options)
    : model_(description),
      fabric_(description.fabric),
      paths_(fabric_),
      kinds_(nodrop::mechanism_kinds()),
      engine_(partition(fabric_, options.global_heap ? 1 : options.threads), lookahead_of(model_),
              options.global_heap ? Scheduling::global_heap : Scheduling::windows) {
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
  for (Observer* observer : options.observers) observer->add_mechanisms(kinds_);
  std::ranges::stable_sort(kinds_, {}, &MechanismKind::order);

  for (std::size_t index = 0; index < engine_.partitions(); ++index) {
    surroundings_.push_back(
        {fabric_, paths_, entries_, model_.scenario.control_delay, workspaces_.emplace_back(engine_.context(index))});
  }
  for (HostId id = 0; id < fabric_.host_count; ++id) {
    hosts_.push_back(std::make_unique<Host>(id, model_.algorithms->of(id), surroundings_[engine_.partition_of(id)]));
    engine_.place(id, hosts_.back()->nic());
  }
  for (const NodeId node : fabric_.switches()) {
    switches_.push_back(
        std::make_unique<Switch>(fabric_, node, switching_plan_, kinds_, workspaces_[engine_.partition_of(node)]));
    engine_.place(node, *switches_.back());
    engine_.act(node, [&] { switches_.back()->start(); });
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

PortCounters Machine::counters(PortId id, int priority) const {
  const NodeId node = fabric_.ports[id].node;
  if (fabric_.is_host(node)) return hosts_[node]->nic().counters(fabric_.index_of(id), priority, engine_.now());
  return switches_[node - fabric_.host_count]->counters(fabric_.index_of(id), priority, engine_.now());
}

PortCounters Machine::counters(PortId id) const {
  PortCounters total;
  for (int priority = 0; priority < priority_count; ++priority) total.add(counters(id, priority));
  return total;
}

Tally Machine::tally() const {
  Tally total;
  for (const Workspace& workspace : workspaces_) total.add(workspace.tally);
  return total;
}

std::vector<FlowRecord> Machine::take_ended_flows() {
  std::vector<FlowRecord> flows;
  for (HostSurroundings& partition : surroundings_) {
    flows.insert(flows.end(), partition.ended_flows.begin(), partition.ended_flows.end());
    partition.ended_flows.clear();
  }
  std::sort(flows.begin(), flows.end(), [](const FlowRecord& a, const FlowRecord& b) {
    if (a.end != b.end) return a.end < b.end;
    return a.poster != b.poster ? a.poster < b.poster : a.serial < b.serial;
  });
  return flows;
}

std::vector<FlowRecord> Machine::unfinished_flows() {
  std::vector<FlowRecord> flows;
  for (const auto& host : hosts_) host->append_unfinished(flows);
  return flows;
}

void Machine::balance_books() const {
  std::int64_t held = 0;
  for (const Workspace& workspace : workspaces_) held += static_cast<std::int64_t>(workspace.cells.in_use());
  const Tally total = tally();
  const std::int64_t flying = engine_.packets_in_flight();
  if (total.made != total.absorbed + total.all_dropped() + held + flying) {
    throw std::logic_error(fmt::format(
        "internal error: {} packets were made, but {} arrived, {} were dropped, {} are held and {} are in flight",
        total.made, total.absorbed, total.all_dropped(), held, flying));
  }
  for (const auto& node : switches_) {
    if (held > 0 || node->is_empty()) continue;
    throw std::logic_error("internal error: the buffer of " + fabric_.nodes[node->id()].name +
                           " is charged for packets that it does not hold");
  }
}

}  // namespace nodrop
