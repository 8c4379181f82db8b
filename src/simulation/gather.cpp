#include "simulation/gather.hpp"

#include <fmt/core.h>

#include <map>
#include <stdexcept>

#include "core/memory.hpp"
#include "simulation/endings.hpp"
#include "simulation/model.hpp"
#include "simulation/split_run.hpp"
#include "workload/reporting.hpp"

namespace nodrop {
namespace {

// An application that has run on another rank.
struct FarProgram {
  std::uint32_t entry = 0;
  HostId host = 0;
  Time finished;
  std::string results;  // empty unless it is Reporting

  std::pair<std::uint32_t, HostId> key() const { return {entry, host}; }
  void fields(Archive& archive) { archive(entry, host, finished, results); }
};

struct MechanismRecord {
  NodeId node = 0;
  std::string name;
  std::int64_t actions = 0;
  std::vector<AlarmRecord> alarms;

  void fields(Archive& archive) { archive(node, name, actions, alarms); }
};

// What rank 0 has of all ranks when the run is over.
struct Returns {
  std::vector<FarProgram> far_programs;     // sorted
  std::vector<MechanismRecord> mechanisms;  // by switch
  std::vector<RankCost> costs;
};

RankCost cost_of_this_rank(Machine& machine) {
  RankCost cost = machine.cost_so_far();
  for (NodeId node = 0; node < machine.fabric().node_count(); ++node) {
    if (machine.engine().is_here(node)) ++(machine.fabric().is_host(node) ? cost.hosts : cost.switches);
  }
  cost.peak_rss_bytes = peak_rss_bytes();
  return cost;
}

Returns collect_returns(Machine& machine) {
  Ranks& ranks = machine.ranks();
  const Fabric& fabric = machine.fabric();
  ranks.order(RankOrder::hand_in);
  machine.balance_books();
  Returns returns;
  for (HostId id = 0; id < fabric.host_count && !ranks.leads(); ++id) {
    if (!machine.engine().is_here(id)) continue;
    for (const Host::Program& program : machine.host(id).programs()) {
      Archive results;
      if (auto* reporting = dynamic_cast<Reporting*>(program.application.get())) reporting->pass_results(results);
      returns.far_programs.push_back({program.entry, id, program.finished, results.take()});
    }
  }
  for (const NodeId node : fabric.switches()) {
    if (!machine.engine().is_here(node)) continue;
    for (const auto& mechanism : machine.switch_at(node).mechanisms()) {
      returns.mechanisms.push_back({node, Switch::name_of(*mechanism), mechanism->actions, mechanism->alarms});
    }
  }
  if (ranks.count() == 1) return returns;
  ranks.gather(returns.far_programs);
  ranks.gather(returns.mechanisms);
  ranks.gather(returns.costs = {cost_of_this_rank(machine)});
  ranks.set_engaged(false);
  std::ranges::sort(returns.far_programs, {}, &FarProgram::key);
  std::ranges::stable_sort(returns.mechanisms, {}, &MechanismRecord::node);
  return returns;
}

Host::Program stand_in_for(FarProgram& far, const Traffic& traffic) {
  Host::Program program{.entry = far.entry, .finished = far.finished};
  if (far.results.empty()) return program;
  program.application = traffic.application(far.host);
  Archive results(std::move(far.results));
  dynamic_cast<Reporting&>(*program.application).pass_results(results);
  return program;
}

void gather_flows(Machine& machine, const FlowLedger& ledger, FaultTimeline& faults, std::vector<FarProgram>& far,
                  Results& results) {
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

  results.end = std::max(results.end, results.flows.last_end);
  std::vector<std::vector<const Application*>> applications(model.workload.size());
  std::deque<Host::Program> stand_ins;
  std::vector<Time> ends(model.workload.size());
  for (std::uint32_t entry = 0; entry < ends.size(); ++entry) {
    for (const HostId id : model.workload[entry]->hosts()) {
      const Host::Program& program =
          machine.engine().is_here(id)
              ? *std::ranges::lower_bound(machine.host(id).programs(), entry, {}, &Host::Program::entry)
              : stand_ins.emplace_back(
                    stand_in_for(*std::ranges::lower_bound(far, std::pair(entry, id), {}, &FarProgram::key),
                                 *model.workload[entry]));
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
    // A long training job works its ideal time out only for its report.
    const Value& reported = result.figures["ideal_us"];
    result.ideal = traffic.ideal_time == 0_ns ? (1_us).scaled(reported.number()) : traffic.ideal_time;
    if (result.ideal) results.ideal_end = std::max(results.ideal_end, traffic.start + *result.ideal);
    result.activity = traffic.activity(applications[entry]);
    results.findings.insert(results.findings.end(), traffic.findings.begin(), traffic.findings.end());
  }
}

void gather_switches(Machine& machine, const std::vector<MechanismRecord>& mechanisms, Results& results) {
  constexpr std::size_t alarms_kept = 1000;
  const Fabric& fabric = machine.fabric();
  results.ports.reserve(fabric.ports.size());
  for (PortId port = 0; port < fabric.ports.size(); ++port) results.ports.push_back(machine.counters(port));
  std::map<std::string, std::int64_t> actions;
  for (const MechanismRecord& mechanism : mechanisms) {
    actions[mechanism.name] += mechanism.actions;
    results.alarms.insert(results.alarms.end(), mechanism.alarms.begin(), mechanism.alarms.end());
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
  machine.read_counters();  // while the other ranks still take orders
  Returns returns = collect_returns(machine);
  gather_flows(machine, ledger, faults, returns.far_programs, results);
  gather_switches(machine, returns.mechanisms, results);
  results.cost.threads = static_cast<int>(machine.engine().partitions());
  results.cost.windows = machine.engine().windows();
  results.cost.ranks = std::move(returns.costs);
}

void hand_in_results(Machine& machine) { collect_returns(machine); }

}  // namespace nodrop
