#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "engine/engine.hpp"
#include "engine/ranks.hpp"
#include "nic/host.hpp"
#include "simulation/queue_watch.hpp"
#include "simulation/simulate.hpp"
#include "switching/switch.hpp"

namespace nodrop {

// A model put together from switches and hosts on an engine, with its applications ready to start at time 0.
// With several ranks each has a machine with only its own nodes, and rank 0 runs and reads them all through its own.
class Machine final : public Probe {
 public:
  Machine(const Model& description, const RunOptions& options);
  Machine(const Model& description, const RunOptions& options, QueueWatch* watch);

  const Model& model() const { return model_; }
  const Fabric& fabric() const { return fabric_; }
  Engine& engine() { return engine_; }
  Ranks& ranks() { return ranks_; }

  // For nodes that are on this rank.
  Host& host(HostId id) { return *hosts_[id]; }
  Switch& switch_at(NodeId node) { return *switches_[node - fabric_.host_count]; }
  Workspace& workspace_of(NodeId node) { return workspaces_[engine_.partition_of(node)]; }
  const std::vector<MechanismKind>& mechanism_kinds() const { return kinds_; }

  // Lets one end of a link change, and its node react.
  void change_port(PortId port, const std::function<void(Transceiver&)>& change);
  Transceiver& port(PortId id);

  // From now on run_until appends the frames that the port sends.
  void tap(PortId port, std::vector<TappedFrame>& frames);

  // As the engine's. Then it gathers the flows, frames and queue records of that time.
  void run_until(Time end, const std::function<bool()>& go_on);

  PortCounters counters(PortId port, int priority) const override;
  PortCounters counters(PortId port) const override;
  Tally tally() const override;

  // Fetches the counters of the other ranks, as `counters` does when it first needs them.
  void read_counters() const;
  RankCost cost_so_far() const;

  // Those since the last call, in the order in which they ended.
  std::vector<FlowRecord> take_ended_flows();
  std::vector<FlowRecord> unfinished_flows();

  // Throws std::logic_error unless every packet is accounted for, and the buffers are empty when no packet is held.
  void balance_books() const;

 private:
  struct FarLane {  // only those that have counted anything
    PortId port;
    int priority;
    PortCounters counters;
  };

  PrioritySet counted_priorities(PortId id) const;
  void gather_tallies();
  void gather_queue_records();

  const Model& model_;
  const Fabric& fabric_;
  Ranks alone_;
  Ranks& ranks_;
  Paths paths_;
  SwitchingPlan switching_plan_;
  std::vector<EntryPlan> entries_;
  std::vector<MechanismKind> kinds_;
  Engine engine_;
  std::deque<Workspace> workspaces_;
  std::deque<HostSurroundings> surroundings_;
  std::vector<std::unique_ptr<Host>> hosts_;
  std::vector<std::unique_ptr<Switch>> switches_;

  std::vector<std::vector<TappedFrame>*> taps_;
  std::optional<QueueWatchers> watchers_;
  std::vector<FlowRecord> ended_flows_;
  RankCost cost_before_;

  // What rank 0 has of the others.
  Tally far_tally_;
  mutable std::vector<FarLane> far_lanes_;
  mutable std::vector<std::uint32_t> first_far_lane_;  // by port
  mutable bool has_read_counters_ = false;
};

}  // namespace nodrop
