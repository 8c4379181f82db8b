#pragma once

#include "search/trial.hpp"

namespace nodrop {

// One run is one draw of the hashes. These are several, with the scenario's seed and the ones after it.
struct SeedRuns {
  struct Run {
    std::int64_t seed;
    TrialOutcome outcome;
  };

  std::vector<Run> runs;  // from the quickest to the slowest, and then those that went wrong
  bool interrupted = false;

  // There must be a run. Of two middle ones, the median is the slower.
  const Run& median() const { return runs[runs.size() / 2]; }
  const Run& worst() const { return runs.back(); }
  bool any_went_wrong() const;
};

// An interruption leaves the runs that had ended, which may be none.
SeedRuns run_seeds(const Scenario& scenario, int count, const WorkerOptions& options = {});

// { count, median, worst, runs }, where each run is { seed, status, end_us }. And the same in one line.
Value to_value(const SeedRuns& seeds);
std::string to_text(const SeedRuns& seeds);

}  // namespace nodrop
