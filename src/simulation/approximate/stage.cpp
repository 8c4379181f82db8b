#include "simulation/approximate/stage.hpp"

#include <set>

#include "core/graph.hpp"
#include "scenario/switch_settings.hpp"
#include "simulation/model.hpp"
#include "workload/steps/job.hpp"
#include "workload/steps/rank_runner.hpp"

namespace nodrop {
namespace {

std::vector<std::uint32_t> entries_of_jobs(const Model& model) {
  std::vector<std::uint32_t> entries;
  for (std::uint32_t entry = 0; entry < model.workload.size(); ++entry) {
    if (dynamic_cast<const Job*>(model.workload[entry].get()) != nullptr) entries.push_back(entry);
  }
  return entries;
}

RankRunner& runner_on(Machine& machine, HostId host, std::uint32_t entry) {
  return static_cast<RankRunner&>(
      *std::ranges::lower_bound(machine.host(host).programs(), entry, {}, &Host::Program::entry)->application);
}

// Whether the routes that the switches hold now let links wait for each other in a circle.
bool routes_form_a_cycle(Machine& machine) {
  const Fabric& fabric = machine.fabric();
  std::set<std::pair<PortId, PortId>> waits;
  std::set<const Routes*> tables;  // several while routes converge
  for (const NodeId node : fabric.switches()) tables.insert(&machine.switch_at(node).routes());
  std::set<std::vector<std::uint32_t>> seen;
  for (HostId host = 0; host < fabric.host_count; ++host) {
    std::vector<std::uint32_t> classes;
    classes.reserve(tables.size());
    for (const Routes* table : tables) classes.push_back(table->destinations()[host].class_id);
    if (!seen.insert(classes).second) continue;
    std::vector<PortId> hops;  // of every switch, toward this host
    for (const NodeId node : fabric.switches()) {
      for (const PortIndex index : machine.switch_at(node).next_hops(host)) {
        const PortId port = fabric.nodes[node].first_port + index;
        if (!fabric.is_host(fabric.peer_node(port))) hops.push_back(port);
      }
    }
    for (const PortId port : hops) {
      const NodeId next = fabric.peer_node(port);
      for (const PortIndex index : machine.switch_at(next).next_hops(host))
        waits.emplace(port, fabric.nodes[next].first_port + index);
    }
  }
  Graph graph(fabric.ports.size());
  for (const auto& [port, awaited] : waits) graph[port].push_back(awaited);
  return !find_cycle(graph).empty();
}

}  // namespace

Pulse Stage::RunningJob::pulse() const {
  Pulse sum;
  for (const Pulse& part : pulses) sum.add(part);
  return sum;
}

Stage::Stage(Machine& parts, Results& outcome)
    : machine(parts),
      results(outcome),
      books(parts, outcome, entries_of_jobs(parts.model())),
      is_job_(parts.model().workload.size()) {
  const Fabric& fabric = machine.fabric();
  for (const std::uint32_t entry : entries_of_jobs(machine.model())) {
    const auto* job = static_cast<const Job*>(machine.model().workload[entry].get());
    is_job_[entry] = true;
    RunningJob& running = jobs.emplace_back(RunningJob{entry, job, {}, {}});
    running.pulses.resize(machine.engine().partitions());
    for (const HostId host : job->hosts()) {
      running.runners.push_back(&runner_on(machine, host, entry));
      running.runners.back()->approximate(running.pulses[machine.engine().partition_of(host)]);
    }
  }
  Rate fastest = 1_Gbps;
  for (HostId host = 0; host < fabric.host_count; ++host) {
    for (const PortId port : fabric.ports_of(host)) fastest = std::max(fastest, fabric.ports[port].speed);
  }
  tick = std::max(wire_time(250_KB, fastest), 1_us);
  settling_time = std::max(200 * tick, 1_ms);
  for (const auto& settings : fabric.switch_settings) {
    if (settings->balance.mode == BalanceMode::cluster)
      settling_time = std::max(settling_time, 4 * settings->balance.learn);
  }
}

Host::Recurs Stage::recurs_on(HostId host) const {
  return [this, host](std::uint32_t entry, std::uint64_t token) {
    return is_job_[entry] && runner_on(machine, host, entry).recurs(token);
  };
}

void Stage::move_hosts(Time time, bool whole_periods, Time measured) {
  const Host::Recurs always = [](std::uint32_t /*entry*/, std::uint64_t /*token*/) { return true; };
  for (HostId host = 0; host < machine.fabric().host_count; ++host)
    machine.engine().act(host, [&] {
      machine.host(host).skip(time, whole_periods ? always : recurs_on(host), engine_now() - measured);
    });
  (whole_periods ? results.skipped->repeated : results.skipped->steady) += time;
  ++results.skipped->skips;
}

HostSurvey Stage::survey_hosts() const {
  HostSurvey survey;
  for (HostId host = 0; host < machine.fabric().host_count; ++host) machine.host(host).survey(recurs_on(host), survey);
  return survey;
}

bool Stage::has_signal_under_way() const {
  for (HostId host = 0; host < machine.fabric().host_count; ++host) {
    for (const Host::Program& program : machine.host(host).programs()) {
      if (!is_job_[program.entry] && program.last_signal >= engine_now()) return true;
    }
  }
  return false;
}

void Stage::on_fault() {
  const std::vector<FaultEvent>& events = machine.model().faults;
  const auto note = [](std::map<std::uint32_t, bool>& map, const std::vector<std::uint32_t>& ids, bool active) {
    for (const std::uint32_t id : ids) map[id] = active;
    std::erase_if(map, [](const auto& entry) { return !entry.second; });
  };
  for (; faults_seen_ < events.size() && events[faults_seen_].at <= now(); ++faults_seen_) {
    const FaultEvent& event = events[faults_seen_];
    if (event.type == FaultEvent::Type::loss) note(lossy_links_, event.links, event.begins && event.probability > 0);
    if (event.type == FaultEvent::Type::storm) note(storming_hosts_, event.nodes, event.begins);
  }
  can_deadlock_.reset();
}

// A rare loss need not have shown yet, and pauses that have come and gone for long can still close a circle.
bool Stage::is_unsafe(const Reading& change) {
  if (!lossy_links_.empty() || !storming_hosts_.empty() || results.flows.failed > 0) return true;
  if (change.counts.of(Counts::losses) > 0) return true;
  if (change.counts.of(Counts::pauses) <= 0) return false;
  if (!can_deadlock_) can_deadlock_ = routes_form_a_cycle(machine);
  return *can_deadlock_;
}

}  // namespace nodrop
