#pragma once

#include <vector>

#include "simulation/approximate/books.hpp"

namespace nodrop {

class Job;
class RankRunner;

// What both kinds of skip work on.
class Stage {
 public:
  struct RunningJob {
    std::uint32_t entry;
    const Job* job;
    std::vector<RankRunner*> runners;  // the ranks, and then the hosts that only relay
    std::vector<Pulse> pulses;         // by partition

    Pulse pulse() const;
  };

  Stage(Machine& parts, Results& outcome);

  // The engine's clock never jumps, so that packets, pauses and timers need no change. The run's is ahead of it.
  Time engine_now() const { return machine.engine().now(); }
  Time now() const { return engine_now() + results.skipped->time(); }

  // Moves the hosts' clocks on. What recurs, or with `whole_periods` everything that is under way, keeps its distance.
  // Queue pairs that were not used in the last `measured` recover meanwhile.
  void move_hosts(Time time, bool whole_periods, Time measured);
  HostSurvey survey_hosts() const;
  bool has_signal_under_way() const;  // of traffic other than jobs, which know their own

  // Whether anything at all argues against extrapolating from this part of the run.
  bool is_unsafe(const Reading& change);
  void on_fault();

  Machine& machine;
  Results& results;
  std::vector<RunningJob> jobs;
  Books books;
  Time tick;           // between looks at the run
  Time settling_time;  // the least for which congestion is simulated before it counts as settled
  Time barrier;        // on the run's clock: the next fault, change of routes or `stop`

 private:
  Host::Recurs recurs_on(HostId host) const;

  std::vector<bool> is_job_;  // by entry
  std::size_t faults_seen_ = 0;
  std::map<std::uint32_t, bool> lossy_links_, storming_hosts_;
  std::optional<bool> can_deadlock_;
};

}  // namespace nodrop
