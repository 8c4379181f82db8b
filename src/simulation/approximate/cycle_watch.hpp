#pragma once

#include <deque>
#include <optional>

#include "simulation/approximate/stage.hpp"

namespace nodrop {

// Follows a job through one of its cycles, and finds the period. The job's progress is a curve of acts over time. It
// repeats if the time that the last whole periods took is the same from whichever recent point it is measured.
class CycleWatch {
 public:
  struct Period {
    double time_ps;
    std::int64_t measured;  // periods
    std::int64_t reach;     // how many may be skipped
    Reading like;           // the change of the books over whole periods
    Time like_span;
  };

  CycleWatch(const Stage::RunningJob& job, std::size_t cycle) : job_(job), cycle_(cycle) {}

  // The job's acts since the last call came after `from`. Returns whether there is enough news for `measure`.
  bool follow(Stage& stage, const Pulse& pulse, Time from);
  std::optional<Period> measure(Stage& stage, std::int64_t fewest_periods) const;

  // Skips periods of this cycle, which the curve then leaves out.
  Sent skip(std::int64_t count, Time time, Time now);
  void forget();

 private:
  struct Point {
    std::int64_t acts;
    Time from, at;  // the acts since the point before fell between these
  };
  struct Snapshot {
    std::int64_t acts;
    Time at;
    Time skipped;  // by this watch, so far
    Reading books;
    std::vector<Pace> ranks;
  };

  struct Outlook {
    std::int64_t spare = INT64_MAX;  // periods
    double period_acts = 0;
  };
  struct Timing {
    double count, slide;  // periods
    double period_ps;
    double noise;  // the standard deviation over the slide, as a share of the period
    double drift;  // between its halves
  };

  Outlook outlook() const;
  void leave_out_filling(std::int64_t acts);
  double time_of(double acts) const;
  std::optional<Timing> time_periods(double period_acts, double count, double slide) const;
  std::optional<Timing> time_if_regular(double period_acts, double seen, bool is_congested) const;
  std::optional<Timing> time_if_noisy(double period_acts, double usable, double most_error) const;
  std::optional<Period> vouch_for(const Timing& timing, const Outlook& ahead, Stage& stage) const;
  double lag_of_slowest_team(const Snapshot& earlier) const;
  std::pair<const Snapshot*, const Snapshot*> whole_periods(double period_acts) const;

  const Stage::RunningJob& job_;
  std::size_t cycle_;
  std::int64_t entered_ = 0;
  bool has_lapped_ = false;
  std::int64_t skipped_acts_ = 0;
  Time skipped_time_;
  std::int64_t work_at_snapshot_ = 0;
  std::vector<Point> curve_;
  std::deque<Snapshot> snapshots_;
};

}  // namespace nodrop
