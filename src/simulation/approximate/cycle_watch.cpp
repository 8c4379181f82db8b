#include "simulation/approximate/cycle_watch.hpp"

#include <cmath>
#include <numeric>

#include "workload/steps/job.hpp"
#include "workload/steps/rank_runner.hpp"

namespace nodrop {
namespace {

constexpr std::int64_t snapshot_growth = 16;  // one whenever the curve has grown by this part
constexpr std::size_t snapshots_kept = 20;

double as_real(std::int64_t count) { return static_cast<double>(count); }

// One burst can set a record, and one part of a period can wait more than another. Growth shows in both.
bool queues_grow(const Counts& first, const Counts& middle, const Counts& last) {
  const auto wait = [](const Counts& from, const Counts& to) {
    return (to.of(Counts::waits) - from.of(Counts::waits)) /
           std::max(to.of(Counts::offered) - from.of(Counts::offered), 1.0);
  };
  return last.of(Counts::peaks) > 1.25 * middle.of(Counts::peaks) && wait(middle, last) > 1.5 * wait(first, middle);
}

}  // namespace

void CycleWatch::forget() {
  curve_.clear();
  snapshots_.clear();
  has_lapped_ = false;
}

bool CycleWatch::follow(Stage& stage, const Pulse& pulse, Time from) {
  const Pulse::InCycle& ranks = pulse.cycles[cycle_];
  const bool is_inside = ranks.inside == job_.job->rank_count();
  if (std::exchange(entered_, ranks.entered) != ranks.entered || !is_inside) forget();
  const Point point{pulse.acts - skipped_acts_, from - skipped_time_, std::max(pulse.last_act, from) - skipped_time_};
  if (!is_inside || (!curve_.empty() && point.acts == curve_.back().acts)) return false;
  if (!has_lapped_ && ranks.lapped == ranks.inside) leave_out_filling(point.acts);
  has_lapped_ = ranks.lapped == ranks.inside;

  constexpr std::int64_t finest_part = 4000;
  if (curve_.size() > 1 && point.at - curve_.back().from < (point.at - curve_.front().at) / finest_part) {
    curve_.back() = {point.acts, curve_.back().from, point.at};
  } else {
    curve_.push_back(point);
  }

  // Looking at every port must remain a small part of the work.
  const std::int64_t work = stage.machine.tally().made + point.acts;
  if (!snapshots_.empty()) {
    const Point& first = curve_.front();
    const Snapshot& last = snapshots_.back();
    const bool has_grown = point.acts - last.acts > (last.acts - first.acts) / snapshot_growth ||
                           point.at - last.at > (last.at - first.at) / snapshot_growth;
    if (!has_grown || work - work_at_snapshot_ < std::ssize(stage.machine.fabric().ports)) return false;
  }
  work_at_snapshot_ = work;
  if (snapshots_.size() == snapshots_kept) snapshots_.erase(snapshots_.begin() + 1);
  Snapshot& snapshot = snapshots_.emplace_back(Snapshot{point.acts, point.at, skipped_time_, stage.books.read(), {}});
  for (Rank rank = 0; has_lapped_ && !job_.job->cycles[cycle_].teams.empty() && rank < job_.job->rank_count(); ++rank)
    snapshot.ranks.push_back(job_.runners[rank]->cycle_state(cycle_).pace);
  return has_lapped_;
}

CycleWatch::Outlook CycleWatch::outlook() const {
  Outlook all;
  for (Rank rank = 0; rank < job_.job->rank_count(); ++rank) {
    const RankRunner::CycleState state = job_.runners[rank]->cycle_state(cycle_);
    all = {std::min(all.spare, state.spare), all.period_acts + as_real(state.acts)};
  }
  return all;
}

// A deep pipeline takes several periods to fill, before its last rank has been through one.
void CycleWatch::leave_out_filling(std::int64_t acts) {
  const double from = as_real(acts) - 1.2 * outlook().period_acts;
  std::erase_if(curve_, [&](const Point& point) { return as_real(point.acts) < from; });
  std::erase_if(snapshots_, [&](const Snapshot& snapshot) { return as_real(snapshot.acts) < from; });
}

double CycleWatch::time_of(double acts) const {
  const auto after = std::ranges::lower_bound(curve_, acts, {}, [](const Point& point) { return as_real(point.acts); });
  if (after == curve_.begin()) return as_real(after->at.count);
  const double share = (acts - as_real(after[-1].acts)) / as_real(after->acts - after[-1].acts);
  return as_real(after->from.count) + share * as_real((after->at - after->from).count);
}

// The period of the slowest team over that of all, since `earlier`.
double CycleWatch::lag_of_slowest_team(const Snapshot& earlier) const {
  const std::vector<std::uint32_t>& teams = job_.job->cycles[cycle_].teams;
  std::map<std::uint32_t, Pace> paces;
  Pace all;
  for (Rank rank = 0; rank < teams.size(); ++rank) {
    const RankRunner::CycleState state = job_.runners[rank]->cycle_state(cycle_);
    if (state.acts == 0) continue;
    const Pace before = earlier.ranks.empty() ? state.pace : earlier.ranks[rank];
    const Pace own = state.pace.count == before.count
                         ? Pace{1, as_real(state.last_period.count)}
                         : Pace{state.pace.count - before.count, state.pace.time_ps - before.time_ps};
    for (Pace* sum : {&paces[teams[rank]], &all}) *sum = {sum->count + own.count, sum->time_ps + own.time_ps};
  }
  double lag = 1;
  for (const auto& [team, pace] : paces)
    lag = std::max(lag, pace.time_ps / as_real(pace.count) * as_real(all.count) / all.time_ps);
  return lag;
}

// The latest two snapshots that are nearly whole periods apart, or else the pair that comes nearest to that.
std::pair<const CycleWatch::Snapshot*, const CycleWatch::Snapshot*> CycleWatch::whole_periods(
    double period_acts) const {
  std::pair best(&snapshots_.front(), &snapshots_.back());
  double least_miss = HUGE_VAL;
  for (std::size_t last = snapshots_.size() - 1; last > 0 && least_miss > 0.03; --last) {
    for (std::size_t first = snapshots_.size() < snapshots_kept ? 0 : 1; first < last; ++first) {
      const double periods = as_real(snapshots_[last].acts - snapshots_[first].acts) / period_acts;
      const double miss = std::abs(periods / std::max(std::floor(periods + 0.5), 1.0) - 1);
      if (miss < least_miss) best = {&snapshots_[first], &snapshots_[last]};
      least_miss = std::min(least_miss, miss);
    }
  }
  return best;
}

// The time of `count` periods, from each point of the last `slide` periods back. None if the curve is too short.
std::optional<CycleWatch::Timing> CycleWatch::time_periods(double period_acts, double count, double slide) const {
  const auto period_until = [&](const Point& point) {
    return (as_real(point.at.count) - time_of(as_real(point.acts) - count * period_acts)) / count;
  };
  const Point& last = curve_.back();
  const double latest = period_until(last);
  std::vector<double> periods;
  for (auto point = curve_.rbegin();; ++point) {
    if (as_real(point->acts - curve_.front().acts) <= count * period_acts) return std::nullopt;
    periods.push_back(period_until(*point));
    if (as_real(last.acts - point->acts) >= slide * period_acts &&
        as_real((last.at - point->at).count) >= slide * latest)
      break;
  }
  const auto mean = [](auto from, auto to) { return std::accumulate(from, to, 0.0) / as_real(to - from); };
  const auto half = periods.begin() + std::ssize(periods) / 2;
  const double period = mean(periods.begin(), periods.end());
  const double drift = std::abs(mean(periods.begin(), half) - mean(half, periods.end())) / period;
  for (double& one : periods) one = (one / period - 1) * (one / period - 1);
  return Timing{count, slide, period, std::sqrt(mean(periods.begin(), periods.end())), drift};
}

// A job whose last periods were all but equal. Congestion can make one agree with the one before by chance.
std::optional<CycleWatch::Timing> CycleWatch::time_if_regular(double period_acts, double seen,
                                                              bool is_congested) const {
  const double count = std::max(std::floor(seen / 2.5), 1.0);
  if (seen < (is_congested ? 2.25 : 1.6)) return std::nullopt;
  const std::optional<Timing> timing = time_periods(period_acts, count, std::clamp(0.6 * (seen - count), 0.5, count));
  return timing && timing->noise <= (is_congested ? 0.0015 : 0.0025) ? timing : std::nullopt;
}

// A job whose periods vary, once enough of them give their mean. Thirds of those show its standard error.
std::optional<CycleWatch::Timing> CycleWatch::time_if_noisy(double period_acts, double usable,
                                                            double most_error) const {
  const double third = std::max(std::floor(usable / 3), 1.0), count = std::floor(0.8 * usable);
  const std::optional<Timing> parts = time_periods(period_acts, third, usable - third);
  std::optional<Timing> whole = time_periods(period_acts, count, usable - count);
  if (!parts || !whole) return std::nullopt;
  whole->noise = parts->noise * std::sqrt(third / usable);
  return whole->noise <= most_error && parts->drift <= 2 * most_error ? whole : std::nullopt;
}

std::optional<CycleWatch::Period> CycleWatch::measure(Stage& stage, std::int64_t fewest_periods) const {
  if (!has_lapped_ || snapshots_.size() < 2) return std::nullopt;
  const Outlook ahead = outlook();
  if (ahead.spare <= 0 || ahead.period_acts == 0) return std::nullopt;
  const double seen = as_real(curve_.back().acts - curve_.front().acts) / ahead.period_acts;
  const Time span = curve_.back().at - curve_.front().at;

  // DCQCN's alpha takes some hundreds of its own periods to settle.
  const Reading change = snapshots_.back().books.since(snapshots_.front().books);
  const Time settling = (change.counts.of(Counts::cnps) > 0 ? 4 : change.is_congested() ? 1 : 0) * stage.settling_time;
  if (span <= settling + settling / 2) return std::nullopt;

  const bool is_random = job_.job->cycles[cycle_].is_random;
  std::optional<Timing> timing =
      is_random ? std::nullopt : time_if_regular(ahead.period_acts, seen, change.is_congested());
  // A period that is long beside the settling time has averaged much of the noise itself. Where such periods are few,
  // waiting for the usual precision would leave little to skip.
  const double usable = seen - std::max(0.3, seen * std::max(settling / span, 0.1));
  const bool is_long = span.scaled(1 / seen) > 5 * stage.settling_time,
             are_few = usable >= 2.8 && 7 * seen > as_real(ahead.spare);
  if (!timing && usable >= (is_long ? 2.0 : 3.4))
    timing = time_if_noisy(ahead.period_acts, usable, is_long && are_few ? 0.012 : 0.006);
  if (!timing || timing->count < as_real(is_random ? 8 : fewest_periods)) return std::nullopt;
  // The curve is only as fine as a tick.
  if (timing->count * timing->period_ps < 100 * as_real(stage.tick.count)) return std::nullopt;
  return vouch_for(*timing, ahead, stage);
}

std::optional<CycleWatch::Period> CycleWatch::vouch_for(const Timing& timing, const Outlook& ahead,
                                                        Stage& stage) const {
  const auto periods_before = [&](double periods) -> const Snapshot& {
    return *std::ranges::find_if(snapshots_.rbegin(), snapshots_.rend() - 1, [&](const Snapshot& one) {
      return as_real(curve_.back().acts - one.acts) >= periods * ahead.period_acts;
    });
  };
  const Reading& books = snapshots_.back().books;
  const Reading &first = periods_before(timing.count + timing.slide).books,
                &middle = periods_before((timing.count + timing.slide) / 2).books;
  if (queues_grow(first.counts, middle.counts, books.counts) || stage.is_unsafe(books.since(first)))
    return std::nullopt;

  // Every team skips as many periods, so the slowest sets the time. One that is slow by chance will not stay so.
  const Job::Cycle& cycle = job_.job->cycles[cycle_];
  const bool slowest_counts = cycle.teams_keep_apart && !cycle.is_random;
  const double lag = lag_of_slowest_team(periods_before(timing.count + timing.slide / 2));
  if (lag > (slowest_counts ? 1.08 : 1.016)) return std::nullopt;

  const double leap = std::clamp(0.06 / std::max(timing.noise, 1e-9), 32.0, 1e6);
  const auto [from, until] = whole_periods(ahead.period_acts);
  return Period{timing.period_ps * (slowest_counts ? lag : 1), static_cast<std::int64_t>(timing.count),
                std::min(ahead.spare, static_cast<std::int64_t>(timing.count * leap)), until->books.since(from->books),
                until->at + until->skipped - from->at - from->skipped};
}

Sent CycleWatch::skip(std::int64_t count, Time time, Time now) {
  const std::int64_t acts = job_.pulse().acts;
  Sent sent;
  for (RankRunner* runner : job_.runners) sent.add(runner->skip_periods(cycle_, count, time, now));
  skipped_acts_ += job_.pulse().acts - acts;
  skipped_time_ += time;
  return sent;
}

}  // namespace nodrop
