#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "flow/readings.hpp"
#include "flow/reductions.hpp"
#include "model/engine.hpp"

namespace nodrop {

struct FlowOptions {
  NetworkView view = NetworkView::real;
  std::optional<std::uint32_t> only;   // this traffic entry runs alone
  std::uint64_t draw = 0;              // of marks, balancers' ties and the order of packets; hashes stay
  const Workload* workload = nullptr;  // in place of the model's, with the same entries on the same hosts
};

// Follows flows, not packets, under the same hosts and applications as the packet engine. docs/approximate.md has its
// rules.
class FlowEngine final : public Engine {
 public:
  explicit FlowEngine(const Model& model, const FlowOptions& options = {});
  ~FlowEngine() override;

  Time now() const override { return agenda_.now(); }
  Time next_event_bound() const override { return agenda_.next(); }
  void run_until(Time end, const std::function<bool()>& go_on) override;
  void apply(const FaultEvent& event) override { fluid_.apply(event); }
  void set_live(PortId port, bool live) override { fluid_.router.set_live(port, live); }
  void set_routes(NodeId node, const Routes& routes, bool final) override { fluid_.set_routes(node, routes, final); }
  void tap(PortId port, std::vector<TappedFrame>& frames) override;
  Tally tally() const override;
  Bytes moved() const override { return std::max(tally_.delivered, moved_); }
  const Probe& probe() override;
  std::vector<FlowRecord> take_ended_flows() override;
  std::vector<FlowRecord> unfinished_flows() override;
  std::optional<Deadlock> deadlock() override { return std::nullopt; }
  Stall stall() override;
  void finish(Results& results) override;

  // How often, and how far, the run can be drawn again at little cost; never if chance had no say in it.
  struct Redraws {
    std::int64_t count = 0;
    Time until = never;
  };
  Redraws affordable_draws() const;
  Time busy_time() const { return busy_; }  // in which anything was on the network
  bool has_placed_flows() const { return fluid_.totals.has_placed; }

  // Of the entry that runs alone.
  TrafficResult lone_result();
  std::optional<Traffic::Forecast> forecast();  // on a perfect network, where settled iterations need not be run
  void drop_ended_flows() { surroundings_.ended_flows.clear(); }

 private:
  class Nic;
  struct Signal {
    HostId from = 0;
    HostId to = 0;
    Notice notice;
  };

  Host& host(HostId id);
  EndpointClient& client(HostId id) { return host(id); }
  void handle(const FlowEvent& event);
  void start(const std::vector<WorkId>& works);
  void on_arrived(WorkId id);
  void on_ended(WorkId id, bool delivered);
  void move_to(Time time);
  bool has_a_job_left();
  std::vector<const Application*> lone_applications();

  const Model& model_;
  const Workload& workload_;
  std::optional<std::uint32_t> only_;
  Paths paths_;
  std::vector<EntryPlan> entries_;
  Tally tally_;
  HostSurroundings surroundings_;
  Agenda agenda_;
  Fluid fluid_;
  Phases phases_;
  Reductions reductions_;
  std::vector<std::unique_ptr<Nic>> nics_;  // made when first needed
  RecordPool<Signal> signals_;
  std::optional<FlowReadings> readings_;
  std::vector<HostId> lone_hosts_;
  std::vector<std::pair<std::uint32_t, std::vector<HostId>>> running_jobs_;  // with hosts that may not have finished
  std::int64_t unfinished_ = 0;
  std::vector<std::vector<std::pair<std::uint32_t, Bytes>>> unacknowledged_;  // by host, while flows are listed

  Approximation approximation_;
  std::int64_t events_ = 0;
  std::int64_t next_look_ = 0;
  Bytes moved_;
  Time busy_;
  Time cheap_until_;
};

}  // namespace nodrop
