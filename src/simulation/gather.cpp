#include "simulation/gather.hpp"

#include <fmt/core.h>

#include <map>
#include <stdexcept>

#include "simulation/endings.hpp"
#include "simulation/model.hpp"

namespace nodrop {
namespace {

void gather_flows(Machine& machine, const FlowLedger& ledger, FaultTimeline& faults, Results& results) {
  const Model& model = machine.model();
  results.tally = machine.tally();
  results.ideal_end = ledger.ideal_end();
  if (results.status == Status::completed && results.tally.delivered != results.tally.offered) {
    throw std::logic_error(fmt::format("internal error: {} bytes were sent and {} delivered",
                                       results.tally.offered.count, results.tally.delivered.count));
  }
  if (results.flows.failed > 0) {
    results.findings.push_back(
        failure_finding(model, faults.latest_routes(), ledger.first_failures(), results.flows.failed));
  }

  if (results.status == Status::stopped || results.status == Status::interrupted) results.end = machine.engine().now();
  results.end = std::max(results.end, results.flows.last_end);
  std::vector<std::vector<const Application*>> applications(model.workload.size());
  std::vector<Time> ends(model.workload.size());
  for (std::uint32_t entry = 0; entry < ends.size(); ++entry) {
    for (const HostId id : model.workload[entry]->hosts()) {
      const Host::Program& program =
          *std::ranges::lower_bound(machine.host(id).programs(), entry, {}, &Host::Program::entry);
      applications[entry].push_back(program.application.get());
      ends[entry] = std::max({ends[entry], program.finished, results.traffic[entry].flows.last_end});
      if (program.finished != never) results.end = std::max(results.end, program.finished);
    }
  }
  for (std::uint32_t entry = 0; entry < ends.size(); ++entry) {
    const Traffic& traffic = *model.workload[entry];
    TrafficResult& result = results.traffic[entry];
    result.finished = ends[entry] != never;
    result.time = std::max(std::min(ends[entry], results.end) - traffic.start, Time{});
    result.figures = Value::table();
    traffic.report(applications[entry], result.time, result.finished, result.figures);
    result.activity = traffic.activity(applications[entry]);
    results.findings.insert(results.findings.end(), traffic.findings.begin(), traffic.findings.end());
  }
}

void gather_switches(Machine& machine, Results& results) {
  constexpr std::size_t alarms_kept = 1000;
  const Fabric& fabric = machine.fabric();
  results.ports.reserve(fabric.ports.size());
  for (PortId port = 0; port < fabric.ports.size(); ++port) results.ports.push_back(machine.counters(port));
  std::map<std::string, std::int64_t> actions;
  for (const NodeId node : fabric.switches()) {
    for (const auto& mechanism : machine.switch_at(node).mechanisms()) {
      actions[Switch::name_of(*mechanism)] += mechanism->actions;
      for (const SwitchAlarm& alarm : mechanism->alarms)
        results.alarms.push_back({alarm.at, alarm.port, alarm.priority, alarm.what});
    }
  }
  std::ranges::stable_sort(results.alarms, {}, &AlarmRecord::at);
  results.alarms.resize(std::min(results.alarms.size(), alarms_kept));
  for (const MechanismKind& kind : machine.mechanism_kinds()) {
    if (kind.name.empty() || !actions.contains(kind.name)) continue;
    results.mechanisms.push_back({kind.name, actions[kind.name]});
    if (kind.setting.empty() || actions[kind.name] > 0) continue;
    results.findings.push_back(
        {Severity::note, "never-acted", kind.setting + " is on, but never had cause to act in this run."});
  }
}

}  // namespace

void gather_results(Machine& machine, const FlowLedger& ledger, FaultTimeline& faults, Results& results) {
  machine.balance_books();
  gather_flows(machine, ledger, faults, results);
  gather_switches(machine, results);
  results.cost.threads = static_cast<int>(machine.engine().partitions());
}

}  // namespace nodrop
