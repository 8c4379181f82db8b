#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "engine/engine.hpp"
#include "nic/host.hpp"
#include "simulation/simulate.hpp"
#include "switching/switch.hpp"

namespace nodrop {

// A model put together from switches and hosts on an engine, with its applications ready to start at time 0.
class Machine final : public Probe {
 public:
  Machine(const Model& description, const RunOptions& options);

  const Model& model() const { return model_; }
  const Fabric& fabric() const { return fabric_; }
  Engine& engine() { return engine_; }
  Host& host(HostId id) { return *hosts_[id]; }
  Switch& switch_at(NodeId node) { return *switches_[node - fabric_.host_count]; }
  Workspace& workspace_of(NodeId node) { return workspaces_[engine_.partition_of(node)]; }
  const std::vector<MechanismKind>& mechanism_kinds() const { return kinds_; }

  // Lets one end of a link change, and its node react.
  void change_port(PortId port, const std::function<void(Transceiver&)>& change);
  Transceiver& port(PortId id);

  PortCounters counters(PortId port, int priority) const override;
  PortCounters counters(PortId port) const override;
  Tally tally() const override;

  // Those since the last call, in the order in which they ended.
  std::vector<FlowRecord> take_ended_flows();
  std::vector<FlowRecord> unfinished_flows();

  // Throws std::logic_error unless every packet is accounted for, and the buffers are empty when no packet is held.
  void balance_books() const;

 private:
  const Model& model_;
  const Fabric& fabric_;
  Paths paths_;
  SwitchingPlan switching_plan_;
  std::vector<EntryPlan> entries_;
  std::vector<MechanismKind> kinds_;
  Engine engine_;
  std::deque<Workspace> workspaces_;
  std::deque<HostSurroundings> surroundings_;
  std::vector<std::unique_ptr<Host>> hosts_;
  std::vector<std::unique_ptr<Switch>> switches_;
};

}  // namespace nodrop
