#include "run/simulate.hpp"

#include <fmt/core.h>

#include <chrono>
#include <ctime>

#include "core/cores.hpp"
#include "core/limits.hpp"
#include "core/memory.hpp"
#include "core/quantity_text.hpp"
#include "flow/flow_engine.hpp"
#include "flow/unmodelled.hpp"
#include "model/fault_timeline.hpp"
#include "model/flow_ledger.hpp"
#include "model/model.hpp"
#include "packet/packet_engine.hpp"
#include "run/conclusion.hpp"
#include "run/endings.hpp"
#include "run/ideal.hpp"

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
  Run(const Model& model, Engine& engine, const RunOptions& options, const RunPlan& plan)
      : model_(model),
        options_(options),
        plan_(plan),
        engine_(engine),
        faults_(model, engine),
        ledger_(model, results_),
        patience_(patience_of(model.fabric)) {
    taps_.resize(options.observers.size());
    for (std::size_t i = 0; i < taps_.size(); ++i) {
      const std::vector<PortId> ports = options.observers[i]->tapped_ports();
      taps_[i].resize(ports.size());
      for (std::size_t k = 0; k < ports.size(); ++k) engine_.tap(ports[k], taps_[i][k]);
    }
  }

  Results go() {
    try {
      results_.status = advance();
    } catch (const OutOfMemory&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw shortage("out of memory");
    }
    if (results_.status == Status::stopped || results_.status == Status::interrupted) results_.end = now();
    record(engine_.unfinished_flows());
    conclude(model_, engine_, ledger_, faults_, results_);
    for (Observer* observer : options_.observers) observer->on_end(results_, engine_.probe());
    return std::move(results_);
  }

 private:
  Time now() const { return engine_.now(); }
  Time stop() const { return model_.scenario.stop.value_or(2 * limits::time); }

  Status advance() {
    Time review = model_.workload.empty() ? Time{} : review_period;
    while (true) {
      faults_.apply_due_changes();
      Time until = std::min({review, stop(), faults_.next_change()});
      for (const Observer* observer : options_.observers) until = std::min(until, observer->next_sample());
      engine_.run_until(until, [this] { return go_on(); });
      serve_observers();
      if (now() >= std::min(review, stop())) {
        if (const std::optional<Status> verdict = judge()) return *verdict;
        if (now() >= stop()) return Status::stopped;
        // Reviews with no event between them would find nothing new, unless pauses are standing.
        const Time quiet_until = std::min({engine_.next_event_bound(), faults_.next_change(), give_up_at()});
        review = next_review(engine_.tally().standing_pauses > 0 ? review : std::max(review, quiet_until));
      }
      if (!go_on()) return Status::interrupted;
    }
  }

  OutOfMemory shortage(const std::string& what) const {
    return OutOfMemory(what + " after " + rounded_text(now()) +
                       " of simulated time\n  fix: simulate fewer hosts, or "
                       "less load: messages that wait and packets in flight take memory");
  }

  bool go_on() {
    if (memory_.is_nearly_out()) throw shortage("memory is nearly used up");
    if (interrupted_ || !options_.go_on) return !interrupted_;
    // Most of the work lies in moving payload. The plan is an estimate, and more may have been offered already.
    const double all = std::max(plan_.bytes, engine_.tally().offered / 1_B);
    double share = all > 0 ? engine_.moved() / 1_B / all : 0;
    if (model_.scenario.stop) share = std::max(share, now() / *model_.scenario.stop);
    interrupted_ = !options_.go_on({now(), share, results_.flows.total});
    return !interrupted_;
  }

  void record(const std::vector<FlowRecord>& flows) {
    ledger_.add(flows);
    for (Observer* observer : options_.observers) observer->on_flows(flows);
  }

  void serve_observers() {
    record(engine_.take_ended_flows());
    for (std::size_t i = 0; i < taps_.size(); ++i) {
      Observer& observer = *options_.observers[i];
      for (Time at = observer.next_sample(); at <= now(); at = observer.next_sample())
        observer.on_sample(at, engine_.probe());
      if (!taps_[i].empty()) observer.on_frames(taps_[i]);
      for (std::vector<TappedFrame>& frames : taps_[i]) frames.clear();
    }
  }

  Time give_up_at() const {
    const Time last_fault = model_.faults.empty() ? Time{} : model_.faults.back().at + model_.fabric.routing.converge;
    return std::max({last_progress_, engine_.tally().horizon, last_fault}) + patience_;
  }

  // Progress means that payload moved or a flow ended: pauses, probes and timeouts never keep a run alive.
  std::optional<Status> judge() {
    const Tally tally = engine_.tally();
    const std::int64_t progress = tally.delivered.count + results_.flows.total;
    if (std::exchange(progress_, progress) != progress) last_progress_ = now();
    const Status when_over = results_.flows.failed > 0 ? Status::failed : Status::completed;
    if (tally.unfinished == 0 && tally.flows_started == results_.flows.total) return when_over;
    if (const std::optional<Deadlock> deadlock = engine_.deadlock()) {
      const bool watched = is_watched(model_.fabric, *deadlock);
      if (!watched || !std::exchange(deadlock_reported_, true))
        results_.findings.push_back(deadlock_finding(model_.fabric, *deadlock));
      if (!watched) {
        results_.end = deadlock->since;
        return Status::deadlock;
      }
    }
    if (now() < give_up_at()) return std::nullopt;
    results_.end = last_progress_;
    if (when_over == Status::failed) return Status::failed;
    results_.findings.push_back(stall_finding(model_.fabric, engine_.stall()));
    return Status::stalled;
  }

  const Model& model_;
  const RunOptions& options_;
  const RunPlan& plan_;
  Engine& engine_;
  FaultTimeline faults_;
  Results results_;
  FlowLedger ledger_;
  std::vector<std::vector<std::vector<TappedFrame>>> taps_;  // by observer and port
  MemoryWatch memory_;
  Time patience_;
  Time last_progress_;
  std::int64_t progress_ = 0;
  bool deadlock_reported_ = false;
  bool interrupted_ = false;
};

// Among a few flows, one mark more or less halves a rate. The packet engine's marks are the same only while its queues
// are, so it can end anywhere that other draws of the flow engine do. Of a long run, only the start is drawn again.
void doubt_chance(const Model& model, const RunPlan& plan, const FlowEngine& first, Results& results) {
  constexpr std::int64_t ample_draws = 24;
  constexpr double no_spread = 1.01, spread_that_matters = 1.08;
  const FlowEngine::Redraws affordable = first.affordable_draws();
  struct Span {
    std::size_t entry;
    Time least, most;

    double spread() const { return most / std::max(least, 1_ns); }
  };
  std::vector<Span> spans;
  for (std::size_t entry = 0; entry < results.traffic.size(); ++entry) {
    const Time time = results.traffic[entry].time;
    if (first.busy_time() >= time / 25 &&
        model.workload[entry]->start + time.scaled(spread_that_matters) < affordable.until)
      spans.push_back({entry, time, time});
  }
  const std::int64_t most_draws = std::min(affordable.count, ample_draws);
  if (most_draws < 3 || spans.empty()) return;
  // A collision comes whole, or not at all. So does one cut more, which in a short run may well be rare.
  const std::int64_t fewest_draws =
      first.has_placed_flows() ? most_draws : std::max<std::int64_t>(affordable.count / 6, 3);
  const auto widest = [&] { return std::ranges::max(spans, {}, &Span::spread); };
  std::int64_t draws = 1;
  for (; draws < most_draws && widest().spread() < spread_that_matters &&
         (draws < fewest_draws || widest().spread() > no_spread);
       ++draws) {
    FlowEngine engine(model, {.draw = static_cast<std::uint64_t>(draws)});
    const RunOptions options{.go_on = [&](const Progress& progress) { return progress.now < affordable.until; }};
    const Results again = Run(model, engine, options, plan).go();
    for (Span& span : spans) {
      span.least = std::min(span.least, again.traffic[span.entry].time);
      span.most = std::max(span.most, again.traffic[span.entry].time);
    }
  }
  if (const Span span = widest(); span.spread() >= spread_that_matters) {
    add_doubt(fmt::format("the time of {} is a matter of chance, and went from {} to {} in {} draws",
                          model.workload[span.entry]->name, rounded_text(span.least), rounded_text(span.most), draws),
              results);
  }
}

Results run_engine(const Model& model, const RunOptions& options, const RunPlan& plan) {
  if (plan.engine == EngineChoice::packet) {
    PacketEngine engine(model,
                        {options.threads, options.global_heap, options.processes, queue_watch_of(options.observers)});
    return Run(model, engine, options, plan).go();
  }
  FlowEngine engine(model);
  Results results = Run(model, engine, options, plan).go();
  if (results.status == Status::completed) doubt_chance(model, plan, engine, results);
  return results;
}

}  // namespace

Results simulate(const Model& model, const RunOptions& options) {
  const auto started = std::chrono::steady_clock::now();
  const std::clock_t cpu_started = std::clock();
  const RunPlan plan = plan_run(model, options);
  if (plan.note && options.on_findings) options.on_findings({*plan.note});
  const bool has_flows = plan.engine == EngineChoice::flow;
  IdealRuns ideal(
      model, has_flows && options.finds_ideal && (options.threads > 1 || (options.threads == 0 && idle_cores() > 1)));

  // Beside the packet engine's own time, that of the ideal runs is too little to show.
  const double ideal_share = has_flows && options.finds_ideal && !ideal.is_beside() ? ideal.share_of_work() : 0;
  Progress last;
  RunOptions own = options;
  if (options.go_on)
    own.go_on = [&](const Progress& now) {
      return options.go_on(last = {now.now, (1 - ideal_share) * now.share_done, now.flows_ended});
    };
  Results results = run_engine(model, own, plan);
  results.cost.threads += ideal.is_beside() ? 1 : 0;
  const auto go_on = [&](double share) {
    return !options.go_on ||
           options.go_on({last.now, std::max(last.share_done, 1 - ideal_share * (1 - share)), last.flows_ended});
  };
  if (options.finds_ideal) {
    ideal.add_to(results, go_on);
  } else {
    results.ideal_end = {};
  }
  results.cost.wall_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  results.cost.cpu_s = static_cast<double>(std::clock() - cpu_started) / CLOCKS_PER_SEC;
  results.cost.peak_rss_bytes = peak_rss_bytes();
  for (std::size_t rank = 1; rank < results.cost.processes.size(); ++rank) {
    results.cost.cpu_s += results.cost.processes[rank].cpu_s;
    results.cost.peak_rss_bytes = std::max(results.cost.peak_rss_bytes, results.cost.processes[rank].peak_rss_bytes);
  }
  return results;
}

}  // namespace nodrop
