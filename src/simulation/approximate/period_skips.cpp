#include "simulation/approximate/period_skips.hpp"

#include <cmath>

#include "simulation/model.hpp"
#include "workload/steps/job.hpp"

namespace nodrop {

PeriodSkips::PeriodSkips(Stage& stage) : stage_(stage) {
  for (const Stage::RunningJob& job : stage.jobs) {
    std::vector<CycleWatch>& watches = watches_.emplace_back();
    for (std::size_t cycle = 0; cycle < job.job->cycles.size(); ++cycle) watches.emplace_back(job, cycle);
  }
  for (const auto& traffic : stage.machine.model().workload) starts_.push_back(traffic->start);
  std::ranges::sort(starts_, std::greater{});
}

void PeriodSkips::forget() {
  for (std::vector<CycleWatch>& watches : watches_) {
    for (CycleWatch& watch : watches) watch.forget();
  }
}

bool PeriodSkips::review(Time from) {
  for (; !starts_.empty() && starts_.back() < stage_.now(); starts_.pop_back()) forget();
  if (const std::int64_t left = stage_.machine.tally().unfinished; std::exchange(unfinished_, left) != left) forget();
  bool has_news = false;
  for (std::size_t job = 0; job < watches_.size(); ++job) {
    const Pulse pulse = stage_.jobs[job].pulse();
    for (CycleWatch& watch : watches_[job]) has_news = watch.follow(stage_, pulse, from) || has_news;
  }
  return has_news && skip();
}

// None if anything else is running.
std::optional<std::vector<std::size_t>> PeriodSkips::running_jobs() const {
  const Workload& workload = stage_.machine.model().workload;
  std::vector<bool> runs(workload.size());
  for (HostId host = 0; host < stage_.machine.fabric().host_count; ++host) {
    for (const Host::Program& program : stage_.machine.host(host).programs()) {
      if (program.finished == never && workload[program.entry]->start < stage_.now()) runs[program.entry] = true;
    }
  }
  std::vector<std::size_t> running;
  for (std::size_t job = 0; job < stage_.jobs.size(); ++job) {
    if (runs[stage_.jobs[job].entry]) running.push_back(job);
  }
  return std::ssize(running) == std::ranges::count(runs, true) ? std::optional(running) : std::nullopt;
}

// Finds the longest time that is nearly a whole number of every job's periods. Jobs with different periods meet at ever
// other phases, so either all phases were measured or the time is too short for the phase to move.
Time PeriodSkips::fit_counts(std::vector<Choice>& choices, Time room) {
  constexpr double most_miss = 0.003, most_phase = 0.05;
  constexpr std::int64_t most_tries = 10'000;
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  double most_ps = real(room.count);
  for (const Choice& choice : choices) {
    most_ps = std::min(most_ps, (real(choice.period.reach) + 0.001) * choice.period.time_ps);
    const double measured_ps = real(choice.period.measured) * choice.period.time_ps;
    for (const Choice& other : choices) {
      if (measured_ps < other.period.time_ps) return {};
      const double beat = std::abs(1 / choice.period.time_ps - 1 / other.period.time_ps);
      if (beat > 0 && beat * measured_ps < 1) most_ps = std::min(most_ps, most_phase / beat);
    }
  }
  const double longest =
      std::ranges::max(choices, {}, [](const Choice& one) { return one.period.time_ps; }).period.time_ps;
  const auto most = static_cast<std::int64_t>(most_ps / longest);
  for (std::int64_t count = most; count > std::max<std::int64_t>(most - most_tries, 0); --count) {
    const double time_ps = real(count) * longest;
    const bool fits = std::ranges::all_of(choices, [&](Choice& choice) {
      choice.count = std::llround(time_ps / choice.period.time_ps);
      return choice.count <= choice.period.reach &&
             std::abs(real(choice.count) * choice.period.time_ps - time_ps) <= most_miss * time_ps;
    });
    if (fits) return std::min(Time{static_cast<std::int64_t>(time_ps)}, room);
  }
  return {};
}

bool PeriodSkips::skip() {
  const std::optional<std::vector<std::size_t>> running = running_jobs();
  if (!running || running->empty()) return false;
  std::vector<Choice> choices;
  for (const std::size_t job : *running) {
    std::optional<CycleWatch::Period> period;
    std::size_t cycle = watches_[job].size();
    while (!period && cycle > 0) period = watches_[job][--cycle].measure(stage_, running->size() > 1 ? 2 : 1);
    if (!period) return false;
    choices.push_back({job, cycle, std::move(*period)});
  }
  const Time now = stage_.now();
  const Time time = fit_counts(choices, std::min(stage_.barrier, starts_.empty() ? never : starts_.back()) - now);
  if (time == Time{}) return false;

  const CycleWatch::Period& period =
      std::ranges::max_element(choices, {}, [](const Choice& one) { return one.period.like_span; })->period;
  const double like_bytes = period.like.counts.of(Counts::offered);
  const double times_like = time / std::max(period.like_span, 1_ns);
  if (stage_.machine.tally().offered / 1_B + like_bytes * times_like > 4e18)
    throw InputError({"--approximate"}, "the run would move more than 4 exabytes, too many to count",
                     "use fewer iterations or repeats");

  std::map<std::uint32_t, Sent> sent;
  double bytes = 0;
  for (const Choice& choice : choices) {
    const Sent part = watches_[choice.job][choice.cycle].skip(choice.count, time, now);
    sent[stage_.jobs[choice.job].entry] = part;
    bytes += part.bytes / 1_B;
    for (std::size_t inner = 0; inner < choice.cycle; ++inner) watches_[choice.job][inner].forget();
  }
  const double factor = bytes > 0 && like_bytes > 0 ? bytes / like_bytes : times_like;
  stage_.books.credit(period.like, factor, sent, 0_B);
  stage_.move_hosts(time, true, period.like_span);
  return true;
}

}  // namespace nodrop
