#include "simulation/simulate.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <chrono>
#include <ctime>
#include <stdexcept>

#include "core/limits.hpp"
#include "simulation/endings.hpp"
#include "simulation/fault_timeline.hpp"
#include "simulation/flow_ledger.hpp"
#include "simulation/model.hpp"

namespace nodrop {
namespace {

// The run is judged only at multiples of this, so that neither threads nor observers can change how it ends.
constexpr Time review_period = 100_us;

Time next_review(Time time) { return time >= never ? never : (time.count / review_period.count + 1) * review_period; }

// The longest that a healthy fabric can go without delivering payload while no host has anything planned.
Time patience_of(const Fabric& fabric) {
  Time longest;
  const PortProfile* seen = nullptr;
  for (PortId port = 0; port < fabric.ports.size(); ++port) {
    const PortProfile& profile = fabric.profile(port);
    if (std::exchange(seen, &profile) == &profile) continue;
    const Port& link = fabric.ports[port];
    longest = std::max(longest,
                       32 * (link.delay + wire_time(profile.largest_frame, link.speed)) + wire_time(5_MB, link.speed));
    if (profile.settings && profile.settings->deadlock.detect) {
      longest = std::max(longest, 2 * (*profile.settings->deadlock.detect + profile.settings->deadlock.recover));
    }
  }
  return 200_ms + longest;
}

class Run {
 public:
  Run(const Model& model, const RunOptions& options)
      : model_(model),
        options_(options),
        machine_(model, options),
        engine_(machine_.engine()),
        faults_(machine_),
        ledger_(model, results_),
        patience_(patience_of(model.fabric)) {
    taps_.resize(options.observers.size());
    for (std::size_t i = 0; i < taps_.size(); ++i) {
      const std::vector<PortId> ports = options.observers[i]->tapped_ports();
      taps_[i].resize(ports.size());
      for (std::size_t k = 0; k < ports.size(); ++k) machine_.port(ports[k]).tap(taps_[i][k]);
    }
    for (const auto& traffic : model.workload)
      expected_end_ = std::max(expected_end_, traffic->start + traffic->ideal_time.value_or(Time{}));
  }

  Results go() {
    results_.status = advance();
    machine_.balance_books();
    gather_flows();
    gather_switches();
    results_.cost.threads = static_cast<int>(engine_.partitions());
    for (Observer* observer : options_.observers) observer->on_end(results_, machine_);
    return std::move(results_);
  }

 private:
  Status advance() {
    const Time stop = model_.scenario.stop.value_or(2 * limits::time);
    Time review = model_.workload.empty() ? Time{} : review_period;
    while (true) {
      faults_.apply_due_changes();
      Time until = std::min({review, stop, faults_.next_change()});
      for (const Observer* observer : options_.observers) until = std::min(until, observer->next_sample());
      engine_.run_until(until, [this] { return go_on(); });
      serve_observers();
      if (engine_.now() >= std::min(review, stop)) {
        if (const std::optional<Status> verdict = judge()) return *verdict;
        if (engine_.now() >= stop) return Status::stopped;
        // Reviews with no event between them would find nothing new, unless pauses are standing.
        const Time quiet_until = std::min({engine_.next_event_bound(), faults_.next_change(), give_up_at()});
        review = next_review(machine_.tally().standing_pauses > 0 ? review : std::max(review, quiet_until));
      }
      if (!go_on()) return Status::interrupted;
    }
  }

  bool go_on() {
    if (interrupted_ || !options_.go_on) return !interrupted_;
    const Tally tally = machine_.tally();
    double share = tally.offered > 0_B ? tally.delivered / tally.offered : 0;
    if (expected_end_ > engine_.now()) share = std::min(share, engine_.now() / expected_end_);
    if (model_.scenario.stop) share = std::max(share, engine_.now() / *model_.scenario.stop);
    interrupted_ = !options_.go_on({engine_.now(), share, results_.flows.total});
    return !interrupted_;
  }

  void record(const std::vector<FlowRecord>& flows) {
    ledger_.add(flows);
    for (Observer* observer : options_.observers) observer->on_flows(flows);
  }

  void serve_observers() {
    record(machine_.take_ended_flows());
    for (std::size_t i = 0; i < taps_.size(); ++i) {
      Observer& observer = *options_.observers[i];
      if (observer.next_sample() <= engine_.now()) observer.on_sample(engine_.now(), machine_);
      if (!taps_[i].empty()) observer.on_frames(taps_[i]);
      for (std::vector<TappedFrame>& frames : taps_[i]) frames.clear();
    }
  }

  Time give_up_at() const {
    const Time last_fault = model_.faults.empty() ? Time{} : model_.faults.back().at + model_.fabric.routing.converge;
    return std::max({last_progress_, machine_.tally().horizon, last_fault}) + patience_;
  }

  // Progress means that payload moved or a flow ended: pauses, probes and timeouts never keep a run alive.
  std::optional<Status> judge() {
    const Tally tally = machine_.tally();
    const std::int64_t progress = tally.delivered.count + results_.flows.total;
    if (std::exchange(progress_, progress) != progress) last_progress_ = engine_.now();
    const Status when_over = results_.flows.failed > 0 ? Status::failed : Status::completed;
    if (tally.unfinished == 0 && tally.flows_started == results_.flows.total) return when_over;
    if (const std::optional<Deadlock> deadlock = tally.standing_pauses > 1 ? find_deadlock(machine_) : std::nullopt) {
      const bool watched = is_watched(model_.fabric, *deadlock);
      if (!watched || !std::exchange(deadlock_reported_, true))
        results_.findings.push_back(deadlock_finding(model_.fabric, *deadlock));
      if (!watched) {
        results_.end = deadlock->since;
        return Status::deadlock;
      }
    }
    if (engine_.now() < give_up_at()) return std::nullopt;
    results_.end = last_progress_;
    if (when_over == Status::failed) return Status::failed;
    results_.findings.push_back(stall_finding(machine_));
    return Status::stalled;
  }

  void gather_flows() {
    const Fabric& fabric = model_.fabric;
    std::vector<FlowRecord> unfinished;
    for (HostId id = 0; id < fabric.host_count; ++id) machine_.host(id).append_unfinished(unfinished);
    record(unfinished);
    results_.tally = machine_.tally();
    results_.ideal_end = ledger_.ideal_end();
    if (results_.status == Status::completed && results_.tally.delivered != results_.tally.offered) {
      throw std::logic_error(fmt::format("internal error: {} bytes were sent and {} delivered",
                                         results_.tally.offered.count, results_.tally.delivered.count));
    }
    if (results_.flows.failed > 0) {
      results_.findings.push_back(
          failure_finding(model_, faults_.latest_routes(), ledger_.first_failures(), results_.flows.failed));
    }

    if (results_.status == Status::stopped || results_.status == Status::interrupted) results_.end = engine_.now();
    results_.end = std::max(results_.end, results_.flows.last_end);
    std::vector<std::vector<const Application*>> applications(model_.workload.size());
    std::vector<Time> ends(model_.workload.size());
    for (std::uint32_t entry = 0; entry < ends.size(); ++entry) {
      for (const HostId id : model_.workload[entry]->hosts()) {
        const Host::Program& program =
            *std::ranges::lower_bound(machine_.host(id).programs(), entry, {}, &Host::Program::entry);
        applications[entry].push_back(program.application.get());
        ends[entry] = std::max({ends[entry], program.finished, results_.traffic[entry].flows.last_end});
        if (program.finished != never) results_.end = std::max(results_.end, program.finished);
      }
    }
    for (std::uint32_t entry = 0; entry < ends.size(); ++entry) {
      const Traffic& traffic = *model_.workload[entry];
      TrafficResult& result = results_.traffic[entry];
      result.finished = ends[entry] != never;
      result.time = std::max(std::min(ends[entry], results_.end) - traffic.start, Time{});
      result.figures = Value::table();
      traffic.report(applications[entry], result.time, result.finished, result.figures);
      result.activity = traffic.activity(applications[entry]);
      results_.findings.insert(results_.findings.end(), traffic.findings.begin(), traffic.findings.end());
    }
  }

  void gather_switches() {
    constexpr std::size_t alarms_kept = 1000;
    const Fabric& fabric = model_.fabric;
    results_.ports.reserve(fabric.ports.size());
    for (PortId port = 0; port < fabric.ports.size(); ++port) results_.ports.push_back(machine_.counters(port));
    std::map<std::string, std::int64_t> actions;
    for (const NodeId node : fabric.switches()) {
      for (const auto& mechanism : machine_.switch_at(node).mechanisms()) {
        actions[Switch::name_of(*mechanism)] += mechanism->actions;
        for (const SwitchAlarm& alarm : mechanism->alarms)
          results_.alarms.push_back({alarm.at, alarm.port, alarm.priority, alarm.what});
      }
    }
    std::ranges::stable_sort(results_.alarms, {}, &AlarmRecord::at);
    results_.alarms.resize(std::min(results_.alarms.size(), alarms_kept));
    for (const MechanismKind& kind : machine_.mechanism_kinds()) {
      if (kind.name.empty() || !actions.contains(kind.name)) continue;
      results_.mechanisms.push_back({kind.name, actions[kind.name]});
      if (kind.setting.empty() || actions[kind.name] > 0) continue;
      results_.findings.push_back(
          {Severity::note, "never-acted", kind.setting + " is on, but never had cause to act in this run."});
    }
  }

  const Model& model_;
  const RunOptions& options_;
  Machine machine_;
  Engine& engine_;
  FaultTimeline faults_;
  Results results_;
  FlowLedger ledger_;
  std::vector<std::vector<std::vector<TappedFrame>>> taps_;  // by observer and port
  Time patience_;
  Time expected_end_;
  Time last_progress_;
  std::int64_t progress_ = 0;
  bool deadlock_reported_ = false;
  bool interrupted_ = false;
};

}  // namespace

Results simulate(const Model& model, const RunOptions& options) {
  const auto started = std::chrono::steady_clock::now();
  const std::clock_t cpu_started = std::clock();
  Results results = Run(model, options).go();
  results.cost.wall_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  results.cost.cpu_s = static_cast<double>(std::clock() - cpu_started) / CLOCKS_PER_SEC;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  results.cost.peak_rss_bytes = usage.ru_maxrss * 1024;
  return results;
}

}  // namespace nodrop
