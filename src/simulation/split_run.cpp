#include "simulation/split_run.hpp"

#include <deque>

#include "simulation/endings.hpp"
#include "simulation/gather.hpp"
#include "simulation/input_digest.hpp"
#include "simulation/model.hpp"

namespace nodrop {

PackedScenario::PackedScenario(const Scenario& scenario)
    : file(scenario.file),
      document(scenario.document),
      traffic(scenario.traffic),
      files_digest(FileDigests().of(scenario)) {}

Scenario PackedScenario::unpacked() const {
  Scenario scenario = make_scenario(document, file);
  scenario.traffic = traffic;
  if (FileDigests().of(scenario) == files_digest) return scenario;
  throw std::runtime_error(
      "a file that " + file +
      " names is missing there, or differs from rank 0's; keep them in a folder that all ranks share");
}

void order_split_run(Ranks& ranks, const Model& model, int threads, const QueueWatch* watch) {
  ranks.set_engaged(true);
  ranks.order(RankOrder::split_run, PackedScenario(model.scenario), threads, watch != nullptr ? *watch : QueueWatch{});
}

void follow_split_run(Ranks& ranks, Archive& order) {
  PackedScenario scenario;
  QueueWatch watch;
  RunOptions options{.ranks = &ranks};
  order(scenario, options.threads, watch);
  const Model model(std::exchange(scenario, {}).unpacked());
  std::deque<std::vector<TappedFrame>> taps;
  Machine machine(model, options, watch.switches.empty() ? nullptr : &watch);
  FaultTimeline faults(machine);
  while (true) {
    Archive next = ranks.await_order();
    RankOrder kind{};
    next(kind);
    switch (kind) {
      case RankOrder::tap: {
        PortId port = 0;
        next(port);
        machine.tap(port, taps.emplace_back());
        break;
      }
      case RankOrder::run_until: {
        Time end;
        next(end);
        faults.apply_due_changes();
        machine.run_until(end, {});
        break;
      }
      case RankOrder::read_counters: machine.read_counters(); break;
      case RankOrder::find_deadlock: find_deadlock(machine); break;
      case RankOrder::explain_stall: stall_finding(machine); break;
      case RankOrder::list_unfinished: machine.unfinished_flows(); break;
      case RankOrder::hand_in: return hand_in_results(machine);
      default: throw std::logic_error("internal error: an order came out of turn");
    }
  }
}

}  // namespace nodrop
